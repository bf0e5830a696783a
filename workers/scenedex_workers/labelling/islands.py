"""The island genetic algorithm, a round at a time so that any worker can take any island.

DEAP selects, crosses, mutates and migrates. Every new chromosome then climbs to a local optimum.
"""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from deap import algorithms, base, tools

from scenedex_workers.arrays import Array
from scenedex_workers.labelling.plan import PLAN, Plan
from scenedex_workers.labelling.problem import Problem

_RANDOM_LOCK = threading.Lock()


class _Fitness(base.Fitness):  # type: ignore[misc]
    weights = (1.0,)


class _Chromosome(list[int]):
    def __init__(self, genes: Sequence[int], fitness: float | None = None) -> None:
        super().__init__(genes)
        self.fitness = _Fitness(() if fitness is None else (fitness,))


def run_round(
    problem: Problem, seed: int, island: int, number: int, own: Array | None, upstream: Array | None,
    plan: Plan = PLAN,
) -> Array:  # fmt: skip
    """Round `number` of one island: its (population, genes) uint8 chromosomes afterwards.

    `own` and `upstream` are what this island and the one before it in the ring gave in the round
    before; the best of `upstream` migrate here. The result depends on the arguments alone.
    """
    highest = [choices - 1 for choices in problem.choices]
    toolbox = base.Toolbox()
    toolbox.clone = lambda chromosome: _Chromosome(chromosome, chromosome.fitness.wvalues[0])
    toolbox.mate = lambda first, second: tools.cxUniform(first, second, 0.5)
    toolbox.mutate = lambda chromosome: tools.mutUniformInt(chromosome, 0, highest, plan.mutation)
    with _seeded(f"{seed} {island} {number}"):
        if own is None or upstream is None:
            starts = [[random.randint(0, high) for high in highest] for _ in range(plan.population)]
            if island == 0:
                starts[0] = [0] * len(highest)  # The result is then never less fit than the visual labels.
            population = [_climbed(problem, genes) for genes in starts]
        else:
            ring = [_scored(problem, upstream), _scored(problem, own)]
            tools.migRing(ring, plan.migrants, tools.selBest, replacement=tools.selWorst)
            population = ring[1]
        for _ in range(plan.generations):
            parents = tools.selTournament(population, plan.population, tournsize=2)
            children = algorithms.varAnd(parents, toolbox, plan.crossover, mutpb=0.7)
            population += [_climbed(problem, child) for child in children if not child.fitness.valid]
            distinct = {tuple(chromosome): chromosome for chromosome in population}
            population = tools.selBest([*distinct.values()], plan.population)
            population += population[:1] * (plan.population - len(population))
    return np.array(population, np.uint8)


def fittest(problem: Problem, populations: Sequence[Array]) -> Array:
    """The best chromosome of the islands' last round, each of which is sorted best first."""
    best: Array = max((population[0] for population in populations), key=problem.fitness)
    return best


def solve(problem: Problem, seed: int, plan: Plan = PLAN) -> Array:
    """Run every island and round in this process, and return the best chromosome."""
    if not problem.choices:
        return np.zeros(0, np.uint8)
    islands = range(plan.islands)
    last = [run_round(problem, seed, i, 0, None, None, plan) for i in islands]
    for number in range(1, plan.rounds):
        last = [run_round(problem, seed, i, number, last[i], last[i - 1], plan) for i in islands]
    return fittest(problem, last)


def _climbed(problem: Problem, start: Sequence[int]) -> _Chromosome:
    genes = np.array(start, np.uint8)
    fitness, _ = problem.climb(genes)
    return _Chromosome(genes.tolist(), fitness)


def _scored(problem: Problem, population: Array) -> list[_Chromosome]:
    return [_Chromosome(genes.tolist(), problem.fitness(genes)) for genes in population]


@contextmanager
def _seeded(seed: str) -> Iterator[None]:
    """DEAP draws from the global generator, which the caller gets back as it was."""
    with _RANDOM_LOCK:
        state = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(state)
