"""Segments as search reads them: unpacked once into a local cache, then mapped into memory."""

import mmap
import os
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa

from scenedex_storage import keys
from scenedex_storage.local import LocalStore
from scenedex_storage.manifest import Segment
from scenedex_storage.segments import OBJECTS, PAIRS, TABLES, Tables, as_numpy, read_segment
from scenedex_storage.store import Store, cache_folder

VERSION = 1
CACHED_FROM = 2000
"""Segments of fewer photos are quicker to decode than to cache."""
STALE_SECONDS = 600


class MappedSegment:
    """Read-only tables, and where each concept and pair of concepts lies in them."""

    def __init__(self, store: Store, segment: Segment, concepts: Sequence[str]) -> None:
        self.name, self._maps = segment["name"], list[mmap.mmap]()
        if segment["photos"] < CACHED_FROM:
            tables = read_segment(store, self.name, concepts)
            self._groups = _pair_groups(tables)
        else:
            tables = self._map(store, concepts)
        self.photos, self.objects, self.pairs = tables.photos, tables.objects, tables.pairs
        self.concept_starts = np.searchsorted(
            self.objects["concept"], np.arange(len(concepts) + 1, dtype="u2")
        )

    def pair_rows(self, first: Sequence[int], second: Sequence[int]) -> list[slice]:
        """The stretches of pairs whose a has one of the `first` concepts and b one of the `second`."""
        wanted = ((np.array(first, np.int64)[:, None] << 16) + np.array(second, np.int64)).ravel()
        starts, ends = (
            self._groups["start"][self._groups["key"].searchsorted(wanted + n)].tolist() for n in (0, 1)
        )
        stretches: list[slice] = []
        for start, end in zip(starts, ends, strict=True):
            if stretches and stretches[-1].stop == start:
                stretches[-1] = slice(stretches[-1].start, end)
            elif start < end:
                stretches.append(slice(start, end))
        return stretches

    def row_of(self, photo: str) -> int | None:
        """The row of an indexed photo, by its name as the table has it."""
        hashes, rows = self._by_name
        low, high = (
            hashes.searchsorted(np.uint32(zlib.crc32(photo.encode())), side) for side in ("left", "right")
        )
        same = (row for row in rows[low:high].tolist() if self.photos["photo"][row].as_py() == photo)
        return next((row for row in same if not self.photos["cause"][row].is_valid), None)

    @cached_property
    def _by_name(self) -> tuple["np.typing.NDArray[np.uint32]", "np.typing.NDArray[np.int32]"]:
        hashes = np.array([zlib.crc32(name.encode()) for name in self.photos["photo"].to_pylist()], np.uint32)
        return np.sort(hashes), np.argsort(hashes).astype(np.int32)

    def release(self) -> None:
        """Hand the pairs back to the system's file cache, so that memory does not grow with each query."""
        if self._maps and hasattr(mmap, "MADV_DONTNEED"):
            self._maps[TABLES.index("pairs")].madvise(mmap.MADV_DONTNEED)

    def _map(self, store: Store, concepts: Sequence[str]) -> Tables:
        cache = _cache(store)
        names = [f"{self.name}.{table}.arrow" for table in (*TABLES, "groups")]
        if not all(map(cache.stat, names)):
            tables = read_segment(store, self.name, concepts)
            for name, table in zip(
                names, (tables.photos, tables.objects, tables.pairs, _pair_groups(tables)), strict=True
            ):
                sink, whole = pa.BufferOutputStream(), pa.table(table).combine_chunks()
                with pa.ipc.new_file(sink, whole.schema) as writer:
                    writer.write_table(whole)
                cache.write(name, sink.getvalue())
            del tables, table, whole, sink
            pa.default_memory_pool().release_unused()
        for name in names:
            with open(cache.locate(name), "rb") as file:
                self._maps.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        photos, objects, pairs, groups = (
            pa.ipc.open_file(pa.py_buffer(data)).read_all() for data in self._maps
        )
        self._groups = {name: as_numpy(groups[name], "i8") for name in groups.column_names}
        return Tables(
            photos,
            {name: as_numpy(objects[name], kind) for name, kind in OBJECTS.items()},
            {name: as_numpy(pairs[name], kind) for name, kind in PAIRS.items()},
        )


def prune_cache(store: Store, live: Sequence[str]) -> None:
    """Drop cached segments that have left the index, unless another reader has only just made them."""
    cache = _cache(store)
    for entry in cache.walk():
        with suppress(OSError):
            path = cache.locate(entry.key)
            if entry.key.split(".")[0] not in live and time.time() - os.path.getmtime(path) > STALE_SECONDS:
                os.remove(path)


def _cache(store: Store) -> LocalStore:
    return LocalStore(str(cache_folder() / "segments" / keys.digest(VERSION, store.url)))


def _pair_groups(tables: Tables) -> dict[str, "np.typing.NDArray[np.int64]"]:
    """Each pair of concepts that occurs and its first row, closed by a key past all others."""
    concept = tables.objects["concept"].astype(np.uint32)
    key = concept[tables.pairs["a"]] << 16 | concept[tables.pairs["b"]]
    starts = np.flatnonzero(np.concatenate([[len(key) > 0], key[1:] != key[:-1]]))
    return {"key": np.append(key[starts].astype(np.int64), 1 << 32), "start": np.append(starts, len(key))}
