"""The orchestrator with the vision left out, and a re-run over unchanged photos grown from the real INDEX."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context
from unittest.mock import patch

import scenedex
from benchmarks.common import arguments, command, peak_megabytes, report, scratch, seconds
from scenedex_storage.store import Entry, open_store


class Instant:
    """A runner of 64 slots that answers every task at once, islands included."""

    slots, workers = 64, ()

    def __init__(self):
        self.reports, self.sizes = [], {}

    def send(self, task):
        result = {}
        if merge := task.get("merge"):
            self.sizes[merge["id"]] = size = sum(
                self.sizes.pop(name) for name in merge["batches"] + merge["segments"]
            )
            result["segment"] = {"name": merge["id"], "photos": size, "failed": 0, "centres": [0] * 5}
        else:
            self.sizes[task["batch"]["id"]] = len(task["batch"]["photos"])
        self.reports.append({"task": task["id"], "outcome": "done", "result": result})

    def receive(self, timeout):
        reports, self.reports = self.reports, []
        return reports

    def announce(self, progress):
        pass


def plan(count):
    entries = (
        Entry(f"{n % 997}/{n * 7919 % count:08}-DSC{n}.jpg", 3_000_000, f"3000000:{n}") for n in range(count)
    )
    with (
        scratch() as work,
        patch("scenedex.jobs.submit.open_runner", lambda *_: nullcontext(Instant())),
        patch("scenedex.jobs.listing.Source.entries", lambda *_: entries),
    ):
        took = seconds(scenedex.index, work, work / "index")
        assert scenedex.status(work / "index").indexed == count
    report(f"{count} photos: a second, and peak MB", count / took, peak_megabytes())


def rerun(real, count):
    from benchmarks.grown import grow

    with scratch() as work:

        def stamp_of(name):
            (path := work / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            return open_store(work / "photos").stat(name).stamp

        index = grow(real, work / "index", count, stamp_of)
        report(
            f"seconds to re-run {count} unchanged photos", seconds(command, "index", work / "photos", index)
        )


if __name__ == "__main__":
    given = arguments(__doc__, "index")
    for photos in (100_000, 1_000_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(plan, photos).result()
    rerun(given.index, 100_000)
