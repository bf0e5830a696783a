"""Commands that make and judge models."""

from typing import Any

import click

import scenedex
from scenedex.cli import common
from scenedex.cli.common import option, print_json, print_table
from scenedex.text import printable
from scenedex_workers.vision.settings import CONTEXTS, FEATURES, SEGMENTERS

work = option("--work", metavar="FOLDER", help="Keep features here, for later runs to use.")


@click.command()
@click.argument("datasets", metavar="DATASET...", nargs=-1, required=True)
@option("-o", "--output", metavar="MODEL", required=True, help="Where to write the model.")
@option("--detail", type=common.DETAIL, default="standard", help="How closely to look.")
@option("--features", type=click.Choice(FEATURES), default="dinov2", help="mpeg7 needs no download.")
@option("--segmenter", type=click.Choice(SEGMENTERS), default="slic", help="How photos are cut up.")
@option("--context", type=click.Choice(["auto", *CONTEXTS]), default="auto", help="The context model.")
@option("--vocabulary", metavar="TOML", help="Your own lattice and synonyms, for the model to carry.")
@option("--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same model.")
@common.workers
@common.broker
@work
def train(datasets: tuple[str, ...], output: str, **options: Any) -> None:
    """Train a model on labelled photos."""
    model = scenedex.train(datasets, output, progress=True, **options)
    print_table(
        [
            ("context", "λ", "held-out regions", "held-out pixels"),
            *(
                (name, each["balance"], f"{each['regions']:.1%}", f"{each['pixels']:.1%}")
                for name, each in model.report["contexts"].items()
            ),
        ]
    )
    print(printable(f"Wrote {output}: {len(model.concepts)} concepts, context {model.context.name}."))


@click.command()
@click.argument("model")
@click.argument("dataset")
@common.as_json
@option("--html", metavar="FILE", help="Also write a report with plots and the worst photos.")
@option("--detail", type=common.DETAIL, help="How closely to look.  [default: the model's own]")
@common.workers
@work
def evaluate(model: str, dataset: str, as_json: bool, **options: Any) -> None:
    """Measure a model, or built-in, on labelled photos that it has not seen."""
    from scenedex.evaluation.report import concept_rows, summary_rows

    figures = scenedex.evaluate(model, dataset, progress=True, **options)
    if as_json:
        print_json(figures)
        return
    print_table(concept_rows(figures))
    print()
    print_table(summary_rows(figures))


@click.command()
@click.argument("folder", default="scenedex-demo")
@common.workers
def demo(folder: str, workers: int | None) -> None:
    """Index sample photos, search them, and draw the matches."""
    from scenedex.demo import run_demo

    run_demo(folder, workers)
