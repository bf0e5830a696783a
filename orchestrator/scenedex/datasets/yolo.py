"""YOLO: a YAML file of names, and a text file of polygons or boxes for each photo."""

import re
from typing import Any

import yaml

from scenedex.datasets.folder import Dataset, Folder, Sample
from scenedex.files import without_suffix
from scenedex_storage.errors import ScenedexError
from scenedex_workers.stages.annotations import OTHER


def yolo_names(folder: Folder, key: str) -> dict[int, str]:
    """The classes that a YAML file or a classes.txt names, by number."""
    if key.endswith(".txt"):
        return dict(enumerate(folder.lines(key)))
    try:
        # Everything is text, or a class called `no` or `on` would turn into a truth value.
        document = yaml.load(folder.text(key), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ScenedexError(
            f"{folder.store.locate(key)} is not valid YAML: {' '.join(str(error).split())}"
        ) from None
    names = document.get("names", []) if isinstance(document, dict) else []
    return {
        int(number): name for number, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }


def read_yolo(folder: Folder, names: dict[int, str], dataset: Dataset) -> None:
    """As YOLO has it, a photo without a label file shows none of the classes."""
    numbers = {number: dataset.number(names[number]) for number in sorted(names)}
    for key in folder.photos("").values():
        labels = re.sub(r"(^|.*/)images/", r"\1labels/", without_suffix(key), count=1) + ".txt"
        outlines = []
        for number, line in enumerate(folder.lines(labels) if labels in folder.entries else [], 1):
            try:
                outlines += [_outline(line, numbers)] if line else []
            except KeyError as error:
                dataset.problems.append(f"{labels}, line {number}: the class number {error} is unknown")
            except ValueError:
                dataset.problems.append(
                    f"{labels}, line {number}: not a class, then a box or polygon in fractions"
                )
        dataset.samples.append(
            Sample(folder.store.locate(key), {"size": None, "rest": OTHER, "outlines": outlines})
        )


def _outline(line: str, numbers: dict[int, int]) -> dict[str, Any]:
    concept, *values = map(float, line.split())
    if not concept.is_integer() or not all(-1 <= value <= 2 for value in values):
        raise ValueError(line)
    outline = {"concept": numbers[int(concept)], "split": False}
    if len(values) >= 6:
        return outline | {"polygons": [values[: len(values) // 2 * 2]]}  # An odd last value is a confidence.
    x, y, width, height = values[:4]
    return outline | {"box": [x - width / 2, y - height / 2, x + width / 2, y + height / 2]}
