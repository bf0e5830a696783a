"""Shapes as horizontal runs: (R, 4) int32 rows of shape number, y, first x and last x + 1.

Runs are sorted by shape, then y, then x. Unlike a label map they let annotated shapes overlap.
"""

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.compiled import compiled


def connected_runs(labels: Array, diagonal: bool = True) -> tuple[Array, Array]:
    """Split an (H, W) map into connected areas of one value: their runs, and each area's value."""
    runs, values = _connect(np.ascontiguousarray(labels, np.int32), int(diagonal))
    return runs[np.argsort(runs[:, 0], kind="stable")], values


def connected_map(labels: Array) -> Array:
    """Number the 4-connected areas of one value in an (H, W) map, from 0."""
    runs, values = _connect(np.ascontiguousarray(labels, np.int32), 0)
    return paint(runs, np.arange(len(values), dtype=np.int32), np.empty(labels.shape, np.int32))


def mask_runs(mask: Array, number: int) -> Array:
    """The runs of one boolean (H, W) mask, connected or not, as shape `number`."""
    y, x = np.nonzero(np.diff(mask.astype(np.int8), axis=1, prepend=0, append=0))
    return np.stack([np.full(len(y) // 2, number), y[::2], x[::2], x[1::2]], axis=1).astype(np.int32)


def keep_shapes(runs: Array, kept: Array) -> Array:
    """The runs of the shapes listed in `kept`, renumbered in that order."""
    numbers = np.full(max(runs[:, 0].max(initial=0), kept.max(initial=0)) + 1, -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    result = runs[numbers[runs[:, 0]] >= 0]
    result[:, 0] = numbers[result[:, 0]]
    ordered: Array = result[np.argsort(result[:, 0], kind="stable")]
    return ordered


def areas(runs: Array, count: int) -> Array:
    """Pixels in each shape."""
    return np.bincount(runs[:, 0], runs[:, 3] - runs[:, 2], count)


@compiled
def paint(runs: Array, values: Array, canvas: Array) -> Array:
    """Draw each shape's value on the canvas, later shapes on top, and return the canvas."""
    for run in range(len(runs)):
        for x in range(runs[run, 2], runs[run, 3]):
            canvas[runs[run, 1], x] = values[runs[run, 0]]
    return canvas


@compiled
def borders(labels: Array) -> Array:
    """(n, n) symmetric lengths, in pixels, of the borders between the areas of a map."""
    count = labels.max() + 1
    lengths = np.zeros((count, count), np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            here = labels[y, x]
            for other in (labels[max(y - 1, 0), x], labels[y, max(x - 1, 0)]):
                if other != here:
                    lengths[here, other] += 1
                    lengths[other, here] += 1
    return lengths


@compiled
def _root(parents: Array, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@compiled
def _connect(labels: Array, reach: int) -> tuple[Array, Array]:
    """Union-find over the runs of consecutive rows. Runs come out in reading order."""
    height, width = labels.shape
    runs = np.empty((labels.size, 4), np.int32)
    parents = np.empty(labels.size, np.int32)
    count = above = 0
    for y in range(height):
        row_start, start = count, 0
        for x in range(1, width + 1):
            if x < width and labels[y, x] == labels[y, start]:
                continue
            runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = labels[y, start], y, start, x
            parents[count] = count
            while above < row_start and runs[above, 3] + reach <= start:
                above += 1
            other = above
            while other < row_start and runs[other, 2] < x + reach:
                if runs[other, 0] == runs[count, 0]:
                    first, second = _root(parents, other), _root(parents, count)
                    parents[max(first, second)] = min(first, second)
                other += 1
            count, start = count + 1, x
        above = row_start
    values = np.empty(count, np.int32)
    found = 0
    for run in range(count):
        root = _root(parents, run)
        if root == run:
            values[found], runs[run, 0] = runs[run, 0], found
            found += 1
        else:
            runs[run, 0] = runs[root, 0]
    return runs[:count].copy(), values[:found].copy()
