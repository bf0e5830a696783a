"""Run one task and say how it went. Both runners call this and nothing else."""

import importlib
import logging

from scenedex_storage.errors import MissingError, ScenedexError, UnavailableError
from scenedex_workers.stages.mailbox import Mailbox
from scenedex_workers.stages.messages import STAGE_OF_STEP, Report, Task

WORKER_ENVIRONMENT = {
    # There is a process for each core. Threads would also make sums depend on the machine.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # Otherwise glibc gives each transfer thread a heap, and each keeps the space of the records it has read.
    "MALLOC_ARENA_MAX": "1",
}

log = logging.getLogger(__name__)


def perform(task: Task, mailbox: Mailbox, worker: str) -> Report:
    """Never raises: even MemoryError must end in a report, or it would take down worker after worker."""
    from scenedex_workers.stages.workbench import Workbench

    try:
        if task["step"] not in STAGE_OF_STEP:
            raise ScenedexError(
                f"a worker does not know the step {task['step']}: run one Scenedex version on all"
            )
        step = importlib.import_module(f"scenedex_workers.stages.{task['step']}")
        return Report(task=task["id"], outcome="done", result=step.run(Workbench(task, mailbox, worker)))
    except MissingError as error:
        return Report(task=task["id"], outcome="redo", cause=str(error))
    except UnavailableError as error:
        return Report(task=task["id"], outcome="unavailable", cause=str(error))
    except ScenedexError as error:
        return Report(task=task["id"], outcome="fatal", cause=str(error))
    except MemoryError:
        return Report(task=task["id"], outcome="crashed", cause="the photo exhausted the worker's memory")
    except Exception as error:
        log.info("task %s raised", task["id"], exc_info=True)
        return Report(task=task["id"], outcome="crashed", cause=f"{type(error).__name__}: {error}"[:300])
