"""An evaluation as tables, and as a page that needs no other file."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scenedex_workers.geometry.graph import Shapes

Row = tuple[str, ...]


@dataclass(frozen=True)
class Sample:
    """A photo, with its true and its found shapes, each beside the names of their concepts."""

    name: str
    accuracy: float
    image: Image.Image
    sides: tuple[tuple[Shapes, Sequence[str]], ...]


def summary_rows(figures: dict[str, Any]) -> Iterator[Row]:
    """The headline figures."""
    yield "photos", str(figures["photos"])
    for key in ("pixel_accuracy", "class_average", "miou", "region_accuracy", "visual_region_accuracy"):
        yield key.replace("_", " ").replace("miou", "mIoU"), f"{100 * figures[key]:.1f}"
    yield f"gain from context ({figures['context']})", f"{100 * figures['context_gain']:+.1f}"
    titles = {
        "relations": "search mAP",
        "keywords": "the same, by keywords only",
        "concepts": "single-concept mAP",
    }
    for key, title in titles.items():
        if (each := figures["search"][key])["queries"]:
            unanswered = f", {each['unanswerable']} more unanswerable" if each["unanswerable"] else ""
            yield title, f"{each['map']:.3f} ({each['queries']} queries{unanswered})"
    if figures["merged"]:
        yield "counted as", ", ".join(f"{name} → {other}" for name, other in figures["merged"].items())
    if figures["left_out"]:
        yield "unknown to the model", ", ".join(figures["left_out"])


def concept_rows(figures: dict[str, Any]) -> Iterator[Row]:
    """A heading, and a row for each concept."""
    yield "concept", "pixels right", "IoU", "regions", "context gain", "most confused with"
    names = [*figures["confusion"]["classes"], "(none)"]
    for name, each in figures["concepts"].items():
        wrong = np.array(figures["confusion"]["pixels"][names.index(name)]) * (np.array(names) != name)
        shares = (f"{100 * each[key]:.1f}" for key in ("accuracy", "iou"))
        rival = names[wrong.argmax()] if wrong.any() else ""
        yield name, *shares, str(each["regions"]), f"{100 * each['context_gain']:+.1f}", rival


def page(figures: dict[str, Any], worst: Sequence[Sample]) -> str:
    """The HTML report."""
    from jinja2 import Template

    from scenedex.evaluation.plots import plots
    from scenedex.pictures import draw_shapes, encode

    def drawn(sample: Sample) -> Iterator[str]:
        for shapes, names in sample.sides:
            image = draw_shapes(sample.image, shapes, names, range(min(len(shapes.concepts), 40)), 420)
            yield base64.b64encode(encode(image)).decode()

    charts = {}
    for title, figure in plots(figures):
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=110, bbox_inches="tight")
        charts[title] = base64.b64encode(buffer.getvalue()).decode()
    template: Template = Template(Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True)
    return template.render(
        summary=summary_rows(figures), concepts=concept_rows(figures), charts=charts, worst=worst, drawn=drawn
    )
