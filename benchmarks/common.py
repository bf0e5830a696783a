"""What the benchmarks share."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from scenedex.files import kind_of

SCENEDEX = [sys.executable, "-m", "scenedex"]


def arguments(description, *paths, **options):
    """Positional paths, and options with their defaults."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name in paths:
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    for name, default in options.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default}")
    return parser.parse_args()


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def on_cores(count):
    """This process, and those that it starts meanwhile, get only so many cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def seconds(function, *given, **named):
    start = time.perf_counter()
    function(*given, **named)
    return time.perf_counter() - start


def command(*words, **environment):
    """Run `scenedex`."""
    done = subprocess.run(
        [*SCENEDEX, *map(str, words)], capture_output=True, text=True, env=os.environ | environment
    )
    if done.returncode:
        raise RuntimeError(done.stderr)


def photos_in(folder):
    return sorted(
        path for path in folder.rglob("*") if kind_of(path.name) == "photo" and "masks" not in path.parts
    )


def linked(photos, count, folder):
    """A new folder of `count` links to the photos, in turn."""
    folder.mkdir()
    for number, photo in zip(range(count), itertools.cycle(photos)):
        (folder / f"{number:07}{photo.suffix}").symlink_to(photo)
    return folder


def peak_megabytes(process="self"):
    return int(Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


def report(name, *values):
    print(
        f"{name:<52}",
        *(
            f"{value:.3g}"
            if isinstance(value, float) and value < 100
            else f"{value:.0f}"
            if isinstance(value, float)
            else value
            for value in values
        ),
        flush=True,
    )
