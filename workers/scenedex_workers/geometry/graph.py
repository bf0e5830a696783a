"""A photo's index graph (Belkhatir 2007, section 4): its objects and the relations of every pair."""

from dataclasses import dataclass

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.geometry import relations as limits
from scenedex_workers.geometry.relations import Depth, Relation
from scenedex_workers.geometry.runs import areas, keep_shapes
from scenedex_workers.geometry.shapes import extents, gaps, hull_shares

INSIDE_SHARE = 0.9
COVER_SHARE = 0.08
SOFTNESS = 0.04
"""The margin, as a share of the photo, over which a direction goes from doubtful to clear."""


@dataclass(frozen=True)
class Shapes:
    """The labelled areas of one photo, on a canvas of `size` (height, width)."""

    runs: Array
    concepts: Array
    confidences: Array
    size: tuple[int, int]

    def largest_first(self) -> "Shapes":
        """The same shapes by falling area, so that objects come first and small ones are drawn on top."""
        pixels = areas(self.runs, len(self.concepts))
        order = np.argsort(-pixels, kind="stable")[: np.count_nonzero(pixels)]
        return self.only(order)

    def only(self, which: Array) -> "Shapes":
        """The shapes that a mask keeps, or that a list names."""
        kept = np.arange(len(self.concepts))[which]
        return Shapes(keep_shapes(self.runs, kept), self.concepts[kept], self.confidences[kept], self.size)


def build_graph(shapes: Shapes, depths: Array) -> tuple[dict[str, Array], dict[str, Array]]:
    """Columns of the objects and of their pairs (a < b), given shapes largest first.

    `depths` holds the Depth of each concept. Near and far are not set: they depend on the snapshot.
    """
    measured = extents(shapes.runs, len(shapes.concepts), *shapes.size)
    count = min(int((measured[:, 0] >= limits.MIN_AREA).sum()), limits.MAX_OBJECTS)
    measured = measured[:count]
    area, x, y, left, top, right, bottom = measured.T
    starts = np.searchsorted(shapes.runs[:, 0], np.arange(count + 1))
    gap = gaps(shapes.runs, starts, np.ascontiguousarray(measured[:, 3:]), *shapes.size)
    contact = gap <= limits.CONTACT_GAP
    within = hull_shares(shapes.runs, starts, contact, shapes.size[0])
    leftward, upward = _direction_margin(x, y, left, right), _direction_margin(y, x, top, bottom)
    part, covers = _occlusion(within, area, bottom, depths[shapes.concepts[:count]])
    a, b = np.triu_indices(count, 1)
    holds = {
        Relation.LEFT: leftward[a, b] > 0,
        Relation.RIGHT: leftward[b, a] > 0,
        Relation.ABOVE: upward[a, b] > 0,
        Relation.BELOW: upward[b, a] > 0,
        Relation.DISCONNECTED: ~contact[a, b],
        Relation.PART_OF: part[a, b],
        Relation.COVERS: covers[a, b],
        Relation.COVERED_BY: (part | covers)[b, a],
        Relation.TOUCH: (contact & ~(part | covers | part.T | covers.T))[a, b],
        Relation.CONTAINS: part[b, a],
    }
    names = ("area", "x", "y", "left", "top", "right", "bottom")
    objects = dict(zip(names, np.ascontiguousarray(measured.T, np.float32), strict=True))
    objects["concept"] = shapes.concepts[:count].astype(np.uint16)
    objects["confidence"] = shapes.confidences[:count].astype(np.float32)
    degrees = _percent(1 / (1 + np.exp(-np.stack([leftward, upward]) / SOFTNESS)))
    pairs = {
        "a": a.astype(np.uint16),
        "b": b.astype(np.uint16),
        "relations": (np.array(list(holds)) @ np.array(list(holds.values()))).astype(np.uint16),
        "distance": np.rint(np.hypot(x[a] - x[b], y[a] - y[b]) / limits.LENGTH_UNIT).astype(np.uint16),
        "gap": np.rint(gap[a, b] / limits.LENGTH_UNIT).astype(np.uint16),
        "left": degrees[0, a, b],
        "right": degrees[0, b, a],
        "above": degrees[1, a, b],
        "below": degrees[1, b, a],
        "a_within": _percent(within[a, b]),
        "b_within": _percent(within[b, a]),
    }
    return objects, pairs


def _direction_margin(centre: Array, cross: Array, low: Array, high: Array) -> Array:
    """(n, n), positive exactly where a's centre and both its extremes come before b's on one axis.

    An extreme may tie if the centres differ more along this axis than across it.
    """
    margin = centre - centre[:, None]
    # Rounding keeps float error from deciding between centres that are truly level or diagonal.
    lead = np.round(margin - np.abs(cross - cross[:, None]), 9) / 2
    for extreme in (low, high):
        step = extreme - extreme[:, None]
        margin = np.minimum(
            margin, np.where(step > 0, np.maximum(step, lead), np.where(step < 0, step, lead))
        )
    return np.round(margin, 9)


def _occlusion(within: Array, area: Array, bottom: Array, depth: Array) -> tuple[Array, Array]:
    """(n, n) estimates of `a is part of b` and `a covers b`; at most one holds, in one order."""
    may_cover = (depth[:, None] >= depth) & (depth[:, None] != Depth.BACKDROP)
    part = may_cover & (within >= INSIDE_SHARE) & (area[:, None] < area)
    # What stands in front takes a bite out of the other's hull, and usually has the lower foot.
    bite = within * area[:, None] / np.minimum(area, area[:, None])
    lead = (bite - bite.T) / (bite + bite.T + 1e-9) + 8 * (bottom[:, None] - bottom)
    in_front = (depth[:, None] > depth) | (lead > 1e-9)
    return part, may_cover & in_front & (bite >= COVER_SHARE) & ~part & ~part.T


def _percent(degree: Array) -> Array:
    """Degrees only rank results, and steps of 4 halve their cost in storage."""
    percent: Array = (np.rint(degree * 25) * 4).astype(np.uint8)
    return percent
