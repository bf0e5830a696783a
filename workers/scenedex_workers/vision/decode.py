"""Decode a photo once, upright, into a small sRGB copy."""

import io
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pillow_heif
from PIL import AvifImagePlugin, ExifTags, Image, ImageCms, UnidentifiedImageError

from scenedex_workers.arrays import Array

MAX_PIXELS = 300_000_000
COPY_QUALITY = 85
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")

pillow_heif.register_heif_opener(decode_threads=1)
AvifImagePlugin.DEFAULT_MAX_THREADS = 1
# Pillow's own guard refuses real 200-megapixel phone photos. `open_photo` applies MAX_PIXELS instead.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"the photo has more than {MAX_PIXELS // 1_000_000} megapixels"
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")


class PhotoError(Exception):
    """A photo cannot be used. The message is the reason, in words for the user."""


@dataclass(frozen=True)
class Photo:
    """A small upright RGB copy, with the upright size and date of the original."""

    image: Image.Image
    width: int
    height: int
    taken: datetime | None


def open_photo(data: bytes) -> Image.Image:
    """Read the header alone, whatever the file's suffix claimed."""
    if not data:
        raise PhotoError("the file is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError:
        raise PhotoError(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError, RuntimeError) as error:
        if isinstance(error, UnidentifiedImageError) and not data.startswith(_SIGNATURES):
            raise PhotoError("the file is not an image, whatever its name says") from None
        raise PhotoError("the file is truncated or damaged in its header") from None
    if image.width * image.height > MAX_PIXELS:
        raise PhotoError(_TOO_LARGE)
    return image


def upright_size(image: Image.Image) -> tuple[int, int]:
    """The (width, height) that the viewer sees."""
    # Pillow's TIFF reader reports the upright size already, and turns the pixels as it loads them.
    sideways = image.format != "TIFF" and _orientation(image) in (5, 6, 7, 8)
    return (image.height, image.width) if sideways else image.size


def decode(data: bytes, pixels: int, enlarge: bool = True) -> Photo:
    """Decode to about `pixels` pixels. Only the first frame of a sequence is used."""
    image = open_photo(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            width, height = upright_size(image)
            taken = _date_taken(image)
            scale = (pixels / (width * height)) ** 0.5
            scale = scale if enlarge else min(scale, 1)
            image.draft(None, _scaled(image.size, scale))
            image.load()
            turn = _TO_UPRIGHT.get(_orientation(image))
            size = _scaled((width, height), scale)
            sideways = _orientation(image) in (5, 6, 7, 8)
            small = _shrink_to_srgb(image, (size[1], size[0]) if sideways else size)
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cut = any(word in str(error).lower() for word in ("truncated", "end of file"))
        raise PhotoError("the file is truncated" if cut else "the image data is damaged") from None
    return Photo(small if turn is None else small.transpose(turn), width, height, taken)


def encode_copy(image: Image.Image) -> bytes:
    """The stored copy: what later stages see, and the thumbnail. It carries no metadata."""
    buffer = io.BytesIO()
    image.info.clear()
    image.save(buffer, "JPEG", quality=COPY_QUALITY)
    return buffer.getvalue()


def decode_copy(data: bytes) -> Image.Image:
    """The inverse of `encode_copy`."""
    return Image.open(io.BytesIO(data), formats=["JPEG"])


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    # The bounds keep hairline panoramas within what JPEG and 16-bit coordinates can hold.
    return min(max(round(size[0] * scale), 16), 8192), min(max(round(size[1] * scale), 16), 8192)


def _orientation(image: Image.Image) -> int:
    with suppress(ValueError, SyntaxError, TypeError):  # Damaged EXIF does not spoil the pixels.
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def _date_taken(image: Image.Image) -> datetime | None:
    with suppress(ValueError, SyntaxError, KeyError):
        text = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.strptime(str(text)[:19].replace("-", ":"), "%Y:%m:%d %H:%M:%S")
    return None


def _shrink_to_srgb(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        deep = image if image.mode == "F" else image.convert("I")
        image = Image.fromarray(_stretch(np.asarray(deep.resize(size, Image.Resampling.BOX))))
    elif image.has_transparency_data:
        clear = _resize(image if image.mode == "RGBA" else image.convert("RGBA"), size)
        image = Image.alpha_composite(Image.new("RGBA", size, "white"), clear).convert("RGB")
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    image = _resize(image, size)
    if profile and image.mode != "L" and b"sRGB" not in profile:
        with suppress(ImageCms.PyCMSError):  # A broken profile is no reason to lose the photo.
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")


def _resize(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def _stretch(values: Array) -> Array:
    """Scale deep greys by the bits in use: 12-bit scans are commonly kept in 16-bit files."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0).clip(0)
    white = 2 ** np.ceil(np.log2(max(float(values.max()), 1)))
    stretched: Array = np.rint(values * (255 / white)).astype(np.uint8)
    return stretched
