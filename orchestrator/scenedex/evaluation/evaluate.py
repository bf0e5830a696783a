"""`scenedex evaluate`."""

import heapq
import uuid
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from scenedex.datasets.folder import Dataset
from scenedex.datasets.read import read_dataset
from scenedex.evaluation import judgments, report
from scenedex.evaluation.classes import Classes, shared_classes
from scenedex.evaluation.collection import Collection
from scenedex.evaluation.labelling import Tally
from scenedex.evaluation.retrieval import score
from scenedex.jobs.recipes import check_detail, read_model
from scenedex.jobs.runner import open_runner
from scenedex.progress import bar
from scenedex.training.extraction import Extraction
from scenedex.training.train import work_folder
from scenedex.vocabulary import Vocabulary
from scenedex_storage.errors import UsageError
from scenedex_storage.store import Location, Store, open_file
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.labelling.model import Model
from scenedex_workers.stages.annotations import annotated_shapes
from scenedex_workers.stages.parts import parse_model
from scenedex_workers.vision.settings import Settings

WORST = 12


def evaluate(
    model: Location,
    dataset: Location,
    *,
    html: Location | None = None,
    detail: str | None = None,
    workers: int | None = None,
    work: Location | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """The figures of a model, or of `built-in`, on a data set. `html` names a report to write."""
    check_detail(detail)
    if html and not str(html).lower().endswith((".html", ".htm")):
        raise UsageError("the name of the report must end in .html")
    loaded, photos = parse_model(read_model(model).data, str(model)), read_dataset(dataset)
    loaded = replace(loaded, settings=replace(loaded.settings, detail=detail or loaded.settings.detail))
    with work_folder(work) as store:
        figures, worst = measure(
            loaded, photos, extract(photos, loaded.settings, store, workers, progress), progress
        )
    if html:
        store, key = open_file(html)
        store.write(key, report.page(figures, worst).encode(errors="backslashreplace"))
    return figures


def extract(
    dataset: Dataset, settings: Settings, store: Store, workers: int | None, progress: bool
) -> Extraction:
    """The features of a data set, computed on this machine."""
    extraction, job = Extraction(dataset.samples, settings, store), uuid.uuid4().hex[:8]
    with open_runner(job, None, workers) as runner:
        extraction.extract(runner, job, False, progress)
    return extraction


def measure(
    model: Model, dataset: Dataset, extraction: Extraction, progress: bool = False
) -> tuple[dict[str, Any], list[report.Sample]]:
    """The figures, and the photos that were labelled worst."""
    vocabulary, given = Vocabulary(model.vocabulary), judgments.given_judgments(dataset)
    classes = shared_classes(model.concepts, dataset.concepts, vocabulary)
    tally, found, worst = Tally(model, classes), Collection(model.concepts, vocabulary), list[report.Sample]()
    large, every = (Collection(classes.names, vocabulary, area) for area in (judgments.JUDGED_AREA, 0))
    with threadpool_limits(1), bar("Labels", len(dataset.samples), progress) as done:
        for photo in (photo for lot in extraction.lots for photo in extraction.read(lot)):
            sample, labelled = dataset.samples[photo.photo], tally.label(photo)
            truth = _shared(annotated_shapes(sample.annotation, *photo.truth.shape[::-1]), classes)
            found.add(labelled.shapes)
            large.add(truth)
            every.add(truth)
            name = sample.url.removeprefix(f"{dataset.url}/")
            sides = (truth, classes.names), (labelled.shapes, model.concepts)
            worst.append(report.Sample(name, labelled.accuracy, photo.copy, sides))
            worst = heapq.nsmallest(WORST, worst, key=lambda each: each.accuracy)
            done.update()
    queries = given or list(judgments.relation_judgments(large, every))
    searches = {
        "relations": score(found, queries),
        "keywords": score(found, queries, keywords=True),
        "concepts": score(found, judgments.concept_judgments(large, every)),
    }
    figures = {"photos": len(dataset.samples), "context": model.context.name, **tally.figures()} | {
        "search_map": searches["relations"]["map"],
        "keyword_map": searches["keywords"]["map"],
        "concept_map": searches["concepts"]["map"],
        "search": searches,
        "merged": classes.merged,
        "left_out": classes.left_out,
        "worst": [{"photo": each.name, "accuracy": each.accuracy} for each in worst],
    }
    return figures, worst


def _shared(shapes: Shapes, classes: Classes) -> Shapes:
    concepts = classes.of_truth[shapes.concepts].astype("i4")
    return replace(shapes, concepts=concepts).only(concepts >= 0)
