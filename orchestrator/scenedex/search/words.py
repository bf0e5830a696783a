"""Split a query into the grammar's tokens. The longest phrase wins, so concept names may hold any word."""

import difflib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from scenedex.search.meta_relations import Meta, all_of, any_of, negation, single
from scenedex.text import printable
from scenedex.vocabulary import Lexicon, normal
from scenedex_storage.errors import UsageError
from scenedex_workers.geometry.relations import Relation as R

MAX_LENGTH = 500
MAX_NESTING = 8

_CONTACT = negation(single(R.DISCONNECTED))
_SIDE = "{0} of|{0}|to the {0} of|to the {0}|at the {0} of|at the {0}|on the {0} of|on the {0}"
_PHRASES = {
    _SIDE.format("left"): single(R.LEFT),
    _SIDE.format("right"): single(R.RIGHT),
    "above|over": single(R.ABOVE),
    "below|under|beneath|underneath": single(R.BELOW),
    "near|near to|next to|beside|close to": single(R.NEAR),
    "far from|far|far away from": single(R.FAR),
    "disconnected from|disconnected|apart from": single(R.DISCONNECTED),
    "touching|touch|touches|on": _CONTACT,
    "on top of": all_of(single(R.ABOVE), _CONTACT),
    "adjacent to|adjacent": single(R.TOUCH),
    "inside|in|inside of|part of|within": single(R.PART_OF),
    "in front of|in front|covering|covers|cover": any_of(single(R.COVERS), single(R.PART_OF)),
    "behind|covered by|covered": single(R.COVERED_BY),
}
RELATIONS: dict[str, Meta] = {
    phrase: meta for phrases, meta in _PHRASES.items() for phrase in phrases.split("|")
}
MAIN_PHRASES = [phrases.partition("|")[0] for phrases in _PHRASES]
NUMBERS = {
    word: n
    for n, word in enumerate(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1
    )
}
_KEYWORDS = {
    phrase: kind
    for kind, phrases in {
        "REL": "|".join(RELATIONS),
        "AND": "and|with|but|,|&",
        "OR": "or|nor",
        "NOT": "not|neither",
        "NO": "no",
        "WITHOUT": "without",
        "ANOTHER": "another|other|a different|a second",
        "CLOSE_UP": "close up of|close ups of|closeup of|closeups of|close up|closeup",
        "AFAR": "from far|from afar|from far away|view from far|seen from far|in the distance",
        "AT_LEAST": "at least",
        "NUMBER": "|".join(NUMBERS),
        "UNRELATED": "not related to any io|not related to any object",
        "OPEN": "(",
        "CLOSE": ")",
        "": "a|an|the|some|any|is|are|that is|that are|which is|which are|either|both",
    }.items()
    for phrase in phrases.split("|")
}
_LEAD_IN = re.compile(
    r"\s*((find|show)( me)?\s+)?((all|an?|the|some)\s+)?"
    r"(photo|photograph|picture|image|frame|shot)s?\s+"
    r"(composed of|of|with|showing|containing|where|(?=without))\s*"
    r"|\s*(find|show)( me)?\s+",
    re.IGNORECASE,
)
_PIECE = re.compile(r'["“”][^"“”]*["“”]|[(),]|[^\s(),_-]+')


class QueryError(UsageError):
    """A query that cannot be answered as it stands. `start` and `end` mark the place in it."""

    def __init__(
        self, reason: str, query: str, start: int = 0, end: int = 0, suggestions: tuple[str, ...] = ()
    ) -> None:
        self.reason, self.start, self.end, self.suggestions = reason, start, end, suggestions
        hint = f"; did you mean {', '.join(map(printable, suggestions))}?" if suggestions else ""
        before, place = (_columns(printable(text)) for text in (query[:start], query[start:end]))
        pointer = f"\n  {printable(query)}\n  {' ' * before}{'^' * max(place, 1)}" if end else ""
        super().__init__(f"{printable(reason)}{hint}{pointer}")


@dataclass(frozen=True)
class Word:
    """A token. `value` is a concept, a relation's phrase or a number."""

    kind: str
    value: str
    start: int
    end: int


class Reader:
    """Knows the phrases of one index."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._phrases = {_phrase(word): ("CONCEPT", concept) for word, concept in lexicon.words.items()}
        self._phrases |= {phrase: (kind, phrase) for phrase, kind in _KEYWORDS.items()}
        self._longest = max(phrase.count(" ") for phrase in self._phrases) + 1

    def read(self, query: str) -> list[Word]:
        """The tokens. A conjunction that goes on with the same subject gets a kind of its own."""
        if len(query) > MAX_LENGTH:
            raise QueryError(f"a query may have at most {MAX_LENGTH} characters", "")
        words, depth = list[Word](), 0
        for word in self._words(query):
            depth += (word.kind == "OPEN") - (word.kind == "CLOSE")
            if depth > MAX_NESTING:
                raise QueryError(f"parentheses may nest {MAX_NESTING} deep", query, word.start, word.end)
            if word.kind in ("AND", "OR", "WITHOUT") and words and words[-1].value == ",":
                words.pop()
            if word.kind == "WITHOUT" and words and words[-1].kind not in ("AND", "OR", "OPEN"):
                words.append(Word("AND", "and", word.start, word.end))
            if word.kind:
                words.append(word)
        kinds = [*(word.kind for word in words), ""]
        for n in reversed(range(len(words))):
            if kinds[n] == "WITHOUT" or (kinds[n] == "NOT" and kinds[n + 1] != "REL"):
                kinds[n] = "NO"
            elif kinds[n] in ("AND", "OR") and kinds[n + 1] in ("REL", "NOT"):
                kinds[n] = "ALSO" if kinds[n] == "AND" else "ELSE"
        return [
            Word(kind, word.value, word.start, word.end) for kind, word in zip(kinds, words, strict=False)
        ]

    def nearest(self, word: str) -> tuple[str, ...]:
        """Known words that are spelled like it."""
        lexicon = self.lexicon
        known = [
            name
            for name, concept in lexicon.words.items()
            if lexicon.members(concept) or lexicon.stand_in(concept)
        ]
        close = difflib.get_close_matches(word, [*known, *RELATIONS, "and", "another"], 8, 0.55)
        return tuple(dict.fromkeys(lexicon.words.get(name, name) for name in close))[:3]

    def _words(self, query: str) -> Iterator[Word]:
        lead_in = _LEAD_IN.match(query)
        pieces = list(_PIECE.finditer(query.rstrip(" .?!\t\r\n"), lead_in.end() if lead_in else 0))
        texts, at = [normal(piece[0]) for piece in pieces], 0
        while at < len(pieces):
            text, length = texts[at], 1
            if len(text) > 1 and text[0] in '"“”':
                concept = self.lexicon.words.get(normal(text[1:-1]))
                found = ("CONCEPT", concept) if concept else None
            else:
                lengths = range(min(self._longest, len(texts) - at), 0, -1)
                length = next((n for n in lengths if " ".join(texts[at : at + n]) in self._phrases), 1)
                found = self._phrases.get(" ".join(texts[at : at + length]))
                if text.isdecimal() and (not found or texts[at - 1 : at] == ["least"]):
                    found = ("NUMBER", text)
            start, end = pieces[at].start(), pieces[at + length - 1].end()
            if not found:
                raise QueryError(
                    f"the word '{pieces[at][0]}' is unknown", query, start, end, self.nearest(text)
                )
            yield Word(*found, start, end)
            at += length


def _phrase(name: str) -> str:
    return name if name.replace(" ", "").isalnum() else " ".join(_PIECE.findall(name))


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)
