"""Stage 1: decode each photo once, and store its small copy and its superpixels."""

import hashlib
from concurrent.futures import Future
from typing import Any

from scenedex_storage.records import Record
from scenedex_workers.stages.annotations import annotated_shapes
from scenedex_workers.stages.messages import PhotoRef, Result
from scenedex_workers.stages.originals import read_ahead
from scenedex_workers.stages.parts import pack_shapes, pack_superpixels
from scenedex_workers.stages.workbench import Workbench, slot_of
from scenedex_workers.vision.decode import PhotoError, decode, encode_copy
from scenedex_workers.vision.segment import segment
from scenedex_workers.vision.settings import DETAILS
from scenedex_workers.vision.views import view


def run(bench: Workbench) -> Result:
    """Write the `copies` record. Its meta has each photo's size, date and seed, or why it failed."""
    if bench.store.stat(bench.key("copies")):
        return {}
    photos, record = bench.task["batch"]["photos"], Record()
    originals = read_ahead(bench.assignment["source"], bench.assignment["source_profile"], photos)
    for photo, original in bench.watched(zip(photos, originals, strict=True)):
        try:
            record.meta[slot_of(photo)] = _segment_photo(bench, photo, original, record.parts)
        except PhotoError as error:
            record.meta[slot_of(photo)] = {"cause": str(error)}
    bench.write("copies", record)
    return {}


def _segment_photo(
    bench: Workbench, photo: PhotoRef, original: Future[bytes], parts: dict[str, bytes]
) -> dict[str, Any]:
    slot = slot_of(photo)
    decoded = decode(original.result(), DETAILS[bench.settings.detail].copy_pixels)
    seed = int.from_bytes(hashlib.sha256(decoded.image.reduce(8).tobytes()).digest()[:6])
    image = view(decoded.image, photo.get("view", 0), seed)
    if "annotation" in photo:
        shapes = annotated_shapes(
            photo["annotation"], decoded.width, decoded.height, bench.assignment["source_profile"]
        )
        parts[f"{slot}.shapes"] = pack_shapes(shapes)
    else:
        parts[f"{slot}.superpixels"] = pack_superpixels(segment(image, bench.settings))
    parts[f"{slot}.copy"] = encode_copy(image)
    taken = decoded.taken and decoded.taken.isoformat()
    return {"width": decoded.width, "height": decoded.height, "taken": taken, "seed": seed}
