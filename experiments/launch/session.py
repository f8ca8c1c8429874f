"""Launching a grid: plan it, run what is left, and sum up."""

import logging
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from treeshift.analysis.records.conditions import split_by
from treeshift.analysis.records.listing import labels_of
from treeshift.analysis.records.record import Launch
from treeshift.analysis.records.runs import Run
from treeshift.conf.schema import Config
from treeshift.experiments import machine
from treeshift.experiments.config import components
from treeshift.experiments.config.requests import Request
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.display import grid_size
from treeshift.experiments.launch.app import launcher_overrides
from treeshift.experiments.launch.board import Board
from treeshift.experiments.launch.finished_runs import follow_up
from treeshift.experiments.launch.grid import Axes, Grid, Point
from treeshift.experiments.launch.planning import Plan, Planned, make_plan
from treeshift.experiments.launch.pool import Workers, run_locally, workers_for
from treeshift.experiments.launch.slurm import asks_for_gpus, run_on_slurm
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.job import Job, plan_of, run_job_when_free, summarise
from treeshift.experiments.runs.provenance import project_state
from treeshift.experiments.runs.queue import announced
from treeshift.experiments.runs.rundir import BusyError, RunDirectory
from treeshift.experiments.runs.spec import RunSpec
from treeshift.parser.errors import SettingsError, TreeshiftError
from treeshift.parser.storage.description import models_of_run
from treeshift.parser.system.garbage_collection import collector_paused

log = logging.getLogger(__name__)

_MOST_LISTED = 20


