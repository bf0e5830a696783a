"""Queries that show what an index can answer."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, islice

from scenedex.search.index import Concept, Index
from scenedex.search.words import QueryError
from scenedex_workers.geometry.relations import Depth

RELATIONS = ("in front of", "above", "below", "left of", "near", "touching")
CONCEPTS_TRIED, PAIRS_TRIED = 14, 8
USUAL = 0.4
"""An example holds in this share of the photos with both concepts, or it would read as nonsense."""


def example_queries(index: Index, concepts: Sequence[Concept]) -> list[str]:
    """One for each of RELATIONS if it can be found, over common concepts that are often together."""
    view = index.view()
    vocabulary, names = view.reader.lexicon.vocabulary, view.concepts
    common = [each.concept for each in concepts if each.photos and each.concept in names][:CONCEPTS_TRIED]
    # Things make better subjects than what is behind them.
    common.sort(key=lambda name: vocabulary.depth(name) != Depth.THING)
    together = Counter[tuple[str, str]]()
    for scenes in view.segments[:3]:
        for a, b in combinations(common, 2):
            ends = [names.index(a)], [names.index(b)]
            rows = [*scenes.segment.pair_rows(*ends), *scenes.segment.pair_rows(*ends[::-1])]
            together[a, b] += sum(each.stop - each.start for each in rows)
    examples, used, pairs = dict[str, str](), Counter[str](), +together
    for _ in range(min(PAIRS_TRIED, len(pairs))):
        a, b = max(pairs, key=lambda pair: pairs[pair] / 8 ** (used[pair[0]] + used[pair[1]]))
        del pairs[a, b]
        used.update((a, b))
        with suppress(QueryError):  # A user's class may be named like a word of the language.
            enough = max(USUAL * index.search(f"{a} and {b}", limit=1).total, 1)
            queries = ((each, f"{a} {each} {b}") for each in RELATIONS if each not in examples)
            examples |= islice(
                (each for each in queries if index.search(each[1], limit=1).total >= enough), 1
            )
    return list(examples.values()) or common[:3]
