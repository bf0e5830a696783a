"""The two ways to run tasks look alike to the scheduler."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Protocol

from scenedex_storage.errors import UsageError
from scenedex_workers.stages.messages import Report, Task


class Runner(Protocol):
    """Every task that is sent is answered by a report, if only to say that it was lost."""

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""

    @property
    def workers(self) -> list[str]:
        """Who is taking tasks."""

    def send(self, task: Task) -> None:
        """Queue a task."""

    def receive(self, timeout: float) -> list[Report]:
        """The reports that have come, waiting for the first one."""

    def announce(self, progress: Mapping[str, object]) -> None:
        """Offer the job's progress to whoever watches the runner."""

    def close(self) -> None:
        """Abandon whatever is unfinished."""


@contextmanager
def open_runner(job: str, broker: str | None, workers: int | None, device: str = "cpu") -> Iterator[Runner]:
    """Celery if there is a broker, or else a pool of `workers` processes (default: one a core)."""
    runner: Runner
    if workers is not None and workers < 1:
        raise UsageError("the number of workers must be 1 or more")
    if broker:
        from scenedex.cluster.runner import CeleryRunner

        runner = CeleryRunner(broker, job)
    else:
        from scenedex.jobs.pool import LocalPool

        runner = LocalPool(workers or usable_cores(), device)
    with closing(runner):
        yield runner


def usable_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
