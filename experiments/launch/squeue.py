"""Asking Slurm about this user's jobs."""

import getpass
import os
import shutil
import subprocess


def ask_slurm(*command: str) -> str | None:
    """Return what one of Slurm's commands prints, or None if it fails."""
    # These variables would filter the listing, and jobs that are not listed count as ended.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}
    answer = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    return None if answer.returncode else answer.stdout


def read_queue() -> dict[str, str] | None:
    """Return each job's state by its id, or None if the controller does not answer."""
    listing = ask_slurm("squeue", "--noheader", "--all", "--array", "--user", getpass.getuser(), "--format", "%i %T")
    return None if listing is None else dict(line.split()[:2] for line in listing.splitlines())


def queued_jobs() -> set[str]:
    """Return the ids of the jobs in the queue. A machine without Slurm has none."""
    return set(read_queue() or ()) if shutil.which("squeue") else set()
