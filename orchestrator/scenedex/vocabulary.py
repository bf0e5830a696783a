"""The concept lattice and its synonyms, and how words map onto the concepts of one index."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from scenedex_storage.errors import ScenedexError, check_version
from scenedex_workers.geometry.relations import Depth

VERSION = 1
MAX_BYTES = 2**20
DATA = Path(__file__).parent / "data"
_LISTS, _TABLES = ("backdrop", "scenery", "abstract", "folded"), ("below", "synonyms")


def normal(name: str) -> str:
    """The form in which names are compared."""
    return " ".join(re.sub(r"[-_]", " ", unicodedata.normalize("NFKC", name).casefold()).split())


def plurals(name: str) -> list[str]:
    """Ways that English might pluralise a name. A few that it never would do no harm."""
    endings = ((r"$", "s"), (r"$", "es"), (r"y$", "ies"), (r"fe?$", "ves"), (r"(?= of )", "s"))
    return [re.sub(pattern, ending, name, count=1) for pattern, ending in endings]


@cache
def default_text() -> str:
    """The built-in vocabulary file."""
    return (DATA / "vocabulary.toml").read_text(encoding="utf-8")


class Vocabulary:
    """A vocabulary file laid over the built-in one: each entry that it has replaces the built-in entry."""

    def __init__(self, text: str = "", what: str = "the vocabulary") -> None:
        own = _parse(text, what) if text != default_text() else {}
        built_in = _parse(default_text(), "the built-in vocabulary")
        lists = (set(own.get(key, built_in[key])) for key in _LISTS)
        self.backdrop, self.scenery, self.abstract, self.folded = lists
        # What the user's file names is a concept in its own right, even if it was a built-in synonym.
        named = {*own.get("synonyms", ()), *own.get("below", ())}.union(*own.get("below", {}).values())
        self.synonyms: dict[str, str] = {}
        for concept, words in built_in["synonyms"].items():
            if concept not in own.get("synonyms", ()):
                self.synonyms |= {word: concept for word in words if word not in named}
        self.synonyms |= {
            word: concept for concept, words in own.get("synonyms", {}).items() for word in words
        }
        self.parents: dict[str, list[str]] = defaultdict(list)
        for parent, children in (built_in["below"] | own.get("below", {})).items():
            for child in children:
                self.parents[child].append(parent)
        for concept, words in built_in["synonyms"].items():
            for word in named.intersection(words) - set(self.parents):
                self.parents[word].append(concept)
        try:
            self.concepts = {*TopologicalSorter(self.parents).static_order(), *self.synonyms.values()}
        except CycleError as error:
            raise ScenedexError(f"{what} puts a concept below itself: {' > '.join(error.args[1])}") from None
        self.concepts |= self.backdrop | self.scenery
        names = {concept: concept for concept in sorted(self.concepts)} | self.synonyms
        self.words = {form: concept for name, concept in names.items() for form in plurals(name)} | names

    def concept(self, name: str) -> str:
        """The concept that a name stands for. An unknown name is its own concept."""
        return self.words.get(normal(name), normal(name))

    def lineage(self, concept: str) -> list[str]:
        """A concept and all above it, nearest first."""
        found = [concept]
        for each in found:
            found += [parent for parent in self.parents.get(each, ()) if parent not in found]
        return found

    def depth(self, name: str) -> Depth:
        """How far forward a concept stands, by its nearest ancestor that says."""
        for concept in (normal(name), *self.lineage(self.concept(name))):
            if concept in self.backdrop or concept in self.scenery:
                return Depth.BACKDROP if concept in self.backdrop else Depth.SCENERY
        return Depth.THING


class Lexicon:
    """The words that can be asked of an index with the given concepts."""

    def __init__(self, vocabulary: Vocabulary, concepts: Sequence[str]) -> None:
        self.vocabulary, self.concepts = vocabulary, concepts
        own = [normal(name) for name in concepts]
        self._members: dict[str, list[int]] = defaultdict(list)
        self._exactly: dict[str, list[int]] = defaultdict(list)
        for number, name in enumerate(own):
            self._exactly[vocabulary.concept(name)].append(number)
            for concept in {name, *vocabulary.lineage(vocabulary.concept(name))}:
                self._members[concept].append(number)
        # A concept of the index is more specific than the synonym that it may also be.
        forms = {name[:-1]: name for name in own if name.endswith("s")}
        forms |= {form: name for name in own for form in plurals(name)}
        self.words = vocabulary.words | {
            form: name for form, name in forms.items() if form not in vocabulary.concepts
        } | {name: name for name in own}  # fmt: skip

    def members(self, concept: str) -> list[int]:
        """The numbers of the index's concepts at or below a concept."""
        return self._members.get(concept, [])

    def stand_in(self, concept: str) -> list[int]:
        """The index's concepts that a concept it lacks was folded into: those of its nearest ancestor."""
        for ancestor in self.vocabulary.lineage(concept):
            if ancestor in self._exactly and ancestor not in self.vocabulary.abstract:
                return self._exactly[ancestor]
        return []

    def askable(self) -> Iterable[str]:
        """Every concept that has members."""
        return sorted(concept for concept, members in self._members.items() if members)


@cache
def _parse(text: str, what: str) -> Mapping[str, Any]:
    if len(text) > MAX_BYTES:
        raise ScenedexError(f"{what} is larger than {MAX_BYTES // 2**20} MiB")
    try:
        entries = tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ScenedexError(f"{what} is not valid TOML: {error}") from None
    check_version(what, entries.pop("version", VERSION), VERSION)

    def names(value: object, where: str) -> list[str]:
        if not isinstance(value, list) or not all(isinstance(name, str) and normal(name) for name in value):
            raise ScenedexError(f'in {what}, {where} must be a list of names, such as ["a", "b"]')
        return [normal(name) for name in value]

    for key, value in entries.items():
        if key in _LISTS:
            entries[key] = names(value, key)
        elif key in _TABLES and isinstance(value, dict):
            entries[key] = {normal(name): names(items, f"{key}.{name}") for name, items in value.items()}
        else:
            raise ScenedexError(
                f"{what} has `{key}`; it may have {', '.join(_LISTS)}, [below] and [synonyms]"
            )
    return entries
