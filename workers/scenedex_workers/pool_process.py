"""One process of the local pool: a task a line on standard input, a report a line on standard output."""

import json
import os
import queue
import shutil
import sys
import threading
from pathlib import Path

from scenedex_workers.stages.mailbox import FolderMailbox
from scenedex_workers.stages.perform import perform


def main() -> None:
    """Serve until the orchestrator goes. The one argument is the mailbox folder."""
    folder, lines = Path(sys.argv[1]), queue.SimpleQueue[str]()
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # A library's chatter must not pass for a report.

    def listen() -> None:
        for line in sys.stdin:
            lines.put(line)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # Also in the middle of a task: its orchestrator has been killed.

    threading.Thread(target=listen, daemon=True).start()
    while True:
        report = perform(json.loads(lines.get()), FolderMailbox(folder), f"process {os.getpid()}")
        print(json.dumps(report), file=reports, flush=True)


if __name__ == "__main__":
    main()
