"""A run's directory: who holds it, and what state it is in."""

import logging
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from treeshift.analysis.records.record import Record, RunPlan, record_text
from treeshift.analysis.records.runs import RESULT, record_in
from treeshift.parser.storage.manifest import MANIFEST, is_whole
from treeshift.parser.system.files import remove_partial, write_text
from treeshift.parser.system.locks import is_held, locked

FAILURE, LOG, LOCK, TICKET = "failure.txt", "train.log", ".lock", "slurm-job.txt"
PLAN, COMMAND, CODE, CURVES = "plan.json", "command.txt", "code", "curves.png"
_CLAIM_SECONDS = 0.5  # `status` holds a free lock for an instant while it looks


class BusyError(Exception):
    """Another process is training this run."""


class Ticket(NamedTuple):
    """A Slurm job's id, and the clusters that it was submitted to if those were named."""

    job: str
    clusters: str = ""


class RunDirectory:
    """One run's directory, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.resume, self.model = path / "resume", path / "model"

    def record(self) -> Record | None:
        """Return the run's record, if the run is finished and whole."""
        return record_in(self.path)

    def write(self, record: Record) -> None:
        """Write the record, which marks the run as finished."""
        write_text(self.path / RESULT, record_text(record))
        (self.path / PLAN).unlink(missing_ok=True)

    def plan(self) -> RunPlan | None:
        """Return the planned settings of an unfinished run, if they have been saved."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self.path / PLAN).read_bytes(), type=RunPlan)
        return None

    def write_plan(self, plan: RunPlan) -> None:
        """Save the run's planned settings."""
        write_text(self.path / PLAN, msgspec.json.encode(plan).decode())

    def has_model(self, *, verified: bool) -> bool:
        """Return whether the run has a saved model.

        `verified` also checks its checksums, which is too slow for a large sweep.
        """
        return is_whole(self.model) if verified else (self.model / MANIFEST).exists()

    def is_held(self) -> bool:
        """Return whether some process is working on the run."""
        return is_held(self.path / LOCK)

    def failure(self) -> str | None:
        """Return the first line of the run's last error, if it has failed."""
        try:
            return (self.path / FAILURE).read_text("utf-8", "replace").partition("\n")[0]
        except OSError:
            return None

    def has_failed_since(self, moment: float) -> bool:
        """Return whether the run's last failure came after a time, in seconds since the epoch."""
        with suppress(OSError):
            return (self.path / FAILURE).stat().st_mtime >= moment
        return False

    def ticket(self) -> Ticket | None:
        """Return the Slurm job that was last submitted for this run."""
        try:
            return Ticket(*(self.path / TICKET).read_text("utf-8", "replace").split()[:2] or [""])
        except OSError:
            return None

    def record_failure(self, cause: str) -> None:
        """Write why the run failed, if that can be done."""
        with suppress(OSError):  # the cause may be a full disk
            write_text(self.path / FAILURE, cause + "\n")

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Lock the run inside the block. The operating system frees the lock if this process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.path / LOCK, _CLAIM_SECONDS))
            except TimeoutError:
                raise BusyError from None
            remove_partial(self.path)
            yield

    @contextmanager
    def logging(self) -> Iterator[None]:
        """Copy treeshift's log into the run's own inside the block."""
        logger = logging.getLogger("treeshift")
        handler = logging.FileHandler(self.path / LOG, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        handler.handleError = lambda record: None  # type: ignore[method-assign]
        logger.setLevel(logging.DEBUG)
        logger.addHandler(handler)
        try:
            logger.debug("Process %d on %s holds this run.", os.getpid(), platform.node())
            yield
        finally:
            logger.removeHandler(handler)
            with suppress(OSError):
                handler.close()

    def take_over(self, other: "RunDirectory") -> None:
        """Continue from another directory's interrupted training, and remove that directory."""
        with suppress(BusyError):
            with other.claim():
                other.resume.rename(self.resume)
            shutil.rmtree(other.path, ignore_errors=True)

    def clear_resume(self) -> None:
        """Delete the state that an unfinished run continues from."""
        shutil.rmtree(self.resume, ignore_errors=True)
