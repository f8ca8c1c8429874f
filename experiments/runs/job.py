"""One job, under any launcher: claim the run, do it, and say how it went."""

import json
import logging
import math
import shlex
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml
from msgspec import structs

from treeshift.analysis.records.record import Launch, Record, RunPlan
from treeshift.analysis.records.runs import RESULT, Run, inspect
from treeshift.experiments.config import components
from treeshift.experiments.config.overrides import literally
from treeshift.experiments.config.validation import checked
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.runs import trash
from treeshift.experiments.runs.provenance import inputs_of, without_nulls
from treeshift.experiments.runs.repeating import overrides_of
from treeshift.experiments.runs.rundir import CODE, COMMAND, FAILURE, BusyError, RunDirectory
from treeshift.experiments.runs.spec import RunSpec, resolve
from treeshift.experiments.runs.stored import with_model
from treeshift.experiments.trackers.tracking import Tracking
from treeshift.parser.errors import DataError, SettingsError, TreeshiftError
from treeshift.parser.plugins.user_code import Sources
from treeshift.parser.storage.description import WITH_MODEL
from treeshift.parser.system.files import write_text

log = logging.getLogger(__name__)

_SAVED_JOB = ".hydra/job.json"
Report = Callable[[int, int, str], None]  # updates made, updates expected, the latest dev scores


@dataclass(frozen=True)
class Job:
    """A job is all that a worker needs to do one run."""

    directory: Path
    config: dict[str, Any]  # resolved, without Hydra's own section
    overrides: list[str]  # as they were given
    single: bool = False
    hydra: str = field(default="", repr=False)  # Hydra's section as YAML, unless Hydra writes .hydra/ itself
    sources: dict[str, Sources] = field(default_factory=dict, repr=False)  # of the user's components
    project: Launch = field(default_factory=lambda: Launch({}))  # where it was launched

    def save(self) -> None:
        """Leave the job in its directory, for a process on another machine."""
        write_text(
            self.directory / _SAVED_JOB,
            json.dumps(vars(self) | {"directory": None, "project": msgspec.to_builtins(self.project)}),
        )

    @classmethod
    def load(cls, directory: Path) -> "Job":
        """Return the job that was saved in a directory."""
        job = cls(**json.loads((directory / _SAVED_JOB).read_bytes()) | {"directory": directory})
        sources, project = msgspec.convert(job.sources, dict[str, Sources]), msgspec.convert(job.project, Launch)
        return replace(job, sources=sources, project=project)

    @property
    def name(self) -> str:
        """Return the name of the job's run."""
        return self.directory.name


@dataclass(frozen=True)
class Outcome:
    """How a job ended. It is "busy" if another process holds the run."""

    state: Literal["done", "failed", "busy"]
    message: str = ""


def summarise(record: Record, *, single: bool) -> str:
    """Return a run's scores on one line. A run of a sweep shows only dev, so that no setting is chosen on test."""
    if not record.scores:
        return "Trained on every sentence, so it has no scores."
    if not single:
        return "dev LAS " + ", ".join(f"{name} {s.dev.las:.2f}" for name, s in record.scores.items())
    return "LAS dev / test: " + ", ".join(
        f"{name} {s.dev.las:.2f} / {s.test.las:.2f}" for name, s in record.scores.items()
    )


def run_job(job: Job, pairings: Pairings, report: Report = lambda *_: None) -> Outcome:
    """Do a run, unless it is finished. A failure is never raised: its cause goes to the directory and the outcome."""
    run = RunDirectory(job.directory)
    try:
        with run.claim():
            record = run.record()
            if record is None or (job.name.endswith(WITH_MODEL) and not run.has_model(verified=True)):
                return _attempt(job, run, pairings, report)
    except BusyError:
        return Outcome("busy")
    except SettingsError as error:
        return Outcome("failed", str(error))
    except OSError as error:
        return Outcome("failed", f"Cannot write to {job.directory}: {error.strerror}.")
    if job.config["save_model"] and not record.model and not run.has_model(verified=False):
        # Another launch, which wanted no model, has finished it meanwhile.
        return run_job(replace(job, directory=with_model(job.directory)), pairings, report)
    return Outcome("done", summarise(record, single=job.single))


