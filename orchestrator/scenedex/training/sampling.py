"""A bounded sample of labelled superpixels."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from scenedex.training.examples import Examples, label_counts
from scenedex.training.extraction import Lot
from scenedex_storage.errors import ScenedexError
from scenedex_workers.arrays import Array
from scenedex_workers.vision.descriptors import groups

ROWS = 300_000
BALANCE = 0.3
"""Within a photo, a label's superpixels are drawn in proportion to its area to the power 1 - BALANCE.

It counts double across joined data sets, where small things have few examples.
"""


@dataclass(frozen=True)
class Rows:
    """Descriptors in half precision, with the label and photo of each."""

    descriptors: Array
    labels: Array
    photos: Array
    groups: tuple[int, ...]


def sample_rows(examples: Examples, seed: int, threads: Executor) -> Rows:
    """About ROWS superpixels, evenly from every view of every photo."""
    quota = max(ROWS // (len(examples.samples) * examples.views), 3)

    def sample(lot: Lot) -> list[tuple[Array, Array, Array]]:
        parts = []
        for example in examples.examples(lot):
            present, counts = label_counts(example.superpixels, example.labels)
            majority = present[counts.argmax(axis=1)]
            rows = np.flatnonzero(majority)
            if len(rows) > quota:
                weights = np.bincount(majority)[majority[rows]] ** -(BALANCE * (1 + examples.space.joined))
                random = np.random.default_rng([seed, example.photo, example.view])
                rows = random.choice(rows, quota, p=weights / weights.sum())
            parts.append(
                (
                    example.descriptors[rows].astype(np.float16),
                    majority[rows],
                    np.full(len(rows), example.photo),
                )
            )
        return parts

    parts = [part for batch in threads.map(sample, examples.lots) for part in batch]
    descriptors, labels, photos = (np.concatenate(column) for column in zip(*parts, strict=True))
    rows = Rows(descriptors, labels, photos, groups(examples.settings))
    if len(np.unique(rows.labels)) < 2:
        raise ScenedexError("training needs labelled areas of at least two classes")
    return rows
