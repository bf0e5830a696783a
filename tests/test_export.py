"""Exports, read back by other tools."""

import csv

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO

import scenedex
from scenedex.exporting.masks import mask_names
from tests.scenes import CONCEPTS, contents, painted, run, scene, write_dataset


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    samples = {
        "a.jpg": scene(1),
        "a.png": scene(1),
        "=1+1.jpg": scene(2),
        'x/"q",.jpg': scene(3),
        "bare.png": painted([]),
    }
    folder = write_dataset(tmp_path_factory.mktemp("export"), samples)
    scenedex.index(folder / "images", folder / "index", labels=folder)
    return folder


def test_masks_are_a_data_set_again(dataset, tmp_path):
    run("export", dataset / "index", tmp_path, "--format", "masks")
    assert {path.name for path in tmp_path.glob("masks/a*")} == {"a.jpg.png", "a.png.png"}
    assert np.array_equal(Image.open(tmp_path / "masks/=1+1.png"), scene(2)[1])
    assert (tmp_path / "classes.txt").read_text().split() == CONCEPTS
    (tmp_path / "images").symlink_to(dataset / "images")
    scenedex.index(tmp_path / "images", tmp_path / "index", labels=tmp_path)
    assert contents(tmp_path / "index") == contents(dataset / "index")


def test_mask_names_never_clash_or_escape():
    names = ["A.jpg", "a.png", "a.png.gif", "/abs/b.jpg", "../../c.jpg", "c.jpg"]
    assert list(mask_names(names)) == ["A.jpg", "a.png", "a.png.gif", "abs/b", "c.jpg", "c.jpg~2"]


def test_users_files_are_not_replaced(dataset, tmp_path):
    with pytest.raises(scenedex.ScenedexError, match="among the photos"):
        scenedex.export(dataset / "index", dataset / "images", "masks", overwrite=True)
    (mine := tmp_path / "notes.csv").write_text("mine")
    with pytest.raises(scenedex.ScenedexError, match="--overwrite"):
        scenedex.export(dataset / "index", mine, "csv")
    assert mine.read_text() == "mine"
    for overwrite in (True, False):
        assert scenedex.export(dataset / "index", mine, "csv", overwrite=overwrite).photos == 5


def test_pycocotools_loads_it(dataset, tmp_path):
    coco = COCO(scenedex.export(dataset / "index", tmp_path, "coco", query="car", folder="x").location)
    (car,) = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds("car")))
    assert [image["file_name"] for image in coco.imgs.values()] == ['x/"q",.jpg']
    assert (
        car["segmentation"]["counts"].encode()
        == rle.encode(np.asfortranarray(scene(3)[1] == 3, np.uint8))["counts"]
    )


@pytest.mark.parametrize(
    ("query", "count"), [(None, 21), ("sky above grass", 8), ("no car", 1), ("car in tree", 0)]
)
def test_tables(dataset, tmp_path, query, count):
    table = pq.read_table(scenedex.export(dataset / "index", tmp_path, "parquet", query=query).location)
    with open(scenedex.export(dataset / "index", tmp_path, "csv", query=query).location, newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(table) == len(rows) == count
    assert [row["photo"] for row in rows] == [name.replace("=", "'=") for name in table["photo"].to_pylist()]
    assert [row["concept"] or None for row in rows] == table["concept"].to_pylist()
