"""What a search returns."""

import base64
import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from scenedex.text import printable
from scenedex_storage.segments import name_columns

if TYPE_CHECKING:
    from scenedex.search.index import View

PICTURES_SHOWN = 24


@dataclass(frozen=True)
class Object:
    """An object of a photo."""

    concept: str
    confidence: float
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the upright photo's width and height."""
    number: int
    """Its place among the photo's objects, which go from largest to smallest."""


@dataclass(frozen=True)
class Hit:
    """A photo, and the objects in it that matched."""

    photo: str
    score: float
    exact: bool
    objects: list[Object]
    width: int
    height: int
    taken: str | None

    def as_dict(self) -> dict[str, Any]:
        """The form that `--json` and the web API give."""
        return vars(self) | {"objects": [dict(vars(each)) for each in self.objects]}


class Results(list[Hit]):
    """One page of hits, best first. `total` counts those of all pages, in the snapshot `view`."""

    def __init__(self, hits: Iterable[Hit], total: int, reading: str, notes: list[str], view: "View") -> None:
        super().__init__(hits)
        self.total, self.reading, self.notes, self.view = total, reading, notes, view

    def to_arrow(self) -> pa.Table:
        """A row a hit. A name that is not UTF-8 has escapes for its stray bytes."""
        matched = pa.struct(
            {
                "concept": pa.string(),
                "confidence": pa.float64(),
                "box": pa.list_(pa.float64()),
                "number": pa.int32(),
            }
        )
        schema = {
            "photo": pa.string(),
            "score": pa.float64(),
            "exact": pa.bool_(),
            "objects": pa.list_(matched),
        }
        schema |= {"width": pa.int32(), "height": pa.int32(), "taken": pa.string()}
        return pa.Table.from_pylist(
            [hit.as_dict() | name_columns(hit.photo) for hit in self], pa.schema(schema)
        )

    def _repr_html_(self) -> str:
        from scenedex.pictures import encode, overlay

        figures = []
        for hit in self[:PICTURES_SHOWN]:
            drawn = overlay(self.view.photo(hit.photo), [each.number for each in hit.objects], 320)
            figures.append(
                f'<figure style="display:inline-block;margin:4px"><img src="data:image/jpeg;base64,'
                f'{base64.b64encode(encode(drawn)).decode()}"><figcaption>'
                f"{html.escape(printable(hit.photo))} ({hit.score:.2f})</figcaption></figure>"
            )
        return f"<p>{self.total} photos for {html.escape(self.reading)}</p>{''.join(figures)}"
