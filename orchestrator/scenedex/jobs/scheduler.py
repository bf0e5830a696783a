"""Take batches through their steps, whatever fails on the way."""

import heapq
import itertools
import random
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from scenedex.jobs.runner import Runner
from scenedex_storage import keys
from scenedex_storage.errors import ScenedexError
from scenedex_storage.manifest import Recipe
from scenedex_workers.labelling.plan import PLAN
from scenedex_workers.stages.messages import (
    STAGE_OF_STEP,
    STAGES,
    Assignment,
    Batch,
    Failure,
    Merge,
    PhotoRef,
    Report,
    Result,
    Task,
)

MAX_BATCH = 64
CRASHES_ALONE = 3
"""A photo fails after taking down this many processes by itself."""
STRIKES = 7
"""Passing errors, while other work goes through, before they are put down to the batch."""
MAX_BACKOFF = 15.0
PATIENCE = 600.0
"""Seconds of nothing but passing errors after which a job stops, to be resumed later."""


@dataclass
class Flight:
    """A batch or a merge on its way. `steps[at]` is the step under way."""

    steps: list[str]
    batch: Batch | None = None
    merge: Merge | None = None
    at: int = 0
    round: int = 0
    tasks: dict[str, Task] = field(default_factory=dict)
    crashes: int = 0
    strikes: int = 0
    delays: int = 0
    successes_seen: int = 0
    result: Result = field(default_factory=Result)
    failure: Failure | None = None


def make_batch(recipe: Recipe, photos: list[PhotoRef], origin: str | None = None) -> Batch:
    """A batch is named by its photos and its recipe, so the same work always has the same output."""
    looking = [recipe["detail"], recipe["features"], recipe["segmenter"], recipe["model"] is None]
    listed = [[photo["name"], photo["stamp"], photo["attempts"], photo.get("view", 0)] for photo in photos]
    own = keys.digest(looking, listed)
    return Batch(id=keys.digest(own, origin or own, recipe), origin=origin or own, photos=photos)


