"""Launching a grid: plan it, run what is left, and sum up."""

import logging
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from omegaconf import DictConfig, OmegaConf

from treeshift.analysis.records.runs import Run, find_runs
from treeshift.experiments.config.overrides import quote
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.display import grid_size
from treeshift.experiments.launch.board import Board
from treeshift.experiments.launch.grid import Grid
from treeshift.experiments.launch.planning import Plan, Planned, make_plan
from treeshift.experiments.launch.pool import run_locally
from treeshift.experiments.launch.slurm import asks_for_gpus, run_on_slurm
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.job import Job, run_job_when_free, summarise
from treeshift.experiments.runs.rundir import BusyError, RunDirectory
from treeshift.parser.errors import SettingsError, TreeshiftError

log = logging.getLogger(__name__)

_MOST_LISTED = 20


class Session:
    """A session plans and runs sweeps. `master` is the composed config, and `launcher` is None for this machine."""

    def __init__(self, grid: Grid, master: DictConfig, launcher: Any = None, *, downloads: bool = True) -> None:
        self.grid, self.master, self.launcher = grid, master, launcher
        self.pairings = Pairings(downloads=downloads)
        self._noted: set[str] = set()
        self.slurm = "SlurmLauncher" in master.hydra.launcher._target_
        if master.hydra.sweep.dir != master.out_dir or any(
            line.startswith(("hydra.run.dir", "hydra.sweep.subdir")) and not line.endswith("=unplanned")
            for line in grid.hydra_overrides
        ):
            raise SettingsError("Runs are named by their settings. Choose where they go with out_dir=FOLDER.")
        if launcher is None and master.hydra.callbacks:
            log.info("Note: on this machine's workers, Hydra's per-job callbacks are not called.")

    @property
    def _on_cluster_gpus(self) -> bool:
        return self.slurm and self.master.device != "cpu" and asks_for_gpus(self.master.hydra.launcher)

    def plan(self, arguments: Sequence[str], *more: Sequence[str], sweep: bool) -> Plan:
        """Plan the runs of one command, and of `more` that share its launch."""
        points = [point for command in (arguments, *more) for point in self.grid.points(self._with_precision(command))]
        return make_plan(points, self.pairings, in_sweep=sweep or len(points) > 1)

    def _with_precision(self, arguments: Sequence[str]) -> Sequence[str]:
        if self.slurm and self.master.precision == "auto":  # the login node's hardware says nothing
            return [*arguments, f"precision={'bf16' if self._on_cluster_gpus else 'fp32'}"]
        return arguments

    def run(self, arguments: Sequence[str], *more: Sequence[str], sweep: bool) -> Plan:
        """Do what is left of these commands' runs, and raise unless every one ends with a result."""
        plan = self.plan(arguments, *more, sweep=sweep)
        plan.require_sound()
        if self.launcher is None and self.master.device.startswith("cuda"):
            from treeshift.parser.devices import pick_device

            pick_device(self.master.device)
        for notice in (notice for notice in plan.notices if notice not in self._noted):
            log.info("Note: %s", notice)
        self._noted |= plan.notices.keys()
        single, pending = not sweep and plan.points == 1, plan.pending
        finished = [planned for planned in plan.runs.values() if not planned.steps]
        _tidy(finished)
        if not single:
            verb = "is" if len(finished) == 1 else "are"
            log.info("%s; %d %s done.", grid_size(plan.points, len(plan.runs)), len(finished), verb)
        work = {p.spec.name: estimates.core_seconds(p.spec, 1) for p in pending if p.trains}
        with Board(len(pending), work) as board, _terminate_as_interrupt():
            try:
                for stage in plan.stages():
                    failed = {job.directory for job, _ in board.failed}
                    chosen = [p for p in stage if not any(need.spec.directory in failed for need in p.after)]
                    if chosen and not (failed and self.master.fail_fast):
                        self._launch(chosen, board, single)
            except KeyboardInterrupt:
                queued = " Submitted jobs stay in the queue." if self.slurm else ""
                log.info("Interrupted.%s Repeat the command to continue.", queued)
                raise
        _sum_up(plan, board, single)
        return plan

    def finished_runs(self, arguments: Sequence[str]) -> list[Run]:
        """Return the runs of a sweep that is done, in its grid's order."""
        planned_runs = self.plan(arguments, sweep=True).runs
        return [planned.elsewhere or find_runs(path).runs[0] for path, planned in planned_runs.items()]

    def _launch(self, chosen: Sequence[Planned], board: Board, single: bool) -> None:
        config = chosen[0].spec.config
        if self.launcher is None:
            environment = dict(self.master.hydra.job.env_set)
            section = OmegaConf.to_yaml({"hydra": self.master.hydra})
            jobs = [Job(p.spec.directory, _pinned(p), p.point.given, single, section) for p in chosen]
            if single:
                os.environ.update(environment)
                board.start(jobs[0])
                board.finish(jobs[0], run_job_when_free(jobs[0], self.pairings, partial(board.progress, jobs[0])))
            else:
                run_locally(jobs, config, board, environment)
            return
        if config.workers > 1:
            log.info("Note: workers has no effect under a Hydra launcher.")
        # A job that cannot use the GPU that it asked for must fail, not crawl on the CPU.
        device = ["device=cuda"] if self._on_cluster_gpus and config.device == "auto" else []
        jobs = [Job(p.spec.directory, p.point.config, _launcher_overrides(p, single) + device) for p in chosen]
        if self.slurm:
            pairs, most = [(job, p.spec) for job, p in zip(jobs, chosen)], self.master.hydra.sweeper.max_array
            run_on_slurm(pairs, self.launcher, board, max_array=most, fail_fast=config.fail_fast)
            return
        for job, returned in zip(jobs, self.launcher.launch([job.overrides for job in jobs], initial_job_idx=0)):
            board.finish(job, returned.return_value)


