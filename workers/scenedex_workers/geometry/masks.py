"""Shapes as masks, outlines and run lengths, at any size."""

import numpy as np
from contourpy import contour_generator

from scenedex_workers.arrays import Array
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.geometry.runs import paint


def concept_map(shapes: Shapes, size: tuple[int, int], none: int, kind: str = "i4") -> Array:
    """The (height, width) map of concept numbers. Where shapes overlap, the smaller wins."""
    small = paint(shapes.runs, shapes.concepts, np.full(shapes.size, none, np.int32)).astype(kind)
    rows, columns = (_nearest(old, new) for old, new in zip(shapes.size, size, strict=True))
    return small.take(columns, axis=1).take(rows, axis=0)


def shape_mask(shapes: Shapes, number: int) -> Array:
    """One shape on its own canvas, as 0 and 1."""
    runs = shapes.runs[shapes.runs[:, 0] == number]
    edges = np.zeros((shapes.size[0], shapes.size[1] + 1), np.int8)
    edges[runs[:, 1], runs[:, 2]] = 1
    edges[runs[:, 1], runs[:, 3]] -= 1
    return edges.cumsum(axis=1, dtype=np.int8)[:, :-1]


def outlines(shapes: Shapes, number: int) -> list[Array]:
    """A shape's rings, holes included, each as (n, 2) x and y in the unit square."""
    rings = contour_generator(z=np.pad(shape_mask(shapes, number), 1)).lines(0.5)
    step = max(max(shapes.size) // 110, 1)
    return [
        (np.asarray(ring)[:: step if len(ring) > 8 * step else 1] - 0.5) / shapes.size[::-1] for ring in rings
    ]


def anchor(shapes: Shapes, number: int) -> tuple[float, float]:
    """A place for a shape's name, in the unit square: the middle of a long run that is far from its ends."""
    _, y, start, end = shapes.runs[shapes.runs[:, 0] == number].T
    best = np.argmax((end - start) * (np.minimum(y - y.min(), y.max() - y) + 1))
    return float(start[best] + end[best]) / 2 / shapes.size[1], float(y[best] + 0.5) / shapes.size[0]


def run_lengths(shapes: Shapes, number: int, size: tuple[int, int]) -> list[int]:
    """A shape at (height, width) as COCO counts it: off and on in turn, down the columns."""
    (height, width), mask = size, shape_mask(shapes, number)
    stretched = mask.T.take(_nearest(shapes.size[1], width), axis=0)
    x, y = np.nonzero(np.diff(stretched, axis=1, prepend=np.int8(0), append=np.int8(0)))
    places, flips = np.unique(
        x * height + _nearest(shapes.size[0], height).searchsorted(y), return_counts=True
    )
    changes = places[(flips % 2 == 1) & (places < height * width)]
    return list(np.diff(changes, prepend=0, append=height * width).tolist())


def _nearest(old: int, new: int) -> Array:
    return (2 * np.arange(new) + 1) * old // (2 * new)
