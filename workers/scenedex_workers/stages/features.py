"""Stage 2: the features of each copy. They do not depend on the model, so relabelling starts from them."""

from itertools import islice

from scenedex_storage.records import Record, pack
from scenedex_workers.stages.messages import Result
from scenedex_workers.stages.parts import unpack_superpixels
from scenedex_workers.stages.weights import device, load_backbone
from scenedex_workers.stages.workbench import Workbench
from scenedex_workers.vision.decode import decode_copy
from scenedex_workers.vision.descriptors import quantise
from scenedex_workers.vision.segment import canvas
from scenedex_workers.vision.settings import DETAILS

PHOTOS_AT_ONCE = {"cpu": 1, "cuda": 32}


def run(bench: Workbench) -> Result:
    """Write the `features` record, for every copy that the origin batch holds."""
    for copies in bench.read_unless_done("features", "copies"):
        slots = [slot for slot, facts in copies.meta.items() if "cause" not in facts]
        extract = _mpeg7 if bench.settings.features == "mpeg7" else _dinov2
        bench.write("features", Record({}, extract(bench, copies, slots)))
    return {}


def _dinov2(bench: Workbench, copies: Record, slots: list[str]) -> dict[str, bytes]:
    backbone, parts, waiting = load_backbone(bench.assignment["weights"], device()), {}, iter(slots)
    for group in bench.watched(iter(lambda: list(islice(waiting, PHOTOS_AT_ONCE[device()])), [])):
        images = [decode_copy(copies.parts[f"{slot}.copy"]) for slot in group]
        grids = backbone.embed(images, DETAILS[bench.settings.detail].patches)
        parts.update({slot: pack(quantise(grid)) for slot, grid in zip(group, grids, strict=True)})
    return parts


def _mpeg7(bench: Workbench, copies: Record, slots: list[str]) -> dict[str, bytes]:
    from scenedex_workers.vision.mpeg7 import describe_regions  # SciPy would slow every start-up.

    parts = {}
    for slot in bench.watched(slots):
        image = canvas(decode_copy(copies.parts[f"{slot}.copy"]), bench.settings)
        regions = unpack_superpixels(copies.parts[f"{slot}.superpixels"])
        parts[slot] = pack({"descriptors": describe_regions(image, regions)})
    return parts
