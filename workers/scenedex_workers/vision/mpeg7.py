"""MPEG-7-style region descriptors, the four of Papadopoulos et al. 2010, section 2.

They follow the standard's definitions without its bit-level quantisation.
"""

from functools import lru_cache

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from scenedex_workers.arrays import Array

SCALES, ORIENTATIONS = 5, 6
EDGE_THRESHOLD = 11.0
# Vertical, horizontal, 45°, 135° and undirected, over the four quarters of a block in reading order.
_EDGE_FILTERS = np.array(
    [[1, -1, 1, -1], [1, 1, -1, -1], [2**0.5, 0, 0, -(2**0.5)], [0, 2**0.5, -(2**0.5), 0], [2, -2, -2, 2]]
)


def describe_regions(image: Image.Image, regions: Array) -> Array:
    """(n, 433) float32: the four descriptors side by side, for an (H, W) map of n regions."""
    grey = np.asarray(image.convert("L"), np.float32)
    parts = [
        scalable_color(np.asarray(image.convert("HSV")), regions),
        homogeneous_texture(grey, regions),
        region_shape(regions),
        edge_histogram(grey, regions),
    ]
    return np.concatenate(parts, axis=1).astype(np.float32)


def scalable_color(hsv: Array, regions: Array) -> Array:
    """(n, 256): the 16×4×4 HSV histogram, raised to 0.4, in the orthonormal Haar basis."""
    bins = (hsv[..., 0] // 16).astype(int) * 16 + hsv[..., 1] // 64 * 4 + hsv[..., 2] // 64
    count = int(regions.max()) + 1
    histogram = np.bincount((regions.astype(int) * 256 + bins).ravel(), minlength=count * 256)
    histogram = histogram.reshape(count, 256)
    sums, details = (histogram / histogram.sum(axis=1, keepdims=True)) ** 0.4, list[Array]()
    while sums.shape[1] > 1:
        details.insert(0, (sums[:, ::2] - sums[:, 1::2]) / 2**0.5)
        sums = (sums[:, ::2] + sums[:, 1::2]) / 2**0.5
    return np.concatenate([sums, *details], axis=1)


def homogeneous_texture(grey: Array, regions: Array) -> Array:
    """(n, 62): mean and deviation, then log energy and its log deviation in 5×6 Gabor channels."""
    height, width = grey.shape
    rows, columns = (fft.next_fast_len(side // 2 + 17) for side in grey.shape)
    spectrum = fft.fft2(
        np.pad(grey, ((16, 2 * rows - height - 16), (16, 2 * columns - width - 16)), "reflect")
    )
    count = int(regions.max()) + 1
    mean, deviation = _moments(grey, regions, count)
    energies, spreads = [], []
    for channel in _gabor_bank(*spectrum.shape):
        # Folding the spectrum gives the response at every other pixel, for a quarter of the work.
        response = fft.ifft2((spectrum * channel).reshape(2, rows, 2, columns).sum(axis=(0, 2)) / 4)
        power = np.abs(response[8 : 8 + (height + 1) // 2, 8 : 8 + (width + 1) // 2]) ** 2
        energy, spread = _moments(power, regions[::2, ::2], count)
        energies.append(np.log1p(energy))
        spreads.append(np.log1p(spread))
    return np.stack([mean / 32, deviation / 16, *energies, *spreads], axis=1)


def region_shape(regions: Array) -> Array:
    """(n, 35): magnitudes of the 12×3 angular radial transform, over that of its first term."""
    rows = []
    for all_y, all_x in ndimage.value_indices(regions.astype(np.int32)).values():
        step = len(all_y) // 1000 | 1
        y, x = all_y[::step], all_x[::step]
        offsets = (x - x.mean()) + 1j * (y - y.mean())
        radius = np.abs(offsets)
        radial = 2 * np.cos(np.pi * np.arange(3)[:, None] * radius / max(radius.max(), 1))
        radial[0] = 1
        angular = np.vander(offsets / np.maximum(radius, 1e-9), 12, increasing=True)
        rows.append(np.abs(radial @ angular).ravel()[1:] / len(x))
    return np.array(rows)


def edge_histogram(grey: Array, regions: Array) -> Array:
    """(n, 80): in 4×4 cells of a region's box, the share of its 2×2 blocks with each of 5 edge types."""
    padded = np.pad(grey, ((0, 1), (0, 1)), "edge")
    quarters = np.stack([padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]], axis=2)
    strengths = np.abs(quarters @ _EDGE_FILTERS.T)
    kinds = np.where(strengths.max(axis=2) > EDGE_THRESHOLD, strengths.argmax(axis=2), 5)
    rows = []
    for y, x in ndimage.value_indices(regions.astype(np.int32)).values():
        cells = (y - y.min()) * 4 // (np.ptp(y) + 1) * 4 + (x - x.min()) * 4 // (np.ptp(x) + 1)
        counts = np.bincount(cells * 6 + kinds[y, x], minlength=96).reshape(16, 6)
        # A cell that the region barely enters takes after the region as a whole.
        counts = counts + 4 * counts.sum(axis=0) / len(x)
        rows.append((counts[:, :5] / counts.sum(axis=1, keepdims=True)).ravel())
    return np.array(rows)


def _moments(values: Array, regions: Array, count: int) -> tuple[Array, Array]:
    labels, values = regions.ravel(), values.ravel().astype(np.float64)
    sizes = np.bincount(labels, minlength=count).clip(1)
    mean = np.bincount(labels, values, count) / sizes
    return mean, np.sqrt((np.bincount(labels, values**2, count) / sizes - mean**2).clip(0))


@lru_cache(maxsize=4)
def _gabor_bank(height: int, width: int) -> Array:
    """Gaussians in polar frequency, an octave and 30° apart, that meet at half height."""
    frequency = 2 * (fft.fftfreq(width) + 1j * fft.fftfreq(height)[:, None])
    bank = []
    for scale in range(SCALES):
        radial = 0.5 ** (((np.abs(frequency) - 0.75 / 2**scale) / (0.25 / 2**scale)) ** 2)
        radial[0, 0] = 0
        for turn in range(ORIENTATIONS):
            angle = np.angle(frequency * np.exp(-1j * np.pi * turn / ORIENTATIONS))
            bank.append(radial * 0.5 ** ((angle / (np.pi / 2 / ORIENTATIONS)) ** 2))
    return np.array(bank, np.float32)