class Session:
    """A session plans and runs the sweeps of one command.

    master: the command's composed config.
    given: the user's overrides. They go into every sweep, and win over a workflow's requests.
    launcher: a Hydra launcher, or None for this machine.
    """

    def __init__(
        self, grid: Grid, master: DictConfig, given: Axes, launcher: Any = None, *, downloads: bool = True
    ) -> None:
        self.grid, self.master, self.given, self.launcher = grid, master, given, launcher
        self.pairings = Pairings(downloads=downloads)
        self._workers = Workers()
        self._noted: set[str] = set()
        self.slurm = "SlurmLauncher" in master.hydra.launcher._target_
        if master.hydra.sweep.dir != master.out_dir or any(
            line.startswith(("hydra.run.dir", "hydra.sweep.subdir")) and not line.endswith("=unplanned")
            for line in grid.hydra_overrides
        ):
            raise SettingsError("Runs are named by their settings. Choose where they go with out_dir=FOLDER.")
        if launcher is None and master.hydra.callbacks:
            log.info("Note: on this machine's workers, Hydra's per-job callbacks are not called.")

    def close(self) -> None:
        """Stop the idle workers that earlier sweeps have left."""
        self._workers.close()

    def _on_cluster_gpus(self, device: str) -> bool:
        return self.slurm and device != "cpu" and asks_for_gpus(self.master.hydra.launcher)

    def _axes(self, request: Request) -> Axes:
        return self.grid.axes_of(request.by_key()) | self.given

    def overrides(self, request: Request) -> list[str]:
        """Return the overrides with which `treeshift-train` would do a request."""
        return [axis.override for axis in self._axes(request).values()]

    def points(self, *requests: Request) -> list[Point]:
        """Return the points of these requests. Without any, they are those of the user's overrides alone."""
        points = [point for request in requests or [Request()] for point in self.grid.points(self._axes(request))]
        return list(map(self._for_cluster, points)) if self.slurm else points

    def _for_cluster(self, point: Point) -> Point:
        """Resolve `device` and `precision` from the Slurm job's resources, and not from the login node's hardware.

        A job that cannot use the GPU that it asked for must fail, and not crawl on the CPU.
        """
        on_gpus = self._on_cluster_gpus(point.config.get("device", "auto"))
        if not on_gpus:
            return replace(point, auto_precision="fp32")
        device = "cuda" if point.config.get("device") == "auto" else point.config.get("device")
        return replace(point, config=point.config | {"device": device}, auto_precision="bf16")

    @collector_paused(all_kept=True)
    def plan(self, *requests: Request, sweep: bool = True) -> Plan:
        """Plan the runs of these requests. Unless `sweep` is set, one point alone counts as a single run."""
        points = self.points(*requests)
        return make_plan(points, self.pairings, in_sweep=sweep or len(points) > 1)

    def trainings(self, request: Request) -> list[RunSpec]:
        """Return the runs of a request that train a model, and raise if any run's settings are invalid."""
        plan = self.plan(request)
        plan.require_sound()
        return [planned.spec for planned in plan.runs if not planned.spec.scored_on]

    def finish(self, *requests: Request) -> list[list[Run]]:
        """Run these requests as one sweep, and return the finished runs of each, in its grid's order."""
        self.run(*requests)
        plans = [self.plan(request) for request in requests]
        return [[planned.done for planned in plan.runs if planned.done] for plan in plans]

    def run(self, *requests: Request, sweep: bool = True) -> Plan:
        """Do the runs of these requests that are not done, and raise unless every one ends with a result."""
        plan = self.plan(*requests, sweep=sweep)
        plan.require_sound()
        for device in {planned.spec.config.device for planned in plan.runs} - {"auto", "cpu"}:
            if self.launcher is None:
                from treeshift.parser.system.devices import require_usable

                require_usable(device)
        for notice in (notice for notice in plan.notices if notice not in self._noted):
            log.info("Note: %s", notice)
        self._noted |= plan.notices.keys()
        single = not sweep and plan.points == 1
        finished = [planned for planned in plan.runs if planned.done]
        _tidy(finished)
        if not single:
            log.info("%s; %d done.", grid_size(len(plan.runs) - plan.evaluations, plan.evaluations), len(finished))
        if plan.pending:
            board = self._train(plan, single)
        follow_up(plan)
        if plan.pending:
            _require_success(board)
        _sum_up(plan, single)
        return plan

    def _train(self, plan: Plan, single: bool) -> Board:
        """Do the pending runs, stage by stage, and return the board that says how they ended."""
        work = {
            p.directory.name: estimates.core_seconds(p.spec, machine.matrix_rate()) for p in plan.pending if p.trains
        }
        project = project_state()
        plans = {
            p.directory: plan_of(p.spec, p.point.config, project, work.get(p.directory.name, 0)) for p in plan.pending
        }
        labels = labels_of([*plans.values(), *(p.done.record for p in plan.runs if p.done)])
        with (
            announced(plans) as sweeps,
            Board(len(plan.pending), work, labels, sweeps) as board,
            _terminate_as_interrupt(),
        ):
            for sweep in sweeps if self.launcher is None else ():  # until the first runs show the real pace
                sweep.expect_end_in(sum(work.values()) / min(len(plans), workers_for(plan.pending[0].spec)))
            try:
                for stage in plan.stages():
                    failed = {job.directory for job, _ in board.failed}
                    chosen = [p for p in stage if p.after not in failed]
                    for alike in split_by(chosen, self._machine_settings).values():
                        if not (board.failed and alike[0].spec.config.fail_fast):
                            self._launch(alike, board, single, project)
            except KeyboardInterrupt:
                queued = " Submitted jobs stay in the queue." if self.slurm else ""
                log.info("Interrupted.%s Repeat the command to continue.", queued)
                raise
        return board

    def _machine_settings(self, planned: Planned) -> tuple[Any, ...]:
        """Return the settings that runs must share to be given to one pool of workers."""
        config = planned.spec.config
        workers = config.workers if self.launcher else workers_for(planned.spec)
        return workers, config.per_gpu, config.device, config.threads, config.fail_fast

    def _launch(self, chosen: Sequence[Planned], board: Board, single: bool, project: Launch) -> None:
        config = chosen[0].spec.config
        section = "" if self.launcher else OmegaConf.to_yaml({"hydra": self.master.hydra})
        jobs = [_job(planned, single, section, project) for planned in chosen]
        environment = dict(self.master.hydra.job.env_set)
        if self.launcher is None and single:
            os.environ.update(environment)
            for job in jobs:
                board.start(job)
                board.finish(job, run_job_when_free(job, self.pairings, partial(board.progress, job)))
        elif self.launcher is None:
            if (workers := workers_for(chosen[0].spec)) < min(config.workers, len(jobs)):
                log.info("Note: memory allows only %d of these %d runs at a time.", workers, len(jobs))
            with self._workers_of(chosen) as processes:
                run_locally(jobs, replace(config, workers=workers), board, environment, processes)
        else:
            self._submit(jobs, config, board)

    def _workers_of(self, chosen: Sequence[Planned]) -> AbstractContextManager[Workers]:
        """Return the workers for these runs. Fine-tuning may need all the memory, so no idle worker is kept for it."""
        if not any(planned.spec.config.tunes_transformer for planned in chosen):
            return nullcontext(self._workers)
        self.close()
        return closing(self._workers)

    def _submit(self, jobs: Sequence[Job], config: Config, board: Board) -> None:
        if config.workers > 1:
            log.info("Note: workers has no effect under a Hydra launcher.")
        if self.slurm:
            max_array = self.master.hydra.sweeper.max_array
            run_on_slurm(jobs, self.launcher, board, max_array=max_array, fail_fast=config.fail_fast)
            return
        for job in jobs:
            job.save()
        for job, returned in zip(jobs, self.launcher.launch(list(map(launcher_overrides, jobs)), initial_job_idx=0)):
            board.finish(job, returned.return_value)


