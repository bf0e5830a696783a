"""The API's view of the newest job, and its one way to change anything."""

import threading
from dataclasses import asdict
from itertools import groupby
from typing import Any

from fastapi import APIRouter

from scenedex.jobs.status import failures, status
from scenedex.jobs.submit import retry
from scenedex.search.index import Index
from scenedex_storage.errors import ConflictError, ScenedexError
from scenedex_storage.segments import name_columns

PHOTOS_A_CAUSE = 100


class _Retries:
    """At most one at a time, on a thread. If the server stops, the job can be resumed like any other."""

    def __init__(self, index: str, broker: str | None) -> None:
        self._index, self._broker, self.error = index, broker, ""
        self.running = threading.Lock()

    def start(self) -> None:
        if status(self._index).state in ("queued", "running") or not self.running.acquire(blocking=False):
            raise ConflictError("a job is running on this index: wait for it to end")
        self.error = ""
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            retry(self._index, broker=self._broker)
        except ScenedexError as error:
            self.error = str(error)
        finally:
            self.running.release()


def job_routes(index: Index, broker: str | None, flower_url: str) -> APIRouter:
    """/status, /failures and /retry."""
    routes, url = APIRouter(), index.store.url
    retries = _Retries(url, broker)

    @routes.get("/status")
    def job() -> dict[str, Any]:
        """What `scenedex status --json` prints, and how this server's own retry stands."""
        retrying, now = retries.running.locked(), status(url)
        message = name_columns(retries.error or now.message)["photo"]
        return asdict(now) | {"message": message, "retrying": retrying, "flower": flower_url}

    @routes.get("/failures")
    def failed() -> list[dict[str, Any]]:
        """Each cause, with its count and its first 100 photos."""
        groups = {cause: list(group) for cause, group in groupby(failures(url), lambda each: each.cause)}
        return [
            {
                "cause": cause,
                "count": len(group),
                "photos": [
                    asdict(each) | {"photo": name_columns(each.photo)["photo"]}
                    for each in group[:PHOTOS_A_CAUSE]
                ],
            }
            for cause, group in groups.items()
        ]

    @routes.post("/retry", status_code=202)
    def start_retry() -> dict[str, Any]:
        """Start running the failed photos again."""
        retries.start()
        return {}

    return routes
