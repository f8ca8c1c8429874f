"""`treeshift-train`: the one Hydra entry point."""

import sys
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from treeshift.experiments.config.overrides import quoted
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.launch import sweeper
from treeshift.experiments.runs.job import Job, Outcome, run_job_when_free
from treeshift.parser.errors import TreeshiftError


@hydra.main(config_path="pkg://treeshift.conf", config_name="config", version_base="1.3")
def task(config: DictConfig) -> Outcome:
    """One job under a Hydra launcher. On this machine the sweeper's own workers call `run_job` directly."""
    runtime = HydraConfig.get()
    plain = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    return run_job_when_free(
        Job(Path(runtime.runtime.output_dir), plain, list(runtime.overrides.task)), Pairings(downloads=True)
    )


def main() -> None:
    sweeper.register()
    try:
        sys.argv[1:] = [argument if argument.startswith("-") else quoted(argument) for argument in sys.argv[1:]]
        task()
    except TreeshiftError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
