"""Merge neighbouring superpixels that agree into regions, and lay those out for the context models."""

from dataclasses import dataclass

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.compiled import compiled
from scenedex_workers.geometry.runs import borders, connected_map
from scenedex_workers.labelling.classifier import Classifier
from scenedex_workers.labelling.directions import fuzzy_directions

MAX_REGIONS = 48
"""Only this many, the largest, take part in spatial context."""


@dataclass(frozen=True)
class Regions:
    """A photo's regions, largest first, with what the SVMs say of each."""

    of_superpixel: Array
    areas: Array
    posteriors: Array
    """(N, K) mean over each region."""
    peaks: Array
    """(N,) the posterior of the surest superpixel."""
    margins: Array
    """(N,) the mean best margin."""


@dataclass(frozen=True)
class Layout:
    """What context models see of the N regions that take part."""

    posteriors: Array
    areas: Array
    directions: Array
    """(N, N, 8) where n lies as seen from m."""
    borders: Array
    """(N, N) shared border, over the side of a square as large as the photo."""


def find_regions(superpixels: Array, margins: Array, classifier: Classifier, merge: bool) -> Regions:
    """Regions from (n, K) margins. Without `merge`, each superpixel is a region."""
    posteriors = classifier.posteriors(margins)
    best = margins.argmax(axis=1)
    region_map = connected_map(lookup(best.astype(np.int32), superpixels)) if merge else superpixels
    owners, sizes = owners_and_sizes(superpixels, region_map.astype(np.int32, copy=False), len(margins))
    areas = np.bincount(owners, sizes)
    order = np.argsort(-areas, kind="stable")
    owners = np.argsort(order)[owners]
    each = np.arange(len(best))
    means, peaks, best_margins = _pool(owners, sizes, posteriors, posteriors[each, best], margins[each, best])
    shares = (areas[order] / superpixels.size).astype(np.float32)
    return Regions(owners.astype(np.uint16), shares, means, peaks, best_margins)


def lay_out(superpixels: Array, regions: Regions) -> Layout:
    """Measure the largest regions against each other."""
    count = min(len(regions.areas), MAX_REGIONS)
    region_map = lookup(np.minimum(regions.of_superpixel, count).astype(np.int32), superpixels)
    shared = borders(region_map)[:count, :count] / np.float32(region_map.size**0.5)
    directions = fuzzy_directions(region_map, count)
    return Layout(regions.posteriors[:count], regions.areas[:count], directions, shared)


@compiled
def lookup(values: Array, labels: Array) -> Array:
    """values[labels] for an (H, W) map, without NumPy's widening of the indices."""
    result = np.empty(labels.shape, values.dtype)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            result[y, x] = values[labels[y, x]]
    return result


@compiled
def owners_and_sizes(superpixels: Array, region_map: Array, count: int) -> tuple[Array, Array]:
    """For each superpixel, the area of a coarser map that holds it, and its own pixel count."""
    owners, sizes = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for y in range(superpixels.shape[0]):
        for x in range(superpixels.shape[1]):
            owners[superpixels[y, x]] = region_map[y, x]
            sizes[superpixels[y, x]] += 1
    return owners, sizes


@compiled
def _pool(owners: Array, sizes: Array, posteriors: Array, sure: Array, margins: Array) -> tuple[Array, ...]:
    totals = np.bincount(owners, sizes)
    means = np.zeros((len(totals), posteriors.shape[1]), np.float32)
    peaks, mean_margins = np.zeros(len(totals), np.float32), np.zeros(len(totals), np.float32)
    for number, owner in enumerate(owners):
        share = np.float32(sizes[number] / totals[owner])
        for concept in range(posteriors.shape[1]):
            means[owner, concept] += share * posteriors[number, concept]
        peaks[owner] = max(peaks[owner], sure[number])
        mean_margins[owner] += share * margins[number]
    return means, peaks, mean_margins
