"""How photos are looked at. A model is trained for one choice of these."""

from dataclasses import dataclass

FEATURES = ("dinov2", "mpeg7")
SEGMENTERS = ("slic", "kmcc")
CONTEXTS = ("none", "2007", "2010", "singhal", "logodds")


@dataclass(frozen=True)
class Detail:
    """Sizes for one level of detail. Every area keeps the photo's aspect ratio."""

    patches: int
    copy_pixels: int
    shrink: int
    """Superpixels are found on the copy reduced by this factor."""
    superpixel_side: int


DETAILS = {
    "fast": Detail(patches=150, copy_pixels=76_800, shrink=2, superpixel_side=6),
    "standard": Detail(patches=384, copy_pixels=76_800, shrink=1, superpixel_side=8),
    "fine": Detail(patches=1728, copy_pixels=196_608, shrink=1, superpixel_side=6),
}


@dataclass(frozen=True)
class Settings:
    """Everything that decides a photo's superpixels and features."""

    detail: str = "standard"
    features: str = "dinov2"
    segmenter: str = "slic"

    @property
    def coarse(self) -> bool:
        """Whether superpixels are a few dozen whole regions, as in the labelling paper."""
        return self.features == "mpeg7" or self.segmenter == "kmcc"


def fit_area(width: int, height: int, area: float) -> tuple[int, int]:
    """The (width, height) of about `area` cells with the given aspect ratio, at least 1 by 1."""
    short = max(1, round((area * min(width, height) / max(width, height)) ** 0.5))
    long = max(1, round(min(area / short, 1.1 * short * max(width, height) / min(width, height))))
    return (long, short) if width >= height else (short, long)
