"""Parquet and CSV: a row for each object, or for each that matched. A photo with none has one empty row."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from scenedex.exporting.selection import Selection
from scenedex.search.results import Hit
from scenedex_storage.mapped import MappedSegment
from scenedex_storage.segments import name_columns
from scenedex_workers.arrays import Array

BOX = ("left", "top", "right", "bottom")
PHOTO = {"photo": pa.string(), "width": pa.int32(), "height": pa.int32(), "taken": pa.timestamp("s")}
OBJECT = {"object": pa.int32(), "concept": pa.string()} | dict.fromkeys(("confidence", *BOX), pa.float64())
MATCH = {"score": pa.float64(), "exact": pa.bool_()}


def write_parquet(selection: Selection, file: IO[bytes]) -> None:
    """One file, with a row group for each segment."""
    with pq.ParquetWriter(file, _schema(selection), compression="zstd") as writer:
        for table in _tables(selection):
            writer.write_table(table)


def write_csv(selection: Selection, file: IO[bytes]) -> None:
    """UTF-8. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with pyarrow.csv.CSVWriter(file, _schema(selection)) as writer:
        for table in _tables(selection):
            for name in ("photo", "concept"):
                safe = pc.replace_substring_regex(
                    table[name], r"^(\s*[=+\-@]|[\t\r])", r"'\1", max_replacements=1
                )
                table = table.set_column(table.column_names.index(name), name, safe)
            writer.write_table(table)


def _schema(selection: Selection) -> pa.Schema:
    return pa.schema(PHOTO | OBJECT | ({} if selection.hits is None else MATCH))


def _tables(selection: Selection) -> Iterator[pa.Table]:
    hits = iter(selection.hits or ())
    while some := list(islice(hits, 20_000)):
        table = pa.Table.from_pylist([row for hit in some for row in _hit_rows(hit)])
        yield table.cast(_schema(selection))
    for segment, rows in selection.rows:
        yield _segment_rows(segment, rows, selection.view.concepts).cast(_schema(selection))


def _hit_rows(hit: Hit) -> Iterator[dict[str, object]]:
    photo = dict(
        zip(PHOTO, (name_columns(hit.photo)["photo"], hit.width, hit.height, hit.taken), strict=True)
    )
    objects: list[tuple[object, ...]] = [
        (each.number, each.concept, each.confidence, *each.box) for each in hit.objects
    ]
    for values in objects or [(None,) * len(OBJECT)]:
        yield photo | dict(zip(OBJECT, values, strict=True)) | {"score": hit.score, "exact": hit.exact}


def _segment_rows(segment: MappedSegment, rows: Array, concepts: list[str]) -> pa.Table:
    objects = segment.objects
    kept, bare = np.flatnonzero(np.isin(objects["photo"], rows)), np.setdiff1d(rows, objects["photo"])
    photos = np.concatenate([objects["photo"][kept], bare])
    order = np.lexsort((np.concatenate([objects["number"][kept], bare]), photos))
    columns = {
        "object": objects["number"],
        "concept": pa.array(concepts, pa.string()).take(objects["concept"]),
    }
    columns |= {name: objects[name].astype(float).round(4) for name in ("confidence", *BOX)}
    found = pa.table(columns).take(pa.array(np.concatenate([kept, bare])[order], mask=order >= len(kept)))
    facts = segment.photos.select(list(PHOTO)).take(photos[order])
    return pa.table([*facts.columns, *found.columns], [*PHOTO, *OBJECT])
