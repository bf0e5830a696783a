"""An index, opened for reading."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from scenedex.search.filters import Filters, When
from scenedex.search.graphs import Kind, Query
from scenedex.search.parser import parse
from scenedex.search.photos import IndexedPhoto
from scenedex.search.ranking import rank
from scenedex.search.results import Results
from scenedex.search.scenes import Scenes
from scenedex.search.words import Reader
from scenedex.text import decode_text, printable
from scenedex.vocabulary import Lexicon, Vocabulary
from scenedex_storage import keys
from scenedex_storage.errors import MissingError, UsageError
from scenedex_storage.manifest import Manifest, Segment, read_manifest
from scenedex_storage.mapped import MappedSegment, prune_cache
from scenedex_storage.segments import CENTRE_UNIT, name_columns
from scenedex_storage.store import Location, Store, open_store


@dataclass(frozen=True)
class Concept:
    """Something that can be asked of an index, with how often it occurs."""

    concept: str
    photos: int
    objects: int
    includes: list[str]
    synonyms: list[str]


@dataclass(frozen=True)
class View:
    """One snapshot, which stays as it is whatever jobs do."""

    store: Store
    manifest: Manifest
    segments: list[Scenes]
    reader: Reader

    @property
    def concepts(self) -> list[str]:
        """The concepts that objects have, by number."""
        return self.manifest["snapshot"]["recipe"]["concepts"]

    @property
    def spread(self) -> float:
        """D: half the length of (σx, σy) over all object centres."""
        return spread_of(self.manifest["snapshot"]["segments"])

    def photo(self, name: str) -> IndexedPhoto:
        """Raises MissingError unless the photo is indexed."""
        for scenes in self.segments:
            if (row := scenes.segment.row_of(name_columns(name)["photo"])) is not None:
                return IndexedPhoto(self, scenes.segment, row)
        raise MissingError(f"the index has no photo {printable(name)}: name it by its path from the source")

    def photos(self) -> Iterator[IndexedPhoto]:
        """Every indexed photo, in stored order."""
        for scenes in self.segments:
            for row in np.flatnonzero(np.asarray(scenes.segment.photos["cause"].is_null())).tolist():
                yield IndexedPhoto(self, scenes.segment, row)


class Index:
    """Each call sees the newest snapshot, whole. It may be shared between threads."""

    def __init__(self, location: Location) -> None:
        self.store = open_store(location)
        self._lock = threading.Lock()
        self._view: View | None = None
        self._vocabulary = b""
        self.view()

    def search(
        self,
        query: str,
        limit: int | None = None,
        loose: bool = False,
        *,
        offset: int = 0,
        folder: str | None = None,
        since: When = None,
        until: When = None,
    ) -> Results:
        """The photos that match, best first. A `limit` of None or 0 means all; `loose` adds near misses."""
        if (limit or 0) < 0 or offset < 0:
            raise UsageError("the limit and the offset cannot be negative")
        view, filters = self.view(), Filters.of(folder, since, until)
        parsed = parse(query, view.reader)
        hits, total = rank(
            parsed, view.segments, view.concepts, view.spread, loose, filters, offset, limit or None
        )
        for scenes in view.segments:
            scenes.segment.release()
        return Results(hits, total, parsed.describe(), parsed.notes, view)

    def explain(self, query: str) -> Query:
        """How a query is read."""
        return parse(query, self.view().reader)

    def photo(self, name: str) -> IndexedPhoto:
        """A photo by its path from the source."""
        return self.view().photo(name)

    def concepts(self) -> list[Concept]:
        """What can be asked, the most common first."""
        view = self.view()
        lexicon, found = view.reader.lexicon, []
        for name in lexicon.askable():
            kind, photos, objects = Kind(name, tuple(lexicon.members(name))), 0, 0
            includes = [view.concepts[member] for member in kind.members]
            for scenes in view.segments:
                present = np.zeros(scenes.photos, bool)
                for span in scenes.spans(kind):
                    present[scenes.photo_of[span]], objects = True, objects + int(span.stop - span.start)
                photos += int(present.sum())
            synonyms = [
                word
                for word, concept in lexicon.vocabulary.synonyms.items()
                if concept == name == lexicon.words[word]
            ]
            found.append(Concept(name, photos, objects, includes, synonyms))
        return sorted(found, key=lambda concept: (-concept.photos, len(concept.includes)))

    def view(self) -> View:
        """The newest snapshot."""
        manifest, vocabulary = read_manifest(self.store)[0], b""
        with suppress(MissingError):
            vocabulary = self.store.read(keys.VOCABULARY)
        with self._lock:
            old, snapshot = self._view, manifest["snapshot"]
            recipe, where = snapshot["recipe"], self.store.locate(keys.VOCABULARY)
            if old and old.concepts == recipe["concepts"] and vocabulary == self._vocabulary:
                reader = old.reader
            else:
                reader = Reader(
                    Lexicon(Vocabulary(decode_text(vocabulary, where), where), recipe["concepts"])
                )
            opened = {scenes.segment.name: scenes for scenes in old.segments} if old else {}
            names = [segment["name"] for segment in snapshot["segments"]]
            if names != list(opened):
                prune_cache(self.store, names)
            segments = [
                opened.get(each["name"])
                or Scenes(MappedSegment(self.store, each, recipe["concepts"]), recipe["depths"])
                for each in snapshot["segments"]
            ]
            self._view, self._vocabulary = View(self.store, manifest, segments, reader), vocabulary
            return self._view


def spread_of(segments: list[Segment]) -> float:
    """D of the objects in some segments."""
    count, x, xx, y, yy = (sum(segment["centres"][n] for segment in segments) for n in range(5))
    return float((count * (xx + yy) - x * x - y * y) ** 0.5 / max(count, 1) * CENTRE_UNIT / 2)
