"""Stage 4, continued: finished batches and old segments become one new segment."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from scenedex_storage import keys, segments
from scenedex_storage.records import Record, read_record, unpack
from scenedex_storage.segments import OBJECTS, PAIRS, PHOTOS, Tables
from scenedex_workers.stages.messages import Result
from scenedex_workers.stages.workbench import TRANSFERS, Workbench


def run(bench: Workbench) -> Result:
    """Write the segment. No reader sees it until the orchestrator names it in the manifest."""
    merge, concepts = bench.task["merge"], bench.recipe["concepts"]

    def read_batch(batch: str) -> Tables:
        return batch_tables(read_record(bench.store, keys.batch_record(batch, "graphs")))

    def read_old(segment: str) -> Tables:
        tables = segments.read_segment(bench.store, segment, concepts)
        if not without:
            return tables
        names = map(segments.photo_name, tables.photos.select(["photo", "name_bytes"]).to_pylist())
        return segments.select(tables, np.array([name not in without for name in names], bool))

    without = set(merge["without"])
    failures = Tables(
        _photos(merge["failures"]), segments.concatenate([], OBJECTS), segments.concatenate([], PAIRS)
    )
    batches = TRANSFERS.map(read_batch, merge["batches"])
    tables = segments.combine([*TRANSFERS.map(read_old, merge["segments"]), *batches, failures])
    segment = segments.write_segment(bench.store, merge["id"], tables, concepts)
    pa.default_memory_pool().release_unused()
    return {"segment": segment}


def batch_tables(graphs: Record) -> Tables:
    """The tables that a `graphs` record holds."""
    return Tables(
        _photos(graphs.meta["photos"]), unpack(graphs.parts["objects"]), unpack(graphs.parts["pairs"])
    )


def _photos(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    stored = [
        {
            **row,
            **segments.name_columns(row["name"]),
            "taken": row.get("taken") and datetime.fromisoformat(row["taken"]),
        }
        for row in rows
    ]
    return pa.Table.from_pylist(stored, PHOTOS)
