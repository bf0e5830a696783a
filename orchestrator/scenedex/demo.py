"""`scenedex demo`: index the photos that come with scikit-image and scikit-learn, and search them."""

from importlib.resources import files

from PIL import Image, ImageDraw

import scenedex
from scenedex import pictures
from scenedex_storage.store import absolute, open_store

PHOTOS = {
    "skimage/data": (
        "astronaut.png",
        "camera.png",
        "chelsea.png",
        "coffee.png",
        "motorcycle_left.png",
        "rocket.jpg",
    ),
    "sklearn/datasets/images": ("china.jpg", "flower.jpg"),
}
QUERIES = (
    "sky above building",
    "person near grass",
    "cup on table",
    "motorcycle above floor",
    "close-up of animal",
)
SIDE, CAPTION, COLUMNS = 420, 30, 3


def run_demo(folder: str, workers: int | None) -> None:
    """Everything is written below `folder`."""
    photos, index, sheet = (f"{absolute(folder)}/{name}" for name in ("photos", "index", "matches.png"))
    store = open_store(photos)
    for place, names in PHOTOS.items():
        package, _, inside = place.partition("/")
        for name in names:
            if not store.stat(name):
                store.write(name, (files(package) / inside / name).read_bytes())
    scenedex.index(photos, index, workers=workers, progress=True)
    opened, tiles = scenedex.open(index), []
    for query in QUERIES:
        hits = opened.search(query, limit=2)
        print(f"{query}: {', '.join(f'{hit.photo} ({hit.score:.2f})' for hit in hits) or 'no match'}")
        for hit in hits[:1]:
            tiles.append(
                (
                    query,
                    pictures.overlay(opened.photo(hit.photo), [each.number for each in hit.objects], SIDE),
                )
            )
    pictures.save(_contact_sheet(tiles), sheet)
    print(f"The matches are drawn in {sheet}\nTo search these photos yourself: scenedex serve {index}")


def _contact_sheet(tiles: list[tuple[str, Image.Image]]) -> Image.Image:
    step, rows = SIDE + 10, max(-(-len(tiles) // COLUMNS), 1)
    sheet = Image.new("RGB", (COLUMNS * step + 10, rows * (step + CAPTION)), "white")
    for number, (caption, tile) in enumerate(tiles):
        x, y = 10 + number % COLUMNS * step, number // COLUMNS * (step + CAPTION)
        ImageDraw.Draw(sheet).text((x, y + 6), caption, "black", pictures.font(17))
        sheet.paste(tile, (x, y + CAPTION))
    return sheet
