"""Photos with class masks: the plain layout, and Pascal VOC as its own tools, LabelMe and CVAT write it."""

import re
from typing import Any
from xml.etree import ElementTree

from scenedex.datasets.folder import Dataset, Folder, Sample
from scenedex.files import without_suffix
from scenedex.vocabulary import normal
from scenedex_storage.errors import ScenedexError
from scenedex_workers.stages.annotations import OTHER, VOID

VOC_CLASSES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike "
    "person pottedplant sheep sofa train tvmonitor"
)
CLASS_LISTS = ("classes.txt", "class_names.txt", "labels.txt")


def read_plain(folder: Folder, dataset: Dataset) -> None:
    """images/, masks/ and classes.txt. Every photo needs a mask."""
    names, colours = _classes(folder)
    if not names:
        raise ScenedexError(
            f"{dataset.url} has no classes.txt, or an empty one: write one whose line n names class n, from 0"
        )
    legend = _legend([dataset.number(name) for name in names], colours)
    for name, key in folder.photos("images").items():
        if mask := folder.partner("masks", name, ".png"):
            dataset.samples.append(
                Sample(folder.store.locate(key), {"mask": folder.store.locate(mask), **legend})
            )
        else:
            dataset.problems.append(f"{key}: there is no masks/{without_suffix(name)}.png")


def read_voc(folder: Folder, dataset: Dataset) -> None:
    """JPEGImages/ and SegmentationClass/, with SegmentationObject/ for instances if it is there."""
    names, colours = _classes(folder)
    special = {"background": OTHER, "ignore": VOID, "void": VOID}
    numbers = [special.get(normal(name)) or dataset.number(name) for name in names or VOC_CLASSES.split()]
    legend = _legend(numbers, colours)
    for name, key in folder.photos("JPEGImages").items():
        if mask := folder.partner("SegmentationClass", name, ".png"):
            annotation = {"mask": folder.store.locate(mask), **legend}
            if instances := folder.partner("SegmentationObject", name, ".png"):
                annotation["instances"] = folder.store.locate(instances)
            dataset.samples.append(Sample(folder.store.locate(key), annotation))
        elif not folder.partner("Annotations", name, ".xml"):  # VOC itself has boxes alone for most photos.
            dataset.problems.append(f"{key}: there is no SegmentationClass/{without_suffix(name)}.png")


def read_voc_boxes(folder: Folder, dataset: Dataset) -> None:
    """JPEGImages/ and Annotations/, or an XML file beside each photo."""
    for key in folder.under("", [".xml"]):
        try:
            root = ElementTree.fromstring(folder.store.read(key))
            size = [round(float(root.findtext(f"size/{side}", ""))) for side in ("width", "height")]
            outlines = []
            for item in root.iterfind("object"):
                box = [
                    float(item.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")
                ]
                outlines.append(
                    {"concept": dataset.number(item.findtext("name", "")), "box": box, "split": False}
                )
        except (ElementTree.ParseError, ValueError):
            dataset.problems.append(f"{key}: not a Pascal VOC annotation")
            continue
        if photo := folder.find(root.findtext("filename", "").strip(), key):
            dataset.samples.append(
                Sample(folder.store.locate(photo), {"size": size, "rest": OTHER, "outlines": outlines})
            )
        else:
            dataset.problems.append(f"{key}: its photo {root.findtext('filename')} is missing")


def voc_colour(number: int) -> int:
    """Pascal VOC's colour for a class number, packed as masks are read."""
    return sum(
        (number >> (3 * bit + channel) & 1) << (7 - bit + 8 * channel)
        for bit in range(8)
        for channel in range(3)
    )


def _legend(numbers: list[int], colours: list[int]) -> dict[str, Any]:
    """Both readings of a mask. Checking looks at each mask, and keeps the one that applies."""
    by_number = {"255": VOID} | {str(value): concept for value, concept in enumerate(numbers)}
    by_colour = {str(voc_colour(255)): VOID}
    by_colour |= dict(zip(map(str, colours or map(voc_colour, range(len(numbers)))), numbers, strict=True))
    return {"values": by_number, "by_colour": by_colour, "listed_colours": bool(colours)}


def _classes(folder: Folder) -> tuple[list[str], list[int]]:
    """Class names in order, and their colours where the list gives them."""
    if "labelmap.txt" in folder.entries:
        names, colours = [], []
        for number, line in enumerate(folder.lines("labelmap.txt"), 1):
            if line and not line.startswith("#"):
                match = re.match(r"(.+?)\s*:\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)", line)
                if not match:
                    raise ScenedexError(
                        f"line {number} of {folder.store.locate('labelmap.txt')} is not name:R,G,B"
                    )
                names.append(match[1])
                colours.append(int(match[2]) | int(match[3]) << 8 | int(match[4]) << 16)
        return names, colours
    if "class_id_to_name.json" in folder.entries:
        table = folder.json("class_id_to_name.json")
        return [table.get(str(number), "void") for number in range(max(map(int, table)) + 1)], []
    for key in CLASS_LISTS:
        if key in folder.entries:
            # LabelMe's lists open with __ignore__, which is number -1.
            names = [name for name in folder.lines(key) if name != "__ignore__"]
            for number, name in enumerate(names):
                if not normal(name) or normal(name) in map(normal, names[:number]):
                    fault = f"repeats {name}" if name else "is blank"
                    raise ScenedexError(
                        f"line {number + 1} of {folder.store.locate(key)} {fault}: each line names one class"
                    )
            return names, []
    return [], []
