"""Remove what no snapshot needs."""

import time
from dataclasses import dataclass

from scenedex.jobs.lease import BusyError, Lease
from scenedex_storage import keys
from scenedex_storage.errors import UsageError
from scenedex_storage.segments import TABLES, read_table
from scenedex_storage.store import Location, Store, open_store

GRACE = 3600.0
"""Seconds for which a replaced segment, and all that it points to, stays for readers that are on it."""


@dataclass(frozen=True)
class Collected:
    """What `gc` removed. It removes nothing while a job is running."""

    files: int = 0
    bytes: int = 0
    busy: bool = False


def remove_retired(store: Store, lease: Lease, most: int) -> None:
    """Remove some segments whose grace has run out, so that a long job does not pile them up."""
    for segment in [name for name, when in lease.manifest["retired"].items() if time.time() - when > GRACE][
        :most
    ]:
        with lease.changing() as manifest:
            del manifest["retired"][segment]
        for table in TABLES:
            store.delete(keys.segment_table(segment, table))


def gc(index: Location, *, grace: float = GRACE) -> Collected:
    """Remove files that neither the snapshot nor one replaced in the last `grace` seconds needs."""
    if grace < 0:
        raise UsageError("the grace period cannot be negative")
    store = open_store(index)
    try:
        lease = Lease(store)
    except BusyError:
        return Collected(busy=True)
    try:
        with lease.changing() as manifest:
            manifest["retired"] = {
                name: when for name, when in manifest["retired"].items() if time.time() - when < grace
            }
        lease.flush()
        needed, files, size = _needed(store, lease), 0, 0
        for folder in keys.FOLDERS:
            for entry in store.walk(folder):
                if entry.key not in needed and not entry.key.endswith(".safetensors"):
                    lease.check()
                    store.delete(entry.key)
                    files, size = files + 1, size + entry.size
        return Collected(files, size)
    finally:
        lease.release(patience=0)


def _needed(store: Store, lease: Lease) -> set[str | None]:
    manifest = lease.manifest
    snapshots = [manifest["snapshot"], *([manifest["draft"]] if manifest["draft"] else [])]
    needed = {snapshot["recipe"]["model"] for snapshot in snapshots}
    kinds = ("copies", "features") if manifest["job"]["request"]["keep_features"] else ("copies",)
    for segment in [
        *manifest["retired"],
        *(each["name"] for snapshot in snapshots for each in snapshot["segments"]),
    ]:
        needed |= {keys.segment_table(segment, table) for table in TABLES}
        if segment in manifest["retired"] and not store.stat(keys.segment_table(segment, "photos")):
            continue
        photos = read_table(store, segment, "photos", ["origin", "batch"]).drop_null()
        needed |= {keys.batch_record(batch, "graphs") for batch in photos["batch"].unique().to_pylist()}
        needed |= {
            keys.batch_record(batch, kind)
            for batch in photos["origin"].unique().to_pylist()
            for kind in kinds
        }
    return needed
