"""Draw objects on photos."""

import colorsys
import io
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from scenedex.search.photos import IndexedPhoto
from scenedex.text import printable
from scenedex_storage.errors import ScenedexError
from scenedex_storage.store import Location, open_file
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.geometry.masks import anchor, outlines, shape_mask
from scenedex_workers.vision.decode import PhotoError, decode, decode_copy

SIGNATURE = b"Software\0Scenedex"
NAMED_AREA = 0.004


def colour(place: int) -> tuple[int, int, int]:
    """Bright colours, each far from those before it."""
    red, green, blue = colorsys.hsv_to_rgb((0.13 + place * 0.382) % 1, 0.7, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which has accents, Greek and Cyrillic."""
    return ImageFont.truetype(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)


def picture(photo: IndexedPhoto, side: int) -> Image.Image:
    """The upright photo, from the source if the copy is too small and the original is still there."""
    copy = decode_copy(photo.copy())
    if side > 1.5 * max(copy.size):
        with suppress(ScenedexError, PhotoError):
            pixels = side**2 * min(copy.size) // max(copy.size)
            original = decode(photo.original(), pixels, enlarge=False)
            if (original.width, original.height) == (photo.width, photo.height):
                return original.image
    return copy


def overlay(photo: IndexedPhoto, numbers: Sequence[int] | None, side: int) -> Image.Image:
    """The photo, `side` pixels long, with some objects or else all outlined and named."""
    chosen = range(len(photo.objects)) if numbers is None else numbers
    return draw_shapes(picture(photo, side), photo.shapes, photo.concepts, chosen, side)


def draw_shapes(
    image: Image.Image, shapes: Shapes, concepts: Sequence[str], numbers: Sequence[int], side: int
) -> Image.Image:
    """Tint, outline and name shapes."""
    size = [max(round(length * side / max(image.size)), 1) for length in image.size]
    image = image.resize((size[0], size[1]), Image.Resampling.BICUBIC)
    draw, letters, names = ImageDraw.Draw(image), font(max(side // 60, 11)), []
    shown = sorted({int(shapes.concepts[number]) for number in numbers})
    for number in sorted(numbers):
        tint = colour(shown.index(shapes.concepts[number]))
        concept, mask = concepts[shapes.concepts[number]], shape_mask(shapes, number)
        image.paste(tint, mask=Image.fromarray(mask.astype(np.uint8) * 55).resize(image.size))
        for ring in outlines(shapes, number):
            points = (np.concatenate([ring, ring[:1]]) * size).ravel().tolist()
            draw.line(points, tint, max(side // 400, 2), joint="curve")
        if len(numbers) < 8 or mask.mean() > NAMED_AREA:
            names.append((printable(concept), tint, *anchor(shapes, number)))
    for name, tint, across, down in names:
        half = draw.textlength(name, letters) / 2 + 3
        place = min(max(across * size[0], half), size[0] - half), min(max(down * size[1], 9), size[1] - 9)
        draw.text(place, name, tint, letters, "mm", stroke_width=2, stroke_fill="black")
    return image


def encode(image: Image.Image) -> bytes:
    """A JPEG for a page."""
    image.info.clear()
    image.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return buffer.getvalue()


def save(image: Image.Image, location: Location) -> None:
    """Write a PNG. It replaces an earlier one of ours and nothing else, so never a photo."""
    store, key = open_file(location)
    if not key.lower().endswith(".png"):
        raise ScenedexError(f"{store.locate(key)} must end in .png")
    if store.stat(key) and SIGNATURE not in store.read(key, 0, 256):
        raise ScenedexError(f"{store.locate(key)} exists: choose another name")
    (notes := PngInfo()).add(b"tEXt", SIGNATURE)
    image.save(buffer := io.BytesIO(), "PNG", pnginfo=notes)
    store.write(key, buffer.getvalue())
