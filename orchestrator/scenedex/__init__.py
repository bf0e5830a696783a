"""Find photos by what is in them and where.

>>> import scenedex
>>> scenedex.index("~/Pictures", "pictures.index")
>>> scenedex.open("pictures.index").search("people near water")

Names are imported on first use, so that a search does not wait for the training code.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from scenedex_storage.errors import ScenedexError, UsageError

if TYPE_CHECKING:
    from scenedex.evaluation.evaluate import evaluate
    from scenedex.exporting.export import export
    from scenedex.jobs.collect import gc
    from scenedex.jobs.status import Status, cancel, failures, status
    from scenedex.jobs.submit import index, retry
    from scenedex.search.index import Index
    from scenedex.search.results import Hit, Results
    from scenedex.search.words import QueryError
    from scenedex.training.train import train
    from scenedex_storage.store import Location

__all__ = [
    "Hit", "Index", "QueryError", "Results", "ScenedexError", "Status", "UsageError", "cancel", "evaluate",
    "export", "failures", "gc", "index", "open", "retry", "status", "train",
]  # fmt: skip
_MODULES = {
    "evaluation.evaluate": ("evaluate",),
    "exporting.export": ("export",),
    "jobs.collect": ("gc",),
    "jobs.status": ("Status", "cancel", "failures", "status"),
    "jobs.submit": ("index", "retry"),
    "search.index": ("Index",),
    "search.results": ("Hit", "Results"),
    "search.words": ("QueryError",),
    "training.train": ("train",),
}


def open(index: "Location") -> "Index":
    """Open an index, by its path or `s3://` URL, for searching."""
    from scenedex.search.index import Index

    return Index(index)


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"scenedex.{module}"), name)
    raise AttributeError(f"module 'scenedex' has no attribute {name!r}")
