"""Run training photos through the first two stages, and read them back beside their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from scenedex.datasets.folder import Dataset, Sample
from scenedex.jobs.orchestrator import photo_timeout
from scenedex.jobs.runner import Runner
from scenedex.jobs.scheduler import Scheduler, make_batch
from scenedex.progress import bar
from scenedex.training.concepts import LabelSpace
from scenedex_storage import keys
from scenedex_storage.errors import ScenedexError
from scenedex_storage.manifest import Recipe
from scenedex_storage.records import read_record, unpack
from scenedex_storage.store import Store, open_file
from scenedex_workers.arrays import Array
from scenedex_workers.stages.annotations import truth_map
from scenedex_workers.stages.messages import Assignment, Batch, PhotoRef
from scenedex_workers.stages.workbench import slot_of
from scenedex_workers.vision.decode import decode_copy
from scenedex_workers.vision.descriptors import describe
from scenedex_workers.vision.segment import canvas
from scenedex_workers.vision.settings import DETAILS, Settings
from scenedex_workers.vision.views import VIEWS, view

BATCH = 12
PATCH_BUDGET = 1_600_000
"""Large sets get fewer views of each photo: they have variety enough."""


@dataclass(frozen=True)
class Example:
    """One view of one photo."""

    photo: int
    view: int
    descriptors: Array
    superpixels: Array
    labels: Array
    """A label for each pixel of `superpixels`."""


class Examples:
    """Features stay in the work store and are read a batch at a time, so memory does not grow with the data."""

    def __init__(
        self, datasets: Sequence[Dataset], space: LabelSpace, settings: Settings, store: Store
    ) -> None:
        self.settings, self._space, self._store = settings, space, store
        self.samples: list[tuple[int, Sample]] = [
            (n, sample) for n, each in enumerate(datasets) for sample in each.samples
        ]
        affordable = PATCH_BUDGET // (len(self.samples) * DETAILS[settings.detail].patches)
        self.views = VIEWS if affordable >= VIEWS else min(max(affordable, 1), 2)
        self._recipe = Recipe(**vars(settings), model="training", concepts=[], depths=[])  # type: ignore[typeddict-item]
        files = (open_file(sample.url) for _, sample in self.samples)
        entries = [store.stat(key) for store, key in files]
        self.batches: list[tuple[range, int, Batch]] = []
        for number in range(self.views):
            for start in range(0, len(entries), BATCH):
                photos = range(start, min(start + BATCH, len(entries)))
                refs = [
                    PhotoRef(
                        name=self.samples[n][1].url,
                        stamp=entry.stamp if entry else "",
                        size=entry.size if entry else 0,
                        attempts=0,
                        view=number,
                    )
                    for n, entry in zip(photos, entries[start:], strict=False)
                ]
                self.batches.append((photos, number, make_batch(self._recipe, refs)))

    def extract(self, runner: Runner, job: str, weights: str | None, progress: bool) -> None:
        """Compute the features that the work store lacks."""
        assignment = Assignment(
            job=job,
            index=self._store.url,
            source="/",
            source_profile=None,
            recipe=self._recipe,
            weights=weights,
            keep_features=True,
            photo_timeout=photo_timeout(),
        )
        scheduler = Scheduler(runner, assignment, ["segment", "features"], isolate=False)
        waiting = [batch for _, _, batch in reversed(self.batches)]
        with bar("Features", len(self.samples) * self.views, progress, "view") as views:
            while waiting or not scheduler.idle:
                while waiting and scheduler.has_room:
                    scheduler.add_batch(waiting.pop())
                views.update(
                    sum(len(flight.batch["photos"]) for flight in scheduler.poll(0.2) if flight.batch)
                )

    def read(self, photos: range, number: int, batch: Batch) -> Iterator[Example]:
        """The examples of one of `batches`."""
        copies, features = (
            read_record(self._store, keys.batch_record(batch["origin"], kind))
            for kind in ("copies", "features")
        )
        for photo, slot in zip(photos, map(slot_of, batch["photos"]), strict=True):
            (dataset, sample), facts = self.samples[photo], copies.meta[slot]
            if "cause" in facts:
                raise ScenedexError(f"cannot train on {sample.url}: {facts['cause']}; mend or remove it")
            superpixels = unpack(copies.parts[f"{slot}.superpixels"])["map"]
            image = canvas(decode_copy(copies.parts[f"{slot}.copy"]), self.settings)
            truth = view(
                Image.fromarray(truth_map(sample.annotation, facts["width"], facts["height"])),
                number,
                facts["seed"],
            )
            labels = self._space.labels(
                dataset, np.asarray(truth.resize(image.size, Image.Resampling.NEAREST))
            )
            descriptors = describe(unpack(features.parts[slot]), superpixels, image, self.settings)
            yield Example(photo, number, descriptors, superpixels, labels)


def label_counts(areas: Array, labels: Array) -> tuple[Array, Array]:
    """The labels that occur in a map, and the (areas, those labels) counts of pixels."""
    present = np.flatnonzero(np.bincount(labels.ravel()))
    column = np.zeros(present[-1] + 1, np.intp)
    column[present] = np.arange(len(present))
    cells = areas.astype(np.intp) * len(present) + column[labels]
    return present, np.bincount(cells.ravel(), minlength=(int(areas.max()) + 1) * len(present)).reshape(
        -1, len(present)
    )