def _pinned(planned: Planned) -> dict[str, Any]:
    """Return the config with the precision that named the run, whichever GPU it lands on."""
    return planned.point.config | {"precision": planned.spec.settings["precision"]}


def _launcher_overrides(planned: Planned, single: bool) -> list[str]:
    spec = planned.spec
    extra = ["save_model=true"] if single and spec.config.save_model is None else []
    place = [
        f"hydra.sweep.dir={quote(str(spec.directory.parent.absolute()))}",
        f"hydra.sweep.subdir={quote(spec.name)}",
    ]
    return [*planned.point.overrides, *extra, f"precision={spec.settings['precision']}", *place]


def _tidy(finished: Sequence[Planned]) -> None:
    """Remove the resume state of runs that were killed just after writing their result."""
    for run in (RunDirectory(planned.spec.directory) for planned in finished):
        if run.resume.exists():
            try:
                with run.claim():
                    run.clear_resume()
            except (BusyError, OSError):
                continue


def _sum_up(plan: Plan, board: Board, single: bool) -> None:
    if board.failed:
        lines = [f"  {job.directory}: {cause.partition(chr(10))[0]}" for job, cause in board.failed[:_MOST_LISTED]]
        left = board.total - board.done - len(board.failed)
        heading = f"{len(board.failed)} failed, {board.done} finished" + (f", {left} not run" if left else "")
        raise TreeshiftError("\n".join([f"{heading}. Repeat the command to retry.", *lines]))
    first = next(iter(plan.runs))
    if not single:
        places = {p.shelf or str(path.parent): None for path, p in plan.runs.items()}
        subject = f"All {len(plan.runs):,} runs are" if len(plan.runs) > 1 else "The run is"
        log.info("%s done, in %s.", subject, " and ".join(map(str, places)))
        return
    if found := plan.runs[first].elsewhere:
        log.info("Already done, in %s. %s", found.path, summarise(found.record))
        return
    run = RunDirectory(first)
    if not board.total and (record := run.record()):
        log.info("Already done. %s", summarise(record))
        if not run.has_model(verified=False) and plan.runs[first].spec.config.save_model is None:
            log.info("It kept no model; add save_model=true to train it again and keep one.")
    log.info("Run directory: %s", first)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C inside the block. Only the main thread can handle signals."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
