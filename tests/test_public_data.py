"""Real photos and real exports. These skip without the public data sets; see docs/development.md."""

import json

import numpy as np
import pytest

import scenedex
from scenedex.datasets.read import read_dataset
from scenedex_workers.geometry.masks import concept_map
from tests.scenes import DATA, needs_data

pytestmark = needs_data
SAMPLES = [each for each in DATA.glob("annotation-formats/*/") if each.name != "labelme"]
SAMPLES = sorted([*SAMPLES, *DATA.glob("annotation-formats/labelme/*/")])


@pytest.mark.parametrize("name", ["msrc/test", "camvid/val"])
def test_exact_results_agree_with_an_independent_implementation(name, tmp_path):
    scenedex.index(DATA / name / "images", tmp_path, labels=DATA / name)
    index, both, either = scenedex.open(tmp_path), 0, 0
    for judged in map(json.loads, (DATA / name / "queries.jsonl").read_text().splitlines()):
        found = {hit.photo.removesuffix(".jpg") for hit in index.search(judged["query"])} - set(
            judged["unjudged"]
        )
        both, either = (
            both + len(found & set(judged["relevant"])),
            either + len(found | set(judged["relevant"])),
        )
    assert both / either >= 0.97


def test_every_kind_of_photo_file_indexes_upright(tmp_path):
    assert scenedex.index(DATA / "photo-files", tmp_path).failed == 0
    photos = [photo for photo in scenedex.open(tmp_path).view().photos() if "andscape_" in photo.name]
    layouts = [concept_map(photo.shapes, (40, 60), -1) for photo in photos]
    assert len(layouts) == 8 and min(np.mean(layout == layouts[0]) for layout in layouts) > 0.85


@pytest.mark.parametrize("folder", SAMPLES, ids=lambda folder: folder.name)
def test_every_export_trains_and_indexes(folder, tmp_path):
    assert scenedex.train(folder, tmp_path / "model", detail="fast", context="none").concepts
    assert scenedex.index(folder, tmp_path / "index", labels=folder).indexed == len(
        read_dataset(folder).samples
    )
    assert any(concept.objects for concept in scenedex.open(tmp_path / "index").concepts())
