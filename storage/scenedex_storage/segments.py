"""Segments: the photos, objects and pairs of part of an index, as three Parquet tables.

Objects are sorted by concept and pairs by their two concepts, so a query reads one stretch of each.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scenedex_storage import keys
from scenedex_storage.errors import ScenedexError, check_version
from scenedex_storage.manifest import Segment
from scenedex_storage.records import Arrays
from scenedex_storage.store import Store

VERSION = 1
TABLES = ("photos", "objects", "pairs")
CENTRE_UNIT = 1e-4
PHOTOS = pa.schema(
    [
        ("photo", pa.string()),
        ("name_bytes", pa.binary()),  # Only for a name that is not UTF-8; `photo` then has escapes.
        ("stamp", pa.string()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("taken", pa.timestamp("ms")),
        ("origin", pa.string()),  # The batch that holds the copy and the features.
        ("batch", pa.string()),  # The batch that holds the shapes.
        ("stage", pa.string()),  # This and the rest are set only for a photo that failed.
        ("cause", pa.string()),
        ("attempts", pa.int32()),
    ]
)
MEASURES = ("confidence", "area", "x", "y", "left", "top", "right", "bottom")
OBJECTS = {"photo": "i4", "number": "u2", "concept": "u2"} | dict.fromkeys(MEASURES, "f4")
DEGREES = ("left", "right", "above", "below", "a_within", "b_within")
PAIRS = {"a": "i4", "b": "i4", "relations": "u2", "distance": "u2", "gap": "u2"} | dict.fromkeys(
    DEGREES, "u1"
)
"""`a` and `b` are rows of the objects table. Each unordered pair is there once, the larger object as a."""


@dataclass(frozen=True)
class Tables:
    """A segment in memory. An object's `photo` is a row of `photos`, and its `concept` a number."""

    photos: pa.Table
    objects: Arrays
    pairs: Arrays


def name_columns(name: str) -> dict[str, Any]:
    """A photo's name as the photos table holds it."""
    raw = name.encode(errors="surrogateescape")
    text = raw.decode(errors="backslashreplace")
    return {"photo": text, "name_bytes": None if text == name else raw}


def photo_name(row: Mapping[str, Any]) -> str:
    """The inverse of `name_columns`."""
    return str(row["name_bytes"].decode(errors="surrogateescape") if row["name_bytes"] else row["photo"])


def concatenate(parts: Sequence[Arrays], types: Mapping[str, str]) -> Arrays:
    """Join columns, of which there may be none."""
    return {
        name: np.concatenate([np.zeros(0, kind), *(part[name] for part in parts)], dtype=kind)
        for name, kind in types.items()
    }


def combine(parts: Sequence[Tables]) -> Tables:
    """Join tables, and sort the result as a segment is sorted."""
    photos = pa.concat_tables([PHOTOS.empty_table(), *(part.photos for part in parts)])
    objects = concatenate([part.objects for part in parts], OBJECTS)
    pairs = concatenate([part.pairs for part in parts], PAIRS)
    object_counts = [len(part.objects["photo"]) for part in parts]
    objects["photo"] += _offsets([len(part.photos) for part in parts], object_counts)
    shift = _offsets(object_counts, [len(part.pairs["a"]) for part in parts])
    # Stable sorts keep photo order within each concept, which every part has already.
    order = np.argsort(objects["concept"], kind="stable")
    rows = np.empty(len(order), np.int32)
    rows[order] = np.arange(len(order))
    objects = {name: column[order] for name, column in objects.items()}
    pairs["a"], pairs["b"] = rows[pairs["a"] + shift], rows[pairs["b"] + shift]
    order = np.lexsort((objects["concept"][pairs["b"]], objects["concept"][pairs["a"]]))
    for name, column in pairs.items():
        pairs[name] = column[order]
    return Tables(photos, objects, pairs)


