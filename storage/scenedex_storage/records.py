"""Records: a safetensors file of named byte strings and one JSON document. Batches and models use them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from scenedex_storage.errors import ScenedexError, check_version
from scenedex_storage.store import Store

VERSION = 1
MODEL_VERSION = 1
Arrays = dict[str, NDArray[Any]]


@dataclass
class Record:
    """`parts` can each be read alone, by range."""

    meta: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, bytes] = field(default_factory=dict)

    def dump(self) -> bytes:
        """The stored form."""
        parts = {**self.parts, "meta": json.dumps({"version": VERSION, **self.meta}).encode()}
        return save({name: np.frombuffer(data, np.uint8) for name, data in parts.items()})

    @classmethod
    def parse(cls, data: bytes, what: str) -> "Record":
        """The inverse of `dump`. `what` names the file in errors."""
        try:
            parts = {name: array.tobytes() for name, array in load(data).items()}
            meta = json.loads(parts.pop("meta"))
        except (SafetensorError, KeyError, ValueError):
            raise ScenedexError(f"{what} is damaged, or was not written by Scenedex") from None
        check_version(what, meta.pop("version", None), VERSION)
        return cls(meta, parts)


def model_meta(record: Record, what: str) -> dict[str, Any]:
    """The meta of a record that must be a model."""
    if "model" not in record.meta:
        raise ScenedexError(f"{what} is not a model: make one with `scenedex train`")
    check_version(what, record.meta["model"], MODEL_VERSION)
    return record.meta


def read_record(store: Store, key: str) -> Record:
    """A whole record."""
    return Record.parse(store.read(key), store.locate(key))


def read_part(store: Store, key: str, name: str) -> bytes:
    """One part of a record, without fetching the rest."""
    offset, header = _header(store, key)
    start, end = header[name]["data_offsets"]
    return store.read(key, offset + start, end - start)


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Named arrays as one part: the length of their safetensors form, then that form in Zstandard."""
    plain = save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    return len(plain).to_bytes(8, "little") + bytes(pa.compress(plain, "zstd", asbytes=True))


def unpack(part: bytes) -> Arrays:
    """The inverse of `pack`."""
    return load(pa.decompress(part[8:], int.from_bytes(part[:8], "little"), "zstd", asbytes=True))


def _header(store: Store, key: str) -> tuple[int, dict[str, Any]]:
    guess = 16_384
    head = store.read(key, 0, guess)
    end = 8 + int.from_bytes(head[:8], "little")
    return end, _parse_header(head[8:end] + (store.read(key, guess, end - guess) if end > guess else b""))


_parse_header = lru_cache(maxsize=64)(json.loads)
