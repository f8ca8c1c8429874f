"""The runs that a sweep has yet to finish, so that they can be listed before they have a directory.

A launch leaves a list in its `out_dir`, and holds a lock on it for as long as it lives.
"""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from treeshift.analysis.records.record import RunPlan
from treeshift.parser.files import replacing
from treeshift.parser.locks import is_held, locked

_FOLDER = ".sweeps"


class Sweep(msgspec.Struct):
    """The pending runs of one launch, by the names of their directories."""

    started: float
    runs: dict[str, RunPlan]


@contextmanager
def announced(plans: Mapping[Path, RunPlan]) -> Iterator[None]:
    """List these runs, which are given by their directories, as queued inside the block."""
    with ExitStack() as stack:
        for out_dir in {directory.parent for directory in plans}:
            own = {directory.name: plan for directory, plan in plans.items() if directory.parent == out_dir}
            with suppress(OSError):  # a job will say that it cannot write there
                stack.enter_context(_listed(out_dir / _FOLDER, Sweep(time.time(), own)))
        yield


@contextmanager
def _listed(folder: Path, sweep: Sweep) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    for path in set(folder.glob("*.json")) - set(_live_lists(folder)):
        _remove(path)
    path = folder / f"{uuid.uuid4().hex[:12]}.json"
    try:
        with locked(path.with_suffix(".lock")):
            with replacing(path) as scratch:
                scratch.write_bytes(msgspec.json.encode(sweep))
            yield
    finally:
        _remove(path)
        with suppress(OSError):
            folder.rmdir()


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_suffix(".lock").unlink(missing_ok=True)


def _live_lists(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*.json")) if is_held(path.with_suffix(".lock"))]


def live_sweeps(out_dir: Path) -> Sequence[Sweep]:
    """Return the sweeps that are running in a folder."""
    sweeps = []
    for path in _live_lists(out_dir / _FOLDER):
        with suppress(OSError, msgspec.DecodeError):  # it has just ended
            sweeps.append(msgspec.json.decode(path.read_bytes(), type=Sweep))
    return sweeps
