"""The cost of the machinery around a large sweep. Its made-up results never leave the temporary folder."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from treeshift.analysis.records.integrity import checksums
from treeshift.analysis.records.record import Measures, Settings, Splits
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.records.tables import HISTORY, table_name, table_path, write_table
from treeshift.experiments.benchmarks.harness import (
    TRAIN,
    TREESHIFT,
    Row,
    chosen_rows,
    italian_pairing,
    measure,
    print_rows,
    timed,
)
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.scoring import Counts, RelationCount

_GRID = ["+experiment=striebel2024", "embedding=word_pos", "recipe=fast"]
_COMPOSED = 50


def _first_job(folder: Path) -> Iterator[Row]:
    out = folder / "first"
    started = time.monotonic()
    process = subprocess.Popen([*TRAIN, *_GRID, f"out_dir={out}"], stderr=subprocess.DEVNULL)
    try:
        while not list(out.glob("*/train.log")):
            if process.poll() is not None:
                raise TreeshiftError("The sweep ended before its first job; is the data there?")
            time.sleep(0.05)
        yield "2,100 runs: until a worker holds the first job", f"{time.monotonic() - started:.1f} s", ""
    finally:
        process.terminate()
        process.wait()


def _make_up_results(grid: list[str], template: Path) -> tuple[int, float]:
    """Returns the number of runs, and the seconds that stock Hydra would need to compose them."""
    record, draw = find_runs(template).runs[0].record, random.Random(0)
    with open_session(grid) as session:
        points = list(islice(session.points(), _COMPOSED))
        started = time.process_time()
        for point in points:
            session.grid.loader.load_sweep_config(session.master, point.overrides)
        each = (time.process_time() - started) / _COMPOSED
        runs = list(session.plan(sweep=True).runs)
    for spec in (planned.spec for planned in runs):
        target, measures = spec.targets[0], {}
        for split in ("dev", "test"):
            lengths = [len(sentence) for sentence in getattr(target.part, split)]
            right = [max(0, length - int(5 * draw.random())) for length in lengths]
            relations = {"dep": RelationCount(sum(lengths), sum(lengths), sum(right))}
            counts = Counts(lengths, right, right, right, relations, list(zip(right, lengths)))
            for kind, columns in counts.tables().items():
                documents = {"document": [0] * len(lengths)} if kind == "sentences" else {}
                write_table(spec.directory, table_name(target.name, split, kind), documents | columns)
            measures[split] = Measures(counts.summary())
        shutil.copy(table_path(template, HISTORY), spec.directory)
        described = replace(next(iter(record.targets.values())), name=target.name, evaluation=target.part.evaluation)
        scores = {target.name: Splits(**measures)}
        made_up = replace(
            record,
            name=spec.name,
            settings=Settings.of(spec.settings),
            targets={target.name: described},
            scores=scores,
            joint=replace(record.joint, scores=scores),
            files=checksums(spec.directory, scores),
        )
        RunDirectory(spec.directory).write(made_up)
    return len(runs), each * len(runs)


def _finished_grid(options: Namespace, folder: Path, seeds: int) -> Iterator[Row]:
    timed([*TRAIN, "pairing=ewt_gum", "mu=0.1", "max_updates=1", f"out_dir={folder / 'template'}"])
    out = folder / "done"
    grid = [*_GRID, f"seed=range({seeds})", f"out_dir={out}"]
    runs, composing = _make_up_results(grid, next((folder / "template").iterdir()))
    commands = {
        f"relaunch (stock Hydra composes it in {composing:.0f} s)": [*TRAIN, *grid],
        "status": [*TREESHIFT, "status", str(out)],
        "runs": [*TREESHIFT, "runs", str(out)],
        "load_results": [sys.executable, "-c", f"from treeshift.analysis import *; load_results({str(out)!r})"],
        "plot": [*TREESHIFT, "plot", str(out), "-x", "mu", "-o", str(folder / "plot.png")],
        "report": [*TREESHIFT, "report", str(out), "-o", str(options.keep / f"report-{runs}.html")],
        "plan": [*TREESHIFT, "plan", *grid],
        "figures": [*TREESHIFT, "figures", str(out), "-o", str(folder / "figures")],
    }
    if seeds > 1:  # such a page would be too large for a browser
        del commands["report"]
    for name, command in commands.items():
        seconds, megabytes = timed(command)
        yield f"{runs:,} runs: {name}", f"{seconds:.1f} s", f"{megabytes:.0f} MB"
    if Path(options.baseline).exists():
        _as_format_2(out)
        seconds, megabytes = timed([options.baseline, "-P", "-m", "treeshift.experiments.cli", "status", str(out)])
        yield f"{runs:,} runs: status, in the earlier release", f"{seconds:.1f} s", f"{megabytes:.0f} MB"
    shutil.rmtree(out)


def _as_format_2(out: Path) -> None:
    """Rewrite the made-up results so that version 0.2 reads them."""
    for run in find_runs(out).runs:
        RunDirectory(run.path).write(replace(run.record, format=2, launch=None))


def _workers(folder: Path) -> Iterator[Row]:
    grid = ["-m", "method=stl_small", "seed=1,2,3,4", "threads=1"]
    one, two = (timed([*TRAIN, *grid, f"workers={n}", f"out_dir={folder / f'workers{n}'}"])[0] for n in (1, 2))
    yield f"Four runs, two workers against one ({two:.0f} s and {one:.0f} s)", f"{one / two:.2f}x", ""


def _first_update(options: Namespace, folder: Path) -> Iterator[Row]:
    times = [
        measure(options, "treeshift", "first_update", overrides=[*run, f"out_dir={folder / 'update'}"])["seconds"]
        for run in (["pairing=ewt_gum", "max_updates=1", "threads=1", f"seed={n}"] for n in range(options.repeats))
    ]
    yield "EWT + GUM: from a ready worker to its first update", f"{median(times):.1f} s", ""


def _cpu_seconds(command: list[str]) -> float:
    """Return the time that a command and its workers take on one core."""
    one_core = {min(os.sched_getaffinity(0))}
    started = time.monotonic()
    subprocess.run(command, check=True, capture_output=True, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    return time.monotonic() - started


def _estimates(options: Namespace, folder: Path) -> Iterator[Row]:
    italian = ["-m", *italian_pairing(options), "threads=1"]
    sweeps = {
        "50 runs of a few seconds": [*italian, "size=100", "small_size=100", "recipe.epochs=12", "seed=range(50)"],
        "34 runs of 10 updates": ["-m", "pairing=sample", "size=100", "max_updates=10", "seed=range(34)", "threads=1"],
        "3 runs of minutes": [*italian, "size=1000,4000,8000"],
    }
    for number, (name, overrides) in enumerate(sweeps.items()):
        overrides = [*overrides, f"out_dir={folder / f'estimates{number}'}"]
        planned = json.loads(subprocess.check_output([*TREESHIFT, "plan", *overrides, "--json"]))["core_seconds"]
        seconds = _cpu_seconds([*TRAIN, *overrides])
        training = sum(run.record.cost.seconds for run in find_runs(folder / f"estimates{number}").runs)
        yield f"{name}: `plan`'s estimate against the {seconds:.0f} s taken", f"{planned / seconds:.2f}x", ""
        yield f"{name}: time outside training and dev evaluation", f"{1 - training / seconds:.0%}", ""


def run(options: Namespace, folder: Path) -> None:
    """Print the time and the memory of each command on a large sweep."""
    parts = {
        "first": lambda: _first_job(folder),
        "update": lambda: _first_update(options, folder),
        "2100": lambda: _finished_grid(options, folder, 1),
        "21000": lambda: _finished_grid(options, folder, 10),
        "estimates": lambda: _estimates(options, folder),
        "workers": lambda: _workers(folder),
    }
    print_rows(("Measure", "Result", "Peak memory"), chosen_rows(options, parts))
