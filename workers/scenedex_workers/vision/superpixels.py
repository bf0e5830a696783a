"""SLIC superpixels (Achanta et al. 2012), compiled, and what is measured on any superpixel map."""

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.compiled import compiled
from scenedex_workers.geometry.runs import connected_map

ROUNDS = 3
COMPACTNESS = 22.0


def slic(rgb: Array, side: int) -> Array:
    """Cluster (H, W, 3) pixels by colour and position into an (H, W) uint16 map numbered from 0.

    Superpixels are connected, and about `side` pixels across.
    """
    pieces = connected_map(_cluster(_smooth_opponent_colour(rgb), side))
    return renumber(_absorb_specks(pieces, side * side // 5))


@compiled
def _absorb_specks(pieces: Array, smallest: int) -> Array:
    """Give each piece under `smallest` pixels to the one before its first pixel."""
    sizes = np.bincount(pieces.ravel())
    owners = np.arange(len(sizes)).astype(np.int32)
    seen = 1
    for y in range(pieces.shape[0]):
        for x in range(pieces.shape[1]):
            if pieces[y, x] == seen:
                if sizes[seen] < smallest:
                    owners[seen] = pieces[y, x - 1] if x else pieces[y - 1, x]
                seen += 1
            pieces[y, x] = owners[pieces[y, x]]
    return pieces


@compiled
def _smooth_opponent_colour(rgb: Array) -> Array:
    """(3, H, W) lightness, red-green and blue-yellow, lightly blurred against noise."""
    height, width, _ = rgb.shape
    sharp = np.empty((3, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            red, green, blue = np.float32(rgb[y, x, 0]), np.float32(rgb[y, x, 1]), np.float32(rgb[y, x, 2])
            sharp[0, y, x] = np.float32(0.18) * (red + green + green + blue)
            sharp[1, y, x] = red - green
            sharp[2, y, x] = np.float32(0.8) * blue - np.float32(0.4) * (red + green)
    colour = sharp.copy()
    for channel in range(3):
        for y in range(1, height - 1):
            up, row, down = sharp[channel, y - 1], sharp[channel, y], sharp[channel, y + 1]
            out = colour[channel, y]
            for x in range(width - 2):
                around = up[x + 1] + down[x + 1] + row[x] + row[x + 2]
                out[x + 1] = np.float32(0.15) * around + np.float32(0.4) * row[x + 1]
    return colour


@compiled
def _cluster(colour: Array, side: int) -> Array:
    _, height, width = colour.shape
    rows, columns = max(1, round(height / side)), max(1, round(width / side))
    labels = np.empty((height, width), np.int32)
    labels[:] = np.arange(width) * columns // width
    labels += (np.arange(height) * rows // height * columns).reshape(-1, 1).astype(np.int32)
    nearest = np.empty((height, width), np.float32)
    weight = np.float32((COMPACTNESS / side) ** 2)
    for _ in range(ROUNDS):
        centres = _centres(colour, labels, rows * columns)
        nearest[:] = np.inf
        for label in range(rows * columns):
            size, cy, cx, first, second, third = centres[label]
            if size == 0:
                continue
            # Unsigned positions spare the check for negative indices, so the inner loop vectorises.
            left = np.uint64(max(0, int(cx) - side + 1))
            right = np.uint64(min(width, int(cx) + side + 1))
            for y in range(max(0, int(cy) - side + 1), min(height, int(cy) + side + 1)):
                down = (np.float32(y) - cy) ** 2
                for x in range(left, right):
                    distance = (
                        (colour[0, y, x] - first) ** 2
                        + (colour[1, y, x] - second) ** 2
                        + (colour[2, y, x] - third) ** 2
                        + weight * (down + (np.float32(np.int32(x)) - cx) ** 2)
                    )
                    labels[y, x] = label if distance < nearest[y, x] else labels[y, x]
                    nearest[y, x] = min(distance, nearest[y, x])
    return labels


@compiled
def _centres(colour: Array, labels: Array, count: int) -> Array:
    """(count, 6): size, y, x and colour, from every other row and column."""
    sums = np.zeros((count, 6), np.float32)
    for y in range(0, labels.shape[0], 2):
        for x in range(y // 2 % 2, labels.shape[1], 2):
            label = labels[y, x]
            sums[label, 0] += 1
            sums[label, 1] += np.float32(y + 0.5)
            sums[label, 2] += np.float32(x)
            for channel in range(3):
                sums[label, 3 + channel] += colour[channel, y, x]
    for label in range(count):
        for column in range(1, 6):
            sums[label, column] /= max(sums[label, 0], np.float32(1))
    return sums


@compiled
def renumber(labels: Array) -> Array:
    """The same map as uint16, numbered from 0 in order of first appearance."""
    numbers = np.full(labels.max() + 1, -1, np.int32)
    result = np.empty(labels.shape, np.uint16)
    count = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if numbers[labels[y, x]] < 0:
                numbers[labels[y, x]] = count
                count += 1
            result[y, x] = numbers[labels[y, x]]
    return result


@compiled
def measure(labels: Array, rgb: Array) -> Array:
    """(n, 8) for each superpixel: centre x and y, mean R, G and B, contrast, width and height."""
    height, width = labels.shape
    sums = np.zeros((labels.max() + 1, 9), np.int64)
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            green = np.int64(rgb[y, x, 1])
            sums[label, 0] += x
            sums[label, 1] += y
            sums[label, 2] += rgb[y, x, 0]
            sums[label, 3] += green
            sums[label, 4] += rgb[y, x, 2]
            sums[label, 5] += green * green
            sums[label, 6] += x * x
            sums[label, 7] += y * y
            sums[label, 8] += 1
    result = np.empty((len(sums), 8), np.float32)
    side = np.sqrt(labels.size / len(sums))
    for label in range(len(sums)):
        size = max(sums[label, 8], 1)
        result[label, 0] = (sums[label, 0] / size + 0.5) / width
        result[label, 1] = (sums[label, 1] / size + 0.5) / height
        for channel in range(2, 5):
            result[label, channel] = sums[label, channel] / size / 255
        for square, plain, unit in ((5, 3, 128.0), (6, 0, side), (7, 1, side)):
            variance = sums[label, square] / size - (sums[label, plain] / size) ** 2
            result[label, square] = np.sqrt(max(variance, 0)) / unit
    return result
