"""Stage 3: classify superpixels, merge them into regions, and pose the problems that islands solve."""

from functools import lru_cache

from scenedex_storage.records import Record, pack, unpack
from scenedex_storage.store import Store, open_store
from scenedex_workers.labelling.model import Model
from scenedex_workers.stages.island import post_problems
from scenedex_workers.stages.messages import Result
from scenedex_workers.stages.parts import parse_model, unpack_superpixels
from scenedex_workers.stages.workbench import Workbench, slot_of
from scenedex_workers.vision.decode import decode_copy


def run(bench: Workbench) -> Result:
    """Write the `regions` record, which lasts until the index stage has used it."""
    inputs = bench.read_unless_done("graphs", "copies", "features")
    if not inputs:
        return {"undecided": 0}
    (copies, features), model = inputs, load_model(bench)
    record, undecided = Record(), Record()
    slots = [slot for slot in map(slot_of, bench.task["batch"]["photos"]) if slot in features.parts]
    for slot in bench.watched(slots):
        superpixels = unpack_superpixels(copies.parts[f"{slot}.superpixels"])
        copy = decode_copy(copies.parts[f"{slot}.copy"])
        regions = model.regions(copy, superpixels, unpack(features.parts[slot]))
        problem = model.problem(superpixels, regions)
        record.parts[f"{slot}.regions"] = pack(vars(regions))
        record.parts[f"{slot}.problem"] = pack(vars(problem))
        if problem.choices:
            undecided.meta[slot] = copies.meta[slot]["seed"]
            undecided.parts[slot] = record.parts[f"{slot}.problem"]
    record.meta["undecided"] = len(undecided.parts)
    bench.write("regions", record)
    if undecided.parts:
        post_problems(bench, undecided)
    return {"undecided": len(undecided.parts)}


def load_model(bench: Workbench) -> Model:
    """The job's model, fetched from the index once a process."""
    return _load_model(bench.store.url, bench.recipe["model"])


@lru_cache(maxsize=8)
def _load_model(index: str, key: str) -> Model:
    store: Store = open_store(index)
    return parse_model(store.read(key), store.locate(key))
