"""`scenedex worker`: a Celery worker that says what it holds, and keeps detached jobs running."""

import os
import socket
import threading
import uuid
import warnings
from collections.abc import Sequence
from contextlib import suppress

import redis
from celery.exceptions import SecurityWarning
from celery.worker import state

from scenedex.cluster.keeper import Keeper
from scenedex.jobs.runner import usable_cores
from scenedex_storage.errors import ScenedexError, UsageError
from scenedex_workers.broker import WORKER_SILENCE, WORKERS, Broker, Presence, queue_of
from scenedex_workers.stages.messages import STAGES
from scenedex_workers.stages.perform import WORKER_ENVIRONMENT
from scenedex_workers.stages.weights import check_device

BEAT = 1.0


def run_worker(url: str, concurrency: int | None, stages: Sequence[str], device: str, verbose: bool) -> int:
    """Serve until SIGTERM or Ctrl-C, which first lets running tasks finish. Returns the exit status."""
    if unknown := [stage for stage in stages if stage not in STAGES]:
        raise UsageError(f"there is no stage {unknown[0]}: choose from {', '.join(STAGES)}")
    broker = Broker(url)
    broker.check()
    check_device(device)
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # They are another application's, and would override our settings.
    os.environ.update(WORKER_ENVIRONMENT, SCENEDEX_BROKER=url, SCENEDEX_DEVICE=device)
    # Messages are JSON, so Celery's warning about running as root does not apply.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    from scenedex_workers.celery_app import app

    name = f"scenedex-{uuid.uuid4().hex[:6]}@{socket.gethostname()}"
    slots = concurrency or (usable_cores() if device == "cpu" else 1)
    presence = Presence(slots=slots, stages=list(stages or STAGES), tasks=[])
    worker = app.Worker(
        hostname=name,
        concurrency=slots,
        queues=[queue_of(stage) for stage in presence["stages"]],
        loglevel="INFO" if verbose else "WARNING",
        without_mingle=True,
        without_gossip=True,
        quiet=True,
    )
    print(f"{name} takes {', '.join(presence['stages'])} from {broker.name}, {slots} at a time", flush=True)
    stop = threading.Event()
    beating = threading.Thread(target=_beat, args=(broker, name, presence, stop), daemon=True)
    beating.start()
    try:
        worker.start()
    finally:
        stop.set()
        beating.join()
    return int(worker.exitcode or 0)


def check_worker(url: str) -> None:
    """Raise unless a worker on this host is beating."""
    with (broker := Broker(url)).explained():
        if not any(name.partition("@")[2] == socket.gethostname() for name in broker.alive(WORKERS)):
            raise ScenedexError(f"no worker on this host is listening on {broker.name}")


def _beat(broker: Broker, name: str, presence: Presence, stop: threading.Event) -> None:
    keeper = Keeper(broker)
    while not stop.is_set():
        with suppress(redis.RedisError):
            presence["tasks"] = list(state.requests)
            known = broker.beat(WORKERS, name, presence, WORKER_SILENCE)
            keeper.beat(restore=not known)
        stop.wait(BEAT)
    with suppress(redis.RedisError):
        keeper.close()
        broker.leave(WORKERS, name)
