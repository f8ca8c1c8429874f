"""A worker process. It takes jobs from its parent one at a time, and never outlives it.

It is a program of its own, so that a user's script or notebook is not run again inside it.
"""

import importlib
import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

_REPORT_SECONDS = 0.25


def _exit_with_parent() -> None:
    """Exit when standard input closes, which means that the parent has died. The run can resume from disk."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def serve(connection: Connection) -> None:
    """Run each job that arrives. Send (updates, expected, note) while it runs, and then its Outcome."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle, also during the slow imports
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    from treeshift.experiments.data.pairings import Pairings
    from treeshift.experiments.runs.job import run_job

    importlib.import_module("treeshift.experiments.runs.training")
    pairings = Pairings(downloads=True)
    reported = 0.0

    def report(updates: int, expected: int, note: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            connection.send((updates, expected, note))

    try:
        while True:
            job = connection.recv()
            connection.send(run_job(job, pairings, report))
    except (EOFError, ConnectionError):
        return


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
