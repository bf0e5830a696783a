"""`scenedex train`."""

import tempfile
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from scenedex.datasets.read import read_dataset
from scenedex.jobs.runner import open_runner, usable_cores
from scenedex.progress import bar
from scenedex.text import decode_text
from scenedex.training.concepts import LabelSpace
from scenedex.training.examples import Examples
from scenedex.training.fit import STEPS, fit
from scenedex.vocabulary import Vocabulary, default_text
from scenedex_storage.errors import ScenedexError, UsageError
from scenedex_storage.records import Record, model_meta
from scenedex_storage.store import Location, Store, absolute, open_file, open_store, read_file
from scenedex_workers.labelling.model import Model
from scenedex_workers.stages.parts import dump_model
from scenedex_workers.vision.settings import CONTEXTS, DETAILS, FEATURES, SEGMENTERS, Settings


def train(
    datasets: Location | Sequence[Location],
    output: Location,
    *,
    detail: str = "standard",
    features: str = "dinov2",
    segmenter: str = "slic",
    context: str = "auto",
    vocabulary: Location | None = None,
    seed: int = 0,
    workers: int | None = None,
    broker: str | None = None,
    work: Location | None = None,
    progress: bool = False,
) -> Model:
    """Train a model on one or more data sets and write it to `output`. A seed always gives the same model.

    Features are kept in `work`, if it is given, and used again by later runs.
    """
    store, key = open_file(output)
    _check_output(store, key)
    if broker and not work:
        place = _emptied_afterwards(open_store(f"{absolute(output)}.work-{uuid.uuid4().hex[:8]}"))
    else:
        place = work_folder(work)
    with place as where:
        settings = Settings(detail, features, segmenter)
        model = train_models(datasets, where, settings, context, vocabulary, seed, workers, broker, progress)[
            context
        ]
    store.write(key, dump_model(model))
    return model


def train_models(
    datasets: Location | Sequence[Location],
    work: Store,
    settings: Settings,
    context: str = "auto",
    vocabulary: Location | None = None,
    seed: int = 0,
    workers: int | None = None,
    broker: str | None = None,
    progress: bool = False,
) -> dict[str, Model]:
    """One model for each context model tried, all with the same SVMs."""
    choices = {
        "detail": DETAILS,
        "features": FEATURES,
        "segmenter": SEGMENTERS,
        "context": ["auto", *CONTEXTS],
    }
    for name, value in (vars(settings) | {"context": context}).items():
        if value not in choices[name]:
            raise UsageError(f"{name} must be one of {', '.join(choices[name])}")
    locations = datasets if isinstance(datasets, Sequence) and not isinstance(datasets, str) else [datasets]
    if not locations or seed < 0:
        raise UsageError("training needs a data set, and a seed that is not negative")
    text = decode_text(read_file(vocabulary), str(vocabulary)) if vocabulary else default_text()
    words, job = Vocabulary(text, str(vocabulary)), uuid.uuid4().hex[:8]
    with open_runner(job, broker, workers) as runner:
        sets = [read_dataset(location) for location in locations]
        space = LabelSpace(sets, words)
        examples = Examples(sets, space, settings, work)
        examples.extract(runner, job, bool(broker), progress)
    # With one thread in each product of matrices, the model does not depend on the number of cores.
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(workers or usable_cores()) as threads,
        bar("", len(STEPS), progress, "step") as steps,
    ):

        def step(name: str) -> None:
            steps.n = STEPS.index(name)
            steps.set_description(name)

        models = fit(examples, space, text, context, seed, threads, step)
        steps.update()
        return models


@contextmanager
def work_folder(work: Location | None) -> Iterator[Store]:
    """The user's place for intermediate results, or a temporary one."""
    with tempfile.TemporaryDirectory(prefix="scenedex-") as folder:
        yield open_store(work or folder)


@contextmanager
def _emptied_afterwards(store: Store) -> Iterator[Store]:
    try:
        yield store
    finally:
        for entry in list(store.walk()):
            store.delete(entry.key)


def _check_output(store: Store, key: str) -> None:
    """Before the long work: the model can be written, and would replace nothing but a model."""
    if store.stat(key):
        try:
            model_meta(Record.parse(store.read(key), key), key)
        except ScenedexError:
            raise ScenedexError(
                f"{store.locate(key)} exists and is not a model: choose another name"
            ) from None
    else:
        store.write(key, b"")
        store.delete(key)