def _attempt(job: Job, run: RunDirectory, pairings: Pairings, report: Report) -> Outcome:
    with run.logging():
        try:
            summary = summarise(_work(job, run, pairings, report), single=job.single)
        except Exception as error:
            log.debug("The run failed.\n%s", traceback.format_exc())
            cause = str(error) if isinstance(error, TreeshiftError) else f"{type(error).__name__}: {error}"
            run.record_failure(cause)
            return Outcome("failed", cause)
        log.debug(summary)
        return Outcome("done", summary)


def run_job_when_free(job: Job, pairings: Pairings, report: Report = lambda *_: None) -> Outcome:
    """Run a job, waiting while another process holds its run, which usually leaves nothing to do."""
    if (outcome := run_job(job, pairings, report)).state == "busy":
        log.info("Another process is training this run; waiting for it.")
    while outcome.state == "busy":
        time.sleep(1)
        outcome = run_job(job, pairings, report)
    return outcome


def _work(job: Job, run: RunDirectory, pairings: Pairings, report: Report) -> Record:
    from treeshift.experiments.runs import scoring, training  # they need torch

    if inspect(run.path)[1]:
        log.info("This run was damaged. Its files are kept in %s.", trash.remove_damaged(run.path))
    for name in (FAILURE, RESULT):
        (run.path / name).unlink(missing_ok=True)
    components.use_sources(job.sources)
    spec = _spec_of(job, pairings)
    for notice in spec.notices:
        log.debug("Note: %s", notice)
    plan = plan_of(spec, job.config, job.project)
    _describe(job, spec, plan, run)
    with Tracking(spec.config, run.path, plan) as tracking:
        if spec.scored_on:
            record = scoring.score(spec, run)
        else:
            _take_over_interrupted(spec, run)
            keep_model = job.name.endswith(WITH_MODEL) or spec.keeps_model(single=job.single)
            record = training.train(spec, run, keep_model=keep_model, report=report, on_history=tracking.log)
        record = structs.replace(record, launch=plan.launch)
        run.write(record)
        run.clear_resume()
        tracking.finish(Run(record, run.path))
    return record


def _spec_of(job: Job, pairings: Pairings) -> RunSpec:
    """Return the job's run.

    One config can give both a training run and an evaluation run, and the job's name decides.
    """
    trained = resolve(checked(job.config), pairings, in_sweep=True)
    for spec in (trained, trained.scoring_run):
        if spec and spec.name == job.name.removesuffix(WITH_MODEL):
            return spec
    raise DataError("The data changed after this sweep was launched. Launch it again.")


def _take_over_interrupted(spec: RunSpec, run: RunDirectory) -> None:
    """Continue from where this run stopped under an earlier name, if it did."""
    for name in spec.earlier_names():
        earlier = RunDirectory(run.path.with_name(name))
        if earlier.resume.exists() and not run.resume.exists() and not (earlier.path / RESULT).exists():
            run.take_over(earlier)


def plan_of(spec: RunSpec, config: dict[str, Any], project: Launch, work: float = 0) -> RunPlan:
    """Return a run's settings, launch and expected cost, which are saved before it trains."""
    return RunPlan(
        spec.name, spec.settings, spec.recorded_recipe, structs.replace(project, inputs=inputs_of(config)), work
    )


def _describe(job: Job, spec: RunSpec, plan: RunPlan, run: RunDirectory) -> None:
    """Write what explains a run's directory: its effective config, its command, and the user's code."""
    run.write_plan(plan)
    overrides = overrides_of(plan.settings, plan.launch)
    write_text(run.path / COMMAND, shlex.join(["treeshift-train", *overrides]) + "\n")
    effective = job.config | {"recipe": spec.recorded_recipe, "method": vars(spec.choices.method)}
    effective |= {key: plan.settings.get(key) for key in ("w", "mu")}
    for name, content in (("config", literally(without_nulls(effective))), ("overrides", overrides)):
        text = yaml.safe_dump(content, allow_unicode=True, sort_keys=False, width=math.inf)
        write_text(run.path / ".hydra" / f"{name}.yaml", text)
    if job.hydra:
        write_text(run.path / ".hydra" / "hydra.yaml", job.hydra)
    for module, source in (entry for sources in job.sources.values() for entry in sources.items()):
        write_text(run.path / CODE / f"{module}.py", source.text)
