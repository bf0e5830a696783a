"""Recognise a data set's format, read it and check it."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from scenedex.datasets.check import check_sample
from scenedex.datasets.coco import is_coco, read_coco
from scenedex.datasets.folder import Dataset, Folder
from scenedex.datasets.labelme import is_labelme, read_labelme
from scenedex.datasets.masks import read_plain, read_voc, read_voc_boxes
from scenedex.datasets.yolo import read_yolo, yolo_names
from scenedex_storage.errors import ScenedexError
from scenedex_storage.store import Location, absolute, open_file, open_store

PROBLEMS_SHOWN = 20


def read_dataset(location: Location, photos: str | None = None, profile: str | None = None) -> Dataset:
    """A folder, or one JSON or YAML file. `photos` is one more place to look for the photos that it names."""
    url, only = absolute(location), None
    dataset = Dataset(url)
    if url.lower().endswith((".json", ".yaml", ".yml")):
        store, only = open_file(url, profile)
        if not store.stat(only):
            raise ScenedexError(f"there is no file {url}: check the path")
        if store.url.endswith("/annotations"):
            store, only = open_file(store.url, profile)[0], f"annotations/{only}"
    else:
        store = open_store(url, profile)
    folder = Folder(store)
    try:
        _read_format(
            folder, only, [Folder(open_store(photos, profile)), folder] if photos else [folder], dataset
        )
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise ScenedexError(
            f"the annotations in {url} are malformed ({type(error).__name__}: {error})"
        ) from None
    with ThreadPoolExecutor(8) as threads:
        dataset.problems += filter(None, threads.map(partial(check_sample, profile=profile), dataset.samples))
    if problems := dataset.problems:
        more = [f"and {len(problems) - PROBLEMS_SHOWN} more"] if len(problems) > PROBLEMS_SHOWN else []
        raise ScenedexError(
            "\n  ".join([f"the data set {url} needs mending:", *problems[:PROBLEMS_SHOWN], *more])
        )
    if not dataset.samples or not dataset.concepts:
        raise ScenedexError(f"the data set {url} has no labelled photos")
    return dataset


def _read_format(folder: Folder, only: str | None, photos: list[Folder], dataset: Dataset) -> None:
    def files(*suffixes: str) -> list[str]:
        return [key for key in folder.under("", suffixes) if only in (None, key)]

    if not only and folder.under("masks") and folder.under("images"):
        return read_plain(folder, dataset)
    if not only and folder.under("SegmentationClass"):
        return read_voc(folder, dataset)
    if any("labels/" in key for key in folder.under("", [".txt"])):
        for key in files(".yaml", ".yml") + files("classes.txt"):
            if names := yolo_names(folder, key):
                return read_yolo(folder, names, dataset)
    documents = {key: folder.json(key) for key in files(".json")}
    for recognise, read in ((is_coco, read_coco), (is_labelme, read_labelme)):
        if ours := {key: document for key, document in documents.items() if recognise(document)}:
            return read(folder, photos, ours, dataset)
    if files(".xml"):
        return read_voc_boxes(folder, dataset)
    raise ScenedexError(
        f"{dataset.url} is no data set that Scenedex knows: it reads images/ with masks/ and classes.txt, "
        "Pascal VOC, COCO, LabelMe and YOLO"
    )
