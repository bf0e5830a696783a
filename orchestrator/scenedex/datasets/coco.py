"""COCO instances, stuff and panoptic. Several files may describe the same photos."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from scenedex.datasets.folder import Dataset, Folder, Sample
from scenedex_workers.stages.annotations import OTHER, VOID

Document = Mapping[str, Any]


def is_coco(document: Any) -> bool:
    """Whether a JSON document annotates regions. Captions and bare lists of photos do not."""
    return isinstance(document, dict) and {"images", "annotations", "categories"} <= set(document)


def read_coco(
    folder: Folder, photos: list[Folder], documents: Mapping[str, Document], dataset: Dataset
) -> None:
    """Photos are looked for in each of `photos`. A panoptic mask says all there is to say of its photo."""
    found: dict[str, dict[str, Any]] = {}
    documents = {
        key: documents[key] for key in sorted(documents, key=lambda key: _is_panoptic(documents[key]))
    }
    # COCO's keypoint files repeat the people of its instance files.
    documents = {key: each for key, each in documents.items() if "person_keypoints" not in key} or documents
    for key, document in documents.items():
        categories = {category["id"]: category for category in document["categories"]}
        all_stuff = "stuff" in key.rpartition("/")[2].lower()
        numbers = {
            number: VOID if all_stuff and category["name"] == "other" else dataset.number(category["name"])
            for number, category in categories.items()
        }
        things = {number for number, category in categories.items() if category.get("isthing", not all_stuff)}
        by_photo = defaultdict(list)
        for item in document["annotations"]:
            by_photo[item["image_id"]].append(item)
        for image in document["images"]:
            urls = (
                place.store.locate(hit) for place in photos if (hit := place.find(image["file_name"], key))
            )
            if (url := next(urls, None)) is None:
                dataset.problems.append(f"{key}: its photo {image['file_name']} is missing")
                continue
            items = by_photo[image["id"]]
            parts = items[0]["segments_info"] if items and _is_panoptic(document) else items
            if unknown := {part["category_id"] for part in parts} - set(numbers):
                dataset.problems.append(
                    f"{key}: {image['file_name']} has the unknown category {min(unknown)}"
                )
            elif parts is not items:
                if not (mask := folder.find(items[0]["file_name"], key)):
                    dataset.problems.append(f"{key}: its mask {items[0]['file_name']} is missing")
                    continue
                found[url] = {
                    "mask": folder.store.locate(mask),
                    "colours": True,
                    "values": {"0": VOID} | {str(part["id"]): numbers[part["category_id"]] for part in parts},
                    "whole": [part["id"] for part in parts if _is_instance(part, things)],
                }
            elif not _is_panoptic(document):
                blank = {"size": [image["width"], image["height"]], "rest": OTHER, "outlines": []}
                annotation = found.setdefault(url, blank)
                annotation["rest"] = annotation["rest"] if len(things) == len(numbers) else VOID
                annotation["outlines"] += [_outline(item, numbers, things) for item in items]
    dataset.samples += [Sample(url, annotation) for url, annotation in sorted(found.items())]


def _is_panoptic(document: Document) -> bool:
    return any("segments_info" in item for item in document["annotations"][:1])


def _is_instance(item: Document, things: set[int]) -> bool:
    return item["category_id"] in things and not item.get("iscrowd")


def _outline(item: Document, numbers: Mapping[int, int], things: set[int]) -> dict[str, Any]:
    outline = {"concept": numbers[item["category_id"]], "split": not _is_instance(item, things)}
    segmentation = item.get("segmentation") or []
    if isinstance(segmentation, dict):
        return outline | {"rle": {"size": segmentation["size"], "counts": segmentation["counts"]}}
    if polygons := [points for points in segmentation if len(points) >= 6]:
        return outline | {"polygons": polygons}
    left, top, width, height = item["bbox"]
    return outline | {"box": [left, top, left + width, top + height]}
