"""Commands that make an index and look after its jobs."""

import sys
import time
from dataclasses import asdict
from datetime import timedelta
from itertools import groupby
from typing import Any

import click

import scenedex
from scenedex.cli import common
from scenedex.cli.common import option, print_json, say
from scenedex.text import printable

WATCH_SECONDS = 2


@click.command()
@click.argument("source")
@click.argument("index")
@option("--model", metavar="MODEL", help="A model from `train`, or built-in.  [default: the index's own]")
@option("--labels", metavar="DATASET", help="Index these annotations, with no model.")
@option("--detail", type=common.DETAIL, help="How closely to look.  [default: the model's own]")
@common.workers
@common.broker
@option("--detach", is_flag=True, help="Leave the job to the cluster, and return at once.")
@common.device
@option(
    "--keep-features/--drop-features",
    default=None,
    help="Features let a new model relabel quickly, and are most of an index's size.  [default: keep]",
)
@option("--allow-deletions", is_flag=True, help="Go on even if most indexed photos have left the source.")
@option("--source-profile", metavar="NAME", help="The AWS profile for SOURCE, if not that for INDEX.")
def index(source: str, index: str, **options: Any) -> int:
    """Index photos, or bring an index up to date.

    SOURCE is a folder, an S3 prefix, or a text file that lists photos. It is only ever read.
    """
    status = scenedex.index(source, index, progress=True, **options)
    if options["detach"]:
        print(f"Job {status.job} is with the cluster. Follow it with `scenedex status --watch`.")
        return 0
    return _finish(status)


@click.command()
@click.argument("index")
@common.workers
@common.broker
def retry(index: str, **options: Any) -> int:
    """Run the photos that failed again."""
    return _finish(scenedex.retry(index, progress=True, **options))


@click.command()
@click.argument("index")
@common.as_json
@option("--watch", is_flag=True, help="Print again until the job ends, and exit as `index` would.")
def status(index: str, as_json: bool, watch: bool) -> int:
    """Show where the newest job stands."""
    while True:
        now = scenedex.status(index)
        if as_json:
            print_json(asdict(now))
        else:
            print(_describe(now))
        if not watch or now.state not in ("queued", "running"):
            return _exit_status(now) if watch else 0
        sys.stdout.flush()
        time.sleep(WATCH_SECONDS)


@click.command()
@click.argument("index")
@common.as_json
def failures(index: str, as_json: bool) -> None:
    """List the photos that failed, by cause."""
    failed = scenedex.failures(index)
    if not failed:
        say("No photo has failed.")
    for cause, group in groupby(failed, lambda failure: failure.cause):
        photos = list(group)
        if not as_json:
            print(f"{printable(cause)} ({len(photos)})")
        for each in photos:
            if as_json:
                print_json(asdict(each))
            else:
                print(f"  {printable(each.photo)}  (stage {each.stage}, attempts {each.attempts})")


@click.command()
@click.argument("index")
def cancel(index: str) -> None:
    """Stop the running job. What it has indexed stays."""
    print("The job is stopping." if scenedex.cancel(index) else "No job is running.")


@click.command()
@click.argument("index")
@option("--grace", type=click.FloatRange(min=0), default=3600, help="Seconds to keep what readers may be on.")
def gc(index: str, grace: float) -> None:
    """Remove the files that no snapshot needs."""
    removed = scenedex.gc(index, grace=grace)
    if removed.busy:
        print("A job is running, so nothing was removed.")
    else:
        print(f"Removed {removed.files} files, {removed.bytes / 1e6:.1f} MB.")


def _finish(status: "scenedex.Status") -> int:
    print(_describe(status))
    if status.failed:
        say(
            "`scenedex failures INDEX` lists the photos that failed, and `scenedex retry INDEX` re-runs them."
        )
    elif status.state == "done" and not status.indexed:
        say("The source has no photos.")
    return _exit_status(status)


def _exit_status(status: "scenedex.Status") -> int:
    return 1 if status.state != "done" else 3 if status.failed else 0


def _describe(status: "scenedex.Status") -> str:
    kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(status.skipped_by_kind.items()))
    parts = [
        f"Job {status.job} {status.state}: {status.discovered} discovered, {status.indexed} indexed, "
        f"{status.skipped} skipped{f' ({kinds})' if kinds else ''}, {status.failed} failed, "
        f"{status.pending} pending"
    ]
    if status.state == "running":
        parts.append(f"{status.rate:.1f} photos/s on {len(status.workers)} workers")
    if status.seconds_left is not None:
        parts.append(f"{timedelta(seconds=status.seconds_left)} left")
    return printable("; ".join(filter(None, [*parts, status.message])))
