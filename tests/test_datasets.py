"""Labels as tools export them."""

import json

import numpy as np
import pytest
from PIL import Image

import scenedex
from scenedex import ScenedexError
from scenedex.datasets.read import read_dataset
from scenedex_workers.stages.annotations import annotated_shapes
from tests.scenes import painted, write_dataset

PHOTO = Image.new("RGB", (100, 100), "grey")
BOXES = [(10, 20, 40, 60), (40, 20, 60, 60)]
CORNERS = [[[left, top], [right, top], [right, bottom], [left, bottom]] for left, top, right, bottom in BOXES]
INSTANCES = painted([0, 1, 2], (0, 0, 0, 100, 100), (1, *BOXES[0]), (2, *BOXES[1]))[1]


def coco(shapes):
    annotations = [{"id": n, "image_id": 7, "category_id": 3, **shape} for n, shape in enumerate(shapes)]
    images = [{"id": 7, "file_name": "a.jpg", "width": 100, "height": 100}]
    return json.dumps(
        {"images": images, "annotations": annotations, "categories": [{"id": 3, "name": "car"}]}
    )


FORMATS = {
    "coco polygons": {
        "a.jpg": PHOTO,
        "x.json": coco({"segmentation": [np.ravel(each).tolist()]} for each in CORNERS),
    },
    "coco boxes": {"a.jpg": PHOTO, "x.json": coco({"bbox": [x, y, r - x, b - y]} for x, y, r, b in BOXES)},
    "labelme": {
        "a.jpg": PHOTO,
        "a.json": json.dumps(
            {
                "imagePath": "..\\a.jpg",
                "imageWidth": 100,
                "imageHeight": 100,
                "shapes": [{"label": "car", "points": each, "shape_type": "polygon"} for each in CORNERS],
            }
        ),
    },
    "yolo": {
        "images/train/a.jpg": PHOTO,
        "data.yaml": "names: [car]",
        "labels/train/a.txt": "".join(
            f"0 {' '.join(map(str, np.ravel(each) / 100))}\r\n" for each in CORNERS
        ),
    },
    "cvat": {
        "JPEGImages/a.jpg": PHOTO,
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncar:250,50,83::\n",
        "SegmentationClass/a.png": Image.fromarray(
            np.uint8([[0, 0, 0], [250, 50, 83]])[INSTANCES.clip(0, 1)]
        ),
        "SegmentationObject/a.png": Image.fromarray(INSTANCES),
    },
}


@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
def test_touching_instances_stay_apart(files, tmp_path):
    for name, content in files.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        path = tmp_path / "set" / name
        path.write_text("\ufeff" + content, "utf-8") if isinstance(content, str) else content.save(path)
    (photo,) = [name for name in files if name.endswith(".jpg")]
    scenedex.index((tmp_path / "set" / photo).parent, tmp_path / "index", labels=tmp_path / "set", workers=1)
    objects = scenedex.open(tmp_path / "index").photo("a.jpg").objects
    assert [each.concept for each in objects] == ["car", "car"]
    assert np.allclose([each.box for each in objects], np.array(BOXES) / 100, atol=0.011)


def test_a_class_list_as_windows_saves_it(tmp_path):
    write_dataset(tmp_path, {"a.jpg": (PHOTO, INSTANCES)})
    (tmp_path / "classes.txt").write_bytes("\ufeffsky \r\n café\r\ncar\r\n\r\n\r\n".encode())
    dataset = read_dataset(tmp_path)
    assert dataset.concepts == ["sky", "café", "car"]
    assert annotated_shapes(dataset.samples[0].annotation, 100, 100).concepts.tolist() == [0, 1, 2]


def test_every_problem_is_reported_by_file(tmp_path):
    masks = {"fine": INSTANCES, "small": INSTANCES[:50], "unknown": INSTANCES + 9, "missing": INSTANCES}
    write_dataset(tmp_path, {f"{name}.jpg": (PHOTO, mask) for name, mask in masks.items()})
    (tmp_path / "masks/missing.png").unlink()
    with pytest.raises(ScenedexError) as error:
        scenedex.train(tmp_path, tmp_path / "model")
    assert [name in str(error.value) for name in masks] == [False, True, True, True]
