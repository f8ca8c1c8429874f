"""A sweep that is killed at random and relaunched must end exactly as an undisturbed one."""

import random
import signal
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from treeshift.analysis.records.runs import find_runs
from treeshift.experiments.benchmarks.harness import TRAIN, print_rows, timed
from treeshift.parser.errors import TreeshiftError

_BLOWS = (
    ("parent", signal.SIGKILL),
    ("worker", signal.SIGKILL),
    ("parent", signal.SIGINT),
    ("worker", signal.SIGTERM),
    ("parent", signal.SIGTERM),
)
_PATIENCE = 300


def _saved_states(out: Path) -> set[tuple[Path, int]]:
    states = set()
    for path in out.glob("*/resume/state.pt"):
        with suppress(FileNotFoundError):
            states.add((path, path.stat().st_mtime_ns))
    return states


def disturbed_sweep(
    overrides: Sequence[str], out: Path, kills: int, longest_wait: float, after: Callable[[], object] = lambda: None
) -> int:
    """Run a sweep, and kill it at a random moment after each new checkpoint.

    Call `after` each time, and finish the sweep.

    Returns the blows dealt.
    """
    command, draw, dealt = [*TRAIN, *overrides, f"out_dir={out}"], random.Random(0), 0
    process = None
    try:
        while dealt < kills:
            if process is None or process.poll():
                # A shell's background job ignores SIGINT, and its children would inherit that.
                process = subprocess.Popen(
                    command, stderr=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
                )
            before, deadline = _saved_states(out), time.monotonic() + _PATIENCE
            while process.poll() is None and not _saved_states(out) - before:
                if time.monotonic() > deadline:
                    raise TreeshiftError("The sweep saved no state to resume from.")
                time.sleep(0.01)
            time.sleep(draw.uniform(0, longest_wait))
            if process.poll() is not None:
                if process.returncode and dealt:
                    continue
                break
            victim, blow = _BLOWS[dealt % len(_BLOWS)]
            with suppress(psutil.Error, IndexError):
                workers = [
                    c for c in psutil.Process(process.pid).children() if "launch.worker" in " ".join(c.cmdline())
                ]
                (process if victim == "parent" else draw.choice(workers)).send_signal(blow)
                dealt += 1
                if victim == "parent":
                    process.wait()
    except BaseException:
        if process is not None:
            process.kill()
        raise
    after()
    if process is not None:
        process.wait()
    timed(command)
    return dealt


def outcomes(out: Path) -> dict[str, Any]:
    """Return everything about a sweep's results that must not depend on interruptions."""
    found = {}
    for run in sorted(out.iterdir()):
        record = find_runs(run).runs[0].record
        files = {
            path.name: path.read_bytes() for folder in ("predictions", "counts") for path in (run / folder).iterdir()
        }
        found[run.name] = {
            "scores": record.scores,
            "scores of the joint checkpoint": record.joint,
            "best checkpoints": record.targets,
            "files": files,
            "resume state left behind": (run / "resume").exists(),
        }
    return found


def resumed(out: Path) -> int:
    """Return how many of a sweep's runs were resumed."""
    return sum(run.record.resumed_from_update > 0 for run in find_runs(out).runs)


def run(options: Namespace, folder: Path) -> None:
    """Print whether a sweep that is killed at random ends like an undisturbed one."""
    grid = ["-m", "size=300", "small_size=300", "max_updates=60", "recipe.evaluate_every=20", "threads=1", "workers=2"]
    grid += ["method=mtl_shared,mtl_unshared", "w=0.2,0.5,0.8,0.9", "seeds=paper"]
    timed([*TRAIN, *grid, f"out_dir={folder / 'calm'}"])
    dealt = disturbed_sweep(grid, folder / "killed", 10, 3.0)
    calm, killed = outcomes(folder / "calm"), outcomes(folder / "killed")
    equal = sum(killed.get(name) == outcome for name, outcome in calm.items())
    header = ("Runs", "Kills", "Runs that resumed", "Runs with identical predictions")
    print_rows(header, [(len(calm), dealt, resumed(folder / "killed"), equal)])
    if equal < len(calm):
        raise TreeshiftError("Some results differ.")
