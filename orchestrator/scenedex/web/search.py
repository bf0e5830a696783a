"""The API's searches."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse, StreamingResponse

from scenedex.exporting.export import FILES
from scenedex.exporting.selection import select
from scenedex.search.examples import example_queries
from scenedex.search.index import Index
from scenedex.search.words import MAIN_PHRASES
from scenedex.web.photos import outlined
from scenedex_storage.errors import MissingError
from scenedex_storage.segments import name_columns
from scenedex_workers.stages.workbench import TRANSFERS

MOST_OUTLINED = 200
Count = Annotated[int, Query(ge=0)]


def search_routes(index: Index) -> APIRouter:
    """/search, /words and /export."""
    routes = APIRouter()

    @routes.get("/search")
    def search(
        q: str, limit: Count = 50, offset: Count = 0, loose: bool = False, folder: str = "", since: str = "",
        until: str = "", outlines: bool = False,
    ) -> JSONResponse:  # fmt: skip
        """A page of hits, best first. A limit of 0 means all. `outlines` adds SVG paths to the first 200."""
        found = index.search(q, limit, loose, offset=offset, folder=folder, since=since, until=until)
        hits = [hit.as_dict() | {"photo": name_columns(hit.photo)["photo"]} for hit in found]

        def outline(hit: dict[str, Any]) -> None:
            with suppress(MissingError):
                hit["objects"] = outlined(hit["objects"], found.view.photo(hit["photo"]).shapes)

        each_of = TRANSFERS.map if index.store.url.startswith("s3://") else map
        list(each_of(outline, hits[: MOST_OUTLINED * outlines]))
        return JSONResponse(
            {"total": found.total, "hits": hits, "reading": found.reading, "notes": found.notes}
        )

    @routes.get("/words")
    def words() -> dict[str, Any]:
        """What can be asked of this index, and some queries that it can answer."""
        concepts = index.concepts()
        return {
            "concepts": [asdict(concept) for concept in concepts],
            "relations": MAIN_PHRASES,
            "examples": example_queries(index, concepts),
        }

    @routes.get("/export")
    def export(
        q: str, format: Literal["csv", "coco", "parquet"] = "csv", loose: bool = False, folder: str = "",
        since: str = "", until: str = "",
    ) -> StreamingResponse:  # fmt: skip
        """All of a query's results, as `scenedex export` writes them."""
        name, write = FILES[format]
        with ExitStack() as stack:
            file = stack.enter_context(tempfile.TemporaryFile())
            write(select(index, q, loose, folder, since, until), file)
            closer = stack.pop_all()

        def pieces() -> Iterator[bytes]:
            with closer:
                file.seek(0)
                yield from iter(partial(file.read, 2**20), b"")

        disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
        return StreamingResponse(pieces(), headers=disposition, media_type="application/octet-stream")

    return routes
