"""The flipped and zoomed views of a labelled photo that training learns from."""

from PIL import Image

VIEWS = 4
"""View 0 is the photo as it is."""
ZOOM = 0.7


def view(image: Image.Image, number: int, seed: int) -> Image.Image:
    """Odd views are mirrored; from 2 on they are zoomed, to a place chosen by `seed`.

    The place is relative to the image's size, so a photo and its mask get the same one.
    """
    if number >= 2:
        x, y = ((seed >> shift & 255) / 255 * (1 - ZOOM) for shift in (0, 8))
        if number % 2:
            x, y = 1 - ZOOM - x, 1 - ZOOM - y
        width, height = image.size
        box = (max(x, 0) * width, max(y, 0) * height, min(x + ZOOM, 1) * width, min(y + ZOOM, 1) * height)
        smooth = Image.Resampling.BICUBIC if image.mode == "RGB" else Image.Resampling.NEAREST
        image = image.resize(image.size, smooth, box)
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if number % 2 else image
