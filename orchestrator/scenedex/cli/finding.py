"""Commands that read an index."""

from dataclasses import asdict
from typing import Any

import click

import scenedex
from scenedex.cli import common
from scenedex.cli.common import option, print_json, print_table, say
from scenedex.text import printable

NOT_NEGATIVE = click.IntRange(min=0)


@click.command()
@click.argument("index")
@click.argument("query", nargs=-1, required=True)
@common.as_json
@option("--limit", type=NOT_NEGATIVE, default=20, help="How many photos to print; 0 for all.")
@option("--offset", type=NOT_NEGATIVE, default=0, help="How many of the best to pass over.")
@common.filters
@option("--explain", is_flag=True, help="Show how the query was read.")
def search(index: str, query: tuple[str, ...], as_json: bool, explain: bool, **options: Any) -> None:
    """Find photos: "car left of person", "house not covered by vegetation"."""
    hits = scenedex.open(index).search(" ".join(query), **options)
    if explain:
        (say if as_json else print)(f"Read as: {hits.reading}")
    for note in hits.notes:
        say(f"Note: {note}.")
    if as_json:
        for hit in hits:
            print_json(hit.as_dict())
        return
    print_table(
        (
            f"{hit.score:.2f}",
            hit.photo,
            ", ".join(each.concept for each in hit.objects) + ("" if hit.exact else " (near miss)"),
        )
        for hit in hits
    )
    hint = "" if hits.total or options["loose"] else " --loose adds near misses."
    say(f"{len(hits)} of {hits.total} photos.{hint}")


@click.command()
@click.argument("index")
@common.as_json
def concepts(index: str, as_json: bool) -> None:
    """List what can be asked of an index, with counts."""
    found = scenedex.open(index).concepts()
    if as_json:
        for concept in found:
            print_json(asdict(concept))
        return
    rows = [
        (each.concept, each.photos, each.objects, _few([n for n in each.includes if n != each.concept]))
        for each in found
    ]
    print_table([("concept", "photos", "objects", "includes"), *rows])


@click.command()
@click.argument("index")
@click.argument("photo")
@common.as_json
@option("--overlay", metavar="PNG", help="Draw the objects on the photo, in this new file.")
def show(index: str, photo: str, as_json: bool, overlay: str | None) -> None:
    """Print a photo's objects and their relations."""
    found = scenedex.open(index).photo(photo)
    if overlay:
        from scenedex import pictures

        pictures.save(pictures.overlay(found, None, 1000), overlay)
    if as_json:
        print_json(found.as_dict())
        return
    print(f"{printable(found.name)}, {found.width} × {found.height}")
    names = [f"{each.concept} #{each.number}" for each in found.objects]
    rows = [
        (name, f"{each.confidence:.2f}", each.box) for name, each in zip(names, found.objects, strict=True)
    ]
    print_table([("object", "confidence", "left, top, right, bottom"), *rows])
    print()
    print_table(
        (names[each.a], ", ".join(each.relations), names[each.b]) for each in found.pairs if each.a < each.b
    )


@click.command()
@click.argument("index")
@click.argument("out")
@option(
    "--format", type=click.Choice(["masks", "coco", "parquet", "csv"]), required=True, help="What to write."
)
@option("--query", help="Only the photos that match, best first.")
@common.filters
@option("--overwrite", is_flag=True, help="Replace files that are there and differ.")
def export(index: str, out: str, **options: Any) -> None:
    """Write an index, or one query's results, for other tools."""
    written = scenedex.export(index, out, **options)
    print(printable(f"Wrote {written.photos} photos to {written.location}."))


def _few(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if names[6:] else "")
