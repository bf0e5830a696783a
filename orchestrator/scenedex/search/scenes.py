"""One segment as the matcher sees it: weighted objects, and graded pairs by concept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scenedex.search.graphs import Kind
from scenedex.search.meta_relations import Meta
from scenedex_storage.mapped import MappedSegment
from scenedex_workers.arrays import Array
from scenedex_workers.geometry.relations import Depth

PROMINENT_AREA, PROMINENCE_POWER = 0.025, 0.2
FAINTEST = np.float32(0.02)
"""The least that a near miss is worth, so that a loose search keeps every photo with the objects."""
CLOSE_UP_AREA = 0.25
AFAR_HEIGHT = {Depth.THING: 0.2, Depth.SCENERY: 0.45, Depth.BACKDROP: 0.45}


@dataclass(frozen=True)
class Links:
    """Pairs of objects, as rows of the objects table, with a score each."""

    first: Array
    second: Array
    scores: Array


class _Stretches:
    """Some rows of the pairs table. A column is gathered when it is first asked for."""

    def __init__(self, pairs: dict[str, Array], stretches: Sequence[slice], spread: float) -> None:
        self._pairs, self._stretches, self.spread = pairs, stretches, spread
        self._columns: dict[str, Array] = {}
        self._kept: Array | None = None

    def keep(self, mask: Array) -> None:
        self._kept = np.flatnonzero(mask)

    def __getitem__(self, column: str) -> Array:
        if column not in self._columns:
            parts = [self._pairs[column][stretch] for stretch in self._stretches]
            self._columns[column] = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return self._columns[column] if self._kept is None else self._columns[column].take(self._kept)


class Scenes:
    """Scores are in 0..1, and 0 means no match."""

    def __init__(self, segment: MappedSegment, depths: Sequence[int]) -> None:
        self.segment, self._depths = segment, depths
        self.photo_of, self.photos = segment.objects["photo"], len(segment.photos)

    @cached_property
    def weights(self) -> Array:
        """Of each object: how sure its label is, and how prominent it is."""
        objects = self.segment.objects
        prominence = np.minimum(objects["area"] / np.float32(PROMINENT_AREA), 1) ** np.float32(
            PROMINENCE_POWER
        )
        weights: Array = np.maximum(objects["confidence"] * prominence, np.float32(1e-3))
        return weights

    def spans(self, kind: Kind) -> list[slice]:
        """The rows of the objects of a kind."""
        starts, spans = self.segment.concept_starts, list[slice]()
        for member in kind.members:
            joins = bool(spans) and spans[-1].stop == starts[member]
            spans.append(slice(spans.pop().start if joins else starts[member], starts[member + 1]))
        return spans

    def view(self, name: str, rows: slice, loose: bool) -> Array:
        """How far objects are close-ups, or seen from far."""
        objects = self.segment.objects
        if name == "close-up":
            ratio, breadth = objects["area"][rows] / CLOSE_UP_AREA, np.ones(1, np.float32)
        else:
            limits = np.array([AFAR_HEIGHT[Depth(depth)] for depth in self._depths], np.float32)
            ratio = limits[objects["concept"][rows]] / (objects["bottom"][rows] - objects["top"][rows])
            ratio = np.minimum(ratio, CLOSE_UP_AREA / objects["area"][rows])
            # What the frame cuts off may be of any size, and a distant view of scenery is a wide one.
            ratio *= (objects["top"][rows] > 0) & (objects["bottom"][rows] < 1)
            scenery = np.take(self._depths, objects["concept"][rows]) != Depth.THING
            breadth = np.where(scenery, np.sqrt(objects["right"][rows] - objects["left"][rows]), 1)
        degree: Array = breadth * ratio**2 / (1 + ratio**2)
        return np.maximum(degree, FAINTEST) if loose else degree * (ratio >= 1)

    def links(
        self, first: Kind, meta: Meta, second: Kind, spread: float, loose: bool, graded: bool = True
    ) -> Links:
        """The ordered pairs of two kinds for which a meta-relation holds or, if `loose`, all of them."""
        found = []
        for flipped in (False, True):
            kinds = (second.members, first.members) if flipped else (first.members, second.members)
            if not (stretches := self.segment.pair_rows(*kinds)):
                continue
            pairs, asked = (
                _Stretches(self.segment.pairs, stretches, spread),
                meta.reversed() if flipped else meta,
            )
            holds = asked.holds(pairs)
            if loose:
                scores = (asked.degree(pairs) * 3 + holds) * ((1 - FAINTEST) / 4) + FAINTEST
            else:
                pairs.keep(holds)
                scores = (
                    (asked.degree(pairs) * 3 + 1) * ((1 - FAINTEST) / 4) + FAINTEST if graded else np.zeros(0)
                )
            found.append((pairs["b" if flipped else "a"], pairs["a" if flipped else "b"], scores))
        columns = zip(*found, strict=True) if found else ([np.zeros(0)],) * 3
        kinds_of = (np.intp, np.intp, np.float32)
        return Links(
            *(
                np.concatenate(parts, dtype=kind, casting="unsafe")
                for parts, kind in zip(columns, kinds_of, strict=True)
            )
        )
