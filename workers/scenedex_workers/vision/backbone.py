"""Run the DINOv2 graph on ONNX Runtime."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from scenedex_workers.arrays import Array
from scenedex_workers.vision.settings import fit_area

PATCH, WIDTH = 14, 384
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class DeviceError(Exception):
    """The device that was asked for cannot run the backbone."""


def open_session(graph: bytes, device: str) -> Any:
    """An ONNX Runtime session on exactly that device."""
    # Its uploader starts on import, before `disable_telemetry_events` can be called.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # Only the features stage pays for this import.

    onnxruntime.disable_telemetry_events()  # Some Windows builds do not read the variable.
    provider = PROVIDERS[device]
    if provider not in onnxruntime.get_available_providers():
        raise DeviceError("this ONNX Runtime has no CUDA provider; install onnxruntime-gpu in its place")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, [provider])
    if provider not in session.get_providers():  # It falls back on the CPU unasked.
        raise DeviceError("CUDA did not start; check the GPU, its driver, CUDA and cuDNN")
    return session


class Backbone:
    """Patch features of photos, on one thread or one GPU."""

    def __init__(self, arrays: Mapping[str, Array], device: str = "cpu") -> None:
        self._session = open_session(arrays["graph"].tobytes(), device)
        self._positions, self._class_token = arrays["positions"], arrays["class_token"]
        self._offsets = lru_cache(maxsize=16)(self._make_offsets)

    def embed(self, images: Sequence[Image.Image], patches: int) -> list[Array]:
        """A (rows, columns, 384) grid of about `patches` cells for each image.

        Images of one shape run together. The int8 graph scales by the range of its whole input,
        so give it one image at a time if results are not to depend on batch-mates.
        """
        by_shape = defaultdict(list)
        for number, image in enumerate(images):
            by_shape[fit_area(*image.size, patches)].append(number)
        grids: dict[int, Array] = {}
        for (columns, rows), numbers in by_shape.items():
            batch = np.zeros((len(numbers), 1 + rows * columns, 3 * PATCH**2), np.uint8)
            for slot, number in enumerate(numbers):
                resized = images[number].resize((columns * PATCH, rows * PATCH), Image.Resampling.BICUBIC)
                cells = np.asarray(resized).reshape(rows, PATCH, columns, PATCH * 3)
                batch[slot, 1:] = cells.swapaxes(1, 2).reshape(rows * columns, -1)
            (tokens,) = self._session.run(None, {"patches": batch, "offsets": self._offsets(rows, columns)})
            grids.update(zip(numbers, tokens[:, 1:].reshape(-1, rows, columns, WIDTH), strict=True))
        return [grids[number] for number in range(len(images))]

    def _make_offsets(self, rows: int, columns: int) -> Array:
        side = len(self._positions)
        grid = _bicubic(side, columns) @ np.tensordot(_bicubic(side, rows), self._positions, 1)
        return np.concatenate([self._class_token, grid.reshape(-1, WIDTH)])


def _bicubic(old: int, new: int) -> Array:
    """The (new, old) matrix of Keys' cubic resampling with a = -0.75, as the reference model uses."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    d = np.abs(taps - centres[:, None])
    weights = np.where(d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    matrix = np.zeros((new, old), np.float32)
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1).astype(int)), weights)
    return matrix
