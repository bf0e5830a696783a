"""Look at a job from outside, and cancel it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from scenedex.jobs.lease import seems_alive
from scenedex_storage.errors import ConflictError
from scenedex_storage.manifest import being_built, read_manifest, swap_manifest
from scenedex_storage.segments import photo_name, read_table
from scenedex_storage.store import Location, open_store


@dataclass(frozen=True)
class Status:
    """The newest job. `indexed`, `skipped`, `failed` and `pending` add up to `discovered`."""

    job: str
    state: str
    """queued, running, done, cancelled, interrupted or error."""
    message: str
    discovered: int
    indexed: int
    skipped: int
    failed: int
    pending: int
    skipped_by_kind: dict[str, int]
    searchable: int
    """Photos in the snapshot that searches use, which is the old one during a relabelling."""
    listed: bool
    rate: float
    seconds_left: int | None
    stages: dict[str, int]
    workers: list[str]


@dataclass(frozen=True)
class FailedPhoto:
    """A photo that could not be indexed."""

    photo: str
    stage: str
    cause: str
    attempts: int


def status(index: Location) -> Status:
    """Where the newest job on an index stands."""
    manifest, _ = read_manifest(open_store(index))
    job, progress = manifest["job"], manifest["job"]["progress"]
    state = job["state"]
    if state in ("queued", "running") and not seems_alive(manifest["holder"]):
        state = "queued" if job["request"]["detached"] else "interrupted"  # A worker will take it over.
    running, skipped = state == "running", sum(progress["skipped"].values())
    timed = running and progress["listed"] and progress["rate"]
    return Status(
        job=job["id"],
        state=state,
        message=job["message"],
        discovered=progress["indexed"] + skipped + progress["failed"] + progress["pending"],
        indexed=progress["indexed"],
        skipped=skipped,
        failed=progress["failed"],
        pending=progress["pending"],
        skipped_by_kind=progress["skipped"],
        searchable=sum(segment["photos"] - segment["failed"] for segment in manifest["snapshot"]["segments"]),
        listed=progress["listed"],
        rate=progress["rate"] if running else 0,
        seconds_left=round((progress["total"] - progress["done"]) / progress["rate"]) if timed else None,
        stages=progress["stages"] if running else {},
        workers=progress["workers"] if running else [],
    )


def failures(index: Location) -> list[FailedPhoto]:
    """The photos that failed, by cause and then name."""
    return sorted(_failures(index), key=lambda failure: (failure.cause, failure.photo))


def cancel(index: Location) -> bool:
    """Ask the job to stop. What it has published stays. Returns whether there was a job to stop."""
    store = open_store(index)
    while True:
        manifest, version = read_manifest(store)
        job = manifest["job"]
        if job["state"] not in ("queued", "running"):
            return False
        job["cancel"] = True
        if not seems_alive(manifest["holder"]):
            job["state"] = "cancelled"
        with suppress(ConflictError):
            swap_manifest(store, manifest, version)
            return True


def _failures(index: Location) -> Iterator[FailedPhoto]:
    store = open_store(index)
    manifest, _ = read_manifest(store)
    for segment in being_built(manifest)["segments"]:
        if segment["failed"]:
            table = read_table(
                store, segment["name"], "photos", ["photo", "name_bytes", "stage", "cause", "attempts"]
            )
            for row in table.filter(table["cause"].is_valid()).to_pylist():
                yield FailedPhoto(photo_name(row), row["stage"], row["cause"], row["attempts"])
