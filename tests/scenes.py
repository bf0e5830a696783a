"""Drawn photos with known layouts, and ways to compare indexes."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import scenedex
from tests.services import SCENEDEX

DATA = Path(os.environ.get("SCENEDEX_TEST_DATA") or Path(__file__).parents[2] / "shared/data")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not here")
CONCEPTS = ["sky", "grass", "house", "car", "tree"]
COLOURS = np.array([[110, 170, 240], [70, 160, 60], [170, 120, 90], [220, 30, 40], [20, 80, 30]])


def scene(seed, size=(120, 160)):
    """A photo and its mask: sky over grass, with a house, a car and a tree in an order set by the seed."""
    random, (height, width) = np.random.default_rng(seed), size
    mask = np.zeros(size, np.uint8)
    horizon = int(height * random.uniform(0.5, 0.6))
    mask[horizon:] = 1
    for place, concept in enumerate(random.permutation([2, 3, 4])):
        left = int(width * (0.04 + 0.32 * place + random.uniform(0, 0.04)))
        top, bottom = (0.7, 0.88) if concept == 3 else (0.3, 0.66)
        mask[int(height * top) : int(height * bottom), left : left + width // 5] = concept
    pixels = COLOURS[mask] + random.normal(0, 12, (*size, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), mask


def write_dataset(folder, samples, concepts=CONCEPTS):
    """The plain layout, from {name: (photo, mask)}."""
    for name, (photo, mask) in samples.items():
        for kind, path, image in (
            ("images", name, photo),
            ("masks", Path(name).with_suffix(".png"), Image.fromarray(mask)),
        ):
            (folder / kind / path).parent.mkdir(parents=True, exist_ok=True)
            image.save(folder / kind / path)
    (folder / "classes.txt").write_text("".join(f"{name}\n" for name in concepts), "utf-8")
    return folder


def write_scenes(folder, seeds):
    return write_dataset(folder, {f"{seed:03}.jpg": scene(seed) for seed in seeds})


def painted(concepts, *boxes):
    """A plain photo with a 100 × 100 mask of (concept, left, top, right, bottom), later boxes on top."""
    mask = np.full((100, 100), 255, np.uint8)
    for concept, left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = concepts.index(concept)
    return Image.new("RGB", (100, 100), "grey"), mask


def contents(index):
    """All that an index says, in a form that does not depend on batches or segments."""
    photos = [
        (photo.name, photo.as_dict(), photo.shapes.runs.tobytes())
        for photo in scenedex.open(index).view().photos()
    ]
    return sorted(photos, key=lambda photo: photo[0])


def run(*arguments, status=0, **environment):
    """Run the command, which must end with that status and no traceback."""
    done = subprocess.run(
        [*SCENEDEX, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=300,
    )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done
