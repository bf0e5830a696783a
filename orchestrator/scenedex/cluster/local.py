"""`scenedex cluster`: Redis, a worker and Flower on this machine."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from scenedex.network import free_port, listen
from scenedex_storage.errors import ScenedexError, UnavailableError
from scenedex_workers.broker import Broker

DRAIN_SECONDS = 120


def run_cluster(port: int | None, flower_port: int | None, workers: int | None) -> None:
    """Run until SIGTERM or Ctrl-C. Everything binds to loopback."""
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if not server:
        raise ScenedexError("there is no redis-server on PATH: install Redis or Valkey")
    port, flower_port = port or free_port(6379), flower_port or free_port(5555)
    listen("127.0.0.1", port).close()
    url = f"redis://127.0.0.1:{port}/0"
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scenedex-")))
        settings = ["--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder), "--save", ""]
        parts = {"Redis": stack.enter_context(_running([server, *settings], stdout=subprocess.DEVNULL))}
        _wait_for(Broker(url), parts["Redis"])
        scenedex, environment = (
            [sys.executable, "-P", "-m", "scenedex"],
            os.environ | {"SCENEDEX_BROKER": url},
        )
        for name, command in {
            "Flower": ["flower", "--host", "127.0.0.1", "--port", str(flower_port)],
            "the worker": ["worker", *(["--concurrency", str(workers)] if workers else [])],
        }.items():
            parts[name] = stack.enter_context(_running([*scenedex, *command], env=environment))
        print(f"Submit with: scenedex index SOURCE INDEX --broker {url}", flush=True)
        while not (ended := [name for name, process in parts.items() if process.poll() is not None]):
            time.sleep(0.5)
        raise ScenedexError(f"{ended[0]} has stopped, so the cluster has too")


@contextmanager
def _running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """In a session of its own, so that Ctrl-C stops the parts in order and Redis goes last."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(DRAIN_SECONDS)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                os.killpg(process.pid, signal.SIGKILL)


def _wait_for(broker: Broker, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with suppress(UnavailableError):
            return broker.check()
        time.sleep(0.05)
    raise ScenedexError(f"Redis did not start on {broker.name}")
