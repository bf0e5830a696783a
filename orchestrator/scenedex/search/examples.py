"""Queries that show what an index can answer."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from scenedex.search.index import Concept, Index
from scenedex.search.words import QueryError
from scenedex_workers.geometry.relations import Depth

RELATIONS = ("near", "left of", "above", "in front of", "right of", "below")
CONCEPTS_TRIED, SEARCHES = 14, 16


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
    examples, used, pairs = list[str](), Counter[str](), +together
    for attempt in range(min(SEARCHES, len(pairs))):
        a, b = max(pairs, key=lambda pair: pairs[pair] / 8 ** (used[pair[0]] + used[pair[1]]))
        del pairs[a, b]
        query = f"{a} {RELATIONS[attempt % len(RELATIONS)]} {b}"
        try:
            if index.search(query, limit=1):
                examples.append(query)
                used.update((a, b))
        except QueryError:  # A user's class may be named like a word of the language.
            continue
        if len(examples) == len(RELATIONS):
            break
    return examples or common[:3]
