"""Decide a job's recipe, and put in the index what workers need to follow it."""

from dataclasses import dataclass

from scenedex.text import decode_text
from scenedex.vocabulary import DATA, Vocabulary, default_text
from scenedex_storage import keys
from scenedex_storage.errors import MissingError, UsageError
from scenedex_storage.manifest import Recipe
from scenedex_storage.records import Record, model_meta
from scenedex_storage.store import Location, Store, absolute, read_file
from scenedex_workers.stages.weights import WEIGHTS_KEY, local_weights
from scenedex_workers.vision.settings import DETAILS

BUILT_IN = "built-in"


@dataclass(frozen=True)
class ModelFile:
    """A model's bytes, and the record that they hold."""

    data: bytes
    record: Record


def read_model(location: Location) -> ModelFile:
    """A model by its path or URL, or the word `built-in`."""
    url = absolute(DATA / "built-in.model" if location == BUILT_IN else location)
    try:
        data = read_file(url)
    except MissingError:
        raise MissingError(
            f"there is no model {url}: check the path, or make one with `scenedex train`"
        ) from None
    record = Record.parse(data, url)
    model_meta(record, url)
    return ModelFile(data, record)


def stored_vocabulary(store: Store) -> str | None:
    """The text of an index's vocabulary."""
    try:
        return decode_text(store.read(keys.VOCABULARY), store.locate(keys.VOCABULARY))
    except MissingError:
        return None


def choose_vocabulary(store: Store, model: ModelFile | None, previous: Recipe | None) -> str:
    """The model's vocabulary, unless the user has edited the index's own."""
    stored, offered = stored_vocabulary(store), model.record.meta["vocabulary"] if model else default_text()
    had = default_text()
    if previous and previous["model"]:
        had = read_model(store.locate(previous["model"])).record.meta["vocabulary"]
    return offered if stored in (None, had) else stored or ""


def check_detail(detail: str | None) -> None:
    """Refuse an unknown level of detail."""
    if detail is not None and detail not in DETAILS:
        raise UsageError(f"the detail must be one of {', '.join(DETAILS)}")


def make_recipe(
    model: ModelFile | None, concepts: list[str], detail: str | None, vocabulary: Vocabulary
) -> Recipe:
    """For a model, or for the user's labels with these `concepts`."""
    check_detail(detail)
    settings = (
        model.record.meta["settings"] if model else {"detail": "standard", "features": "", "segmenter": ""}
    )
    concepts = model.record.meta["concepts"] if model else concepts
    return Recipe(
        detail=detail or settings["detail"],
        features=settings["features"],
        segmenter=settings["segmenter"],
        model=keys.model_file(model.data) if model else None,
        concepts=concepts,
        depths=[int(vocabulary.depth(concept)) for concept in concepts],
    )


def provide_weights(store: Store, features: str, remote: bool) -> str | None:
    """Where workers find the backbone's weights. A cluster's get them from storage, not the internet."""
    if features != "dinov2":
        return None
    if not remote:
        return str(local_weights())
    if not store.stat(WEIGHTS_KEY):
        store.write(WEIGHTS_KEY, local_weights().read_bytes())
    return store.locate(WEIGHTS_KEY)