def _job(planned: Planned, single: bool, hydra_section: str, project: Launch) -> Job:
    """Return a run's job. Its precision is fixed to the one in the run's identity, whichever GPU it gets."""
    config = planned.point.config | {"precision": planned.spec.settings["precision"]}
    return Job(
        planned.directory, config, planned.point.given, single, hydra_section, components.sources_in(config), project
    )


def _tidy(finished: Sequence[Planned]) -> None:
    """Remove the resume state of runs that were killed just after writing their result."""
    for run in (RunDirectory(planned.directory) for planned in finished if _in_out_dir(planned)):
        if run.resume.exists():
            try:
                with run.claim():
                    run.clear_resume()
            except (BusyError, OSError):
                continue


def _require_success(board: Board) -> None:
    if board.failed:
        lines = [f"  {job.directory}: {cause.partition(chr(10))[0]}" for job, cause in board.failed[:_MOST_LISTED]]
        left = board.total - board.done - len(board.failed)
        heading = f"{len(board.failed)} failed, {board.done} finished" + (f", {left} not run" if left else "")
        raise TreeshiftError("\n".join([f"{heading}. Repeat the command to retry.", *lines]))


def _sum_up(plan: Plan, single: bool) -> None:
    if single:
        _sum_up_single(plan)
        return
    places = dict.fromkeys(map(_folder_of, plan.runs))
    subject = f"All {len(plan.runs):,} runs are" if len(plan.runs) > 1 else "The run is"
    log.info("%s done, in %s.", subject, " and ".join(places))


def _in_out_dir(planned: Planned) -> bool:
    return planned.directory.parent == planned.spec.directory.parent and not (planned.done and planned.done.exported)


def _folder_of(planned: Planned) -> str:
    """Return the `out_dir` or the `done_in` that holds a run."""
    return str(planned.directory.parent if _in_out_dir(planned) else planned.spec.config.done_in)


def _sum_up_single(plan: Plan) -> None:
    for done in filter(None, (planned.done for planned in plan.runs)):
        log.info("Already done. %s", summarise(done.record, single=True))
    training, *scorings = plan.runs
    place = training.done.path if training.done else training.directory
    if training.done and not any(map(Path.exists, models_of_run(place))) and training.spec.config.save_model is None:
        log.info("It kept no model; add save_model=true to train it again and keep one.")
    for scoring in scorings:
        if not scoring.done or scoring.done.path != place:
            name = scoring.spec.targets[0].name
            log.info("Its scores on %s: %s", name, scoring.done.path if scoring.done else scoring.directory)
    log.info("Run directory: %s", place)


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
