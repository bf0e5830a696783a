"""The loop of one job: list, send, publish."""

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from scenedex.files import kind_of
from scenedex.jobs.collect import remove_retired
from scenedex.jobs.labels import Labels
from scenedex.jobs.lease import Lease
from scenedex.jobs.ledger import Ledger
from scenedex.jobs.listing import Listing, Source
from scenedex.jobs.publisher import SEGMENT_PHOTOS, Publisher
from scenedex.jobs.runner import Runner
from scenedex.jobs.scheduler import Scheduler, batch_size, make_batch
from scenedex_storage import keys
from scenedex_storage.errors import ScenedexError, UnavailableError
from scenedex_storage.manifest import Progress, being_built
from scenedex_storage.store import Entry, Store
from scenedex_workers.stages.messages import Assignment

PHOTO_TIMEOUT = 120.0
REPORT_INTERVAL = 0.25
RATE_WINDOW = 60.0
Watcher = Callable[[Progress], None]


def photo_timeout() -> float:
    """Seconds that one photo may spend in one step."""
    try:
        return max(float(os.environ.get("SCENEDEX_PHOTO_TIMEOUT", PHOTO_TIMEOUT)), 1)
    except ValueError:
        raise ScenedexError("SCENEDEX_PHOTO_TIMEOUT must be a number of seconds") from None


class Orchestrator:
    """It keeps nothing that it cannot work out again from the source and the index."""

    def __init__(
        self, store: Store, lease: Lease, runner: Runner, assignment: Assignment, source: Source,
        labels: Labels | None, watch: Watcher,
    ) -> None:  # fmt: skip
        self._store, self._lease, self._runner, self._source = store, lease, runner, source
        self._labels, self._watch, self._recipe = labels, watch, assignment["recipe"]
        self._job = lease.manifest["job"]
        self._request, self._before = self._job["request"], self._job["progress"]
        steps = ["segment", "index"] if labels else ["segment", "features", "label", "island", "index"]
        self._ledger, self._scheduler = Ledger(), Scheduler(runner, assignment, steps)
        self._publisher = Publisher(lease, self._ledger, self._scheduler, assignment["job"])
        self._sent = self._done = 0
        self._listed = False
        self._history = deque([(time.monotonic(), 0)], maxlen=round(RATE_WINDOW / REPORT_INTERVAL))

    def run(self) -> bool:
        """Returns whether the job finished, rather than being cancelled."""
        with closing(self._ledger), closing(self._start_listing()) as listing:
            try:
                return self._loop(listing)
            finally:
                self._report()

    def _loop(self, listing: Listing) -> bool:
        while not self._job["cancel"]:
            self._lease.check()
            if not self._listed:
                for entry in listing.take(0.02):
                    self._see(entry)
                if listing.finished:
                    self._end_listing()
            self._send_batches()
            last = self._listed and self._done == self._sent and not self._ledger.fresh + self._ledger.relabel
            if self._publisher.step(last):
                self._promote_draft()
                return True
            for flight in self._scheduler.poll(0.1 if self._listed else 0):
                self._done += len(flight.batch["photos"]) if flight.batch else 0
                self._publisher.add(flight)
            if time.monotonic() - self._history[-1][0] > REPORT_INTERVAL:
                self._report()
                with suppress(UnavailableError):
                    remove_retired(self._store, self._lease, most=1)
        return False

    def _start_listing(self) -> Listing:
        manifest = self._lease.manifest
        if manifest["draft"]:
            old = manifest["snapshot"]["recipe"]
            reusable = (
                bool(old["model"]) and make_batch(old, [])["origin"] == make_batch(self._recipe, [])["origin"]
            )
            for segment in manifest["snapshot"]["segments"]:
                self._ledger.load(self._store, segment, building=False, reusable=reusable)
        for segment in being_built(manifest)["segments"]:
            self._ledger.load(self._store, segment, building=True, reusable=False)
        if self._request["retry"]:
            return Listing(partial(self._source.stat, self._ledger.failed_names()))
        return Listing(partial(self._source.entries, self._store.url))

    def _see(self, entry: Entry) -> None:
        kind = entry.problem or kind_of(entry.key)
        if kind == "photo" and self._labels:
            if (annotation := self._labels.annotation(entry.key)) is None:
                kind = "photo without labels"
            elif entry.stamp:
                entry = entry._replace(stamp=keys.digest(entry.stamp, annotation))
        if kind == "photo":
            self._ledger.see_photo(entry, again=self._request["retry"])
        else:
            self._ledger.see_other(entry, kind)

    def _end_listing(self) -> None:
        gone, total = self._ledger.loss()
        if 2 * gone > total and not self._request["allow_deletions"]:
            raise ScenedexError(
                f"{gone} of the {total} indexed photos are missing from {self._source.url}, so none was "
                "dropped: check that it is the right source and is mounted, or pass --allow-deletions"
            )
        with self._lease.changing() as manifest:
            manifest["source"] = self._source.root
        self._listed = True

    def _send_batches(self) -> None:
        ledger, slots = self._ledger, self._runner.slots
        if not self._listed and ledger.known and self._lease.manifest["source"] != self._source.root:
            return  # A source that has moved may be the wrong one. Wait until that is known.
        while self._scheduler.has_room and self._publisher.waiting < SEGMENT_PHOTOS:
            origin, size = None, batch_size(self._sent, ledger.fresh, slots)
            if ledger.fresh >= (1 if self._listed else size):
                photos = ledger.take_fresh(size)
            elif self._listed and ledger.relabel:
                origin, photos = ledger.take_relabel()
            else:
                return
            if self._labels:
                photos = [
                    photo | {"annotation": self._labels.annotation(photo["name"]) or {}} for photo in photos
                ]
            self._sent += len(photos)
            self._scheduler.add_batch(make_batch(self._recipe, photos, origin))

    def _promote_draft(self) -> None:
        with self._lease.changing() as manifest:
            if manifest["draft"] and not self._request["retry"]:
                manifest["retired"] |= {
                    segment["name"]: time.time() for segment in manifest["snapshot"]["segments"]
                }
                manifest["snapshot"], manifest["draft"] = manifest["draft"], None

    def _report(self) -> None:
        now, ledger = time.monotonic(), self._ledger
        self._history.append((now, self._done))
        segments = being_built(self._lease.manifest)["segments"]
        failed = sum(segment["failed"] for segment in segments)
        pending = self._sent + ledger.fresh + ledger.relabel - self._publisher.published
        retry = self._request["retry"]
        progress = Progress(
            indexed=sum(segment["photos"] for segment in segments) - failed - ledger.superseded["indexed"],
            failed=failed - ledger.superseded["failed"],
            pending=pending,
            skipped=self._before["skipped"] if retry else dict(ledger.skipped),
            listed=self._listed,
            done=self._done,
            total=pending + self._publisher.published,
            rate=round((self._done - self._history[0][1]) / max(now - self._history[0][0], 1e-3), 2),
            stages=self._scheduler.stages(),
            workers=self._runner.workers,
        )
        with self._lease.changing():
            self._job["progress"] = progress | {
                "pending": pending + (self._before["pending"] if retry else 0)
            }
        self._runner.announce(progress)
        self._watch(progress)
