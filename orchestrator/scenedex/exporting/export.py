"""`scenedex export`."""

import hashlib
import io
import tempfile
from dataclasses import dataclass
from typing import IO

from scenedex.exporting import coco, masks, tables
from scenedex.exporting.selection import Selection, select
from scenedex.search.filters import When
from scenedex.search.index import Index
from scenedex_storage.errors import ScenedexError, UsageError
from scenedex_storage.store import Location, Store, absolute, open_file, open_store

FILES = {
    "coco": ("annotations.json", coco.write_coco),
    "parquet": ("objects.parquet", tables.write_parquet),
    "csv": ("objects.csv", tables.write_csv),
}
"""The formats that are one file: its usual name, and its writer."""
PIECE = 2**24


@dataclass(frozen=True)
class Exported:
    """How many photos were written, and where."""

    photos: int
    location: str


def export(
    index: Location,
    out: Location,
    format: str,
    *,
    query: str | None = None,
    loose: bool = False,
    folder: str | None = None,
    since: When = None,
    until: When = None,
    overwrite: bool = False,
) -> Exported:
    """Write masks, coco, parquet or csv into the folder `out`, or as `out` if it has the format's suffix.

    A file that is there already and differs is an error, unless `overwrite` is set.
    """
    if format != "masks" and format not in FILES:
        raise UsageError(f"the format must be one of masks, {', '.join(FILES)}")
    selection, url = select(Index(index), query, loose, folder, since, until), absolute(out)
    if format == "masks":
        _write_masks(selection, open_store(url), overwrite)
        return Exported(selection.count, url)
    name, write = FILES[format]
    store, key = open_file(url if url.lower().endswith("." + name.partition(".")[2]) else f"{url}/{name}")
    with tempfile.TemporaryFile() as file:
        write(selection, file)
        _put(store, key, file, overwrite)
    return Exported(selection.count, store.locate(key))


def _write_masks(selection: Selection, store: Store, overwrite: bool) -> None:
    source, place = (
        selection.view.manifest["job"]["request"]["source"] + "/",
        absolute(store.locate("masks")) + "/",
    )
    if place.startswith(source) or source.startswith(place):
        raise ScenedexError(
            f"{place} would lie among the photos of {source}: choose a place outside the source"
        )
    for key, data in masks.mask_files(selection):
        _put(store, key, io.BytesIO(data), overwrite)


def _put(store: Store, key: str, file: IO[bytes], overwrite: bool) -> None:
    if not overwrite and (there := store.stat(key)):
        theirs = hashlib.sha256()
        for start in range(0, there.size, PIECE):
            theirs.update(store.read(key, start, PIECE))
        file.seek(0)
        if there.size and hashlib.file_digest(file, "sha256").digest() != theirs.digest():  # type: ignore[call-overload]
            raise ScenedexError(
                f"{store.locate(key)} exists and differs: choose another place, or pass --overwrite"
            )
    file.seek(0)
    store.upload(key, file)
