"""And, Or and Not meta-relations (Belkhatir 2007, section 4.3.2), and how far they hold for pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Literal, Protocol

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.geometry.relations import CONTACT_GAP, LENGTH_UNIT, Relation

R = Relation
CENTRE_SOFTNESS, GAP_SOFTNESS = 0.05, 0.012


class Pairs(Protocol):
    """Columns of stored pairs, and the snapshot's D."""

    spread: float

    def __getitem__(self, column: str) -> Array: ...


@dataclass(frozen=True)
class Meta:
    """One relation, or a combination of others. And of nothing holds for any two distinct objects."""

    kind: Literal["is", "and", "or", "not"]
    parts: tuple["Meta", ...] = ()
    relation: Relation = R.NEAR

    def reversed(self) -> "Meta":
        """What holds for (b, a) when this holds for (a, b)."""
        if self.kind == "is":
            return _REVERSED.get(self.relation, self)
        return Meta(self.kind, tuple(part.reversed() for part in self.parts))

    def holds(self, pairs: Pairs) -> Array:
        """Exactly, for each pair."""
        return self._evaluate(lambda relation: _holds(relation, pairs), len(pairs["a"]))

    def degree(self, pairs: Pairs) -> Array:
        """In 0..1: how clearly it holds. It is about a half on the edge."""
        if self.kind == "is":
            return _degree(self.relation, pairs)
        if self.kind == "not":
            return 1 - self.parts[0].degree(pairs)
        degrees = [part.degree(pairs) for part in self.parts] or [np.ones(len(pairs["a"]), np.float32)]
        return reduce(np.minimum if self.kind == "and" else np.maximum, degrees)

    def possible(self) -> bool:
        """Whether any pair could satisfy it."""
        return bool(self._evaluate(lambda relation: _STATES & int(relation) != 0, len(_STATES)).any())

    def __str__(self) -> str:
        if self.kind == "is":
            return relation_name(self.relation)
        if self == negation(single(R.DISCONNECTED)):
            return "touching"
        parts = [f"({part})" if len(part.parts) > 1 else str(part) for part in self.parts]
        return f"not {parts[0]}" if self.kind == "not" else f" {self.kind} ".join(parts) or "other than"

    def _evaluate(self, test: Callable[[Relation], Array], count: int) -> Array:
        if self.kind == "is":
            return test(self.relation)
        results = [part._evaluate(test, count) for part in self.parts] or [np.ones(count, bool)]
        return (
            ~results[0]
            if self.kind == "not"
            else reduce(np.logical_and if self.kind == "and" else np.logical_or, results)
        )


def single(relation: Relation) -> Meta:
    """The meta-relation of one relation."""
    return Meta("is", relation=relation)


def all_of(*parts: Meta) -> Meta:
    """And."""
    return parts[0] if len(parts) == 1 else Meta("and", parts)


def any_of(*parts: Meta) -> Meta:
    """Or."""
    return parts[0] if len(parts) == 1 else Meta("or", parts)


def negation(part: Meta) -> Meta:
    """Not."""
    return part.parts[0] if part.kind == "not" else Meta("not", (part,))


def relation_name(relation: Relation) -> str:
    """The words for a stored relation."""
    special = {R.LEFT: "left of", R.RIGHT: "right of", R.FAR: "far from", R.DISCONNECTED: "disconnected from"}
    special |= {R.TOUCH: "adjacent to"}
    return special.get(relation) or str(relation.name).lower().replace("_", " ")


def _holds(relation: Relation, pairs: Pairs) -> Array:
    if relation not in (R.NEAR, R.FAR):
        return np.not_equal(pairs["relations"] & int(relation), 0)  # type: ignore[no-any-return]
    limit = pairs.spread / LENGTH_UNIT
    near: Array = (pairs["distance"] < int(np.ceil(limit))) | (pairs["gap"] < int(np.ceil(limit / 4)))
    return near if relation == R.NEAR else ~near


def _degree(relation: Relation, pairs: Pairs) -> Array:
    if relation in (R.LEFT, R.RIGHT, R.ABOVE, R.BELOW):
        return _share(pairs[str(relation.name).lower()])
    if relation in (R.NEAR, R.FAR):
        centres = _under(pairs["distance"], pairs.spread, CENTRE_SOFTNESS)
        near = _sigmoid(np.maximum(centres, _under(pairs["gap"], pairs.spread / 4, GAP_SOFTNESS)))
        return near if relation == R.NEAR else 1 - near
    contact = _sigmoid(_under(pairs["gap"], CONTACT_GAP, GAP_SOFTNESS / 2))
    if relation == R.DISCONNECTED:
        return 1 - contact
    if relation == R.TOUCH:
        evidence = 1 - _share(np.maximum(pairs["a_within"], pairs["b_within"]))
    else:
        evidence = _share(pairs["a_within" if relation in (R.PART_OF, R.COVERS) else "b_within"])
    # Hulls alone would have the sky cover things, so the stored verdict has the larger say.
    degree: Array = contact * (
        np.float32(0.6) * _holds(relation, pairs) + np.float32(0.05) + np.float32(0.35) * evidence
    )
    return degree


def _share(percent: Array) -> Array:
    return np.multiply(percent, np.float32(0.01), dtype=np.float32)


def _under(lengths: Array, limit: float, softness: float) -> Array:
    return np.float32(limit / softness) - np.multiply(
        lengths, np.float32(LENGTH_UNIT / softness), dtype=np.float32
    )


def _sigmoid(margin: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-margin))
    return result


_REVERSED = {
    R.LEFT: single(R.RIGHT),
    R.RIGHT: single(R.LEFT),
    R.ABOVE: single(R.BELOW),
    R.BELOW: single(R.ABOVE),
    R.PART_OF: single(R.CONTAINS),
    R.CONTAINS: single(R.PART_OF),
    R.COVERS: all_of(single(R.COVERED_BY), negation(single(R.CONTAINS))),
    R.COVERED_BY: any_of(single(R.COVERS), single(R.PART_OF)),
}
_TOPOLOGIES = (R.DISCONNECTED, R.PART_OF, R.COVERS, R.COVERED_BY, R.COVERED_BY | R.CONTAINS, R.TOUCH)
_STATES = np.array(
    [
        sum(state)
        for state in product((0, R.LEFT, R.RIGHT), (0, R.ABOVE, R.BELOW), _TOPOLOGIES, (R.NEAR, R.FAR))
    ]
)
