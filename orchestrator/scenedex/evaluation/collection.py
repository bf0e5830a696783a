"""Shapes made searchable by the same code as an index, without a job."""

import tempfile
from collections.abc import Sequence

import numpy as np

from scenedex.search.filters import Filters
from scenedex.search.index import spread_of
from scenedex.search.parser import parse
from scenedex.search.ranking import rank
from scenedex.search.scenes import Scenes
from scenedex.search.words import Reader
from scenedex.vocabulary import Lexicon, Vocabulary
from scenedex_storage.mapped import MappedSegment
from scenedex_storage.segments import Tables, combine, write_segment
from scenedex_storage.store import open_store
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.geometry.runs import areas
from scenedex_workers.stages.index import graphs_record
from scenedex_workers.stages.merge import batch_tables

SEGMENT = 1000
"""Few enough photos that a segment is read into memory, and leaves nothing in the cache."""


class Collection:
    """Photos are known by the order in which they were added. Add all before the first search."""

    def __init__(self, concepts: Sequence[str], vocabulary: Vocabulary, smallest: float = 0) -> None:
        self.concepts, self._smallest = concepts, smallest
        self._depths = [int(vocabulary.depth(concept)) for concept in concepts]
        self._reader = Reader(Lexicon(vocabulary, concepts))
        self._photos: list[Tables] = []
        self._segments: list[Scenes] = []

    def add(self, shapes: Shapes) -> None:
        """One more photo, less the shapes below the `smallest` share of it."""
        shapes = shapes.only(
            areas(shapes.runs, len(shapes.concepts)) >= self._smallest * np.prod(shapes.size)
        )
        row = {"name": f"{len(self._photos):09}"}
        self._photos.append(batch_tables(graphs_record([row], {0: shapes}, self._depths)))

    def search(self, query: str, loose: bool) -> list[int]:
        """The photos that match, best first."""
        if not self._segments:
            self._seal()
        parsed, everything = parse(query, self._reader), Filters.of(None, None, None)
        hits, _ = rank(parsed, self._segments, self.concepts, self._spread, loose, everything, 0, None)
        return [int(hit.photo) for hit in hits]

    def keywords(self, query: str) -> str:
        """The query that asks for the same concepts, anywhere."""
        return " and ".join(f'"{word.value}"' for word in self._reader.read(query) if word.kind == "CONCEPT")

    def _seal(self) -> None:
        with tempfile.TemporaryDirectory(prefix="scenedex-") as folder:
            store = open_store(folder)
            written = [
                write_segment(
                    store, str(start), combine(self._photos[start : start + SEGMENT]), self.concepts
                )
                for start in range(0, len(self._photos), SEGMENT)
            ]
            self._segments = [
                Scenes(MappedSegment(store, each, self.concepts), self._depths) for each in written
            ]
        self._spread = spread_of(written)
