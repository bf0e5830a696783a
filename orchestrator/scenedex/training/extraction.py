"""Run labelled photos through the first two stages, and read them back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image

from scenedex.datasets.folder import Sample
from scenedex.jobs.orchestrator import photo_timeout
from scenedex.jobs.recipes import provide_weights
from scenedex.jobs.runner import Runner
from scenedex.jobs.scheduler import Scheduler, make_batch
from scenedex.progress import bar
from scenedex_storage import keys
from scenedex_storage.errors import ScenedexError
from scenedex_storage.manifest import Recipe
from scenedex_storage.records import Arrays, read_record, unpack
from scenedex_storage.store import Entry, Store, open_file
from scenedex_workers.arrays import Array
from scenedex_workers.stages.annotations import truth_map
from scenedex_workers.stages.messages import Assignment, Batch, PhotoRef
from scenedex_workers.stages.parts import unpack_superpixels
from scenedex_workers.stages.workbench import slot_of
from scenedex_workers.vision.decode import decode_copy
from scenedex_workers.vision.settings import Settings

BATCH = 12


@dataclass(frozen=True)
class Lot:
    """A batch that holds one view of some samples."""

    photos: range
    view: int
    batch: Batch


@dataclass(frozen=True)
class Extracted:
    """What the stages made of one view. `truth` is that of the photo as it is."""

    photo: int
    seed: int
    copy: Image.Image
    superpixels: Array
    features: Arrays
    truth: Array


class Extraction:
    """Features stay in the work store and are read a lot at a time, so memory does not grow with the data."""

    def __init__(self, samples: Sequence[Sample], settings: Settings, store: Store, views: int = 1) -> None:
        self.samples, self.settings, self.views, self._store = samples, settings, views, store
        self._recipe = Recipe(**vars(settings), model="training", concepts=[], depths=[])  # type: ignore[typeddict-item]
        refs = [_reference(sample.url) for sample in samples]
        self.lots = [
            Lot(photos, view, make_batch(self._recipe, [refs[number] | {"view": view} for number in photos]))
            for view in range(views)
            for photos in (range(len(refs))[start : start + BATCH] for start in range(0, len(refs), BATCH))
        ]

    def extract(self, runner: Runner, job: str, remote: bool, progress: bool) -> None:
        """Compute the features that the work store lacks."""
        assignment = Assignment(
            job=job,
            index=self._store.url,
            source="/",
            source_profile=None,
            recipe=self._recipe,
            weights=provide_weights(self._store, self.settings.features, remote),
            keep_features=True,
            photo_timeout=photo_timeout(),
        )
        scheduler = Scheduler(runner, assignment, ["segment", "features"], isolate=False)
        waiting = [lot.batch for lot in reversed(self.lots)]
        with bar("Features", len(self.samples) * self.views, progress, "view") as views:
            while waiting or not scheduler.idle:
                while waiting and scheduler.has_room:
                    scheduler.add_batch(waiting.pop())
                views.update(
                    sum(len(flight.batch["photos"]) for flight in scheduler.poll(0.2) if flight.batch)
                )

    def read(self, lot: Lot) -> Iterator[Extracted]:
        """The photos of one of `lots`."""
        copies, features = (
            read_record(self._store, keys.batch_record(lot.batch["origin"], kind))
            for kind in ("copies", "features")
        )
        for photo, slot in zip(lot.photos, map(slot_of, lot.batch["photos"]), strict=True):
            sample, facts = self.samples[photo], copies.meta[slot]
            if "cause" in facts:
                raise ScenedexError(f"cannot use {sample.url}: {facts['cause']}; mend or remove it")
            yield Extracted(
                photo,
                facts["seed"],
                decode_copy(copies.parts[f"{slot}.copy"]),
                unpack_superpixels(copies.parts[f"{slot}.superpixels"]),
                unpack(features.parts[slot]),
                truth_map(sample.annotation, facts["width"], facts["height"]),
            )


def _reference(url: str) -> PhotoRef:
    store, key = open_file(url)
    entry = store.stat(key) or Entry(key, 0, "")
    return PhotoRef(name=url, stamp=entry.stamp, size=entry.size, attempts=0)
