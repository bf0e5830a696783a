"""The Celery runner. It trusts no queue: a task that is neither queued nor held by a worker is missed."""

import json
import logging
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import redis
from kombu.exceptions import OperationalError

from scenedex_workers.broker import JOB_SILENCE, JOBS, WORKERS, Broker, Presence, queue_of
from scenedex_workers.stages.messages import STAGE_OF_STEP, STAGES, Report, Task

CHECK_INTERVAL = 1.0
MISSING_SECONDS = 6.0
"""Longer than a worker takes to name a new task in its beat."""
OUTAGE = (redis.RedisError, OperationalError, OSError)

log = logging.getLogger(__name__)


@dataclass
class _Sent:
    stage: str
    at: float
    seen: float
    started: bool = False


class CeleryRunner:
    """While Redis is down it holds its tasks and waits."""

    def __init__(self, url: str, job: str) -> None:
        self._broker, self._job = Broker(url), job
        self._broker.check()
        self._app = self._broker.celery()
        self._unsent, self._sent = deque[Task](), dict[str, _Sent]()
        self._progress: Mapping[str, object] = {}
        self._checked, self._said = 0.0, ""
        with self._broker.explained():
            self._offset = self._broker.clock_offset()
            self._workers: dict[str, Presence] = self._broker.alive(WORKERS)

    @property
    def slots(self) -> int:
        return max(sum(worker["slots"] for worker in self._workers.values()), 1)

    @property
    def workers(self) -> list[str]:
        return list(self._workers)

    def send(self, task: Task) -> None:
        self._unsent.append(task)

    def receive(self, timeout: float) -> list[Report]:
        reports = []
        try:
            if time.monotonic() - self._checked > CHECK_INTERVAL:
                reports += self._check()
            while self._unsent:
                self._publish(self._unsent[0])
                self._unsent.popleft()
            for report in self._broker.reports(self._job, 0 if reports else timeout):
                if (sent := self._sent.get(report["task"])) and report["outcome"] == "started":
                    sent.started, sent.seen = True, time.monotonic()
                elif sent:
                    del self._sent[report["task"]]
                    reports.append(report)
        except OUTAGE:
            self._say(f"the broker {self._broker.name} is not taking tasks; waiting for it")
            self._give_time()
            time.sleep(0.5)
        return reports

    def announce(self, progress: Mapping[str, object]) -> None:
        self._progress = progress

    def close(self) -> None:
        with suppress(*OUTAGE):
            self._broker.leave(JOBS, self._job)
        self._app.close()
        self._broker.redis.close()

    def _publish(self, task: Task) -> None:
        stage, now = STAGE_OF_STEP[task["step"]], time.time() + self._offset
        self._app.send_task(
            f"scenedex.{task['step']}",
            [task],
            task_id=task["id"],
            queue=queue_of(stage),
            argsrepr=_title(task),
            headers={"sent": now},
        )
        self._sent[task["id"]] = _Sent(stage, now, time.monotonic())

    def _check(self) -> list[Report]:
        """Beat, and report the tasks that have been nowhere for too long."""
        if not self._broker.beat(JOBS, self._job, self._progress, JOB_SILENCE):
            self._give_time()
        self._workers, now = self._broker.alive(WORKERS), time.monotonic()
        held = {task for worker in self._workers.values() for task in worker["tasks"]}
        oldest = {stage: self._oldest(stage) for stage in STAGES}
        missed = []
        for name, sent in list(self._sent.items()):
            if name in held or (not sent.started and sent.at >= oldest[sent.stage]):
                sent.seen = now
            elif now - sent.seen > MISSING_SECONDS:
                del self._sent[name]
                missed.append(Report(task=name, outcome="crashed" if sent.started else "lost"))
        self._checked = now
        served = {stage for worker in self._workers.values() for stage in worker["stages"]}
        unserved = {sent.stage for sent in self._sent.values()} - served
        self._say(no_worker(self._broker, unserved if served else set()) if unserved else "")
        return missed

    def _oldest(self, stage: str) -> float:
        """When the next message of a queue was sent. Queues keep order, so all sent earlier have left."""
        message = self._broker.redis.lindex(queue_of(stage), -1)
        return float(json.loads(message)["headers"].get("sent", 0)) if message else float("inf")

    def _give_time(self) -> None:
        """What Redis loses is no task's fault, and workers need a moment to show themselves again."""
        for sent in self._sent.values():
            sent.started, sent.seen = False, time.monotonic()

    def _say(self, message: str) -> None:
        if message and message != self._said:
            log.warning(message)
        self._said = message


def no_worker(broker: Broker, stages: set[str]) -> str:
    """The notice that a job is waiting for a worker."""
    which = f" for {' or '.join(sorted(stages))}" if stages else ""
    return f"no worker is listening on {broker.name}{which}; the job waits until you start `scenedex worker`"


def _title(task: Task) -> str:
    """What Flower shows in place of the arguments."""
    job = f"job {task['assignment']['job']}"
    if "merge" in task:
        return f"{job}, segment {task['merge']['id'][:8]}"
    island = f", island {task['island']}, round {task['round']}" if "island" in task else ""
    return f"{job}, batch {task['batch']['id'][:8]}, {len(task['batch']['photos'])} photos{island}"
