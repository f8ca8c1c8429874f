"""The Hydra app behind `treeshift-train`."""

from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.runs.job import Job, Outcome, run_job_when_free


@hydra.main(config_path="pkg://treeshift.conf", config_name="config", version_base="1.3")
def task(config: DictConfig) -> Outcome:
    """Run one job under a Hydra launcher. On this machine, the sweeper's own workers call `run_job` directly."""
    runtime = HydraConfig.get()
    plain = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    overrides = cast(list[str], OmegaConf.to_container(runtime.overrides.task, resolve=False))
    return run_job_when_free(Job(Path(runtime.runtime.output_dir), plain, overrides), Pairings(downloads=True))