def batch_size(sent: int, waiting: int, slots: int) -> int:
    """Small at the start, for an early first result, and at the end, so that all workers finish together."""
    return max(4, min(MAX_BATCH, sent // slots, waiting // (3 * slots)))


class Scheduler:
    """Holds a bounded number of flights, and hands each back when it has finished or failed for good."""

    def __init__(
        self, runner: Runner, assignment: Assignment, steps: list[str], isolate: bool = True
    ) -> None:
        """Without `isolate`, a batch that keeps failing is an error."""
        self._may_isolate = isolate
        self._runner, self._assignment, self._steps = runner, assignment, steps
        self._flights: dict[str, Flight] = {}
        self._delayed: list[tuple[float, str]] = []
        self._suspects = deque[Flight]()
        self._serial = itertools.count()
        self._active = self._successes = 0
        self._failing_since: float | None = None
        self._finished: list[Flight] = []

    @property
    def has_room(self) -> bool:
        """Every job keeps this same window of batches queued, which is what shares a cluster fairly."""
        return self._active < 2 * self._runner.slots + 2

    @property
    def idle(self) -> bool:
        """Whether nothing is under way."""
        return not self._active and not self._suspects

    def stages(self) -> dict[str, int]:
        """The photos now in each stage."""
        counts = Counter(dict.fromkeys(STAGES, 0))
        for flight in {id(flight): flight for flight in self._flights.values()}.values():
            counts[STAGE_OF_STEP[flight.steps[flight.at]]] += (
                len(flight.batch["photos"]) if flight.batch else 0
            )
        return dict(counts)

    def add_batch(self, batch: Batch) -> None:
        """Start a batch. A step whose output exists finishes at once."""
        self._launch(Flight(list(self._steps), batch))

    def add_merge(self, merge: Merge) -> None:
        """Start a merge."""
        self._launch(Flight(["merge"], merge=merge))

    def poll(self, timeout: float) -> list[Flight]:
        """Act on reports, and return the flights that have ended."""
        while self._delayed and self._delayed[0][0] <= time.monotonic():
            if flight := self._flights.get(name := heapq.heappop(self._delayed)[1]):
                self._runner.send(flight.tasks[name])
        for report in self._runner.receive(timeout):
            # A report of no current task is a duplicate's, or comes from a worker given up for lost.
            if flight := self._flights.pop(report["task"], None):
                self._handle(flight, flight.tasks.pop(report["task"]), report)
        while self._suspects and self.has_room:
            self._launch(self._suspects.popleft())
        finished, self._finished = self._finished, []
        return finished

    def _launch(self, flight: Flight) -> None:
        self._active += 1
        self._send_step(flight)

    def _send_step(self, flight: Flight) -> None:
        task = Task(id="", step=flight.steps[flight.at], assignment=self._assignment)
        if flight.merge:
            task["merge"] = flight.merge
        if flight.batch:
            task["batch"] = flight.batch
        if task["step"] != "island":
            self._send(flight, task)
            return
        for island in range(PLAN.islands):
            self._send(flight, task | {"island": island, "round": flight.round})

    def _send(self, flight: Flight, task: Task, delay: float = 0) -> None:
        name = f"{self._assignment['job']}-{next(self._serial)}"
        self._flights[name], flight.tasks[name] = flight, task | {"id": name}
        if delay:
            heapq.heappush(self._delayed, (time.monotonic() + delay, name))
        else:
            self._runner.send(flight.tasks[name])

    def _handle(self, flight: Flight, task: Task, report: Report) -> None:
        outcome, cause = report["outcome"], report.get("cause", "")
        if outcome == "done":
            self._successes, self._failing_since = self._successes + 1, None
            flight.result, flight.delays = report["result"], 0
            if not flight.tasks:
                self._advance(flight)
        elif outcome == "fatal":
            raise ScenedexError(cause)
        elif outcome == "lost":
            self._send(flight, task)
        elif outcome == "crashed":
            self._crashed(flight, task, report)
        else:
            self._back_off(flight, task, cause, from_start=outcome == "redo")

    def _advance(self, flight: Flight) -> None:
        step = flight.steps[flight.at]
        flight.round = flight.round + 1 if step == "island" else 0
        if step != "island" or flight.round == PLAN.rounds:
            flight.at += 2 if flight.result.get("undecided") == 0 else 1
        if flight.at < len(flight.steps):
            self._send_step(flight)
        else:
            self._active -= 1
            self._finished.append(flight)

    def _back_off(self, flight: Flight, task: Task, cause: str, from_start: bool) -> None:
        self._failing_since = self._failing_since or time.monotonic()
        if time.monotonic() - self._failing_since > PATIENCE:
            raise ScenedexError(f"{cause}; nothing has gone through for {PATIENCE / 60:.0f} minutes")
        # In an outage everything fails, and no batch is to blame.
        flight.strikes += from_start or self._successes > flight.successes_seen
        flight.successes_seen, flight.delays = self._successes, flight.delays + 1
        if flight.strikes >= STRIKES:
            self._isolate(flight, cause, flight.strikes)
        elif from_start:
            self._recall(flight)
            flight.at = 0
            self._send_step(flight)
        else:
            self._send(
                flight, task, min(0.5 * 2 ** min(flight.delays, 9), MAX_BACKOFF) * random.uniform(0.5, 1)
            )

    def _crashed(self, flight: Flight, task: Task, report: Report) -> None:
        limit = self._assignment["photo_timeout"]
        hung = report.get("seconds", 0) >= limit
        cause = report.get("cause") or (
            f"the photo took more than {limit:g} s" if hung else "the worker crashed"
        )
        flight.crashes += 1
        # A batch gets a second chance whole, since most crashes are the machine's doing.
        several = flight.batch is not None and len(flight.batch["photos"]) > 1
        if flight.crashes < (CRASHES_ALONE - several) - hung:
            self._send(flight, task)
        else:
            self._isolate(flight, cause, flight.crashes)

    def _isolate(self, flight: Flight, cause: str, attempts: int) -> None:
        """Run a failing batch's photos each alone, or fail the one photo that is left."""
        if flight.batch is None:
            raise ScenedexError(f"cannot write a segment of the index: {cause}")
        photos = flight.batch["photos"]
        if not self._may_isolate:
            raise ScenedexError(f"cannot process one of {photos[0]['name']} to {photos[-1]['name']}: {cause}")
        self._recall(flight)
        self._active -= 1
        if len(photos) > 1 or flight.batch != make_batch(self._assignment["recipe"], photos):
            alone = (make_batch(self._assignment["recipe"], [photo]) for photo in photos)
            self._suspects += (Flight(list(self._steps), batch) for batch in alone)
            return
        (photo,), stage = photos, STAGE_OF_STEP[flight.steps[flight.at]]
        attempts += photo["attempts"]
        flight.failure = Failure(
            name=photo["name"], stamp=photo["stamp"], stage=stage, cause=cause, attempts=attempts
        )
        self._finished.append(flight)

    def _recall(self, flight: Flight) -> None:
        for name in flight.tasks:
            del self._flights[name]
        flight.tasks.clear()
