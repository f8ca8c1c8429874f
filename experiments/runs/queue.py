"""The runs that a sweep has yet to finish, so that they can be listed before they have a directory.

A launch leaves a list in its `out_dir`, and holds a lock on it for as long as it lives.
"""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import structs

from treeshift.analysis.records.record import RunPlan
from treeshift.parser.system.files import replacing, write_text
from treeshift.parser.system.locks import is_held, locked

_FOLDER = ".sweeps"


class Sweep(msgspec.Struct):
    """The pending runs of one launch, by the names of their directories."""

    started: float
    runs: dict[str, RunPlan]
    file: str = ""  # where this list is

    def _beside(self, suffix: str) -> Path:
        return Path(self.file).with_suffix(suffix)

    def expect_end_in(self, seconds: float) -> None:
        """Record when the sweep is expected to end."""
        with suppress(OSError):
            write_text(self._beside(".end"), str(time.time() + seconds))

    def expected_end(self) -> float:
        """Return the sweep's expected end in seconds since the epoch, or 0 if it is unknown."""
        with suppress(OSError, ValueError):
            return float(self._beside(".end").read_bytes())
        return 0

    def ask_to_cancel(self) -> None:
        """Ask the process that runs the sweep to submit no further Slurm jobs."""
        with suppress(FileNotFoundError):  # it has just ended
            self._beside(".cancel").touch()

    @property
    def is_cancelled(self) -> bool:
        """Return whether `ask_to_cancel` has been called for this sweep, by any process."""
        return self._beside(".cancel").exists()


def seconds_left(sweeps: Sequence[Sweep]) -> float:
    """Return the time until the last of these sweeps is expected to end."""
    return max([0, *(sweep.expected_end() - time.time() for sweep in sweeps)])


@contextmanager
def announced(plans: Mapping[Path, RunPlan]) -> Iterator[list[Sweep]]:
    """Inside the block, list these run directories as queued, so that `treeshift runs` shows them."""
    with ExitStack() as stack:
        sweeps = []
        for out_dir in {directory.parent for directory in plans}:
            own = {directory.name: plan for directory, plan in plans.items() if directory.parent == out_dir}
            with suppress(OSError):  # a job will say that it cannot write there
                sweeps.append(stack.enter_context(_listed(out_dir / _FOLDER, Sweep(time.time(), own))))
        yield sweeps


@contextmanager
def _listed(folder: Path, sweep: Sweep) -> Iterator[Sweep]:
    folder.mkdir(parents=True, exist_ok=True)
    for path in set(folder.glob("*.json")) - set(_live_lists(folder)):
        _remove(path)
    path = folder / f"{uuid.uuid4().hex[:12]}.json"
    try:
        with locked(path.with_suffix(".lock")):
            with replacing(path) as scratch:
                scratch.write_bytes(msgspec.json.encode(sweep))
            yield structs.replace(sweep, file=str(path))
    finally:
        _remove(path)
        with suppress(OSError):
            folder.rmdir()


def _remove(path: Path) -> None:
    for suffix in (".json", ".end", ".cancel", ".lock"):
        path.with_suffix(suffix).unlink(missing_ok=True)


def _live_lists(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*.json")) if is_held(path.with_suffix(".lock"))]


def live_sweeps(out_dir: Path) -> Sequence[Sweep]:
    """Return the sweeps that are running in a folder."""
    sweeps = []
    for path in _live_lists(out_dir / _FOLDER):
        with suppress(OSError, msgspec.DecodeError):  # it has just ended
            sweeps.append(structs.replace(msgspec.json.decode(path.read_bytes(), type=Sweep), file=str(path)))
    return sweeps
