"""What training photos say about the concepts that occur together."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.labelling.regions import Layout


@dataclass(frozen=True)
class PairStatistics:
    """Sums over the ordered pairs of regions labelled (k, l), each of shape (K, K, ...)."""

    pairs: Array
    directions: Array
    products: Array
    """(K, K, 8, 8) of the outer products of the degrees."""
    borders: Array
    counts: Array
    """(photos, K) the regions of each concept in each photo."""

    @property
    def photos_with(self) -> Array:
        """(K, K) photos that have both concepts; the diagonal counts those that have one."""
        present: Array = (self.counts > 0).astype(float)
        return present.T @ present


def gather(examples: Iterable[tuple[Layout, Array]], concepts: int) -> PairStatistics:
    """Sum over layouts, each with the true concept of its regions (negative where unknown)."""
    square = (concepts, concepts)
    pairs, borders = np.zeros(square), np.zeros(square)
    directions, products = np.zeros((*square, 8)), np.zeros((*square, 8, 8))
    counts = []
    for layout, truth in examples:
        known = truth >= 0
        n, m = np.nonzero(known[:, None] & known & ~np.eye(len(truth), dtype=bool))
        cell, degrees = (truth[n], truth[m]), layout.directions[n, m].astype(np.float64)
        np.add.at(pairs, cell, 1)
        np.add.at(directions, cell, degrees)
        np.add.at(products, cell, degrees[:, :, None] * degrees[:, None, :])
        np.add.at(borders, cell, layout.borders[n, m])
        counts.append(np.bincount(truth[known], minlength=concepts))
    return PairStatistics(pairs, directions, products, borders, np.reshape(counts, (-1, concepts)))
