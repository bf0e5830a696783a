"""The labelling of one photo as an optimisation problem, in one form for every context model.

An option is one concept for one region, and a chromosome picks one option for each gene. Then

    fitness = Σ unary[i] + (base[0] + Σ pair[i, j]) / (base[1] + Σ weight[i, j])

over the picked options i and j. Regions with one option are no genes: their terms are folded into
`base` and the diagonals.
"""

from dataclasses import dataclass

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.compiled import compiled

MAX_OPTIONS = 8
MIN_ODDS = 0.002
"""A concept this much less likely than a region's best is not considered."""


@dataclass(frozen=True)
class Options:
    """Region and concept of each option, sorted by region and then falling posterior."""

    regions: Array
    concepts: Array


@dataclass(frozen=True)
class Terms:
    """What a context model says of M options: (M,) unary, and (M, M) for ordered pairs."""

    unary: Array
    pair: Array
    weight: Array | None = None


@dataclass(frozen=True)
class Problem:
    """See the module's docstring. Gene g owns the options starts[g]:starts[g + 1]."""

    labels: Array
    """The concept of each region if every gene takes its first option."""
    regions: Array
    concepts: Array
    starts: Array
    unary: Array
    pair: Array
    weight: Array
    base: Array

    @property
    def choices(self) -> list[int]:
        """How many options each gene has."""
        return list(np.diff(self.starts).tolist())

    def fitness(self, genes: Array) -> float:
        """Up to a constant of the photo, f(V) of Eq. 1."""
        return _fitness(self.starts[:-1] + genes, self.unary, self.pair, self.weight, self.base)

    def climb(self, genes: Array) -> tuple[float, int]:
        """Change one gene at a time, in place, while that helps. Returns the fitness and the evaluations."""
        return _climb(genes, self.starts, self.unary, self.pair, self.weight, self.base)

    def decode(self, genes: Array) -> Array:
        """The concept of each region."""
        labels, picked = self.labels.copy(), self.starts[:-1] + genes
        labels[self.regions[picked]] = self.concepts[picked]
        return labels


def list_options(posteriors: Array) -> Options:
    """The plausible concepts of each region."""
    ranked = np.argsort(-posteriors, axis=1, kind="stable")[:, :MAX_OPTIONS]
    sorted_posteriors = np.take_along_axis(posteriors, ranked, axis=1)
    regions, ranks = np.nonzero(sorted_posteriors >= MIN_ODDS * sorted_posteriors[:, :1])
    return Options(regions, ranked[regions, ranks])


def pose(options: Options, terms: Terms) -> Problem:
    """Drop options that can never be best, and fold away the regions whose label cannot change."""
    apart = options.regions[:, None] != options.regions
    unary, pair = terms.unary.astype(np.float64), (terms.pair + terms.pair.T) * apart / np.float64(2)
    if terms.weight is None:
        weight, alive = np.zeros_like(pair), _undominated(options.regions, unary, pair)
    else:
        weight, alive = (terms.weight + terms.weight.T) * apart / np.float64(2), np.ones(len(unary), bool)
    counts = np.bincount(options.regions[alive])
    fixed = np.flatnonzero(alive & (counts[options.regions] == 1))
    free = np.flatnonzero(alive & (counts[options.regions] > 1))
    tables, base = [], []
    for table in (pair, weight):
        with_fixed = table[:, fixed].sum(axis=1)
        tables.append((table[free][:, free] + np.diag(2 * with_fixed[free])).astype(np.float32, order="C"))
        base.append(with_fixed[fixed].sum())
    base[1] += 1 if terms.weight is None else 1e-12
    return Problem(
        labels=options.concepts[alive][np.cumsum(counts) - counts].astype(np.int32),
        regions=options.regions[free].astype(np.int32),
        concepts=options.concepts[free].astype(np.int32),
        starts=np.concatenate([[0], np.cumsum(counts[counts > 1])]),
        unary=unary[free],
        pair=tables[0],
        weight=tables[1],
        base=np.array(base),
    )


@compiled
def _undominated(regions: Array, unary: Array, pair: Array) -> Array:
    """Dead-end elimination: drop an option if a rival does no worse whatever the other regions take."""
    alive = np.ones(len(unary), np.bool_)
    starts = np.searchsorted(regions, np.arange(regions[-1] + 2))
    changed = True
    while changed:
        changed = False
        for i in range(len(unary) - 1, -1, -1):
            for rival in range(starts[regions[i]], starts[regions[i] + 1]):
                if rival == i or not alive[i] or not alive[rival]:
                    continue
                lead = unary[i] - unary[rival]
                for other in range(len(starts) - 1):
                    most = -np.inf
                    for j in range(starts[other], starts[other + 1]):
                        if alive[j]:
                            most = max(most, pair[i, j] - pair[rival, j])
                    lead += 2 * most
                if lead <= 0:
                    alive[i], changed = False, True
    return alive


@compiled
def _fitness(picked: Array, unary: Array, pair: Array, weight: Array, base: Array) -> float:
    visual, above, below = 0.0, base[0], base[1]
    for i in picked:
        visual += unary[i]
        for j in picked:
            above += pair[i, j]
            below += weight[i, j]
    return float(visual + above / below)


@compiled
def _climb(
    genes: Array, starts: Array, unary: Array, pair: Array, weight: Array, base: Array
) -> tuple[float, int]:
    picked = starts[:-1] + genes
    # What each option adds to the two sums, given the options picked now.
    adds_above, adds_below = np.diag(pair).astype(np.float64), np.diag(weight).astype(np.float64)
    above, below = base[0], base[1]
    for gene, i in enumerate(picked):
        above, below = above + adds_above[i], below + adds_below[i]
        _shift(adds_above, adds_below, pair[i], weight[i], 2.0, starts[gene], starts[gene + 1])
    evaluations, improved = 1, True
    while improved:
        improved = False
        for gene in range(len(genes)):
            old = best = picked[gene]
            rest_above, rest_below = above - adds_above[old], below - adds_below[old]
            highest = unary[old] + above / below + 1e-10
            for i in range(starts[gene], starts[gene + 1]):
                value = unary[i] + (rest_above + adds_above[i]) / (rest_below + adds_below[i])
                if i != old and value > highest:
                    best, highest = i, value
            evaluations += starts[gene + 1] - starts[gene] - 1
            if best != old:
                above, below = rest_above + adds_above[best], rest_below + adds_below[best]
                _shift(adds_above, adds_below, pair[old], weight[old], -2.0, starts[gene], starts[gene + 1])
                _shift(adds_above, adds_below, pair[best], weight[best], 2.0, starts[gene], starts[gene + 1])
                picked[gene], genes[gene], improved = best, best - starts[gene], True
    return _fitness(picked, unary, pair, weight, base), evaluations


@compiled
def _shift(above: Array, below: Array, pair: Array, weight: Array, by: float, start: int, end: int) -> None:
    """Add one option's row to the sums of all options but its own gene's."""
    for j in range(len(above)):
        factor = 0.0 if start <= j < end else by
        above[j] += factor * pair[j]
        below[j] += factor * weight[j]
