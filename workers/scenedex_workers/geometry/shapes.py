"""Measurements on shapes given as runs: extents, gaps and convex hulls."""

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.compiled import compiled
from scenedex_workers.geometry.relations import MAX_GAP


@compiled
def extents(runs: Array, count: int, height: int, width: int) -> Array:
    """(count, 7) area, centre x and y, left, top, right and bottom, in the unit square."""
    result = np.zeros((count, 7))
    result[:, 3:5] = np.inf
    for run in range(len(runs)):
        shape, y, start, end = runs[run]
        row = result[shape]
        row[0] += end - start
        row[1] += (end - start) * (start + end) / 2
        row[2] += (end - start) * (y + 0.5)
        row[3], row[4] = min(row[3], start), min(row[4], y)
        row[5], row[6] = max(row[5], end), max(row[6], y + 1)
    for row in result:
        row[1:3] /= row[0]
        row[0] /= height * width
        row[1::2] /= width
        row[2::2] /= height
    return result


@compiled
def gaps(runs: Array, starts: Array, boxes: Array, height: int, width: int) -> Array:
    """(n, n) distances between closest pixels, up to MAX_GAP. Shape i is runs[starts[i]:starts[i + 1]]."""
    count = len(starts) - 1
    result = np.full((count, count), MAX_GAP)
    for a in range(count):
        for b in range(a):
            across = max(boxes[a, 0] - boxes[b, 2], boxes[b, 0] - boxes[a, 2], 0)
            down = max(boxes[a, 1] - boxes[b, 3], boxes[b, 1] - boxes[a, 3], 0)
            if across**2 + down**2 < MAX_GAP**2:
                first, second = runs[starts[a] : starts[a + 1]], runs[starts[b] : starts[b + 1]]
                result[a, b] = result[b, a] = _gap(first, second, boxes[b], height, width)
    return result


@compiled
def _gap(first: Array, second: Array, box: Array, height: int, width: int) -> float:
    best = MAX_GAP**2
    for i in range(len(first)):
        _, y, start, end = first[i]
        if max(box[0] - end / width, start / width - box[2], 0) ** 2 >= best:
            continue
        j = np.searchsorted(second[:, 1], y - int(np.sqrt(best) * height))
        while j < len(second):
            down = ((second[j, 1] - y) / height) ** 2
            if down >= best and second[j, 1] > y:
                break
            across = max(second[j, 2] - end + 1, start - second[j, 3] + 1, 0) / width
            best = min(best, down + across**2)
            j += 1
    return float(np.sqrt(best))


@compiled
def _hull_side(edge: Array) -> None:
    """Replace per-row minima (inf for an empty row) by their lower convex envelope, in place."""
    corners = np.empty(len(edge), np.int64)
    count = 0
    for y in range(len(edge)):
        if edge[y] == np.inf:
            continue
        while count >= 2:
            p, q = corners[count - 2], corners[count - 1]
            if (edge[q] - edge[p]) * (y - p) < (edge[y] - edge[p]) * (q - p):
                break
            count -= 1
        corners[count] = y
        count += 1
    for corner in range(count - 1):
        p, q = corners[corner], corners[corner + 1]
        for y in range(p + 1, q):
            edge[y] = edge[p] + (edge[q] - edge[p]) * (y - p) / (q - p)


@compiled
def hull_shares(runs: Array, starts: Array, wanted: Array, height: int) -> Array:
    """(n, n): the share of a's pixels inside b's convex hull, for the pairs (a, b) that are wanted."""
    count = len(starts) - 1
    result = np.zeros((count, count))
    for b in range(count):
        left, minus_right = np.full(height, np.inf), np.full(height, np.inf)
        for run in range(starts[b], starts[b + 1]):
            _, y, start, end = runs[run]
            left[y], minus_right[y] = min(left[y], start), min(minus_right[y], -end)
        _hull_side(left)
        _hull_side(minus_right)
        for a in range(count):
            if a != b and wanted[a, b]:
                inside = total = 0.0
                for run in range(starts[a], starts[a + 1]):
                    _, y, start, end = runs[run]
                    inside += max(min(end, -minus_right[y]) - max(start, left[y]), 0)
                    total += end - start
                result[a, b] = inside / total
    return result
