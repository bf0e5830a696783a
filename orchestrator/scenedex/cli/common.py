"""Options and output that commands share."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

from scenedex.text import printable
from scenedex_workers.vision.settings import DETAILS

Function = TypeVar("Function", bound=Callable[..., Any])


def option(*names: str, help: str, **settings: Any) -> Callable[[Function], Function]:
    """An option with its twin in the environment: --source-profile is SCENEDEX_SOURCE_PROFILE."""
    long = next(name for name in names if name.startswith("--")).partition("/")[0]
    settings.setdefault("envvar", f"SCENEDEX_{long[2:].upper().replace('-', '_')}")
    return click.option(*names, help=help, show_default="default" in settings, show_envvar=True, **settings)


COUNT, PORT = click.IntRange(min=1), click.IntRange(0, 65535)
BROKER_HELP = "The cluster's Redis: redis://[:password@]host:port/db, or rediss:// for TLS."
as_json = option("--json", "as_json", is_flag=True, help="Print JSON.")
broker = option("--broker", metavar="URL", help=BROKER_HELP)
required_broker = option("--broker", metavar="URL", required=True, help=BROKER_HELP)
workers = option("--workers", type=COUNT, help="Cores to use on this machine.  [default: all]")
device = option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="Where the backbone runs."
)
DETAIL = click.Choice(list(DETAILS))


def filters(command: Function) -> Function:
    """The options that narrow or widen a search."""
    for each in (
        option("--until", metavar="DATE", help="Only photos taken in or before this year, month or day."),
        option("--since", metavar="DATE", help="Only photos taken in or after this year, month or day."),
        option("--folder", help="Only photos below this folder of the source."),
        option("--loose", is_flag=True, help="Add near misses, and rank everything by score."),
    ):
        command = each(command)
    return command


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)


def print_json(value: object) -> None:
    """One line of JSON, in ASCII so that any terminal or pipe carries it."""
    print(json.dumps(value))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
