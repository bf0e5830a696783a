"""The eight fuzzy directional relations of Papadopoulos et al. 2010, section 2."""

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.compiled import compiled

DIRECTIONS = ("above", "right", "below", "left", "below-right", "below-left", "above-right", "above-left")
SAMPLES = 1500
"""About this many pixels stand for the photo."""
TAN_22_5 = 0.41421356


def fuzzy_directions(regions: Array, count: int) -> Array:
    """(count, count, 8): how far region n lies in each direction from region m. Degrees sum to 1.

    `regions` is an (H, W) map; numbers from `count` up are ignored. The box of m shrinks with its
    compactness, eight cones extend from that box, and a degree is the share of n in one cone.
    """
    return _degrees(regions, count, max(1, int((regions.size / SAMPLES) ** 0.5)))


@compiled
def _degrees(regions: Array, count: int, stride: int) -> Array:
    height, width = regions.shape
    low, high = np.full((count, 2), height + width), np.zeros((count, 2), np.int64)
    sizes = np.zeros(count)
    points = []
    for y in range(height):
        on_lattice = y % stride == stride // 2
        for x in range(width):
            n = int(regions[y, x])
            if n < count:
                if sizes[n] == 0 or (on_lattice and x % stride == stride // 2):
                    points.append((n, y, x))
                sizes[n] += 1
                low[n, 0], low[n, 1] = min(low[n, 0], y), min(low[n, 1], x)
                high[n, 0], high[n, 1] = max(high[n, 0], y), max(high[n, 1], x)
    degrees = np.zeros((count, count, 8), np.float32)
    for m in range(count):
        tall, wide = high[m, 0] - low[m, 0] + 1, high[m, 1] - low[m, 1] + 1
        compactness = sizes[m] / (tall * wide)
        middle_y, middle_x = (low[m, 0] + high[m, 0]) / 2, (low[m, 1] + high[m, 1]) / 2
        for n, y, x in points:
            dy, dx = y - middle_y, x - middle_x
            down, across = max(abs(dy) - compactness * tall / 2, 0), max(abs(dx) - compactness * wide / 2, 0)
            if down == 0 and across == 0:
                down, across = abs(dy), abs(dx)
            if across <= TAN_22_5 * down:
                cone = 0 if dy < 0 else 2
            elif down <= TAN_22_5 * across:
                cone = 3 if dx < 0 else 1
            else:
                cone = 4 + 2 * (dy < 0) + (dx < 0)
            degrees[n, m, cone] += 1
        for n in range(count):
            degrees[n, m] /= degrees[n, m].sum()
    return degrees
