"""Grow a large index from a real one, so that object counts and concept frequencies are real."""

import shutil
from collections import defaultdict

import numpy as np
import pyarrow as pa

import scenedex
from scenedex.jobs.publisher import SEGMENT_PHOTOS
from scenedex_storage import keys, segments
from scenedex_storage.manifest import read_manifest, swap_manifest
from scenedex_storage.records import Record, read_part
from scenedex_storage.store import open_store


def grow(real, folder, count, stamp_of=lambda name: "1"):
    """Photos are drawn at random and named FOLDER/NUMBER~NAME, and their confidences are varied."""
    source, store, random = open_store(real), open_store(folder), np.random.default_rng(0)
    manifest, _ = read_manifest(source)
    snapshot = manifest["snapshot"]
    concepts, written = snapshot["recipe"]["concepts"], []
    whole = segments.combine(
        [segments.read_segment(source, each["name"], concepts) for each in snapshot["segments"]]
    )
    for start in range(0, count, SEGMENT_PHOTOS):
        size, parts = min(SEGMENT_PHOTOS, count - start), []
        while (missing := size - sum(len(part.photos) for part in parts)) > 0:
            parts.append(
                segments.select(
                    whole, random.permutation(len(whole.photos)) < min(missing, len(whole.photos) / 2)
                )
            )
        tables = segments.combine(parts)
        tables.objects["confidence"] *= random.uniform(0.8, 1, len(tables.objects["photo"])).astype("f4")
        names = [
            f"{(start + row) // 1000}/{row}~{name.replace('/', '~')}"
            for row, name in enumerate(tables.photos["photo"].to_pylist())
        ]
        batches = [keys.digest((start + row) // 64) for row in range(size)]
        columns = {"photo": names, "stamp": list(map(stamp_of, names)), "origin": batches, "batch": batches}
        photos = pa.table(
            {name: columns.get(name, tables.photos[name]) for name in segments.PHOTOS.names}, segments.PHOTOS
        )
        written.append(
            segments.write_segment(
                store,
                keys.digest(start, count),
                segments.Tables(photos, tables.objects, tables.pairs),
                concepts,
            )
        )
    snapshot["segments"] = written
    shutil.copy(real / keys.VOCABULARY, folder)
    shutil.copytree(real / "models", folder / "models")
    swap_manifest(store, manifest, None)
    return folder


def furnish(real, folder, names):
    """Give some photos of a grown index their thumbnails and shapes."""
    source, grown, records = scenedex.open(real), scenedex.open(folder).view(), defaultdict(Record)
    for name in names:
        original, batch = (
            source.photo(name.partition("~")[2].replace("~", "/")),
            grown.photo(name).facts["batch"],
        )
        graphs = keys.batch_record(original.facts["batch"], "graphs")
        records[batch, "copies"].parts[f"{keys.slot(name)}.copy"] = original.copy()
        records[batch, "graphs"].parts[keys.slot(name)] = read_part(
            source.store, graphs, keys.slot(original.name)
        )
    for place, record in records.items():
        grown.store.write(keys.batch_record(*place), record.dump())