def select(tables: Tables, kept: "np.typing.NDArray[np.bool_]") -> Tables:
    """The tables of the photos that a mask keeps."""
    kept_objects = kept[tables.objects["photo"]]
    kept_pairs = kept_objects[tables.pairs["a"]]
    objects = {name: column[kept_objects] for name, column in tables.objects.items()}
    pairs = {name: column[kept_pairs] for name, column in tables.pairs.items()}
    objects["photo"] = (np.cumsum(kept, dtype=np.int32) - 1)[objects["photo"]]
    rows = np.cumsum(kept_objects, dtype=np.int32) - 1
    pairs["a"], pairs["b"] = rows[pairs["a"]], rows[pairs["b"]]
    return Tables(tables.photos.filter(kept), objects, pairs)


def write_segment(store: Store, name: str, tables: Tables, concepts: Sequence[str]) -> Segment:
    """Store sorted tables, and return their entry for the manifest."""
    names = pa.DictionaryArray.from_arrays(
        tables.objects["concept"].astype(np.int32), pa.array(concepts, pa.string())
    )
    encodings = dict.fromkeys(("a", "b"), "DELTA_BINARY_PACKED")
    objects = pa.table({**tables.objects, "concept": names})
    files = [
        _parquet(tables.photos, {}),
        _parquet(objects, {"photo": "DELTA_BINARY_PACKED"}),
        _parquet(pa.table(tables.pairs), encodings),
    ]
    with ThreadPoolExecutor(len(TABLES)) as threads:
        list(threads.map(store.write, [keys.segment_table(name, table) for table in TABLES], files))
    # Whole numbers add up the same however the photos fall into segments.
    x, y = (np.rint(tables.objects[axis] / CENTRE_UNIT).astype(np.int64) for axis in "xy")
    centres = [len(x), *(int(values.sum()) for values in (x, x * x, y, y * y))]
    failed = len(tables.photos) - tables.photos["cause"].null_count
    return Segment(name=name, photos=len(tables.photos), failed=failed, centres=centres)


def read_table(store: Store, segment: str, table: str, columns: list[str] | None = None) -> pa.Table:
    """One table as it is stored."""
    key = keys.segment_table(segment, table)
    try:
        file = pq.ParquetFile(pa.BufferReader(store.read(key)), page_checksum_verification=True)
        check_version(store.locate(key), int(file.schema_arrow.metadata[b"scenedex"]), VERSION)
        return file.read(columns, use_threads=False)
    except (pa.ArrowException, OSError):
        raise ScenedexError(
            f"{store.locate(key)} is damaged: restore it, or index into a new place"
        ) from None


def read_segment(store: Store, segment: str, concepts: Sequence[str]) -> Tables:
    """The inverse of `write_segment`."""
    with ThreadPoolExecutor(len(TABLES)) as threads:
        photos, objects, pairs = threads.map(lambda table: read_table(store, segment, table), TABLES)
    named = objects["concept"].combine_chunks()
    numbers = np.array([concepts.index(name) for name in named.dictionary.to_pylist()], np.uint16)
    columns = {name: as_numpy(objects[name], kind) for name, kind in OBJECTS.items() if name != "concept"}
    columns["concept"] = numbers[as_numpy(named.indices, "i4")]
    photos = photos.replace_schema_metadata()
    return Tables(photos, columns, {name: as_numpy(pairs[name], kind) for name, kind in PAIRS.items()})


def as_numpy(column: Any, kind: str) -> "np.typing.NDArray[Any]":
    """A view of an Arrow column's values. Arrow's own conversion would import pandas, if installed."""
    if not len(column):
        return np.zeros(0, kind)
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return np.frombuffer(column.buffers()[1], kind, len(column), column.offset * np.dtype(kind).itemsize)


def _offsets(sizes: list[int], repeats: list[int]) -> "np.typing.NDArray[np.int32]":
    return np.repeat(np.cumsum([0, *sizes], dtype=np.int32)[:-1], np.array(repeats, int))


def _parquet(table: pa.Table, encodings: dict[str, str]) -> bytes:
    sink = pa.BufferOutputStream()
    floats = {field.name for field in table.schema if pa.types.is_floating(field.type)}
    pq.write_table(
        table.replace_schema_metadata({"scenedex": str(VERSION)}),
        sink,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in floats and name not in encodings],
        column_encoding=encodings or None,
        write_page_checksum=True,
    )
    return bytes(sink.getvalue())
