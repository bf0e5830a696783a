"""From a grid of patch features to one descriptor for each superpixel."""

from collections.abc import Mapping

import numpy as np
from PIL import Image

from scenedex_workers.arrays import Array
from scenedex_workers.compiled import compiled
from scenedex_workers.vision.settings import Settings
from scenedex_workers.vision.superpixels import measure

STEP = 0.55
"""The quantiser's step, in deviations of a channel within its photo: about 3 bits a value."""
REACH = 0.7
"""How far a patch's features spread, in patches."""
COLOUR_REACH = 0.2


def groups(settings: Settings) -> tuple[int, ...]:
    """The widths of the kinds of feature that a descriptor starts with. The rest of it is cues."""
    return (256, 62, 35, 80) if settings.features == "mpeg7" else (384,)


def quantise(grid: Array) -> dict[str, Array]:
    """Small whole numbers that compress well, by channel, and what restores them."""
    mean = grid.mean(axis=(0, 1))
    centred = grid - mean
    step = STEP * np.sqrt(np.square(centred).mean(axis=(0, 1))) + 1e-3
    codes = np.rint(centred / step).clip(-127, 127).astype(np.int8).transpose(2, 0, 1)
    return {"codes": codes, "mean": mean.astype(np.float16), "step": step.astype(np.float16)}


def describe(
    features: Mapping[str, Array], superpixels: Array, image: Image.Image, settings: Settings
) -> Array:
    """(n, d) float32: each superpixel's features, then cues such as its centre, colour and shape."""
    measured = measure(superpixels, np.array(image))
    if settings.features == "mpeg7":
        return np.concatenate([features["descriptors"], measured], axis=1, dtype=np.float32)
    codes = np.ascontiguousarray(features["codes"].transpose(1, 2, 0))
    grid = codes * features["step"].astype(np.float32) + features["mean"].astype(np.float32)
    if settings.coarse:
        return np.concatenate([_pool_by_area(grid, superpixels), measured], axis=1)
    colours = np.asarray(image.resize(grid.shape[1::-1], Image.Resampling.BOX), np.float32) / 255
    return _pool_by_likeness(grid, colours, measured, REACH, COLOUR_REACH)


def _pool_by_area(grid: Array, regions: Array) -> Array:
    (rows, columns, depth), (height, width) = grid.shape, regions.shape
    patch = (np.arange(height) * rows // height)[:, None] * columns + np.arange(width) * columns // width
    overlap = np.zeros((int(regions.max()) + 1, rows * columns), np.float32)
    np.add.at(overlap, (regions, patch), 1)
    pooled: Array = overlap / overlap.sum(axis=1, keepdims=True) @ grid.reshape(-1, depth)
    return pooled


@compiled
def _pool_by_likeness(
    grid: Array, colours: Array, measured: Array, reach: float, colour_reach: float
) -> Array:
    """Joint bilateral upsampling: of the patches around it, a superpixel takes after those of its colour."""
    rows, columns, depth = grid.shape
    result = np.zeros((len(measured), depth + 4 + measured.shape[1]), np.float32)
    for number in range(len(measured)):
        x, y = measured[number, 0] * columns, measured[number, 1] * rows
        out, total = result[number], 0.0
        for row in range(max(int(y) - 1, 0), min(int(y) + 2, rows)):
            for column in range(max(int(x) - 1, 0), min(int(x) + 2, columns)):
                near = np.exp(-((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / reach**2 / 2)
                unlike = 0.0
                for channel in range(3):
                    step = measured[number, 2 + channel] - colours[row, column, channel]
                    # How it stands out from its surroundings tells a pole from the wall behind it.
                    out[depth + channel] += near * step
                    unlike += (step / colour_reach) ** 2
                weight = np.float32(near / (1 + unlike))
                patch = grid[row, column]
                for channel in range(depth):
                    out[channel] += weight * patch[channel]
                total += float(weight)
        out *= np.float32(1 / total)
        out[depth + 3] = abs(out[depth]) + abs(out[depth + 1]) + abs(out[depth + 2])
        out[depth + 4 :] = measured[number]
    return result
