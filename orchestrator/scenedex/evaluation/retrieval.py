"""Score rankings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scenedex.evaluation.collection import Collection
from scenedex.evaluation.judgments import Judgment
from scenedex.search.words import QueryError
from scenedex_workers.arrays import Array

RECALLS = np.linspace(0, 1, 11)


def precisions(ranking: Sequence[int], judgment: Judgment) -> Array:
    """The precision at each relevant photo in turn, and 0 for those that are not ranked."""
    ranks = np.flatnonzero(
        [photo in judgment.relevant for photo in ranking if photo not in judgment.unjudged]
    )
    return np.pad(np.arange(1, len(ranks) + 1) / (ranks + 1), (0, len(judgment.relevant) - len(ranks)))


def score(found: Collection, judgments: Sequence[Judgment], keywords: bool = False) -> dict[str, Any]:
    """mAP and interpolated precision at RECALLS, over loose rankings. `keywords` ignores the relations."""
    averages, curves = {}, []
    for judgment in judgments:
        try:
            query = found.keywords(judgment.query) if keywords else judgment.query
            each = precisions(found.search(query, loose=True), judgment)
        except QueryError:  # It names a concept that the model lacks.
            continue
        averages[judgment.query.replace('"', "")] = float(each.mean())
        best_onwards = np.maximum.accumulate(each[::-1])[::-1]
        curves.append(best_onwards[(np.ceil(RECALLS * len(each) - 1e-9).astype(int) - 1).clip(0)])
    return {
        "map": float(np.mean(list(averages.values()))) if averages else None,
        "queries": len(curves),
        "unanswerable": len(judgments) - len(curves),
        "precision_at_recall": np.mean(curves, axis=0).tolist() if curves else [],
        "average_precision": averages,
    }
