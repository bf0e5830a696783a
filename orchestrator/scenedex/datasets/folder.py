"""What every reader starts from and ends with."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from scenedex.files import is_clutter, kind_of, without_suffix
from scenedex.text import decode_text
from scenedex.vocabulary import normal
from scenedex_storage.errors import ScenedexError
from scenedex_storage.store import Store

MAX_CONCEPTS = 4000


@dataclass(frozen=True)
class Sample:
    """A photo's full path or URL, and its annotation as `stages.annotations` draws it."""

    url: str
    annotation: dict[str, Any]


@dataclass
class Dataset:
    """Labelled photos. `problems` gathers what is wrong, by file, so that all is reported at once."""

    url: str
    concepts: list[str] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    _numbers: dict[str, int] = field(default_factory=dict)

    def number(self, name: object) -> int:
        """The number of a concept, which is added if it is new."""
        name = "" if name is None else str(name)
        if normal(name) not in self._numbers:
            if not normal(name) or len(self.concepts) == MAX_CONCEPTS:
                raise ScenedexError(
                    f"{self.url} has a class without a name, or more than {MAX_CONCEPTS} classes"
                )
            self._numbers[normal(name)] = len(self.concepts)
            self.concepts.append(name.strip())
        return self._numbers[normal(name)]


class Folder:
    """A listing held in memory, to look files up in."""

    def __init__(self, store: Store) -> None:
        store.check()
        self.store = store
        self.entries = {
            entry.key: entry for entry in sorted(store.walk(skip=is_clutter)) if not entry.problem
        }
        self._by_name = defaultdict(list)
        for key in self.entries:
            self._by_name[posixpath.basename(key)].append(key)

    def under(self, folder: str, suffixes: Sequence[str] = ("",)) -> list[str]:
        """The keys below a folder that end in one of the suffixes."""
        prefix = f"{folder}/" if folder else ""
        return [
            key for key in self.entries if key.startswith(prefix) and key.lower().endswith(tuple(suffixes))
        ]

    def photos(self, folder: str) -> dict[str, str]:
        """The keys of the photos below a folder, by their name relative to it."""
        return {key[len(folder) :].lstrip("/"): key for key in self.under(folder) if kind_of(key) == "photo"}

    def find(self, name: str, hint: str = "") -> str | None:
        """The file that an annotation names, wherever the tool thought it lay. `hint` settles a tie."""
        parts = name.replace("\\", "/").split("/")
        keys = self._by_name.get(parts[-1], [])

        def likeness(key: str) -> tuple[int, int]:
            theirs = key.split("/")[::-1]
            return len(posixpath.commonprefix([theirs, parts[::-1]])), sum(
                part in hint for part in theirs[1:]
            )

        ranked = sorted(map(likeness, keys), reverse=True)
        if len(ranked) > 1 and ranked[0] == ranked[1]:
            raise ScenedexError(f"{hint} names {name}, which could be {keys[0]} or {keys[1]}: move one away")
        return max(keys, key=likeness, default=None)

    def text(self, key: str) -> str:
        """A text file."""
        return decode_text(self.store.read(key), self.store.locate(key))

    def lines(self, key: str) -> list[str]:
        """A text file's lines, without stray spaces or trailing blank lines."""
        return [line.strip() for line in self.text(key).rstrip().splitlines()]

    def json(self, key: str) -> Any:
        """A JSON file."""
        try:
            return json.loads(self.text(key))
        except (ValueError, RecursionError) as error:
            raise ScenedexError(f"{self.store.locate(key)} is not valid JSON: {error}") from None

    def partner(self, folder: str, photo: str, suffix: str) -> str | None:
        """The file in a folder that goes with a photo: a.jpg.png if it is there, or else a.png."""
        stems = (photo, without_suffix(photo))
        keys = (f"{folder}/{stem}{ending}" for stem in stems for ending in (suffix, suffix.upper()))
        return next((key for key in keys if key in self.entries), None)
