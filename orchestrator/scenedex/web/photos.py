"""The API's photos. A name is only ever looked up in the index, so no other file can be asked for."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from scenedex import pictures
from scenedex.search.index import Index
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.geometry.masks import outlines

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
        answer["objects"] = [
            each | {"outline": outline_path(found.shapes, each["number"])} for each in answer["objects"]
        ]
        return JSONResponse(answer)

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


def outline_path(shapes: Shapes, number: int) -> str:
    """An SVG path on a square of side 1000, to be stretched over the upright photo."""
    rings = ((1000 * ring).round().astype(int).ravel().tolist() for ring in outlines(shapes, number))
    return "".join(f"M{' '.join(map(str, ring))}Z" for ring in rings)
