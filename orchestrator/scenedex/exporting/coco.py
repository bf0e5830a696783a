"""COCO instances JSON, with each object as RLE at the upright photo's full size."""

import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from pycocotools import mask as rle

from scenedex.exporting.selection import Selection
from scenedex_workers.geometry.masks import run_lengths


def write_coco(selection: Selection, file: IO[bytes]) -> None:
    """Every object of each photo, streamed."""
    made = (
        "model-labelled"
        if selection.view.manifest["snapshot"]["recipe"]["model"]
        else "from the indexed labels"
    )
    images = (
        {"id": number, "file_name": photo.facts["photo"], "width": photo.width, "height": photo.height}
        for number, photo in enumerate(selection.photos(), 1)
    )
    lists: dict[str, Iterable[dict[str, Any]]] = {
        "licenses": [],
        "categories": (
            {"id": number, "name": name} for number, name in enumerate(selection.view.concepts, 1)
        ),
        "images": images,
        "annotations": ({"id": number} | each for number, each in enumerate(_annotations(selection), 1)),
    }
    file.write(f'{{"info": {{"description": "Exported by Scenedex, {made}"}}'.encode())
    for name, items in lists.items():
        file.write(f',\n"{name}": ['.encode())
        file.writelines(
            f"{',' * bool(number)}\n{json.dumps(item)}".encode() for number, item in enumerate(items)
        )
        file.write(b"]")
    file.write(b"}\n")


def _annotations(selection: Selection) -> Iterator[dict[str, Any]]:
    for image, photo in enumerate(selection.photos(), 1):
        size = photo.height, photo.width
        for each in photo.objects:
            mask = rle.frPyObjects(
                {"size": size, "counts": run_lengths(photo.shapes, each.number, size)}, *size
            )
            yield {
                "image_id": image,
                "category_id": int(photo.shapes.concepts[each.number]) + 1,
                "segmentation": {"size": size, "counts": mask["counts"].decode()},
                "area": int(rle.area(mask)),
                "bbox": rle.toBbox(mask).tolist(),
                "iscrowd": 0,
                "score": each.confidence,
            }
