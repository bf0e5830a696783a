"""The report's plots."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from scenedex.evaluation.retrieval import RECALLS


def plots(figures: dict[str, Any]) -> Iterator[tuple[str, Figure]]:
    """Titles and figures."""
    if figures["search"]["relations"]["queries"]:
        axes = (figure := Figure((6, 4))).subplots()
        for key, title in (("relations", "with relations"), ("keywords", "keywords only")):
            each = figures["search"][key]
            axes.plot(RECALLS, each["precision_at_recall"], "o-", label=f"{title}, mAP {each['map']:.2f}")
        axes.set(xlabel="recall", ylabel="interpolated precision", ylim=(0, 1.02))
        axes.legend()
        yield "Search against keyword-only search", figure

    concepts = figures["concepts"]
    axes = (figure := Figure((2 + len(concepts) / 4, 3))).subplots()
    axes.bar(range(len(concepts)), [100 * each["context_gain"] for each in concepts.values()])
    axes.set_xticks(range(len(concepts)), list(concepts), rotation=90, parse_math=False)
    axes.set(ylabel="points of region accuracy")
    yield "Gain from context, by concept", figure

    names, pixels = figures["confusion"]["classes"], np.array(figures["confusion"]["pixels"])
    axes = (figure := Figure((min(3 + len(names) / 4, 30),) * 2)).subplots()
    axes.imshow(np.sqrt(pixels / pixels.sum(axis=1, keepdims=True).clip(1)), cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names) + 1), [*names, "(none)"], rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="found", ylabel="true")
    yield "Confusion: the root of each true class's share of pixels", figure
