"""LabelMe: one JSON file a photo."""

import math
import posixpath
from collections.abc import Mapping
from typing import Any

from scenedex.datasets.folder import Dataset, Folder, Sample
from scenedex.vocabulary import normal
from scenedex_workers.stages.annotations import OTHER, VOID

_NO_AREA = ("point", "points", "line", "linestrip")


def is_labelme(document: Any) -> bool:
    """Whether a JSON document is LabelMe's."""
    return isinstance(document, dict) and {"shapes", "imagePath"} <= set(document)


def read_labelme(
    folder: Folder, photos: list[Folder], documents: Mapping[str, Any], dataset: Dataset
) -> None:
    """Shapes that share a label and a group are one instance."""
    for key, document in documents.items():
        name = posixpath.normpath(
            posixpath.join(posixpath.dirname(key), document["imagePath"].replace("\\", "/"))
        )
        urls = (place.store.locate(hit) for place in photos if (hit := place.find(name, key)))
        if (url := next(urls, None)) is None:
            dataset.problems.append(f"{key}: its photo {document['imagePath']} is missing")
            continue
        instances: dict[object, dict[str, Any]] = {}
        for number, shape in enumerate(document["shapes"]):
            kind, label = shape.get("shape_type") or "polygon", shape["label"]
            if kind in _NO_AREA:
                continue
            if kind == "mask":
                dataset.problems.append(
                    f"{key}: the {label} is a painted mask; export it as polygons or as VOC"
                )
                continue
            concept = {"ignore": VOID, "background": OTHER}.get(normal(label)) or dataset.number(label)
            group = number if shape.get("group_id") is None else (concept, shape["group_id"])
            outline = instances.setdefault(group, {"concept": concept, "split": False, "polygons": []})
            outline["polygons"].append(
                [value for point in _corners(kind, shape["points"]) for value in point]
            )
        size = [document["imageWidth"], document["imageHeight"]]
        dataset.samples.append(
            Sample(url, {"size": size, "rest": OTHER, "outlines": list(instances.values())})
        )


def _corners(kind: str, points: list[list[float]]) -> list[list[float]]:
    if kind == "rectangle" and len(points) == 2:
        (left, top), (right, bottom) = points
        return [[left, top], [right, top], [right, bottom], [left, bottom]]
    if kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        return [
            [x + radius * math.cos(math.tau * n / 48), y + radius * math.sin(math.tau * n / 48)]
            for n in range(48)
        ]
    return points
