"""Indexing with the built-in model, beside its rivals. PHOTOS has small photos and LARGE 12 MP ones.

The time of a photo is the difference between a long and a short run, so start-up does not count.
"""

import importlib.util
import os
import subprocess
import time
import uuid
from contextlib import ExitStack, suppress
from functools import partial
from statistics import median

import psutil

import scenedex
from benchmarks import rivals
from benchmarks.common import (
    SCENEDEX,
    arguments,
    command,
    linked,
    on_cores,
    peak_megabytes,
    photos_in,
    report,
    scratch,
    seconds,
)
from scenedex_storage.errors import MissingError
from tests.relay import Relay
from tests.services import DUMMY_AWS, S3, Redis, Worker

SHORT = 50


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder, self.photos = options, folder, photos_in(options.photos)
        self.short, self.long = (
            linked(self.photos, count, self.new()) for count in (SHORT, SHORT + options.count)
        )

    def new(self):
        return self.folder / uuid.uuid4().hex

    def each(self, run, sources=None, count=None):
        """Milliseconds a photo of `run(source)`."""
        short, long = (seconds(run, source) for source in sources or (self.short, self.long))
        return 1000 * (long - short) / (count or self.options.count)

    def index(self, *options, **environment):
        return lambda source: command("index", source, self.new(), *options, **environment)

    def compare(self, **contenders):
        """Contenders take turns, so that any drift in speed falls on all. Medians are returned."""
        rounds = [
            {name: measure() for name, measure in contenders.items()} for _ in range(self.options.rounds)
        ]
        times = {name: median(each[name] for each in rounds) for name in contenders}
        for name, time_each in times.items():
            report(f"{name}, ms a photo", time_each)
        return times

    def rival(self, run, count):
        run(self.photos[:2])
        return lambda: 1000 * seconds(run, self.photos[:count]) / len(self.photos[:count])

    def core(self):
        with on_cores(1):
            contenders = {"clip": self.rival(rivals.clip(), 100)}
            for detail in ("fast", "standard"):
                contenders[f"floor_{detail}"] = self.rival(rivals.floor(detail), 100)
                contenders[detail] = partial(self.each, self.index("--workers", 1, "--detail", detail))
            if importlib.util.find_spec("transformers"):
                contenders["stock"] = self.rival(rivals.stock(), 8)
            times = self.compare(**contenders)
        for ours, theirs in (("fast", "clip"), ("standard", "clip"), ("standard", "stock")):
            if theirs in times:
                report(f"{ours} against {theirs}, rate", times[theirs] / times[ours])

    def engines(self):
        with on_cores(2), Redis(self.folder) as redis, Worker(redis.url, self.new(), "--concurrency", 2):
            celery = self.index("--broker", redis.url)
            celery(self.short)
            contenders = {
                "one": self.index("--workers", 1),
                "two": self.index("--workers", 2),
                "celery": celery,
            }
            if importlib.util.find_spec("ray"):
                ray = rivals.ray_data(2)
                contenders["ray"] = lambda source: ray(sorted(source.iterdir()), self.new())
                contenders["ray"](self.short)
            times = self.compare(**{name: partial(self.each, run) for name, run in contenders.items()})
        for ours, theirs in (("two", "one"), ("celery", "two"), ("celery", "ray")):
            if theirs in times:
                report(f"{ours} against {theirs}, rate", times[theirs] / times[ours])

    def latency(self):
        from scenedex_storage.store import open_store

        with ExitStack() as stack:
            s3 = stack.enter_context(S3(stack.enter_context(scratch())))
            os.environ.update(DUMMY_AWS, AWS_ENDPOINT_URL=s3.endpoint)
            sources = [f"s3://scenedex/{source.name}" for source in (self.short, self.long)]
            for url, source in zip(sources, (self.short, self.long), strict=True):
                for path in source.iterdir():
                    open_store(url).write(path.name, path.read_bytes())

            def through(delay):
                endpoint = stack.enter_context(Relay(s3.port, delay)).endpoint
                return lambda source: command(
                    "index",
                    source,
                    f"s3://scenedex/{uuid.uuid4().hex}",
                    "--workers",
                    1,
                    AWS_ENDPOINT_URL=endpoint,
                )

            times = self.compare(
                s3=partial(self.each, through(0), sources),
                s3_delayed=partial(self.each, through(0.03), sources),
            )
        report("with 30 ms a request, rate", times["s3"] / times["s3_delayed"])

    def large(self):
        sources = [linked(photos_in(self.options.large), count, self.new()) for count in (10, 110)]
        with on_cores(1):
            run = self.index("--workers", 1)
            times = self.compare(small=partial(self.each, run), large=partial(self.each, run, sources, 100))
        report("a large photo's extra ms", times["large"] - times["small"])

    def start(self):
        def first_result():
            with subprocess.Popen(
                [*SCENEDEX, "index", self.long, index := self.new()], stderr=subprocess.DEVNULL
            ) as job:
                while job.poll() is None:
                    time.sleep(0.03)
                    with suppress(MissingError):
                        if scenedex.status(index).searchable:
                            job.kill()

        report("seconds to the first result", median(seconds(first_result) for _ in range(3)))

    def footprint(self):
        source, index, peaks = linked(self.photos, self.options.many, self.new()), self.new(), {}
        with subprocess.Popen([*SCENEDEX, "index", source, index], stderr=subprocess.DEVNULL) as job:
            while job.poll() is None:
                time.sleep(1)
                with suppress(MissingError, psutil.Error, OSError, IndexError):
                    fifth = min(5 * scenedex.status(index).indexed // self.options.many, 4)
                    peaks[fifth] = (
                        max([0, *(peak_megabytes(each.pid) for each in psutil.Process(job.pid).children())])
                        or peaks[fifth]
                    )
        report("a worker's peak MB, by fifths of the job", *peaks.values())
        for kind in ("copies", "features", "graphs"):
            report(
                f"KB a photo, {kind}",
                sum(path.stat().st_size for path in index.rglob(f"*.{kind}")) / 1e3 / self.options.many,
            )


if __name__ == "__main__":
    parts = "core,engines,latency,large,start,footprint"
    given = arguments(__doc__, "photos", "large", count=600, rounds=3, many=10_000, parts=parts)
    with scratch() as work:
        bench = Bench(given, work)
        bench.index()(bench.short)
        for part in given.parts.split(","):
            getattr(bench, part)()
