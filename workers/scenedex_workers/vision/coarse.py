"""Segmenters that give a few dozen regions, for descriptors that need room to work."""

import heapq

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import vq
from skimage.color import rgb2lab

from scenedex_workers.arrays import Array
from scenedex_workers.geometry.runs import borders, connected_map
from scenedex_workers.vision.superpixels import renumber

REGIONS = 24
MERGE_SPATIAL_WEIGHT = 100.0
KMCC_ROUNDS = 5
KMCC_SPATIAL_WEIGHT = 30.0
KMCC_TINY = 0.0075
KMCC_ALIKE = 6.0


def merge_superpixels(rgb: Array, superpixels: Array) -> Array:
    """Join neighbours by Ward's criterion on colour, texture and position until REGIONS are left."""
    points = np.concatenate([_appearance(rgb), _positions(rgb, MERGE_SPATIAL_WEIGHT)], axis=2)
    return _merge(superpixels, points, keep=REGIONS)


def kmcc(rgb: Array) -> Array:
    """K-means with a connectivity constraint, on colour, texture and position.

    Each round assigns pixels to centres, splits clusters into connected parts, drops the tiny
    parts, and merges neighbours that look alike. Returns an (H, W) uint16 map of connected regions.
    """
    appearance = _appearance(rgb)
    points = np.concatenate([appearance, _positions(rgb, KMCC_SPATIAL_WEIGHT)], axis=2)
    height, width, depth = points.shape
    labels: Array = (np.arange(height) * 5 // height)[:, None] * 5 + np.arange(width) * 5 // width
    for _ in range(KMCC_ROUNDS):
        nearest, _ = vq(points.reshape(-1, depth), _means(labels, points)[0], check_finite=False)
        parts = connected_map(nearest.reshape(height, width))
        sizes = np.bincount(parts.ravel())
        tiny = (sizes < min(KMCC_TINY * parts.size, sizes.max()))[parts]
        closest = ndimage.distance_transform_edt(tiny, return_distances=False, return_indices=True)
        labels = _merge(connected_map(parts[tuple(closest)]), appearance, keep=1, alike=KMCC_ALIKE)
    return labels


def _appearance(rgb: Array) -> Array:
    """(H, W, 5): smoothed Lab colour, and local contrast across and down."""
    lab = rgb2lab(rgb.astype(np.float32) / 255)
    contrast = np.abs(np.stack(np.gradient(lab[..., 0]), axis=2))
    colour = ndimage.gaussian_filter(lab * np.array([0.7, 1.4, 1.4], np.float32), (1.5, 1.5, 0))
    return np.concatenate([colour, 2 * ndimage.gaussian_filter(contrast, (3, 3, 0))], axis=2)


def _positions(rgb: Array, weight: float) -> Array:
    scale = weight / (rgb.shape[0] * rgb.shape[1]) ** 0.5
    return np.moveaxis(np.indices(rgb.shape[:2], np.float32), 0, 2) * np.float32(scale)


def _means(labels: Array, points: Array) -> tuple[Array, Array]:
    sizes = np.bincount(labels.ravel())
    sums = [np.bincount(labels.ravel(), points[..., axis].ravel()) for axis in range(points.shape[2])]
    return (np.stack(sums, axis=1) / sizes[:, None]).astype(np.float32), sizes


def _merge(labels: Array, points: Array, keep: int, alike: float | None = None) -> Array:
    """Join the closest neighbours until `keep` are left or, given `alike`, none is that close."""
    means, sizes = _means(labels, points)
    neighbours = [set(np.flatnonzero(row).tolist()) for row in borders(labels)]
    owners = np.arange(len(sizes))

    def entry(a: int, b: int) -> tuple[float, int, int, int]:
        distance = float(np.square(means[a] - means[b]).sum())
        cost = distance**0.5 if alike else distance * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        return cost, a, b, sizes[a] + sizes[b]

    heap = sorted(entry(a, b) for a, others in enumerate(neighbours) for b in others if a < b)
    left = len(sizes)
    while heap and left > keep:
        cost, a, b, size = heapq.heappop(heap)
        if owners[a] != a or owners[b] != b or sizes[a] + sizes[b] != size:
            continue
        if alike and cost > alike:
            break
        means[a], sizes[a] = (means[a] * sizes[a] + means[b] * sizes[b]) / size, size
        owners[owners == b] = a
        neighbours[a] = {int(owners[other]) for other in neighbours[a] | neighbours[b]} - {a}
        for other in neighbours[a]:
            heapq.heappush(heap, entry(a, other))
        left -= 1
    return renumber(owners[labels].astype(np.int32))
