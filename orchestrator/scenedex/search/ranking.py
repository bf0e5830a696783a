"""Rank the photos of a snapshot, and make hits of one page of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from scenedex.search.filters import Filters
from scenedex.search.graphs import Query
from scenedex.search.matching import Match
from scenedex.search.results import Hit, Object
from scenedex.search.scenes import Scenes
from scenedex_storage.mapped import MappedSegment
from scenedex_storage.segments import photo_name
from scenedex_workers.arrays import Array

KEPT_BYTES = 150 * 2**20
"""How much working may be kept to name the objects of hits. Past it, a segment is matched again."""
MANY_TIES = 200


class _Answer:
    """A query's scores for one segment."""

    def __init__(self, query: Query, scenes: Scenes, spread: float, loose: bool, filters: Filters) -> None:
        self.scenes, self._query, self._spread, self._loose = scenes, query, spread, loose
        scores = reduce(np.maximum, (match.scores for match in self.matches))
        if (mask := filters.mask(scenes.segment.photos)) is not None:
            scores = scores * mask
        self.rows = np.flatnonzero(scores > 0)
        self.scores = scores.take(self.rows)

    @cached_property
    def matches(self) -> list[Match]:
        return [Match(graph, self.scenes, self._spread, self._loose) for graph in self._query.graphs]

    def witnesses(self, rows: Array) -> dict[int, tuple[bool, list[int]]]:
        """For each photo, whether it matches exactly, and the objects that match."""
        found: dict[int, tuple[bool, list[int]]] = {}
        exact = (
            [Match(graph, self.scenes, self._spread, False) for graph in self._query.graphs]
            if self._loose
            else self.matches
        )
        for matches in (exact, self.matches)[: 1 + self._loose]:
            scores = np.stack([match.scores[rows] for match in matches])
            best, matched = scores.argmax(axis=0), scores.max(axis=0) > 0
            for number in set(best[matched].tolist()):
                objects = matches[number].objects(rows[matched & (best == number)])
                found |= {row: (matches is exact, each) for row, each in objects.items()}
            rows = rows[~matched]
        return found


def rank(
    query: Query, segments: Sequence[Scenes], concepts: Sequence[str], spread: float, loose: bool,
    filters: Filters, offset: int, limit: int | None,
) -> tuple[list[Hit], int]:  # fmt: skip
    """A page of hits and the total. Equal scores go by name, so pages do not depend on segments."""
    answers, kept = [], 0
    for scenes in segments:
        answers.append(answer := _Answer(query, scenes, spread, loose, filters))
        scenes.segment.release()
        kept += sum(match.size for match in answer.matches)
        if kept > KEPT_BYTES:
            del answer.matches
    total = sum(len(answer.rows) for answer in answers)
    end = total if limit is None else min(offset + limit, total)
    if end <= offset:
        return [], total
    lowest = np.partition(np.concatenate([answer.scores for answer in answers]), total - end)[total - end]
    contenders = (
        each for number, answer in enumerate(answers) for each in _contenders(number, answer, lowest, end)
    )
    page = sorted(contenders)[offset:end]
    by_segment = defaultdict(list)
    for _, _, number, row in page:
        by_segment[number].append(row)
    witnesses = {number: answers[number].witnesses(np.array(rows)) for number, rows in by_segment.items()}
    return [
        _hit(segments[number].segment, concepts, row, -score, *witnesses[number][row])
        for score, _, number, row in page
    ], total


def read_objects(segment: MappedSegment, concepts: Sequence[str], rows: Sequence[int]) -> list[Object]:
    """Rows of the objects table."""
    columns = segment.objects

    def value(name: str, row: int) -> float:
        return round(float(columns[name][row]), 4)

    return [
        Object(
            concepts[columns["concept"][row]],
            value("confidence", row),
            (value("left", row), value("top", row), value("right", row), value("bottom", row)),
            int(columns["number"][row]),
        )
        for row in rows
    ]


def _contenders(
    number: int, answer: _Answer, lowest: float, most: int
) -> Iterator[tuple[float, str, int, int]]:
    names = answer.scenes.segment.photos["photo"]
    places = np.flatnonzero(answer.scores >= lowest)
    if len(places) > most + MANY_TIES:
        import pyarrow.compute as pc

        tied = places[answer.scores[places] == lowest]
        first = np.asarray(pc.bottom_k_unstable(names.take(answer.rows[tied]), most))
        places = np.concatenate([places[answer.scores[places] > lowest], tied[first]])
    for row, score in zip(answer.rows[places].tolist(), answer.scores[places].tolist(), strict=True):
        yield -score, names[row].as_py(), number, row


def _hit(
    segment: MappedSegment, concepts: Sequence[str], row: int, score: float, exact: bool, objects: list[int]
) -> Hit:
    photo = {
        name: segment.photos[name][row].as_py()
        for name in ("photo", "name_bytes", "width", "height", "taken")
    }
    taken = photo["taken"] and photo["taken"].isoformat()
    found = read_objects(segment, concepts, objects)
    return Hit(
        photo_name(photo), max(round(score, 5), 1e-5), exact, found, photo["width"], photo["height"], taken
    )
