"""Detached jobs. One worker at a time runs each one's orchestrator, and another takes over if it dies."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import closing

from scenedex.cluster.runner import no_worker
from scenedex_storage.errors import ScenedexError, UnavailableError
from scenedex_workers.broker import WORKER_SILENCE, WORKERS, Broker

DETACHED = "scenedex:detached"
AGAIN = 75
"""The exit status of an orchestrator that could not start for now."""

log = logging.getLogger(__name__)


def hand_over(url: str, job: str, index: str) -> None:
    """Leave a queued job to the workers."""
    broker = Broker(url)
    with broker.explained(), closing(broker.redis):
        broker.redis.sadd(DETACHED, os.fsencode(f"{job} {index}"))
        if not broker.alive(WORKERS):
            log.warning(no_worker(broker, set()))


class Keeper:
    """One worker's part. The claim in Redis only spares effort: the index's lease is what excludes."""

    def __init__(self, broker: Broker) -> None:
        self._redis = broker.redis
        self._known: set[bytes] = set()
        self._running: dict[bytes, subprocess.Popen[bytes]] = {}

    def beat(self, restore: bool) -> None:
        """Look after the jobs. With `restore`, Redis has lost its data and is told them again."""
        if restore and self._known:
            self._redis.sadd(DETACHED, *self._known)
        for job, process in list(self._running.items()):
            if process.poll() is None:
                self._redis.set(_claim(job), 1, ex=WORKER_SILENCE)
                continue
            if process.returncode == 0:
                self._redis.srem(DETACHED, job)
            self._running.pop(job).communicate()
        self._known = self._redis.smembers(DETACHED)
        for job in self._known - self._running.keys():
            if self._redis.set(_claim(job), 1, ex=WORKER_SILENCE, nx=True):
                command = [sys.executable, "-P", "-m", __name__, os.fsdecode(job).partition(" ")[2]]
                self._running[job] = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)

    def close(self) -> None:
        """Give the jobs up to other workers."""
        for job, process in self._running.items():
            process.communicate()
            self._redis.delete(_claim(job))


def _claim(job: bytes) -> bytes:
    return b"scenedex:claim:" + job


def _main(index: str) -> int:
    from scenedex.jobs.lease import BusyError
    from scenedex.jobs.submit import adopt

    def end_with_the_worker() -> None:
        os.read(0, 1)
        os._exit(AGAIN)

    threading.Thread(target=end_with_the_worker, daemon=True).start()
    try:
        adopt(index, os.environ["SCENEDEX_BROKER"])
    except ScenedexError as error:
        log.warning("the detached job on %s: %s", index, error)
        return AGAIN if isinstance(error, BusyError | UnavailableError) else 0
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))
