"""What a step works with."""

import faulthandler
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import IO, TypeVar

from scenedex_storage import keys
from scenedex_storage.records import Record, read_record
from scenedex_storage.store import open_store
from scenedex_workers.stages.mailbox import Mailbox
from scenedex_workers.stages.messages import PhotoRef, Task
from scenedex_workers.vision.settings import Settings

Item = TypeVar("Item")
TRANSFERS = ThreadPoolExecutor(16, thread_name_prefix="transfer")
"""Storage calls wait on the network, not the processor, so they overlap each other and the work."""


class Workbench:
    """One task, with its index and mailbox."""

    def __init__(self, task: Task, mailbox: Mailbox, worker: str) -> None:
        self.task, self.mailbox, self.worker = task, mailbox, worker
        self.assignment = task["assignment"]
        self.recipe = self.assignment["recipe"]
        self.settings = Settings(self.recipe["detail"], self.recipe["features"], self.recipe["segmenter"])
        self.store = open_store(self.assignment["index"])

    def key(self, kind: str) -> str:
        """Where the batch keeps one kind of record."""
        batch = self.task["batch"]
        return keys.batch_record(batch["origin"] if kind in ("copies", "features") else batch["id"], kind)

    def read_unless_done(self, output: str, *inputs: str) -> list[Record]:
        """The input records, or none if the output exists already."""
        records = [TRANSFERS.submit(read_record, self.store, self.key(kind)) for kind in inputs]
        return [] if self.store.stat(self.key(output)) else [record.result() for record in records]

    def write(self, kind: str, record: Record) -> None:
        """Store a step's output."""
        self.store.write(self.key(kind), record.dump())

    def watched(self, photos: Iterable[Item]) -> Iterator[Item]:
        """Iterate, and end the process if one turn takes too long: a hung decoder heeds nothing less."""
        try:
            for photo in photos:
                faulthandler.dump_traceback_later(
                    self.assignment["photo_timeout"], exit=True, file=_nowhere()
                )
                yield photo
        finally:
            faulthandler.cancel_dump_traceback_later()


def slot_of(photo: PhotoRef) -> str:
    """The name of the photo's parts in its batch's records."""
    return keys.slot(photo["name"], photo.get("view", 0))


@cache
def _nowhere() -> IO[str]:
    return open(os.devnull, "w")
