"""The Celery app of a worker: one task for each step. Its broker is SCENEDEX_BROKER."""

import os
import time
from contextlib import suppress
from typing import Any

import redis
from celery.exceptions import WorkerLostError
from celery.worker.request import Request

from scenedex_workers.broker import Broker, RedisMailbox
from scenedex_workers.stages.messages import STAGE_OF_STEP, Report, Result, Task
from scenedex_workers.stages.perform import perform

broker = Broker(os.environ["SCENEDEX_BROKER"])
app = broker.celery()
app.conf.update(
    # Flower shows a worker's settings, and masks the password in `broker_url` alone.
    broker_url=broker.url,
    broker_read_url=None,
    broker_write_url=None,
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_pool_start_method="spawn",
    worker_proc_alive_timeout=120,
    worker_send_task_events=True,
    worker_cancel_long_running_tasks_on_connection_loss=False,
)


class StepError(Exception):
    """Raised after the orchestrator has been told, so that Flower shows the cause."""


class WatchedRequest(Request):  # type: ignore[misc]
    """Lives in the worker's main process, which outlives a child that a photo takes down."""

    def on_failure(self, exc_info: Any, *args: Any, **options: Any) -> None:
        if issubclass(exc_info.type, WorkerLostError):
            (task,), seconds = self.args, time.time() - (self.time_start or time.time())
            _report(task, Report(task=task["id"], outcome="crashed", seconds=seconds))
        super().on_failure(exc_info, *args, **options)


def run_step(self: Any, task: Task) -> Result | str:
    """Perform a task, unless its job has gone."""
    if not _report(task, Report(task=task["id"], outcome="started")):
        return "dropped: its job has ended"
    report = perform(task, RedisMailbox(broker), self.request.hostname)
    _report(task, report)
    if report["outcome"] != "done":
        raise StepError(report.get("cause"))
    return report["result"]


def _report(task: Task, report: Report) -> bool:
    with suppress(redis.RedisError):  # The orchestrator misses the task, and sends it again.
        return broker.report(task["assignment"]["job"], report)
    return True


for step in STAGE_OF_STEP:
    app.task(run_step, name=f"scenedex.{step}", bind=True, Request=WatchedRequest, throws=(StepError,))
