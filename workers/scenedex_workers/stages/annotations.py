"""Draw a photo's annotation. The data set readers reduce every format to one of two JSON forms.

A mask: {"mask": URL, "values": {pixel value: concept}}, with "colours" if the values are packed RGB.
"instances" is a second mask that keeps objects apart, and "whole" lists values that are one instance.

Outlines: {"size": [width, height] or None for fractions, "rest": what undrawn pixels are, "outlines": [...]},
each with "concept", "split" (each connected part is an object) and one of "polygons", "rle" and "box".
"""

import io
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from PIL import Image

from scenedex_storage.errors import DeniedError, MissingError
from scenedex_storage.store import read_file
from scenedex_workers.arrays import Array
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.geometry.runs import connected_runs, keep_shapes, mask_runs, paint
from scenedex_workers.vision.decode import PhotoError

VOID, OTHER = -1, -2
"""Pixels of which nothing is known, and those known to be none of the data set's concepts."""
MAX_PIXELS = 2**21
"""Larger annotations are drawn at about this size."""
Annotation = Mapping[str, Any]


def annotated_shapes(annotation: Annotation, width: int, height: int, profile: str | None = None) -> Shapes:
    """The objects of a photo whose upright size is given. Instances stay apart, and may overlap."""
    shapes = _all_shapes(annotation, width, height, profile)
    return shapes.only(shapes.concepts >= 0)


def truth_map(annotation: Annotation, width: int, height: int) -> Array:
    """An int32 map of concept numbers, VOID and OTHER. Where instances overlap, the smaller wins."""
    shapes = _all_shapes(annotation, width, height, None)
    return paint(shapes.runs, shapes.concepts, np.full(shapes.size, annotation.get("rest", VOID), np.int32))


def read_mask(url: str, colours: bool, profile: str | None = None) -> Array:
    """A mask's numbers or, where `colours` is set, its colours as R + 256 G + 65536 B."""
    try:
        image = Image.open(io.BytesIO(read_file(url, profile)))
        if not colours:
            return np.asarray(image.getchannel(0) if len(image.getbands()) > 1 else image).astype(np.int32)
        rgb = np.asarray(image.convert("RGB")).astype(np.int32)
    except (OSError, ValueError, SyntaxError, MissingError, DeniedError, Image.DecompressionBombError):
        raise PhotoError("the mask cannot be read") from None
    return rgb[..., 0] | rgb[..., 1] << 8 | rgb[..., 2] << 16


def _all_shapes(annotation: Annotation, width: int, height: int, profile: str | None) -> Shapes:
    scale = min(1, (MAX_PIXELS / (width * height)) ** 0.5, 30_000 / max(width, height))
    size = max(1, round(height * scale)), max(1, round(width * scale))
    if "mask" in annotation:
        runs, concepts = _mask_shapes(annotation, size, profile)
    else:
        parts, found = [np.zeros((0, 4), np.int32)], list[int]()
        for outline, mask in _outline_masks(annotation, size):
            if outline["split"]:
                pieces, values = connected_runs(mask)
                pieces = keep_shapes(pieces, np.flatnonzero(values))
            else:
                pieces = mask_runs(mask, 0)
            parts.append(pieces + np.array([len(found), 0, 0, 0], np.int32))
            found += [outline["concept"]] * int(pieces[:, 0].max(initial=-1) + 1)
        runs, concepts = np.concatenate(parts), np.array(found, np.int32)
    return Shapes(runs, concepts, np.ones(len(concepts), np.float32), size).largest_first()


def _mask_shapes(annotation: Annotation, size: tuple[int, int], profile: str | None) -> tuple[Array, Array]:
    runs, values = connected_runs(
        _resized(read_mask(annotation["mask"], annotation["colours"], profile), size)
    )
    concepts = np.array([annotation["values"].get(str(value), VOID) for value in values.tolist()], np.int32)
    instance = np.where(np.isin(values, annotation.get("whole", [])), values, -1 - np.arange(len(values)))
    if "instances" in annotation:
        ids = _resized(read_mask(annotation["instances"], True, profile), size)
        classes = paint(runs, concepts, np.empty(size, np.int32))
        runs, _ = connected_runs(np.unique(ids, return_inverse=True)[1].reshape(size) << 16 | classes - OTHER)
        first = runs[np.unique(runs[:, 0], return_index=True)[1]]
        concepts, ids = classes[first[:, 1], first[:, 2]], ids[first[:, 1], first[:, 2]]
        instance = np.where(ids > 0, ids.astype(np.int64) << 16 | concepts - OTHER, -1 - np.arange(len(ids)))
    _, first_part, numbers = np.unique(instance, return_index=True, return_inverse=True)
    runs[:, 0] = numbers[runs[:, 0]]
    return runs[np.lexsort((runs[:, 2], runs[:, 1], runs[:, 0]))], concepts[first_part]


def _outline_masks(annotation: Annotation, size: tuple[int, int]) -> Iterator[tuple[Annotation, Array]]:
    from pycocotools import mask as coco

    scale = np.array(size[::-1]) / (annotation["size"] or 1)
    for outline in annotation["outlines"]:
        if "box" in outline:
            left, top, right, bottom = (
                np.rint(np.array(outline["box"]) * np.tile(scale, 2)).clip(0).astype(int)
            )
            mask = np.zeros(size, np.uint8)
            mask[top:bottom, left:right] = 1
            yield outline, mask
            continue
        if "polygons" in outline:
            polygons = [
                (np.reshape(points, (-1, 2)) * scale).ravel().tolist() for points in outline["polygons"]
            ]
            rle = coco.merge(coco.frPyObjects(polygons, *size))
        else:
            rle = outline["rle"]
            rle = coco.frPyObjects(rle, *rle["size"]) if isinstance(rle["counts"], list) else rle
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            mask = coco.decode(rle)
        yield outline, _resized(mask, size)


def _resized(labels: Array, size: tuple[int, int]) -> Array:
    if labels.shape == size:
        return labels
    return np.asarray(Image.fromarray(labels).resize(size[::-1], Image.Resampling.NEAREST))
