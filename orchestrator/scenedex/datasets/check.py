"""Hold every annotation against its photo before any long work starts."""

import io
from typing import Any

import numpy as np
from PIL import Image

from scenedex.datasets.folder import Sample
from scenedex_storage import keys
from scenedex_storage.errors import DeniedError, MissingError
from scenedex_storage.store import open_file, read_file
from scenedex_workers.stages.annotations import read_mask
from scenedex_workers.vision.decode import PhotoError, open_photo, upright_size


def check_sample(sample: Sample, profile: str | None) -> str | None:
    """What is wrong with a sample, if anything. This also settles how its mask is to be read.

    A photo that cannot be read is no fault of the labels: the job records it.
    """
    annotation = sample.annotation
    try:
        size = _check_mask(annotation, profile) if "mask" in annotation else _check_outlines(annotation)
    except PhotoError as error:
        return f"{annotation.get('mask', sample.url)}: {error}"
    try:
        upright = upright_size(open_photo(read_file(sample.url, profile)))
    except (PhotoError, MissingError, DeniedError):
        return None
    if size in (None, upright):
        return None
    turned = "; it may have been drawn before the photo's EXIF rotation" if size == upright[::-1] else ""
    what = annotation.get("mask", f"the annotation of {sample.url}")
    return "{} is {}×{}, but its photo is {}×{}{}".format(what, *size, *upright, turned)


def _check_outlines(annotation: dict[str, Any]) -> Any:
    if not all(isinstance(side, int | float) and 0 < side < 1e6 for side in annotation["size"] or ()):
        raise PhotoError("its width or height in the annotations is not a number of pixels")
    reach = 10 * max(annotation["size"] or [1])
    for outline in annotation["outlines"]:
        for points in outline.get("polygons", [outline["box"]] if "box" in outline else []):
            numbers = all(isinstance(value, int | float) and abs(value) < reach for value in points)
            if not numbers or len(points) % 2 or len(points) < (4 if "box" in outline else 6):
                raise PhotoError(
                    "an outline has too few points, or values that are not numbers near the photo"
                )
        if "rle" in outline and outline["rle"]["size"][::-1] != annotation["size"]:
            raise PhotoError("a run-length mask is not of the photo's size")
    return annotation["size"] and tuple(annotation["size"])


def _check_mask(annotation: dict[str, Any], profile: str | None) -> tuple[int, int]:
    url = annotation["mask"]
    values = read_mask(url, annotation.get("colours", False), profile)
    if "by_colour" in annotation:
        mode = Image.open(io.BytesIO(read_file(url, profile))).mode
        by_colour, listed = annotation.pop("by_colour"), annotation.pop("listed_colours")
        annotation["colours"] = False
        if mode in ("RGB", "RGBA") or (listed and mode == "P"):
            colours = read_mask(url, True, profile)
            named = listed and all(str(colour) in by_colour for colour in np.unique(colours))
            if named or (mode != "P" and not np.array_equal(colours, values * 0x010101)):
                values, annotation["values"], annotation["colours"] = colours, by_colour, True
    present = np.unique(values).tolist()
    if unknown := [value for value in present if str(value) not in annotation["values"]]:
        if annotation["colours"]:
            colour = ",".join(str(unknown[0] >> shift & 255) for shift in (0, 8, 16))
            raise PhotoError(
                f"the colour {colour} names no class; list colours in labelmap.txt as name:R,G,B"
            )
        raise PhotoError(f"the class number {unknown[0]} is not in the list of classes")
    annotation["values"] = {str(value): annotation["values"][str(value)] for value in present}
    files = [open_file(annotation[key], profile) for key in ("mask", "instances") if key in annotation]
    annotation["stamp"] = keys.digest([store.stat(key) for store, key in files])
    return values.shape[1], values.shape[0]
