"""One job, under any launcher: claim the run, do what is left of it, and say how it went."""

import logging
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from treeshift.experiments.config.schema import from_plain
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.runs.rundir import FAILURE, BusyError, RunDirectory
from treeshift.experiments.runs.spec import RunSpec, resolve
from treeshift.parser.errors import DataError, TreeshiftError
from treeshift.parser.files import write_text

log = logging.getLogger(__name__)

Report = Callable[[int, int, str], None]  # updates made, updates expected, the latest dev scores


@dataclass(frozen=True)
class Job:
    directory: Path
    config: dict[str, Any]  # resolved, without Hydra's own section
    overrides: list[str]
    single: bool = False
    hydra: str = field(default="", repr=False)  # Hydra's section as YAML, unless Hydra writes .hydra/ itself

    @property
    def name(self) -> str:
        return self.directory.name


@dataclass(frozen=True)
class Outcome:
    state: Literal["done", "failed", "busy"]
    message: str = ""


def answers(result: dict[str, Any], spec: RunSpec) -> bool:
    """A source-only run may have been scored on other small treebanks than this one."""
    if spec.choices.method.trains_on != "large":
        return True
    side = spec.pairing.sides["small"]
    scored = [(target["name"], target["version"], target["evaluation"]) for target in result["targets"].values()]
    return (side.name, side.identity["version"], side.whole.evaluation) in scored


def work_left(spec: RunSpec, run: RunDirectory) -> Literal["train", "score"] | None:
    result = run.result()
    if result is None or (spec.config.save_model and not run.has_model()):
        return "train"
    if not answers(result, spec):
        return "score" if run.has_model() else "train"
    return None


def summarise(result: dict[str, Any]) -> str:
    scores = (f"{name} {s['dev']['las']:.2f} / {s['test']['las']:.2f}" for name, s in result["scores"].items())
    return "LAS dev / test: " + ", ".join(scores)


def run_job(job: Job, pairings: Pairings, report: Report = lambda *_: None) -> Outcome:
    """Never raises for a failure of the run: its cause goes to the directory and to the outcome."""
    run = RunDirectory(job.directory)
    try:
        with run.claim(), run.logging():
            try:
                return Outcome("done", summarise(_work(job, run, pairings, report)))
            except Exception as error:
                log.debug("The run failed.\n%s", traceback.format_exc())
                cause = str(error) if isinstance(error, TreeshiftError) else f"{type(error).__name__}: {error}"
                run.record_failure(cause)
                return Outcome("failed", cause)
    except BusyError:
        return Outcome("busy")
    except OSError as error:
        return Outcome("failed", f"Cannot write to {job.directory}: {error.strerror}.")


def run_job_when_free(job: Job, pairings: Pairings, report: Report = lambda *_: None) -> Outcome:
    """Waits while another process holds the run, which usually leaves nothing to do."""
    if (outcome := run_job(job, pairings, report)).state == "busy":
        log.info("Another process is training this run; waiting for it.")
    while outcome.state == "busy":
        time.sleep(1)
        outcome = run_job(job, pairings, report)
    return outcome


def _work(job: Job, run: RunDirectory, pairings: Pairings, report: Report) -> dict[str, Any]:
    from treeshift.experiments.runs import training

    (run.path / FAILURE).unlink(missing_ok=True)
    spec = resolve(from_plain(job.config), pairings, in_sweep=True)
    if spec.name != job.name:
        raise DataError("The data changed after this sweep was launched. Launch it again.")
    work, result = work_left(spec, run), run.result()
    for notice in spec.notices:
        log.debug("Note: %s", notice)
    if work == "train" or result is None:
        _write_hydra_files(job)
        result = training.train(spec, run, keep_model=spec.keeps_model(single=job.single), report=report)
    elif work == "score":
        result = training.score_another(spec, run, result)
    run.clear_resume()
    log.debug(summarise(result))
    return result


def _write_hydra_files(job: Job) -> None:
    if job.hydra:
        from omegaconf import OmegaConf

        folder = job.directory / ".hydra"
        write_text(folder / "config.yaml", OmegaConf.to_yaml(OmegaConf.create(job.config)))
        write_text(folder / "overrides.yaml", OmegaConf.to_yaml(OmegaConf.create(job.overrides)))
        write_text(folder / "hydra.yaml", job.hydra)
