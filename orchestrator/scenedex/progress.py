"""Progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from tqdm import tqdm

from scenedex_storage.manifest import Progress


def bar(description: str, total: int, shown: bool, unit: str = "photo") -> "tqdm[NoReturn]":
    """In a log file, where a bar cannot redraw itself, it moves rarely."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        desc=description, total=total, unit=unit, disable=not shown, mininterval=interval, smoothing=0.05
    )


@contextmanager
def job_bar(shown: bool) -> Iterator[Callable[[Progress], None]]:
    """A watcher that shows a job's photos, rate and time left."""
    with bar("Indexing", 0, shown) as photos:

        def watch(progress: Progress) -> None:
            photos.total = progress["total"]
            if shown:
                photos.update(progress["done"] - photos.n)

        yield watch
