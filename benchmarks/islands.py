"""Search strategies at equal fitness evaluations, on the problems that MODEL poses for DATASET's photos."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.common import arguments, report, scratch
from scenedex.datasets.read import read_dataset
from scenedex.evaluation.evaluate import extract
from scenedex_storage.store import open_store
from scenedex_workers.labelling.islands import solve
from scenedex_workers.labelling.plan import PLAN
from scenedex_workers.labelling.problem import Problem
from scenedex_workers.stages.parts import parse_model


class SpentError(Exception):
    """The budget has run out."""


def within(budget, search):
    """The best fitness that a search reaches, and the evaluations that it spends."""
    best, spent, climb = -np.inf, 0, Problem.climb

    def counted(problem, genes):
        nonlocal best, spent
        if spent >= budget:
            raise SpentError
        fitness, evaluations = climb(problem, genes)
        best, spent = max(best, fitness), spent + evaluations
        return fitness, evaluations

    with patch.object(Problem, "climb", counted):
        try:
            search()
        except SpentError:
            return best, spent
    return best, spent


def restarts(problem, seed):
    random = np.random.default_rng(seed)
    problem.climb(np.zeros(len(problem.choices), np.uint8))
    while True:
        problem.climb(random.integers(problem.choices).astype(np.uint8))


def compare(problem, seed):
    best, budget = within(np.inf, lambda: solve(problem, seed))
    longer = replace(PLAN, rounds=4 * PLAN.rounds)
    rivals = {
        "islands without migration": lambda: solve(problem, seed, replace(longer, migrants=0)),
        "one population": lambda: solve(
            problem, seed, replace(longer, islands=1, migrants=0, population=PLAN.islands * PLAN.population)
        ),
        "hill-climbing with restarts": lambda: restarts(problem, seed),
    }
    found = {"islands with migration": best} | {
        name: within(budget, search)[0] for name, search in rivals.items()
    }
    found["one climb from the visual labels"] = within(1, lambda: restarts(problem, seed))[0]
    known = max(*found.values(), within(10 * budget, lambda: restarts(problem, seed + 1))[0])
    known = max(known, problem.fitness(solve(problem, seed + 1, replace(longer, islands=6))))
    return {name: fitness >= known - 1e-6 for name, fitness in found.items()}


if __name__ == "__main__":
    given = arguments(__doc__, "model", "dataset", work="")
    model, results = parse_model(given.model.read_bytes(), "the model"), []
    with scratch() as work:
        extraction = extract(
            read_dataset(given.dataset), model.settings, open_store(given.work or work), None, False
        )
        for photo in (photo for lot in extraction.lots for photo in extraction.read(lot)):
            posed = model.problem(
                photo.superpixels, model.regions(photo.copy, photo.superpixels, photo.features)
            )
            results += [compare(posed, photo.seed)] if posed.choices else []
    report(f"photos left to the GA, of {len(extraction.samples)}", len(results))
    for strategy in results[0] if results else ():
        report(f"{strategy}, % best known", 100 * float(np.mean([each[strategy] for each in results])))
