"""Start jobs: check the arguments, record the request in the manifest, and run it here or on the cluster."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scenedex.files import is_clutter
from scenedex.jobs import recipes
from scenedex.jobs.labels import Labels
from scenedex.jobs.lease import Lease
from scenedex.jobs.listing import Source
from scenedex.jobs.orchestrator import Orchestrator, photo_timeout
from scenedex.jobs.runner import Runner, open_runner
from scenedex.jobs.status import Status, status
from scenedex.progress import job_bar
from scenedex.vocabulary import Vocabulary
from scenedex_storage import keys
from scenedex_storage.errors import MissingError, ScenedexError, UsageError
from scenedex_storage.manifest import (
    VERSION,
    Job,
    Manifest,
    Progress,
    Recipe,
    Request,
    Snapshot,
    being_built,
    read_manifest,
)
from scenedex_storage.store import Location, Store, absolute, open_store
from scenedex_workers.stages.messages import Assignment
from scenedex_workers.stages.weights import check_device


def index(
    source: Location,
    index: Location,
    *,
    model: Location | None = None,
    labels: Location | None = None,
    detail: str | None = None,
    workers: int | None = None,
    broker: str | None = None,
    detach: bool = False,
    device: str = "cpu",
    keep_features: bool | None = None,
    allow_deletions: bool = False,
    source_profile: str | None = None,
    progress: bool = False,
) -> Status:
    """Make an index of the photos in `source`, or bring it up to date.

    An index remembers its model or labels, its detail and `keep_features`; a new one uses the
    built-in model. Photos that cannot be read do not raise: see the result's `failed`.
    """
    if model and labels:
        raise UsageError("give a model or labels, not both")
    if detach and not broker:
        raise UsageError("a detached job runs on a cluster: give a broker")
    if broker and device != "cpu":
        raise UsageError("on a cluster each worker chooses its device: use `scenedex worker --device`")
    store, photos = open_store(index), Source(absolute(source), source_profile)
    existing = _existing_manifest(store, photos)
    previous = being_built(existing)["recipe"] if existing else None
    if existing and previous:
        before = existing["job"]["request"]
        keep_features = before["keep_features"] if keep_features is None else keep_features
        if not model and not labels:
            model, labels = previous["model"] and store.locate(previous["model"]), before["labels"]
    model_file = None if labels else recipes.read_model(model or recipes.BUILT_IN)
    if previous and previous["model"] == (model_file and keys.model_file(model_file.data)):
        detail = detail or previous["detail"]
    request = Request(
        source=photos.url,
        source_profile=source_profile,
        labels=absolute(labels) if labels else None,
        keep_features=keep_features is not False,
        allow_deletions=allow_deletions,
        retry=False,
        detached=detach,
    )
    annotations = _read_labels(request, photos)
    vocabulary = recipes.choose_vocabulary(store, model_file, previous)
    concepts = annotations.concepts if annotations else []
    recipe = recipes.make_recipe(
        model_file, concepts, detail, Vocabulary(vocabulary, store.locate(keys.VOCABULARY))
    )
    check_device(device)
    recipes.provide_weights(store, recipe["features"], remote=False)
    run = uuid.uuid4().hex[:8]
    with open_runner(run, broker, workers, device) as runner:
        job = Job(id=run, state="queued", message="", cancel=False, request=request, progress=_no_progress())
        lease = Lease(store, lambda: _first_manifest(photos, recipe, job))
        with _recording_the_end(lease):
            if model_file and not store.stat(recipe["model"] or ""):
                store.write(keys.model_file(model_file.data), model_file.data)
            if vocabulary != recipes.stored_vocabulary(store):
                store.write(keys.VOCABULARY, vocabulary.encode())
            _enter_job(lease, job, recipe)
            if detach:
                recipes.provide_weights(store, recipe["features"], remote=True)
            else:
                _run(store, lease, runner, run, bool(broker), photos, annotations, progress)
    if detach and broker:
        from scenedex.cluster.keeper import hand_over

        hand_over(broker, run, store.url)
    return status(index)


def retry(
    index: Location, *, workers: int | None = None, broker: str | None = None, progress: bool = False
) -> Status:
    """Run the photos that failed again, and no others."""
    return _continue(open_store(index), broker, workers, progress, failures_only=True)


def adopt(index: str, broker: str) -> Status:
    """Run a detached job that nobody is running."""
    return _continue(open_store(index), broker, None, progress=False, failures_only=False)


def _continue(
    store: Store, broker: str | None, workers: int | None, progress: bool, failures_only: bool
) -> Status:
    run = uuid.uuid4().hex[:8]
    with open_runner(run, broker, workers) as runner:
        lease = Lease(store)
        with _recording_the_end(lease):
            with lease.changing() as manifest:
                job = manifest["job"]
                if failures_only:
                    job.update({"id": run, "state": "queued", "message": "", "cancel": False})
                    job["request"].update({"retry": True, "detached": False})
            if job["state"] in ("queued", "running"):
                photos = Source(job["request"]["source"], job["request"]["source_profile"])
                annotations = _read_labels(job["request"], photos)
                if annotations and annotations.concepts != being_built(manifest)["recipe"]["concepts"]:
                    raise ScenedexError("the classes of the labels have changed: run `scenedex index` again")
                _run(store, lease, runner, run, bool(broker), photos, annotations, progress)
    return status(store.url)


def _run(
    store: Store, lease: Lease, runner: Runner, run: str, remote: bool, photos: Source, labels: Labels | None,
    progress: bool,
) -> None:  # fmt: skip
    with lease.changing() as manifest:
        job, recipe = manifest["job"], being_built(manifest)["recipe"]
        job["state"] = "running"
    assignment = Assignment(
        job=run,
        index=store.url,
        source=photos.root,
        source_profile=photos.profile,
        recipe=recipe,
        weights=recipes.provide_weights(store, recipe["features"], remote),
        keep_features=job["request"]["keep_features"],
        photo_timeout=photo_timeout(),
    )
    with job_bar(progress) as watch:
        finished = Orchestrator(store, lease, runner, assignment, photos, labels, watch).run()
    with lease.changing():
        job["state"] = "done" if finished else "cancelled"


@contextmanager
def _recording_the_end(lease: Lease) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        with lease.changing() as manifest:
            manifest["job"]["state"] = "error" if isinstance(error, Exception) else "interrupted"
            manifest["job"]["message"] = str(error) if isinstance(error, ScenedexError) else ""
        with suppress(ScenedexError):
            lease.release(patience=0)
        raise
    lease.release()


def _enter_job(lease: Lease, job: Job, recipe: Recipe) -> None:
    """Record the job. Under a new recipe it builds a draft, and the old snapshot serves meanwhile."""
    with lease.changing() as manifest:
        manifest["job"], draft = job, manifest["draft"]
        if draft and draft["recipe"] != recipe:
            manifest["retired"] |= {segment["name"]: time.time() for segment in draft["segments"]}
            manifest["draft"] = None
        if not manifest["snapshot"]["segments"]:
            manifest["snapshot"]["recipe"] = recipe
        if manifest["snapshot"]["recipe"] != recipe:
            manifest["draft"] = manifest["draft"] or Snapshot(recipe=recipe, segments=[])


def _existing_manifest(store: Store, photos: Source) -> Manifest | None:
    """An index has its folder to itself, so that Scenedex never writes or removes among the user's files."""
    with suppress(MissingError):
        return read_manifest(store)[0]
    others = store.walk(skip=lambda key: is_clutter(key) or key in (keys.VOCABULARY, keys.MANIFEST))
    if store.url == photos.root or (next(others, None) and not store.stat(keys.MANIFEST)):
        raise ScenedexError(f"{store.url} holds other files and is not an index: choose a new or empty place")
    return None


def _read_labels(request: Request, photos: Source) -> Labels | None:
    if not request["labels"]:
        return None
    from scenedex.datasets.read import read_dataset

    return Labels(read_dataset(request["labels"], photos.root, photos.profile), photos.root)


def _no_progress() -> Progress:
    return Progress(
        indexed=0,
        failed=0,
        pending=0,
        skipped={},
        listed=False,
        done=0,
        total=0,
        rate=0,
        stages={},
        workers=[],
    )


def _first_manifest(photos: Source, recipe: Recipe, job: Job) -> Manifest:
    snapshot = Snapshot(recipe=recipe, segments=[])
    return Manifest(
        version=VERSION, source=photos.root, snapshot=snapshot, draft=None, retired={}, job=job, holder=None
    )
