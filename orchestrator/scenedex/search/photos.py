"""One indexed photo: its index graph, its shapes and its small copy."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from scenedex.search.meta_relations import relation_name, single
from scenedex.search.ranking import read_objects
from scenedex.search.results import Object
from scenedex_storage import keys
from scenedex_storage.mapped import MappedSegment
from scenedex_storage.records import read_part
from scenedex_storage.segments import photo_name
from scenedex_storage.store import locate_photo
from scenedex_workers.arrays import Array
from scenedex_workers.geometry.relations import Relation

if TYPE_CHECKING:
    from scenedex.search.index import View
    from scenedex_workers.geometry.graph import Shapes


@dataclass(frozen=True)
class Pair:
    """The relations that hold from one object to another, by their numbers."""

    a: int
    b: int
    relations: list[str]


@dataclass
class _Rows:
    columns: dict[str, Array]
    spread: float

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]


class IndexedPhoto:
    """Each part is read when it is first asked for."""

    def __init__(self, view: "View", segment: MappedSegment, row: int) -> None:
        self._view, self._store, self._segment, self._row = view, view.store, segment, row
        self.concepts = view.concepts
        self.facts: dict[str, Any] = segment.photos.slice(row, 1).to_pylist()[0]
        self.name = photo_name(self.facts)
        self.width: int = self.facts["width"]
        self.height: int = self.facts["height"]

    @cached_property
    def objects(self) -> list[Object]:
        """From largest to smallest."""
        return read_objects(self._segment, self.concepts, self._object_rows.tolist())

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every ordered pair of objects."""
        segment, mine = self._segment, np.zeros(len(self._segment.objects["photo"]), bool)
        mine[self._object_rows] = True
        present = np.unique(segment.objects["concept"][self._object_rows]).tolist()
        found = [
            each.start + np.flatnonzero(mine[segment.pairs["a"][each]])
            for each in segment.pair_rows(present, present)
        ]
        chosen = np.concatenate([np.zeros(0, np.intp), *found])
        rows = _Rows({name: column[chosen] for name, column in segment.pairs.items()}, self._view.spread)
        a, b = (segment.objects["number"][rows[end]].tolist() for end in "ab")
        metas = {relation_name(each): single(each) for each in Relation if each != Relation.CONTAINS}
        pairs = []
        for flipped, ends in ((False, (a, b)), (True, (b, a))):
            holds = {name: (meta.reversed() if flipped else meta).holds(rows) for name, meta in metas.items()}
            pairs += [
                Pair(*pair, [name for name in holds if holds[name][n]])
                for n, pair in enumerate(zip(*ends, strict=True))
            ]
        return sorted(pairs, key=lambda pair: (pair.a, pair.b))

    @cached_property
    def shapes(self) -> "Shapes":
        """Every labelled area. The first are the objects, and the rest are too small to be indexed."""
        from scenedex_workers.stages.parts import unpack_shapes  # It brings numba, which search does without.

        return unpack_shapes(
            read_part(self._store, keys.batch_record(self.facts["batch"], "graphs"), keys.slot(self.name))
        )

    def copy(self) -> bytes:
        """The small upright JPEG."""
        return read_part(
            self._store, keys.batch_record(self.facts["origin"], "copies"), f"{keys.slot(self.name)}.copy"
        )

    def original(self) -> bytes:
        """The file in the source, as it is now."""
        manifest = self._view.manifest
        store, key = locate_photo(manifest["source"], self.name, manifest["job"]["request"]["source_profile"])
        return store.read(key)

    def as_dict(self) -> dict[str, Any]:
        """The index graph, as `show --json` and the web API give it."""
        taken = self.facts["taken"] and self.facts["taken"].isoformat()
        head = {"photo": self.name, "width": self.width, "height": self.height, "taken": taken}
        return head | {"objects": list(map(vars, self.objects)), "pairs": list(map(vars, self.pairs))}

    @cached_property
    def _object_rows(self) -> Array:
        rows = np.flatnonzero(self._segment.objects["photo"] == self._row)
        return rows[np.argsort(self._segment.objects["number"][rows])]
