"""The API's photos. A name is only ever looked up in the index, so no other file can be asked for."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from scenedex import pictures
from scenedex.search.index import Index
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.geometry.masks import anchor, outlines

LARGE_SIDE = 1600
CACHED = {"Cache-Control": "private, max-age=60"}


def photo_routes(index: Index) -> APIRouter:
    """/photo, /thumbnail and /picture."""
    routes = APIRouter()

    @routes.get("/photo")
    def graph(photo: str) -> JSONResponse:
        """A photo's objects with their outlines, and the relations of each ordered pair."""
        found = index.photo(photo)
        answer = found.as_dict() | {"photo": found.facts["photo"]}
        return JSONResponse(answer | {"objects": outlined(answer["objects"], found.shapes)})

    @routes.get("/thumbnail")
    def thumbnail(photo: str) -> Response:
        """The small upright JPEG that the index holds."""
        return Response(index.photo(photo).copy(), headers=CACHED, media_type="image/jpeg")

    @routes.get("/picture")
    def picture(photo: str) -> Response:
        """A large upright JPEG without metadata, or the small one if the source is out of reach."""
        large = pictures.encode(pictures.picture(index.photo(photo), LARGE_SIDE))
        return Response(large, headers=CACHED, media_type="image/jpeg")

    return routes


def outlined(objects: list[dict[str, Any]], shapes: Shapes) -> list[dict[str, Any]]:
    """Give each object an SVG path, on a square of side 1000 over the photo, and a place for its name."""

    def path(number: int) -> str:
        rings = ((1000 * ring).round().astype(int).ravel().tolist() for ring in outlines(shapes, number))
        return "".join(f"M{' '.join(map(str, ring))}Z" for ring in rings)

    return [
        each | {"outline": path(each["number"]), "anchor": anchor(shapes, each["number"])} for each in objects
    ]
