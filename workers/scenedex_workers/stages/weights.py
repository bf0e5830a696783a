"""Get the backbone onto this machine: download its weights once, and build its graph once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load, load_file, save

from scenedex_storage.errors import ScenedexError, UsageError
from scenedex_storage.store import cache_folder, open_store, read_file
from scenedex_workers.vision.backbone import PROVIDERS, Backbone, DeviceError, open_session

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WEIGHTS_KEY = "models/dinov2-small-v1.safetensors"
GRAPH_VERSION = 1


def local_weights() -> Path:
    """The weights in half precision, in the cache. They are downloaded if they are not there."""
    path = cache_folder() / WEIGHTS_KEY
    if not path.exists():
        weights = {name: array.astype(np.float16) for name, array in load_file(_download()).items()}
        open_store(cache_folder()).write(WEIGHTS_KEY, save(weights))
    return path


def device() -> str:
    """Where this process runs the backbone."""
    return os.environ.get("SCENEDEX_DEVICE", "cpu")


@cache
def load_backbone(weights: str, on: str) -> Backbone:
    """The backbone for a device. `weights` is read only if this machine has not built the graph yet."""
    precision = "int8" if on == "cpu" else "fp16"
    key = f"models/dinov2-small-{precision}-v{GRAPH_VERSION}.graph"
    if not (cache_folder() / key).exists():
        from scenedex_workers.vision.backbone_graph import build_backbone  # Only building needs onnx.

        arrays = {name: array.astype(np.float32) for name, array in load(read_file(weights)).items()}
        open_store(cache_folder()).write(key, save(build_backbone(arrays, precision)))
        del arrays
    with _explained(on):
        return Backbone(load_file(cache_folder() / key), on)


def check_device(on: str) -> None:
    """Stop at once, rather than at the first photo, if a GPU was asked for and cannot be used."""
    if on not in PROVIDERS:
        raise UsageError(f"the device must be one of {', '.join(PROVIDERS)}")
    if on != "cpu":
        from scenedex_workers.vision.backbone_graph import empty_graph

        with _explained(on):
            open_session(empty_graph(), on)


@contextmanager
def _explained(on: str) -> Iterator[None]:
    try:
        yield
    except DeviceError as error:
        raise ScenedexError(f"no usable GPU for --device {on}: {error}") from None


def _download() -> str:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read on import.
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        return hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION)
    except Exception as error:  # The hub's client raises the errors of whichever HTTP library it uses.
        raise ScenedexError(
            f"cannot download the weights of {REPOSITORY} from huggingface.co ({type(error).__name__}): "
            f"check the network, or copy {WEIGHTS_KEY} from another machine's cache into {cache_folder()}"
        ) from None
