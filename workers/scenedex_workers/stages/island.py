"""Stage 3, continued: one round of one island, for all the undecided photos of a batch."""

from scenedex_storage.errors import MissingError
from scenedex_storage.records import Arrays, Record, pack, unpack
from scenedex_workers.labelling.islands import run_round
from scenedex_workers.labelling.plan import PLAN
from scenedex_workers.labelling.problem import Problem
from scenedex_workers.stages.messages import Result
from scenedex_workers.stages.workbench import Workbench


def run(bench: Workbench) -> Result:
    """Collect this island's populations and its neighbour's, evolve them, and post the result."""
    island, number = bench.task["island"], bench.task["round"]
    sources = [island, (island - 1) % PLAN.islands] if number else []
    problems, *before = _collect(bench, ["problems", *(f"{number - 1}.{source}" for source in sources)])
    own, upstream = [unpack(record.parts["populations"]) for record in before] or ({}, {})
    populations = {}
    for slot, part in bench.watched(problems.parts.items()):
        problem, seed = Problem(**unpack(part)), problems.meta[slot]
        populations[slot] = run_round(problem, seed, island, number, own.get(slot), upstream.get(slot))
    record = Record({"worker": bench.worker}, {"populations": pack(populations)})
    bench.mailbox.post(_key(bench, f"{number}.{island}"), record.dump())
    return {"migrants_from": before[1].meta["worker"]} if before else {}


def post_problems(bench: Workbench, problems: Record) -> None:
    """Leave the packed problems, with their seeds as meta, where every island finds them."""
    bench.mailbox.post(_key(bench, "problems"), problems.dump())


def last_populations(bench: Workbench) -> list[Arrays]:
    """Each island's populations after the last round, by photo."""
    records = _collect(bench, [f"{PLAN.rounds - 1}.{island}" for island in range(PLAN.islands)])
    return [unpack(record.parts["populations"]) for record in records]


def clear(bench: Workbench) -> None:
    """Remove all that the batch's islands have posted."""
    names = [f"{number}.{island}" for number in range(PLAN.rounds) for island in range(PLAN.islands)]
    bench.mailbox.discard([_key(bench, name) for name in ("problems", *names)])


def _key(bench: Workbench, name: str) -> str:
    return f"{bench.assignment['job']}.{bench.task['batch']['id']}.{name}"


def _collect(bench: Workbench, names: list[str]) -> list[Record]:
    messages = bench.mailbox.collect([_key(bench, name) for name in names])
    if None in messages:
        raise MissingError("the islands' populations were lost")
    return [Record.parse(message, "an island's message") for message in messages if message]
