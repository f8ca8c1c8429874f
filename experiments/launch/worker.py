"""A worker process: it takes jobs from its parent one at a time, and never outlives it."""

import importlib
import os
import time
from multiprocessing.connection import Connection

from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.runs.job import run_job
from treeshift.parser.parallel import exit_with_parent

_REPORT_SECONDS = 0.25


def serve(connection: Connection, environment: dict[str, str]) -> None:
    """Sends (updates, expected, note) while a job runs, and then its Outcome."""
    exit_with_parent()  # the resume state is already on disk
    os.environ.update(environment)
    importlib.import_module("treeshift.experiments.runs.training")  # torch must see the environment first
    pairings, reported = Pairings(downloads=True), 0.0

    def report(updates: int, expected: int, note: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            connection.send((updates, expected, note))

    try:
        while True:
            connection.send(run_job(connection.recv(), pairings, report))
    except (EOFError, ConnectionError):
        return
