"""One job, under any launcher: claim the run, do it, and say how it went."""

import logging
import math
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import yaml

from treeshift.analysis.records.record import Record
from treeshift.analysis.records.runs import RESULT
from treeshift.experiments.config.overrides import literal
from treeshift.experiments.config.validation import checked
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.runs.rundir import FAILURE, BusyError, RunDirectory
from treeshift.experiments.runs.spec import RunSpec, resolve
from treeshift.experiments.runs.stored import with_model
from treeshift.parser.errors import DataError, SettingsError, TreeshiftError
from treeshift.parser.files import write_text
from treeshift.parser.storage.description import WITH_MODEL

log = logging.getLogger(__name__)

Report = Callable[[int, int, str], None]  # updates made, updates expected, the latest dev scores


@dataclass(frozen=True)
class Job:
    """A job is all that a worker needs to do one run."""

    directory: Path
    config: dict[str, Any]  # resolved, without Hydra's own section
    overrides: list[str]
    single: bool = False
    hydra: str = field(default="", repr=False)  # Hydra's section as YAML, unless Hydra writes .hydra/ itself

    @property
    def name(self) -> str:
        """Return its run's name."""
        return self.directory.name


@dataclass(frozen=True)
class Outcome:
    """This is how a job ended. It is "busy" if another process holds the run."""

    state: Literal["done", "failed", "busy"]
    message: str = ""


def summarise(record: Record) -> str:
    """Return a run's scores on one line."""
    if not record.scores:
        return "Trained on every sentence, so it has no scores."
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
    return Outcome("done", summarise(record))


def _attempt(job: Job, run: RunDirectory, pairings: Pairings, report: Report) -> Outcome:
    with run.logging():
        try:
            summary = summarise(_work(job, run, pairings, report))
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

    for name in (FAILURE, RESULT):
        (run.path / name).unlink(missing_ok=True)
    spec = _spec_of(job, pairings)
    for notice in spec.notices:
        log.debug("Note: %s", notice)
    _write_hydra_files(job)
    if spec.scored_on:
        record = scoring.score(spec, run)
    else:
        _take_over_interrupted(spec, run)
        keep_model = job.name.endswith(WITH_MODEL) or spec.keeps_model(single=job.single)
        record = training.train(spec, run, keep_model=keep_model, report=report)
    run.write(record)
    run.clear_resume()
    return record


def _spec_of(job: Job, pairings: Pairings) -> RunSpec:
    """A config can stand for a training and a scoring. The job's name says which of them this is."""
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


def _write_hydra_files(job: Job) -> None:
    if job.hydra:
        from omegaconf import OmegaConf

        folder = job.directory / ".hydra"
        write_text(folder / "config.yaml", OmegaConf.to_yaml(OmegaConf.create(_literally(job.config))))
        write_text(folder / "overrides.yaml", yaml.safe_dump(job.overrides, allow_unicode=True, width=math.inf))
        write_text(folder / "hydra.yaml", job.hydra)


def _literally(value: Any) -> Any:
    """Escape a resolved config, so that it is not interpolated again when it is read back."""
    if isinstance(value, dict):
        return {key: _literally(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literally(item) for item in value]
    return literal(value) if isinstance(value, str) else value
