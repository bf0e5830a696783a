"""Choose the context model and its λ on photos that neither the SVMs nor its tables have seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.labelling.context import LOG_ODDS_MIX, MODELS, Context
from scenedex_workers.labelling.islands import solve
from scenedex_workers.labelling.regions import Layout
from scenedex_workers.labelling.statistics import PairStatistics, gather

BALANCES = (0.98, 0.9, 0.75, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05)
LEAST_GAIN = 0.02
"""By region and pixel together. For less, context costs search more small objects than it is worth."""
NOISE = 0.002
"""A mean over concepts moves this much with one rare object."""
MARGIN = 0.0003
"""Room for the GA's verdict to differ from that of hill-climbing."""


@dataclass(frozen=True)
class Judged:
    """A held-out photo's layout, and what each of its N regions would earn from each of K concepts."""

    fold: int
    layout: Layout
    pixels: Array
    """(N, K) labelled pixels that would be right."""
    labelled: Array
    """(N,) labelled pixels."""
    right: Array
    """(N, K) whether the region's majority label allows the concept; all false if it is mostly unlabelled."""

    @property
    def truth(self) -> Array:
        """Each region's concept, or -1 where its label leaves a doubt."""
        return np.where(self.right.sum(axis=1) == 1, self.right.argmax(axis=1), -1)


@dataclass(frozen=True)
class Tuned:
    """A context model, with its held-out accuracy by region, by pixel, and as a mean over concepts."""

    context: Context
    regions: float
    pixels: float
    concepts: float
    decided: list[Array]


def tune_contexts(photos: Sequence[Judged], names: Sequence[str]) -> dict[str, Tuned]:
    """Tune each named model. The tables that come back are learned from all the photos."""
    concepts = photos[0].right.shape[1]

    def statistics(without: int) -> PairStatistics:
        return gather(((photo.layout, photo.truth) for photo in photos if photo.fold != without), concepts)

    folds, whole = {fold: statistics(fold) for fold in {photo.fold for photo in photos}}, statistics(-1)
    tuned = {name: _tune(name, photos, folds) for name in names}
    return {
        name: replace(each, context=replace(each.context, tables=MODELS[name][0](whole)))
        for name, each in tuned.items()
    }


def best_context(tuned: dict[str, Tuned]) -> str:
    """The most accurate of the models that are no worse than visual labels alone by any measure."""
    safe = [name for name, each in tuned.items() if not _shortfall(each, tuned["none"], 0)]
    best = max(safe, key=lambda name: _merit(tuned[name]))
    return best if _merit(tuned[best]) - _merit(tuned["none"]) >= LEAST_GAIN else "none"


def _merit(tuned: Tuned) -> float:
    return tuned.regions + tuned.pixels


def _shortfall(tuned: Tuned, visual: Tuned, margin: float) -> float:
    """Smoothing can gain regions by erasing thin things, which only the mean over concepts shows."""
    losses = (
        visual.regions - tuned.regions,
        visual.pixels - tuned.pixels,
        visual.concepts - tuned.concepts - NOISE,
    )
    return sum(max(loss + margin, 0) for loss in losses)


def _tune(name: str, photos: Sequence[Judged], folds: dict[int, PairStatistics]) -> Tuned:
    tables = {fold: MODELS[name][0](statistics) for fold, statistics in folds.items()}
    whole = np.sum([photo.pixels.sum(axis=0) for photo in photos], axis=0)

    def judge(context: Context, evolve: bool = False) -> Tuned:
        """The search over weights makes do with hill-climbing; the verdict is the GA's."""
        decided, totals, right = [], np.zeros(4), np.zeros(len(whole))
        for number, photo in enumerate(photos):
            problem = replace(context, tables=tables[photo.fold]).pose(photo.layout)
            genes = solve(problem, number) if evolve else np.zeros(len(problem.choices), np.uint8)
            problem.climb(genes)
            decided.append(problem.decode(genes))
            picked = np.arange(len(photo.right)), decided[-1]
            right += np.bincount(decided[-1], photo.pixels[picked], len(whole))
            totals += (
                photo.right[picked].sum(),
                photo.right.any(axis=1).sum(),
                photo.pixels[picked].sum(),
                photo.labelled.sum(),
            )
        regions, pixels = totals[::2] / totals[1::2].clip(1)
        return Tuned(context, float(regions), float(pixels), float((right / whole.clip(1)).mean()), decided)

    def worth(tuned: Tuned) -> float:
        """No gain pays for a loss by another measure, which would bar the model from `auto`."""
        return _merit(tuned) - 1000 * _shortfall(tuned, visual, MARGIN)

    visual = judge(Context())
    if name == "none":
        return visual
    mix: tuple[float, ...] = LOG_ODDS_MIX if name == "logodds" else ()
    best = max((judge(Context(name, balance, mix)) for balance in BALANCES), key=worth)
    for factors in ((0, 2.5), (0.6, 1.6), (0.8, 1.25)):
        for term in range(len(mix)):
            mix = best.context.mix
            mixes = [(*mix[:term], mix[term] * factor, *mix[term + 1 :]) for factor in factors if mix[term]]
            best = max([best, *(judge(replace(best.context, mix=each)) for each in mixes)], key=worth)
        balances = [best.context.balance**power for power in (0.8, 1.25)]
        best = max(
            [best, *(judge(replace(best.context, balance=round(each, 3))) for each in balances)], key=worth
        )
    return judge(best.context, evolve=True)
