"""The Hydra app behind `treeshift-train`, and how a Hydra launcher's jobs reach it."""

import copy
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf, open_dict, read_write

from treeshift.experiments.config.overrides import literally, parse, quote
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.runs.job import Job, Outcome, run_job_when_free


def launcher_overrides(job: Job) -> list[str]:
    """Return the overrides that point a Hydra launcher's job at its run directory, where the `Job` is saved."""
    return [f"hydra.sweep.dir={quote(str(job.directory.parent.absolute()))}", f"hydra.sweep.subdir={quote(job.name)}"]


def job_config(master: DictConfig, overrides: list[str]) -> DictConfig:
    """Return a job's config as it was resolved at launch. The YAML files may have changed since."""
    sweep = OmegaConf.create({"dir": parse(overrides[0]).value(), "subdir": parse(overrides[1]).value()})
    job = Job.load(Path(sweep.dir, sweep.subdir))
    config = copy.deepcopy(OmegaConf.masked_copy(master, "hydra"))
    OmegaConf.copy_cache(master, config)
    with read_write(config), open_dict(config):
        config.merge_with(literally(job.config), {"hydra": {"sweep": sweep, "overrides": {"task": job.overrides}}})
    return config


@hydra.main(config_path="pkg://treeshift.conf", config_name="config", version_base="1.3")
def task(config: DictConfig) -> Outcome:
    """Run one job under a Hydra launcher. On this machine, the sweeper's own workers call `run_job` directly."""
    return run_job_when_free(Job.load(Path(HydraConfig.get().runtime.output_dir)), Pairings(downloads=True))
