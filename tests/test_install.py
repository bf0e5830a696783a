"""The package as users get it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import scenedex
from scenedex.jobs.recipes import read_model
from scenedex.search.parser import parse
from scenedex.search.words import Reader
from scenedex.vocabulary import Lexicon, Vocabulary

ROOT = Path(__file__).parents[1]
PAPER_QUERIES = [
    "People touch pool",
    "Buildings left and right of people",
    "People in (part of) water",
    "Foliage left and right of people",
    "People near buildings",
    "People in front of mountains",
    "Close-up of people (people not related to any IO)",
    "Close-up of buildings (buildings not related to any IO)",
    "People in front of buildings",
    "People near foliage",
    "Cityscape (view from far)",
    "Mountain (view from far)",
    "huts above AND disconnected from grass",
    "people at the left OR at the right of buildings",
    "houses NOT covered by vegetation",
]


def test_the_demo_runs_from_a_built_wheel(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, tmp_path / "site"], check=True)
    code = "import scenedex.cli.main as cli; print(cli.__file__); cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", code, "demo"], cwd=tmp_path, env=environment, text=True
    )
    assert (
        output.startswith(str(tmp_path))
        and "sky above building: china.jpg" in output
        and "no match" not in output
    )
    assert (tmp_path / "scenedex-demo/matches.png").exists() and (
        tmp_path / "site/scenedex/web/static/main.js"
    ).exists()
    assert scenedex.status(tmp_path / "scenedex-demo/index").indexed == 8


def test_onnx_runtime_keeps_no_device_id_and_no_events_to_upload(tmp_path):
    code = (
        "from scenedex_workers.vision import backbone, backbone_graph;"
        "backbone.open_session(backbone_graph.empty_graph(), 'cpu')"
    )
    subprocess.run([sys.executable, "-c", code], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())


def test_the_built_in_model_is_small_and_knows_everyday_things():
    model = read_model("built-in")
    concepts = set(model.record.meta["concepts"])
    assert len(model.data) < 5e6 and len(concepts) >= 72
    assert concepts >= {
        "person",
        "sky",
        "water",
        "sand",
        "snow",
        "mountain",
        "rock",
        "tree",
        "building",
        "road",
        "car",
    }


@pytest.mark.parametrize("query", PAPER_QUERIES)
def test_the_built_in_model_can_be_asked_the_retrieval_papers_queries(query):
    meta = read_model("built-in").record.meta
    assert parse(query, Reader(Lexicon(Vocabulary(meta["vocabulary"]), meta["concepts"]))).graphs[0].nodes
