"""`scenedex flower`: Flower, with Scenedex's own metrics among those at /metrics."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import suppress

import redis
from flower.app import Flower
from flower.options import options
from flower.urls import settings
from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from scenedex.network import is_loopback, listen, web_address
from scenedex_storage.errors import UsageError
from scenedex_workers.broker import JOBS, WORKERS, Broker, queue_of
from scenedex_workers.stages.messages import STAGES

TASKS_KEPT = 20_000


class Metrics(Collector):
    """Flower serves them without a password, so they name jobs by number and hold no path."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def collect(self) -> Iterator[GaugeMetricFamily]:
        photos = GaugeMetricFamily("scenedex_photos", "Photos of a running job.", labels=["job", "state"])
        rate = GaugeMetricFamily("scenedex_photos_per_second", "Over the last minute.", labels=["job"])
        depth = GaugeMetricFamily("scenedex_queue_depth", "Tasks that wait for a worker.", labels=["stage"])
        slots = GaugeMetricFamily("scenedex_worker_slots", "Tasks that the workers can run at once.")
        with suppress(redis.RedisError):
            for job, progress in self._broker.alive(JOBS).items():
                if progress:
                    for state in ("indexed", "failed", "pending"):
                        photos.add_metric([job, state], progress[state])
                    photos.add_metric([job, "skipped"], sum(progress["skipped"].values()))
                    rate.add_metric([job], progress["rate"])
            for stage in STAGES:
                depth.add_metric([stage], self._broker.redis.llen(queue_of(stage)))
            slots.add_metric([], sum(worker["slots"] for worker in self._broker.alive(WORKERS).values()))
        yield from (photos, rate, depth, slots)


def run_flower(url: str, host: str, port: int, auth: str | None) -> None:
    """Serve until SIGTERM or Ctrl-C. `auth` is user:password."""
    if auth and not all(auth.partition(":")):
        raise UsageError("Flower's auth is user:password")
    if not auth and not is_loopback(host):
        raise UsageError(f"Flower on {host} needs a password: set SCENEDEX_FLOWER_AUTH to user:password")
    broker = Broker(url)
    broker.check()
    listen(host, port).close()
    options.address, options.port, options.basic_auth = host, port, [auth] if auth else []
    options.max_tasks, options.tasks_columns = TASKS_KEPT, "name,args,state,result,received,runtime,worker"
    # Flower only watches: so a page in the user's browser cannot have it start tasks or stop workers.
    options.read_only = True
    os.environ["FLOWER_UNAUTHENTICATED_API"] = "true"
    logging.getLogger("tornado.access").disabled = True
    REGISTRY.register(Metrics(broker))
    flower = Flower(
        capp=broker.celery(), options=options, **settings | {"cookie_secret": options.cookie_secret}
    )
    print(f"Flower is at {web_address(host, flower.start_http_server())}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        flower.start()
    flower.stop()
