"""The context models. Each learns tables from PairStatistics, and poses a Problem for a Layout.

Equation numbers are those of Papadopoulos et al. 2010.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.compiled import compiled
from scenedex_workers.labelling.problem import Options, Problem, Terms, list_options, pose
from scenedex_workers.labelling.regions import Layout
from scenedex_workers.labelling.scene_odds import learn_scenes, scene_odds
from scenedex_workers.labelling.statistics import PairStatistics

RIDGE = 0.01
"""Added to each variance: the degrees sum to 1, so their covariance is singular."""
UNSEEN_SPREAD = 0.02
"""The σ of a pair never seen together, which makes its Y low."""
Tables = Mapping[str, Array]


@dataclass(frozen=True)
class Context:
    """A context model with its tables and tuned weights."""

    name: str = "none"
    balance: float = 1.0
    """λ of Eq. 1: the weight of visual evidence."""
    mix: tuple[float, ...] = ()
    """The weights of the log-odds model's terms."""
    tables: Tables = field(default_factory=dict)

    def pose(self, layout: Layout) -> Problem:
        """The problem whose best solution labels the layout's regions."""
        return MODELS[self.name][1](self, layout)


def settled(labels: Array) -> Problem:
    """A problem with nothing left to decide."""
    count = len(labels)
    return pose(Options(np.arange(count), labels), Terms(np.zeros(count), np.zeros((count, count))))


def _learn_none(_: PairStatistics) -> Tables:
    return {}


def _pose_none(_: Context, layout: Layout) -> Problem:
    return settled(layout.posteriors.argmax(axis=1))


def _visual_similarity(layout: Layout, options: Options) -> Array:
    """Eq. 2, split among the options."""
    h = layout.posteriors.astype(np.float64)
    lowest = h.min(axis=1)
    spread = max((h.max(axis=1) - lowest).sum(), 1e-12)
    similarity: Array = (h[options.regions, options.concepts] - lowest[options.regions]) / spread
    return similarity


def _learn_2007(statistics: PairStatistics) -> Tables:
    """The mean degrees. A pair never seen has all of them 0."""
    return {"mean": (statistics.directions / np.maximum(statistics.pairs, 1)[..., None]).astype(np.float32)}


def _pose_2007(context: Context, layout: Layout) -> Problem:
    """Eqs. 3 and 4."""
    options, count = list_options(layout.posteriors), len(layout.areas)
    error = _by_concept(context.tables["mean"], options) - _by_region(layout.directions, options)
    verification = 1 - np.sqrt(np.einsum("ijd,ijd->ij", error, error) / 8)
    pair = (1 - context.balance) * verification / max(count * (count - 1), 1)
    return pose(options, Terms(context.balance * _visual_similarity(layout, options), pair))


def _learn_2010(statistics: PairStatistics) -> Tables:
    """Eqs. 5 and 8. A pair never seen counts as half a photo, so that it cannot drop out of Eq. 6."""
    mean = _learn_2007(statistics)["mean"]
    covariance = statistics.products / np.maximum(statistics.pairs, 1)[..., None, None]
    covariance = covariance - mean[..., :, None] * mean[..., None, :] + RIDGE * np.eye(8)
    spread = np.sqrt(np.diagonal(covariance, axis1=2, axis2=3)).sum(axis=2)
    weight = np.maximum(statistics.photos_with, 0.5) / max(len(statistics.counts), 1) / spread
    covariance[statistics.pairs == 0] = UNSEEN_SPREAD**2 * np.eye(8)
    precision = np.linalg.inv(covariance).astype(np.float32)
    return {"mean": mean, "precision": precision, "weight": weight.astype(np.float32)}


def _pose_2010(context: Context, layout: Layout) -> Problem:
    """Eqs. 6 and 7."""
    options, tables = list_options(layout.posteriors), context.tables
    distance = _mahalanobis(
        options.regions, options.concepts, layout.directions, tables["mean"], tables["precision"]
    )
    weight = _by_concept(tables["weight"], options)
    pair = (1 - context.balance) * weight / (1 + distance)
    return pose(options, Terms(context.balance * _visual_similarity(layout, options), pair, weight))


@compiled
def _mahalanobis(regions: Array, concepts: Array, directions: Array, mean: Array, precision: Array) -> Array:
    distances = np.empty((len(regions), len(regions)), np.float32)
    for i in range(len(regions)):
        for j in range(len(regions)):
            seen, usual = directions[regions[i], regions[j]], mean[concepts[i], concepts[j]]
            inverse, total = precision[concepts[i], concepts[j]], 0.0
            for row in range(8):
                for column in range(8):
                    total += (seen[row] - usual[row]) * inverse[row, column] * (seen[column] - usual[column])
            distances[i, j] = np.sqrt(max(total, 0))
    return distances


