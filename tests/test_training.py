"""Training and evaluation."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import scenedex
from scenedex.datasets.folder import Dataset
from scenedex.evaluation.classes import shared_classes
from scenedex.evaluation.judgments import Judgment
from scenedex.evaluation.retrieval import precisions
from scenedex.training.concepts import LabelSpace
from scenedex.vocabulary import Vocabulary
from scenedex_workers.labelling.objects import UNLABELLED, region_labels
from scenedex_workers.labelling.regions import Regions
from tests.scenes import run, write_scenes


def test_evaluate_measures_what_index_stores(model, unseen_set, reference, tmp_path):
    figures = json.loads(
        run("evaluate", model, unseen_set, "--json", "--html", tmp_path / "report.html").stdout
    )
    scenedex.export(reference, tmp_path, "masks")
    right = [
        np.asarray(Image.open(path)) == Image.open(unseen_set / "masks" / path.name)
        for path in tmp_path.glob("masks/*")
    ]
    assert figures["pixel_accuracy"] == pytest.approx(np.mean(right)) and np.mean(right) > 0.95
    assert figures["search_map"] > figures["keyword_map"] + 0.2
    assert (tmp_path / "report.html").read_text().count("<img") == 3 + 2 * 12


def test_the_papers_features_need_no_download(training_set, tmp_path):
    offline = {"SCENEDEX_CACHE": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    run(
        "train",
        training_set,
        "-o",
        tmp_path / "model",
        "--features",
        "mpeg7",
        "--segmenter",
        "kmcc",
        "--detail",
        "fast",
        **offline,
    )
    table = run(
        "evaluate", tmp_path / "model", write_scenes(tmp_path / "unseen", range(50, 54)), **offline
    ).stdout
    assert float(table.partition("pixel accuracy")[2].split()[0]) > 85


def test_auto_is_never_worse_than_visual_labels_on_joined_sets(training_set, tmp_path):
    coarse = write_scenes(tmp_path / "coarse", range(20, 24))
    (coarse / "classes.txt").write_text("Sky\nlawn\nbuilding\nforeground\ntrees\n")
    model = scenedex.train([training_set, coarse], tmp_path / "model", detail="fast")
    assert (
        {"sky", "grass", "car", "tree"}
        <= set(model.concepts)
        <= {"sky", "grass", "car", "tree", "house", "building"}
    )
    chosen, visual = (model.report["contexts"][name] for name in (model.context.name, "none"))
    assert chosen["regions"] >= visual["regions"] and chosen["pixels"] >= visual["pixels"]


def test_partial_and_coarse_labels():
    space = LabelSpace([Dataset("", ["car", "dog"]), Dataset("", ["sky", "foreground"])], Vocabulary())
    target = space.target({1, 2, 3, 4, 5})
    allowed = [
        {name for name, may in zip(target.concepts, row, strict=False) if may} for row in target.possible[1:6]
    ]
    assert allowed == [{"car"}, {"dog"}, {"sky"}, {"sky"}, {"car", "dog"}]


def test_a_region_like_no_concept_stays_unlabelled():
    regions = Regions(None, None, np.array([[0.9, 0.1], [0.9, 0.1]]), None, margins=np.array([1.0, -0.9]))
    assert region_labels(regions, np.zeros(0), -0.3, 2).tolist() == [0, UNLABELLED]


def test_training_replaces_only_a_model(training_set, tmp_path):
    photo = shutil.copy(training_set / "images/000.jpg", tmp_path)
    with pytest.raises(scenedex.ScenedexError, match="exists and is not a model"):
        scenedex.train(training_set, photo)


def test_shared_classes():
    classes = shared_classes(
        ["person", "sea", "airplane", "cup"], ["face", "water", "aeroplane", "body", "cow"], Vocabulary()
    )
    assert (classes.names, classes.left_out) == (["person", "water", "aeroplane"], ["cow"])
    assert (classes.of_truth[:5].tolist(), classes.of_model[:4].tolist()) == ([0, 1, 2, 0, -1], [0, 1, 2, 3])


def test_precisions_leave_out_the_unjudged():
    assert precisions([1, 9, 5, 2], Judgment("", {1, 2, 3}, {9})) == pytest.approx([1, 2 / 3, 0])
