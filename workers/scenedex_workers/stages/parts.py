"""The stored forms of superpixels, shapes and models."""

from dataclasses import asdict

import numpy as np

from scenedex_storage.records import MODEL_VERSION, Record, model_meta, pack, unpack
from scenedex_workers.arrays import Array
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.labelling.classifier import Classifier
from scenedex_workers.labelling.context import Context
from scenedex_workers.labelling.model import Model
from scenedex_workers.vision.settings import Settings


def pack_superpixels(superpixels: Array) -> bytes:
    """A bit for each pixel that starts a run, and each run's superpixel."""
    flat = superpixels.ravel()
    starts = np.concatenate([[True], flat[1:] != flat[:-1]])
    return pack({"starts": np.packbits(starts), "numbers": flat[starts], "size": np.array(superpixels.shape)})


def unpack_superpixels(part: bytes) -> Array:
    """The inverse of `pack_superpixels`."""
    arrays = unpack(part)
    height, width = arrays["size"].tolist()
    starts = np.flatnonzero(np.unpackbits(arrays["starts"]).view(bool))
    return arrays["numbers"].repeat(np.diff(starts, append=height * width)).reshape(height, width)


def pack_shapes(shapes: Shapes) -> bytes:
    """Runs are stored by column, as differences, which compress to about two bytes a run."""
    steps = np.diff(shapes.runs, axis=0, prepend=0).T.astype(np.int16)
    concepts, confidences = shapes.concepts.astype(np.uint16), shapes.confidences.astype(np.float32)
    return pack(
        {"steps": steps, "concepts": concepts, "confidences": confidences, "size": np.array(shapes.size)}
    )


def unpack_shapes(part: bytes) -> Shapes:
    """The inverse of `pack_shapes`."""
    arrays = unpack(part)
    runs = np.ascontiguousarray(arrays["steps"].T.cumsum(axis=0), np.int32)
    height, width = arrays["size"].tolist()
    return Shapes(runs, arrays["concepts"].astype(np.int32), arrays["confidences"], (height, width))


def dump_model(model: Model) -> bytes:
    """A model as a record."""
    context = model.context
    meta = {
        "model": MODEL_VERSION,
        "settings": asdict(model.settings),
        "concepts": model.concepts,
        "vocabulary": model.vocabulary,
        "context": {"name": context.name, "balance": context.balance, "mix": context.mix},
        "report": model.report,
    }
    arrays = {
        "classifier": vars(model.classifier),
        "context": context.tables,
        "objects": {"calibration": model.calibration},
    }
    return Record(meta, {name: pack(part) for name, part in arrays.items()}).dump()


def parse_model(data: bytes, what: str) -> Model:
    """The inverse of `dump_model`. `what` names the file in errors."""
    record = Record.parse(data, what)
    meta = model_meta(record, what)
    context = meta["context"]
    return Model(
        Settings(**meta["settings"]),
        meta["concepts"],
        meta["vocabulary"],
        Classifier(**unpack(record.parts["classifier"])),
        Context(context["name"], context["balance"], tuple(context["mix"]), unpack(record.parts["context"])),
        unpack(record.parts["objects"])["calibration"],
        meta["report"],
    )
