"""Asking Slurm about this user's jobs."""

import getpass
import os
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache

from treeshift.experiments.runs.rundir import Ticket


def ask_slurm(*command: str, clusters: str = "") -> str | None:
    """Return what one of Slurm's commands prints, or None if it fails. `clusters` is as `--clusters` takes it."""
    # These variables would filter the listing, and jobs that are not listed count as ended.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}
    words = [command[0], *([f"--clusters={clusters}"] if clusters else []), *command[1:]]
    answer = subprocess.run(words, capture_output=True, text=True, check=False, env=environment)
    return None if answer.returncode else answer.stdout


def read_queue(clusters: Iterable[str] = ("",)) -> dict[Ticket, str] | None:
    """Return the state of each job on these clusters, or None if a controller does not answer."""
    states: dict[Ticket, str] = {}
    for name in set(clusters):
        own = ["--user", getpass.getuser()]
        listing = ask_slurm("squeue", "--noheader", "--all", "--array", *own, "--format", "%i %T", clusters=name)
        if listing is None:
            return None
        rows = (line.split() for line in listing.splitlines() if line.strip() and not line.startswith("CLUSTER:"))
        states |= {Ticket(job, name): state for job, state, *_ in rows}
    return states


class Queue:
    """A snapshot of Slurm's queue, taken at its first use. It is empty on a machine without Slurm."""

    def __init__(self) -> None:
        self._states = cache(lambda clusters: (shutil.which("squeue") and read_queue([clusters])) or {})

    def __contains__(self, ticket: Ticket) -> bool:
        return ticket in self._states(ticket.clusters)


def cancel(tickets: Iterable[Ticket]) -> bool:
    """Cancel some Slurm jobs, and return whether `scancel` succeeded."""
    jobs: dict[str, list[str]] = {}
    for ticket in tickets:
        jobs.setdefault(ticket.clusters, []).append(ticket.job)
    answers = [ask_slurm("scancel", *ids, clusters=clusters) for clusters, ids in jobs.items()]
    return None not in answers
