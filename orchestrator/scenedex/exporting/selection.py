"""The photos to export."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scenedex.search.filters import Filters, When
from scenedex.search.index import Index, View
from scenedex.search.photos import IndexedPhoto
from scenedex.search.results import Hit
from scenedex_storage.mapped import MappedSegment
from scenedex_workers.arrays import Array


@dataclass(frozen=True)
class Selection:
    """A query's hits or, if there was no query, some rows of each segment."""

    view: View
    hits: list[Hit] | None
    rows: list[tuple[MappedSegment, Array]]

    @property
    def count(self) -> int:
        """How many photos."""
        return len(self.hits or ()) + sum(len(rows) for _, rows in self.rows)

    def photos(self) -> Iterator[IndexedPhoto]:
        """Hits best first, or else in stored order."""
        yield from (self.view.photo(hit.photo) for hit in self.hits or ())
        for segment, rows in self.rows:
            yield from (IndexedPhoto(self.view, segment, row) for row in rows.tolist())


def select(
    index: Index, query: str | None, loose: bool, folder: str | None, since: When, until: When
) -> Selection:
    """All from one snapshot."""
    if query is not None:
        hits = index.search(query, loose=loose, folder=folder, since=since, until=until)
        return Selection(hits.view, hits, [])
    view, filters, rows = index.view(), Filters.of(folder, since, until), []
    for scenes in view.segments:
        mask = filters.mask(scenes.segment.photos)
        rows.append((scenes.segment, np.arange(scenes.photos) if mask is None else np.flatnonzero(mask)))
    return Selection(view, None, rows)
