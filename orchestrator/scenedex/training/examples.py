"""Training photos' descriptors, beside their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from scenedex.datasets.folder import Dataset
from scenedex.training.concepts import LabelSpace
from scenedex.training.extraction import Extraction, Lot
from scenedex_storage.store import Store
from scenedex_workers.arrays import Array
from scenedex_workers.vision.descriptors import describe
from scenedex_workers.vision.segment import canvas
from scenedex_workers.vision.settings import DETAILS, Settings
from scenedex_workers.vision.views import VIEWS, view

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


class Examples(Extraction):
    """The photos of several data sets, in as many views as can be afforded."""

    def __init__(
        self, datasets: Sequence[Dataset], space: LabelSpace, settings: Settings, store: Store
    ) -> None:
        samples = [sample for dataset in datasets for sample in dataset.samples]
        affordable = PATCH_BUDGET // (len(samples) * DETAILS[settings.detail].patches)
        super().__init__(
            samples, settings, store, VIEWS if affordable >= VIEWS else min(max(affordable, 1), 2)
        )
        self.space = space
        self._dataset_of = [number for number, dataset in enumerate(datasets) for _ in dataset.samples]

    def examples(self, lot: Lot) -> Iterator[Example]:
        """The examples of one of `lots`."""
        for each in self.read(lot):
            image = canvas(each.copy, self.settings)
            truth = view(Image.fromarray(each.truth), lot.view, each.seed).resize(
                image.size, Image.Resampling.NEAREST
            )
            labels = self.space.labels(self._dataset_of[each.photo], np.asarray(truth))
            descriptors = describe(each.features, each.superpixels, image, self.settings)
            yield Example(each.photo, lot.view, descriptors, each.superpixels, labels)


def label_counts(areas: Array, labels: Array) -> tuple[Array, Array]:
    """The labels that occur in a map, and the (areas, those labels) counts of pixels."""
    present = np.flatnonzero(np.bincount(labels.ravel()))
    column = np.zeros(present[-1] + 1, np.intp)
    column[present] = np.arange(len(present))
    cells = areas.astype(np.intp) * len(present) + column[labels]
    return present, np.bincount(cells.ravel(), minlength=(int(areas.max()) + 1) * len(present)).reshape(
        -1, len(present)
    )
