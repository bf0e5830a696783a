"""Commands that run until they are stopped."""

import click

from scenedex.cli import common
from scenedex.cli.common import COUNT, PORT, option


@click.command()
@click.argument("index")
@option("--port", type=PORT, default=8000, help="0 takes any free one.")
@option("--host", default="127.0.0.1", help="Any but loopback needs a token.")
@option("--token", help="A secret that visitors must give. Prefer the environment to the command line.")
@option("--broker", metavar="URL", help="The cluster that re-runs failed photos.  [default: this machine]")
@option("--flower-url", metavar="URL", default="http://127.0.0.1:5555/", help="Where the jobs page links to.")
def serve(index: str, port: int, host: str, token: str | None, broker: str | None, flower_url: str) -> None:
    """Open a search page and a JSON API for an index."""
    from scenedex.web.server import run_server

    run_server(index, host, port, token, broker, flower_url)


@click.command()
@common.required_broker
@option("--concurrency", type=COUNT, help="Processes, of one core each.  [default: one a core]")
@option("--stages", multiple=True, help="Of segment, features, label and index.  [default: all]")
@click.argument("more_stages", metavar="", nargs=-1)
@common.device
@option("--verbose", is_flag=True, help="Log every task.")
@option("--check", is_flag=True, help="Start none, but exit 0 if a worker on this host is alive.")
def worker(
    broker: str, concurrency: int | None, stages: tuple[str, ...], more_stages: tuple[str, ...], device: str,
    verbose: bool, check: bool,
) -> int:  # fmt: skip
    """Take tasks from a cluster. SIGTERM lets those under way finish."""
    from scenedex.cluster.worker import check_worker, run_worker

    if check:
        check_worker(broker)
        return 0
    names = " ".join([*stages, *more_stages]).replace(",", " ").lower().split()
    return run_worker(broker, concurrency, list(dict.fromkeys(names)), device, verbose)


@click.command()
@common.required_broker
@option("--port", type=PORT, default=5555, envvar="SCENEDEX_FLOWER_PORT", help="0 takes any free one.")
@option("--host", default="127.0.0.1", envvar="SCENEDEX_FLOWER_HOST", help="Any but loopback needs --auth.")
@option("--auth", metavar="USER:PASSWORD", envvar="SCENEDEX_FLOWER_AUTH", help="Who may look.")
def flower(broker: str, port: int, host: str, auth: str | None) -> None:
    """Watch a cluster in Flower, with Prometheus metrics at /metrics."""
    from scenedex.cluster.flower import run_flower

    run_flower(broker, host, port, auth)


@click.command()
@option(
    "--port",
    "--redis-port",
    type=PORT,
    envvar="SCENEDEX_REDIS_PORT",
    help="Redis's.  [default: 6379 if free]",
)
@option("--flower-port", type=PORT, help="Flower's.  [default: 5555 if free]")
@common.workers
def cluster(port: int | None, flower_port: int | None, workers: int | None) -> None:
    """Run Redis, workers and Flower on this machine, until Ctrl-C."""
    from scenedex.cluster.local import run_cluster

    run_cluster(port, flower_port, workers)
