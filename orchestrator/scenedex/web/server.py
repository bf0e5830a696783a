"""Put the application together, and run it."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from socket import IPPROTO_TCP, TCP_NODELAY

import anyio.to_thread
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from scenedex.network import is_loopback, listen, web_address
from scenedex.search.index import Index
from scenedex.search.words import QueryError
from scenedex.web.guard import Guard
from scenedex.web.jobs import job_routes
from scenedex.web.photos import photo_routes
from scenedex.web.search import search_routes
from scenedex_storage.errors import ConflictError, MissingError, ScenedexError, UsageError
from scenedex_storage.store import Location

SHORTEST_TOKEN = 12
THREADS = 8
"""Requests served at once, which bounds the memory that searches and large photos take."""


def make_app(
    index: Location, token: str | None = None, broker: str | None = None, flower_url: str = ""
) -> FastAPI:
    """Without a token it answers only requests that are addressed to loopback."""
    opened = Index(index)
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(
        title="Scenedex",
        version=version("scenedex"),
        docs_url=None,
        redoc_url=None,
        openapi_url="/api/openapi.json",
        lifespan=_lifespan,
    )
    for routes in (search_routes(opened), photo_routes(opened), job_routes(opened, broker, flower_url)):
        app.include_router(routes, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_exception_handler(ScenedexError, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    app.add_middleware(Guard, token=token)
    return app


def run_server(
    index: Location, host: str, port: int, token: str | None, broker: str | None, flower_url: str
) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    if len(token or "") < SHORTEST_TOKEN and (token or not is_loopback(host)):
        raise UsageError(
            f"serving on {host} needs a token: set SCENEDEX_TOKEN to {SHORTEST_TOKEN} characters or more"
        )
    app = make_app(index, token, broker, flower_url)
    with listen(host, port) as socket:
        socket.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)  # Or each small answer waits 40 ms for an ACK.
        print(f"Scenedex is at {web_address(host, socket.getsockname()[1])}", flush=True)
        # There is no access log: it would hold queries and the names of photos.
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=3)
        try:
            uvicorn.Server(config).run([socket])
        except KeyboardInterrupt:
            return


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
    yield


async def _explain(request: Request, error: Exception) -> Response:
    statuses = {UsageError: 400, RequestValidationError: 400, MissingError: 404, ConflictError: 409}
    status = next((code for kind, code in statuses.items() if isinstance(error, kind)), 503)
    body: dict[str, object] = {"error": str(error)}
    if isinstance(error, QueryError):
        body = {
            "error": error.reason,
            "start": error.start,
            "end": error.end,
            "suggestions": error.suggestions,
        }
    elif isinstance(error, RequestValidationError):
        body = {"error": "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())}
    return Response(json.dumps(body), status, media_type="application/json")
