"""The manifest: the one file of an index that changes.

It names the snapshot that readers see and the job that may write. Both are replaced by one
compare-and-swap, so a job that has lost the index to another cannot publish.
"""

import json
from typing import Literal, TypedDict

from scenedex_storage import keys
from scenedex_storage.errors import MissingError, ScenedexError, check_version
from scenedex_storage.store import Store

VERSION = 1


class Recipe(TypedDict):
    """Everything but the photo that decides what is indexed for it."""

    detail: str
    features: str
    segmenter: str
    model: str | None
    """The model's key in the index, or None where the user's own labels are indexed."""
    concepts: list[str]
    depths: list[int]


class Segment(TypedDict):
    """Three immutable Parquet tables over a set of photos."""

    name: str
    photos: int
    failed: int
    centres: list[int]
    """The number of objects, then Σx, Σx², Σy and Σy² of their centres, in ten-thousandths."""


class Snapshot(TypedDict):
    """Segments made by one recipe. No photo is in two of them."""

    recipe: Recipe
    segments: list[Segment]


class Request(TypedDict):
    """What a job was asked to do. It holds no secret: brokers and credentials come from the environment."""

    source: str
    source_profile: str | None
    labels: str | None
    keep_features: bool
    allow_deletions: bool
    retry: bool
    detached: bool


class Progress(TypedDict):
    """A job's counts of photos. With `skipped`, the first three add up to those discovered."""

    indexed: int
    failed: int
    pending: int
    skipped: dict[str, int]
    listed: bool
    done: int
    """Photos that this job has finished, published or not, of the `total` that it has to do."""
    total: int
    rate: float
    stages: dict[str, int]
    workers: list[str]


class Job(TypedDict):
    """The newest job."""

    id: str
    state: Literal["queued", "running", "done", "cancelled", "interrupted", "error"]
    message: str
    cancel: bool
    request: Request
    progress: Progress


class Holder(TypedDict):
    """The process that may write. It shows that it lives by advancing `beat`."""

    token: str
    host: str
    pid: int
    beat: float


class Manifest(TypedDict):
    """See the module's docstring."""

    version: int
    source: str
    """The folder or prefix that the snapshot's photos are named from."""
    snapshot: Snapshot
    draft: Snapshot | None
    """A snapshot by another recipe, which replaces the first when it is whole."""
    retired: dict[str, float]
    """When each replaced segment left the snapshot. Readers may still be on it."""
    job: Job
    holder: Holder | None


def being_built(manifest: Manifest) -> Snapshot:
    """The snapshot that a job adds to."""
    return manifest["draft"] or manifest["snapshot"]


def read_manifest(store: Store) -> tuple[Manifest, str]:
    """The manifest and its version in the store."""
    try:
        data, version = store.read_versioned(keys.MANIFEST)
    except MissingError:
        raise MissingError(f"there is no index at {store.url}: make one with `scenedex index`") from None
    try:
        manifest: Manifest = json.loads(data)
        found, _ = manifest["version"], manifest["snapshot"]
    except (ValueError, KeyError, TypeError):
        raise ScenedexError(
            f"{store.locate(keys.MANIFEST)} is damaged, or is not a Scenedex manifest"
        ) from None
    check_version(f"the index {store.url}", found, VERSION)
    return manifest, version


def swap_manifest(store: Store, manifest: Manifest, version: str | None) -> str:
    """Replace the manifest if it is still at `version`."""
    return store.swap(keys.MANIFEST, json.dumps(manifest).encode(), version)
