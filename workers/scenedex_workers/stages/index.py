"""Stage 4: each photo's objects and their relations."""

from typing import Any

import numpy as np

from scenedex_storage.records import Arrays, Record, pack, unpack
from scenedex_storage.segments import OBJECTS, PAIRS, concatenate
from scenedex_workers.geometry.graph import Shapes, build_graph
from scenedex_workers.labelling.islands import fittest
from scenedex_workers.labelling.problem import Problem
from scenedex_workers.labelling.regions import Regions
from scenedex_workers.stages import island
from scenedex_workers.stages.label import load_model
from scenedex_workers.stages.messages import Result
from scenedex_workers.stages.parts import pack_shapes, unpack_shapes, unpack_superpixels
from scenedex_workers.stages.workbench import TRANSFERS, Workbench, slot_of


def run(bench: Workbench) -> Result:
    """Write the `graphs` record: the batch's rows of the three tables, and each photo's shapes."""
    inputs = bench.read_unless_done("graphs", "copies", *(["regions"] if bench.recipe["model"] else []))
    if inputs:
        _index_batch(bench, *inputs)
    (copies,) = inputs[:1] or [Record.parse(bench.store.read(bench.key("copies")), bench.key("copies"))]
    if bench.recipe["model"]:
        spent = ["regions"] if bench.assignment["keep_features"] else ["regions", "features"]
        list(TRANSFERS.map(bench.store.delete, map(bench.key, spent)))
        island.clear(bench)
    return {"failed": sum("cause" in copies.meta[slot_of(photo)] for photo in bench.task["batch"]["photos"])}


def graphs_record(rows: list[dict[str, Any]], shapes: dict[int, Shapes], depths: list[int]) -> Record:
    """The tables of a batch, given a row for each photo and the shapes of those that did not fail."""
    all_objects, all_pairs, count = [], [], 0
    for row, photo_shapes in shapes.items():
        objects, pairs = build_graph(photo_shapes, np.array(depths))
        numbers = np.arange(len(objects["area"]), dtype=np.uint16)
        all_objects.append(objects | {"photo": np.full(len(numbers), row), "number": numbers})
        all_pairs.append(pairs | {end: pairs[end].astype(np.int32) + count for end in "ab"})
        count += len(numbers)
    tables = {"objects": concatenate(all_objects, OBJECTS), "pairs": concatenate(all_pairs, PAIRS)}
    return Record({"photos": rows}, {name: pack(columns) for name, columns in tables.items()})


def _index_batch(bench: Workbench, copies: Record, regions: Record | None = None) -> None:
    batch = bench.task["batch"]
    populations = island.last_populations(bench) if regions and regions.meta["undecided"] else []
    rows, shapes = list[dict[str, Any]](), {}
    for photo in bench.watched(batch["photos"]):
        slot, row = slot_of(photo), {"name": photo["name"], "stamp": photo["stamp"]}
        facts = copies.meta[slot]
        if "cause" in facts:
            rows.append(row | facts | {"stage": "segment", "attempts": photo["attempts"] + 1})
            continue
        if regions:
            shapes[len(rows)] = _labelled_shapes(bench, slot, copies, regions, populations)
        else:
            shapes[len(rows)] = unpack_shapes(copies.parts[f"{slot}.shapes"])
        rows.append(row | facts | {"origin": batch["origin"], "batch": batch["id"]})
    record = graphs_record(rows, shapes, bench.recipe["depths"])
    record.parts |= {slot_of(batch["photos"][row]): pack_shapes(each) for row, each in shapes.items()}
    bench.write("graphs", record)


def _labelled_shapes(
    bench: Workbench, slot: str, copies: Record, regions: Record, populations: list[Arrays]
) -> Shapes:
    problem = Problem(**unpack(regions.parts[f"{slot}.problem"]))
    decided = problem.labels
    if problem.choices:
        decided = problem.decode(fittest(problem, [each[slot] for each in populations]))
    superpixels = unpack_superpixels(copies.parts[f"{slot}.superpixels"])
    return load_model(bench).shapes(superpixels, Regions(**unpack(regions.parts[f"{slot}.regions"])), decided)
