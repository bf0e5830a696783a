"""Choose and run the segmenter."""

import numpy as np
from PIL import Image

from scenedex_workers.arrays import Array
from scenedex_workers.vision.settings import DETAILS, Settings
from scenedex_workers.vision.superpixels import slic


def canvas(copy: Image.Image, settings: Settings) -> Image.Image:
    """The copy at the size on which superpixels, regions and objects are drawn."""
    return copy.reduce(DETAILS[settings.detail].shrink)


def segment(copy: Image.Image, settings: Settings) -> Array:
    """The (H, W) uint16 superpixel map of a photo's canvas."""
    rgb = np.array(canvas(copy, settings))
    side = DETAILS[settings.detail].superpixel_side
    if not settings.coarse:
        return slic(rgb, side)
    from scenedex_workers.vision import coarse  # SciPy and scikit-image would slow every start-up.

    if settings.segmenter == "kmcc":
        return coarse.kmcc(rgb)
    return coarse.merge_superpixels(rgb, slic(rgb, 2 * side))
