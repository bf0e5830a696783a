"""What the orchestrator and the workers say to each other. All of it is JSON."""

from typing import Any, Literal, NotRequired, TypedDict

from scenedex_storage.manifest import Recipe, Segment

STAGES = ("segment", "features", "label", "index")
STAGE_OF_STEP = {
    "segment": "segment",
    "features": "features",
    "label": "label",
    "island": "label",
    "index": "index",
    "merge": "index",
}


class PhotoRef(TypedDict):
    """One photo of a batch."""

    name: str
    stamp: str
    size: int
    attempts: int
    """Failed attempts in earlier jobs."""
    view: NotRequired[int]
    annotation: NotRequired[dict[str, Any]]


class Batch(TypedDict):
    """Photos that travel together."""

    id: str
    origin: str
    """The batch that holds their copies and features. It outlives a change of model."""
    photos: list[PhotoRef]


class Failure(TypedDict):
    """A photo that could not be indexed."""

    name: str
    stamp: str
    stage: str
    cause: str
    attempts: int


class Merge(TypedDict):
    """How to make one segment: old ones less some photos, and finished batches, and failures."""

    id: str
    segments: list[str]
    without: list[str]
    batches: list[str]
    failures: list[Failure]


class Assignment(TypedDict):
    """What is the same for every task of a job."""

    job: str
    index: str
    source: str
    source_profile: str | None
    recipe: Recipe
    weights: str | None
    keep_features: bool
    photo_timeout: float


class Task(TypedDict):
    """One step for one batch, island or merge."""

    id: str
    step: str
    assignment: Assignment
    batch: NotRequired[Batch]
    merge: NotRequired[Merge]
    island: NotRequired[int]
    round: NotRequired[int]


class Result(TypedDict, total=False):
    """What a finished step tells the orchestrator."""

    undecided: int
    """Photos of the batch that need the GA."""
    failed: int
    segment: Segment
    migrants_from: str


Outcome = Literal["started", "done", "lost", "redo", "unavailable", "crashed", "fatal"]
"""`lost`: never ran. `redo`: an earlier step's output has gone. `fatal`: no retry can help."""


class Report(TypedDict):
    """News of one task."""

    task: str
    outcome: Outcome
    cause: NotRequired[str]
    seconds: NotRequired[float]
    """How long a task ran before it took its process down."""
    result: NotRequired[Result]
