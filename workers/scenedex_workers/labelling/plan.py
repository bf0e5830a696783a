"""The size of the island search. The orchestrator schedules by it, so it imports nothing heavy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    """The size of a search. `benchmarks/islands.py` measures the defaults against their rivals."""

    islands: int = 3
    rounds: int = 2
    population: int = 9
    generations: int = 2
    migrants: int = 1
    crossover: float = 0.7
    mutation: float = 0.4
    """The share of genes that a mutation draws anew."""


PLAN = Plan()
