"""Masks in the plain layout."""

import io
from collections import Counter
from collections.abc import Iterator

from PIL import Image

from scenedex.exporting.selection import Selection
from scenedex.files import without_suffix
from scenedex_workers.geometry.masks import concept_map


def mask_files(selection: Selection) -> Iterator[tuple[str, bytes]]:
    """Keys and contents. With more than 255 concepts, masks have 16 bits and 65535 stands for none."""
    concepts = selection.view.concepts
    yield "classes.txt", "".join(f"{' '.join(name.split())}\n" for name in concepts).encode()
    none, kind = (255, "u1") if len(concepts) <= 255 else (65535, "u2")
    names = mask_names([photo.name for photo in selection.photos()])
    for photo, name in zip(selection.photos(), names, strict=True):
        mask = Image.fromarray(concept_map(photo.shapes, (photo.height, photo.width), none, kind))
        mask.save(buffer := io.BytesIO(), "PNG", compress_level=1)
        yield f"masks/{name}.png", buffer.getvalue()


def mask_names(photos: list[str]) -> Iterator[str]:
    """Each photo's name less its suffix, or with it where two would clash, even if case is ignored."""
    # A list of photos may name some by full path, and an S3 key may hold anything.
    paths = ["/".join(part for part in name.split("/") if part not in ("", ".", "..")) for name in photos]
    claims = Counter(form.casefold() for path in paths for form in {path, without_suffix(path)})
    used = Counter[str]()
    for path in paths:
        name = without_suffix(path) if claims[without_suffix(path).casefold()] == 1 else path
        used[name.casefold()] += 1
        yield name if used[name.casefold()] == 1 else f"{name}~{used[name.casefold()]}"
