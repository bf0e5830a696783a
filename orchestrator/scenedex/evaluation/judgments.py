"""Queries with their right answers: a data set's own, or else worked out from its labels."""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from unicodedata import normalize

from scenedex.datasets.folder import Dataset
from scenedex.evaluation.collection import Collection
from scenedex.files import without_suffix
from scenedex.text import decode_text
from scenedex_storage.errors import MissingError, ScenedexError
from scenedex_storage.store import read_file

JUDGED_AREA = 0.0025
RELATIONS = ("above", "below", "left of", "right of", "near", "far from", "touching", "disconnected from")
FEWEST_RELEVANT, MOST_RELEVANT, MOST_PAIRS = 5, 0.7, 50
"""A query is asked if it has enough answers, yet is false in enough of the photos with both concepts."""


@dataclass(frozen=True)
class Judgment:
    """`unjudged` photos match only with objects below JUDGED_AREA, and count neither way."""

    query: str
    relevant: set[int]
    unjudged: set[int]


def given_judgments(dataset: Dataset) -> list[Judgment] | None:
    """Those of queries.jsonl, which names photos without their suffix."""
    url = f"{dataset.url}/queries.jsonl"
    try:
        lines = normalize("NFC", decode_text(read_file(url), url)).splitlines()
    except MissingError:
        return None
    paths = [
        normalize("NFC", sample.url.removeprefix(f"{dataset.url}/images/")) for sample in dataset.samples
    ]
    forms = (lambda path: posixpath.basename(without_suffix(path)), without_suffix, str)
    numbers = {form(path): number for form in forms for number, path in enumerate(paths)}
    try:
        rows = [json.loads(line) for line in lines if line.strip()]
        found = [
            Judgment(
                row["query"].strip(),
                *(
                    {numbers[name] for name in row.get(key, ()) if name in numbers}
                    for key in ("relevant", "unjudged")
                ),
            )
            for row in rows
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ScenedexError(f"{url} needs a JSON object a line, with query and relevant ({error})") from None
    return [judgment for judgment in found if judgment.relevant]


def concept_judgments(large: Collection, every: Collection) -> list[Judgment]:
    """One for each class that occurs, given the true objects: the large ones, and all."""
    return [each for name in large.concepts if (each := _judge(f'"{name}"', large, every)).relevant]


def relation_judgments(large: Collection, every: Collection) -> Iterator[Judgment]:
    """For the pairs of classes that are most often together."""
    having = {each.query: each.relevant for each in concept_judgments(large, every)}
    together = {(a, b): len(having[a] & having[b]) for a, b in combinations(having, 2)}
    for a, b in sorted(together, key=lambda pair: -together[pair])[:MOST_PAIRS]:
        for relation in RELATIONS:
            judgment = _judge(f"{a} {relation} {b}", large, every)
            if FEWEST_RELEVANT <= len(judgment.relevant) <= MOST_RELEVANT * together[a, b]:
                yield judgment


def _judge(query: str, large: Collection, every: Collection) -> Judgment:
    relevant = set(large.search(query, loose=False))
    return Judgment(query, relevant, set(every.search(query, loose=False)) - relevant)
