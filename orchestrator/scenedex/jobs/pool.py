"""The local runner: worker processes on this machine, with nothing to install or start.

multiprocessing's pools would not do. One death breaks them without saying which task caused it,
and they import the caller's script again.
"""

import heapq
import itertools
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from scenedex_workers.stages.messages import STAGE_OF_STEP, Report, Task
from scenedex_workers.stages.perform import WORKER_ENVIRONMENT

_STEPS = list(STAGE_OF_STEP)


class _Process:
    def __init__(self, mailbox: str, device: str, lines: "queue.SimpleQueue[tuple[_Process, str]]") -> None:
        self.task: Task | None = None
        self.since = 0.0
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "scenedex_workers.pool_process", mailbox],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | WORKER_ENVIRONMENT | {"SCENEDEX_DEVICE": device},
            start_new_session=True,  # Ctrl-C is for the orchestrator, which then ends the pool.
        )
        self._listener = threading.Thread(target=self._listen, args=(lines,), daemon=True)
        self._listener.start()

    def give(self, task: Task) -> None:
        assert self.popen.stdin
        self.task, self.since = task, time.monotonic()
        with suppress(OSError):  # It has died, and its listener is about to say so.
            print(json.dumps(task), file=self.popen.stdin, flush=True)

    def end(self) -> None:
        self.popen.kill()
        self._listener.join()
        with suppress(OSError), self.popen:
            pass

    def _listen(self, lines: "queue.SimpleQueue[tuple[_Process, str]]") -> None:
        for line in itertools.chain(self.popen.stdout or (), [""]):
            lines.put((self, line))


class LocalPool:
    """Processes start when there is work for them. Later steps go first, so that results come early."""

    def __init__(self, slots: int, device: str) -> None:
        self.slots, self._device = slots, device
        self._mailbox = tempfile.TemporaryDirectory(prefix="scenedex-", ignore_cleanup_errors=True)
        self._processes: list[_Process] = []
        self._waiting: list[tuple[int, int, Task]] = []
        self._order = itertools.count()
        self._lines = queue.SimpleQueue[tuple[_Process, str]]()

    @property
    def workers(self) -> list[str]:
        return [f"process {process.popen.pid}" for process in self._processes]

    def send(self, task: Task) -> None:
        heapq.heappush(self._waiting, (-_STEPS.index(task["step"]), next(self._order), task))

    def receive(self, timeout: float) -> list[Report]:
        self._hand_out()
        try:
            process, line = self._lines.get(timeout=timeout)
        except queue.Empty:
            return []
        task, process.task = process.task, None
        if line.endswith("\n"):
            return [json.loads(line)]
        if process in self._processes:
            self._processes.remove(process)
            process.end()
        seconds = time.monotonic() - process.since
        return [Report(task=task["id"], outcome="crashed", seconds=seconds)] if task else []

    def announce(self, progress: Mapping[str, object]) -> None:
        """Nobody watches a local pool but through the manifest."""

    def close(self) -> None:
        for process in self._processes:
            process.end()
        self._mailbox.cleanup()

    def _hand_out(self) -> None:
        while self._waiting:
            process = next((each for each in self._processes if each.task is None), None)
            if process is None:
                if len(self._processes) == self.slots:
                    return
                self._processes.append(process := _Process(self._mailbox.name, self._device, self._lines))
            process.give(heapq.heappop(self._waiting)[2])