def _learn_singhal(statistics: PairStatistics) -> Tables:
    """P(the other region is l, in direction d | this region is k), by counting."""
    counts = statistics.directions + 1 / 8
    return {"likelihood": (counts / counts.sum(axis=(1, 2), keepdims=True)).astype(np.float32)}


def _pose_singhal(context: Context, layout: Layout) -> Problem:
    """Singhal et al.'s greedy networks: the surest region first, each later one given those before it.

    A pair has the one crisp direction of highest degree. λ tempers the evidence.
    """
    beliefs = layout.posteriors.astype(np.float64)
    order = np.argsort(-beliefs.max(axis=1), kind="stable")
    crisp = layout.directions.argmax(axis=2)
    for done, n in enumerate(order[1:], 1):
        before = order[:done]
        evidence = np.einsum(
            "klm,ml->km", context.tables["likelihood"][:, :, crisp[n, before]], beliefs[before]
        )
        score = np.log(beliefs[n] + 1e-30) + (1 - context.balance) / context.balance * np.log(evidence).mean(
            axis=1
        )
        beliefs[n] = np.exp(score - score.max())
        beliefs[n] /= beliefs[n].sum()
    return settled(beliefs.argmax(axis=1))


def _log_odds(counts: Array, prior: float) -> Array:
    """log P(k, l) / P(k) P(l), drawn towards 0 by `prior` and bounded for pairs never seen."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1e-9)
    odds: Array = np.log((counts + 0.05 * expected + prior) / (1.05 * expected + prior))
    return odds.astype(np.float32)


def _learn_log_odds(statistics: PairStatistics) -> Tables:
    alone = np.diag(statistics.photos_with)
    expected = np.outer(alone, alone) / max(len(statistics.counts), 1)
    together = np.log((statistics.photos_with + 0.2) / (expected + 0.2))
    usual = (statistics.directions.sum(axis=(0, 1)) + 1) / (statistics.pairs.sum() + 8)
    direction = (statistics.directions + 10 * usual) / (statistics.pairs[..., None] + 10) / usual
    return {
        "together": together.astype(np.float32),
        "direction": np.log(direction).astype(np.float32),
        "adjacent": _log_odds(statistics.borders, 0.1),
        "scenes": learn_scenes(statistics.counts),
    }


def _pose_log_odds(context: Context, layout: Layout) -> Problem:
    """Log posteriors, plus log-odds of the scene, co-occurrence, direction and adjacency.

    A region counts by the root of its size. Terms are averaged over the other regions, so their
    strength does not grow with the number of regions.
    """
    scene, together, direction, adjacent, same, agree = context.mix
    tables, beliefs = context.tables, layout.posteriors
    if scene:
        beliefs = beliefs * scene_odds(layout, tables["scenes"]) ** scene
    options = list_options(beliefs)
    size = np.sqrt(layout.areas)
    both = _by_region(np.outer(size, size) / size.sum(), options)
    alike = options.concepts[:, None] == options.concepts
    placed = _direction_odds(options.regions, options.concepts, layout.directions, tables["direction"])
    pair = both * (together * _by_concept(tables["together"], options) + direction * placed + agree * alike)
    pair += (
        _by_region(layout.borders, options)
        / 4
        * (adjacent * _by_concept(tables["adjacent"], options) + same * alike)
    )
    unary = size[options.regions] * np.log(beliefs[options.regions, options.concepts])
    return pose(options, Terms(context.balance * unary, (1 - context.balance) * pair))


@compiled
def _direction_odds(regions: Array, concepts: Array, directions: Array, odds: Array) -> Array:
    result = np.zeros((len(regions), len(regions)), np.float32)
    for i in range(len(regions)):
        for j in range(len(regions)):
            for cone in range(8):
                result[i, j] += (
                    directions[regions[i], regions[j], cone] * odds[concepts[i], concepts[j], cone]
                )
    return result


def _by_concept(table: Array, options: Options) -> Array:
    return table.take(options.concepts, axis=0).take(options.concepts, axis=1)


def _by_region(table: Array, options: Options) -> Array:
    return table.take(options.regions, axis=0).take(options.regions, axis=1)


MODELS: dict[str, tuple[Callable[[PairStatistics], Tables], Callable[[Context, Layout], Problem]]] = {
    "none": (_learn_none, _pose_none),
    "2007": (_learn_2007, _pose_2007),
    "2010": (_learn_2010, _pose_2010),
    "singhal": (_learn_singhal, _pose_singhal),
    "logodds": (_learn_log_odds, _pose_log_odds),
}
LOG_ODDS_MIX = (0.4, 1.0, 1.0, 0.5, 0.5, 0.5)
