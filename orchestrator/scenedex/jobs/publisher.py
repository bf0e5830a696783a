"""Gather finished batches into segments, and swap those into the snapshot."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping

from scenedex.jobs.lease import Lease
from scenedex.jobs.ledger import Ledger
from scenedex.jobs.scheduler import Flight, Scheduler
from scenedex_storage import keys
from scenedex_storage.manifest import Segment, being_built
from scenedex_workers.stages.messages import Merge

SEGMENT_PHOTOS = 32_768
"""A segment is merged in memory, and rewritten whole when one of its photos changes."""
MIN_INTERVAL, MAX_INTERVAL = 3.0, 60.0


class Publisher:
    """One publication at a time. Its merges run as tasks, and take effect together or not at all."""

    def __init__(self, lease: Lease, ledger: Ledger, scheduler: Scheduler, job: str) -> None:
        self._lease, self._ledger, self._scheduler, self._job = lease, ledger, scheduler, job
        self._ready = deque[Flight]()
        self._merging: dict[str, Merge] = {}
        self._made: dict[str, Segment] = {}
        self._successor: dict[str, str] = {}
        self._gone: Iterator[tuple[str, list[str]]] | None = None
        self._started = self._due = time.monotonic()
        self._serial = self._arriving = 0
        self._replacing = Counter[str]()
        self.waiting = self.published = 0

    def add(self, flight: Flight) -> None:
        """Take a flight that has ended."""
        if flight.batch:
            self._ready.append(flight)
            self.waiting += len(flight.batch["photos"])
        elif flight.merge:
            self._made[flight.merge["id"]] = flight.result["segment"]
            if len(self._made) == len(self._merging):
                self._commit()

    def step(self, last: bool) -> bool:
        """Start a publication if one is due. After the `last` batch, returns whether all is published."""
        if self._merging:
            return False
        if self._ready and (last or time.monotonic() >= self._due or self.waiting >= SEGMENT_PHOTOS // 2):
            self._publish_ready(last)
        elif last:
            self._gone = self._gone or self._ledger.gone()
            if (gone := next(self._gone, None)) is None:
                return True
            self._start(dict([gone]), None)
        return False

    def _publish_ready(self, last: bool) -> None:
        merge, names = self._new_merge(), list[str]()
        while self._ready and len(names) < SEGMENT_PHOTOS // 2:
            flight = self._ready.popleft()
            assert flight.batch
            names += (photo["name"] for photo in flight.batch["photos"])
            if flight.failure:
                merge["failures"].append(flight.failure)
            else:
                merge["batches"].append(flight.batch["id"])
        self.waiting, self._arriving = self.waiting - len(names), len(names)
        # Taking in only segments of like size rewrites each photo a logarithmic number of times.
        size = len(names)
        for segment in sorted(being_built(self._lease.manifest)["segments"], key=lambda each: each["photos"]):
            if size + segment["photos"] <= SEGMENT_PHOTOS and (last or segment["photos"] <= 2 * size):
                merge["segments"].append(segment["name"])
                size += segment["photos"]
        older, self._replacing = self._ledger.older_rows(names)
        self._start(older, merge)

    def _start(self, dropped: Mapping[str, list[str]], main: Merge | None) -> None:
        by_home = defaultdict[str, list[str]](list)
        for segment, names in dropped.items():
            while segment in self._successor:
                segment = self._successor[segment]
            by_home[segment] += names
        merges = [main] if main else []
        for segment, names in by_home.items():
            if main and segment in main["segments"]:
                main["without"] += names
            else:
                merges.append(self._new_merge() | {"segments": [segment], "without": names})
        self._merging = {merge["id"]: merge for merge in merges}
        for merge in merges:
            self._scheduler.add_merge(merge)

    def _commit(self) -> None:
        replaced = {old: name for name, merge in self._merging.items() for old in merge["segments"]}
        with self._lease.changing() as manifest:
            snapshot = being_built(manifest)
            kept = [segment for segment in snapshot["segments"] if segment["name"] not in replaced]
            snapshot["segments"] = kept + [segment for segment in self._made.values() if segment["photos"]]
            manifest["retired"] |= dict.fromkeys(replaced, time.time())
        self._lease.hurry()
        self._successor |= replaced
        self._ledger.superseded -= self._replacing
        self.published += self._arriving
        self._merging, self._made, self._arriving, self._replacing = {}, {}, 0, Counter()
        now = time.monotonic()
        self._due = now + min(max((now - self._started) / 10, MIN_INTERVAL), MAX_INTERVAL)

    def _new_merge(self) -> Merge:
        self._serial += 1
        return Merge(
            id=keys.digest(self._job, self._serial), segments=[], without=[], batches=[], failures=[]
        )
