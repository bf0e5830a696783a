"""Join labelled regions into objects, and say how likely each is to be real."""

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.geometry.runs import connected_runs, keep_shapes, paint
from scenedex_workers.labelling.regions import Regions, lookup, owners_and_sizes

UNLABELLED = -1
CUES = 6
LEAST_CONFIDENCE = 0.1
"""Below this an object is left unlabelled: it would make "car" true, or "no car" false, for nothing."""


def region_labels(regions: Regions, decided: Array, novelty: Array, concepts: int) -> Array:
    """The concept of every region, given those that context `decided` for the largest.

    A classifier may have one SVM more than there are concepts, for background.
    """
    labels: Array = regions.posteriors.argmax(axis=1).astype(np.int32)
    labels[: len(decided)] = decided
    labels[(regions.margins < novelty) | (labels >= concepts)] = UNLABELLED
    return labels


def find_objects(superpixels: Array, regions: Regions, labels: Array) -> tuple[Array, Array, Array]:
    """Connected areas of one concept: their runs, their concepts, and (n, CUES) cues to confidence."""
    runs, concepts = connected_runs(lookup(labels[regions.of_superpixel], superpixels))
    painted = paint(runs, np.arange(len(concepts), dtype=np.int32), np.empty(superpixels.shape, np.int32))
    owners = np.zeros(len(labels), np.intp)
    owners[regions.of_superpixel] = owners_and_sizes(superpixels, painted, len(regions.of_superpixel))[0]
    area = np.bincount(owners, regions.areas, len(concepts))
    posterior = np.bincount(owners, regions.areas * regions.posteriors[np.arange(len(labels)), labels]) / area
    margin = np.bincount(owners, regions.areas * regions.margins) / area
    peak = np.zeros(len(concepts))
    np.maximum.at(peak, owners, regions.peaks)
    surest_of_concept = np.zeros(regions.posteriors.shape[1] + 1)
    np.maximum.at(surest_of_concept, concepts, posterior)
    in_photo = (regions.areas @ regions.posteriors)[concepts]
    sure = np.stack([posterior, peak, surest_of_concept[concepts]], axis=1).clip(1e-3, 1 - 1e-3)
    cues = np.column_stack([np.log(sure / (1 - sure)), margin, np.log(area), np.log(in_photo + 1e-6)])
    kept = np.flatnonzero(concepts != UNLABELLED)
    return keep_shapes(runs, kept), concepts[kept], cues[kept]


def label_shapes(superpixels: Array, regions: Regions, labels: Array, calibration: Array) -> Shapes:
    """The photo's shapes, largest first. `calibration` holds a weight a cue, then an offset a concept."""
    runs, concepts, cues = find_objects(superpixels, regions, labels)
    confidence = 1 / (1 + np.exp(-(cues @ calibration[:CUES] + calibration[CUES:][concepts])))
    shapes = Shapes(runs, concepts, confidence, (superpixels.shape[0], superpixels.shape[1]))
    return shapes.only(confidence >= LEAST_CONFIDENCE).largest_first()
