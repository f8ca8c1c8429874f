"""treeshift's Hydra sweeper, and the same machinery for commands that are not Hydra apps."""

import copy
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

from hydra.core.hydra_config import HydraConfig
from hydra.plugins import sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from treeshift.conf.schema import Config
from treeshift.experiments.config import components, hydra_internals
from treeshift.experiments.config.overrides import quote, quoted
from treeshift.experiments.config.validation import checked
from treeshift.experiments.display import log_to_console
from treeshift.experiments.launch.app import job_config
from treeshift.experiments.launch.grid import Grid, explain, for_master
from treeshift.experiments.launch.session import Session
from treeshift.parser.errors import SettingsError

_ALWAYS = ("out_dir", "device", "precision", "fail_fast", "pairing", "method", "embedding", "recipe")


class Sweeper(sweeper.Sweeper):
    """The Hydra sweeper that names, skips and resumes the runs."""

    __module__ = hydra_internals.PLUGIN_MODULE

    def __init__(self, **options: Any) -> None:
        """Ignore the options, which are read from the config of each preset instead."""

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        """Store the context, task function and config that Hydra passes before a sweep."""
        self.context, self.task, self.master = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> None:
        """Run every point of the grid."""
        log_to_console()
        with closing(_session(self.context.config_loader, self.task, self.master)) as session:
            session.run(sweep="--multirun" in sys.argv)


def register() -> None:
    """Make treeshift's schema and sweeper known to Hydra."""
    hydra_internals.register_schema()
    hydra_internals.register_sweeper(Sweeper, sys.modules[__name__])


def typed_overrides(master: DictConfig, kind: str) -> list[str]:
    """Return a launch's "task" or "hydra" overrides as they were typed, with no interpolation resolved."""
    return cast(list[str], OmegaConf.to_container(master.hydra.overrides[kind], resolve=False))


def grid_of(loader: hydra_internals.ConfigLoader, master: DictConfig) -> Grid:
    """Return the grid of a launch."""
    HydraConfig.instance().set_config(copy.deepcopy(master))  # for ${hydra:...}
    lines = [line for line in typed_overrides(master, "hydra") if not line.startswith("hydra.mode")]
    return Grid(loader, lines, master)


def _session(loader: hydra_internals.ConfigLoader, task: TaskFunction | None, master: DictConfig) -> Session:
    if absent := sorted(set(_ALWAYS) - set(master)):
        raise SettingsError(
            f"The config {master.hydra.job.config_name} has no {absent[0]}. A config of your own starts with "
            "`defaults: [config, _self_]`, and these keys cannot be deleted."
        )
    components.use_sources({})
    grid = grid_of(loader, master)
    try:
        _ = [master[key] for key in _ALWAYS]
    except OmegaConfBaseException as error:
        raise SettingsError(explain(error)) from None
    launcher = None
    if task is not None and not master.hydra.launcher._target_.endswith(".BasicLauncher"):
        launcher = hydra_internals.launcher_for(job_config, task, master)
    return Session(grid, master, grid.read(typed_overrides(master, "task")), launcher, downloads=task is not None)


@contextmanager
def open_session(
    arguments: Sequence[str], *, config_dir: str | Path | None = None, task: TaskFunction | None = None
) -> Iterator[Session]:
    """Yield a session for these overrides. Without a `task` it only plans, and downloads nothing."""
    register()
    lines = [quoted(argument) for argument in arguments]
    if config_dir:
        lines.append(f"hydra.searchpath=[{quote(f'file://{Path(config_dir).absolute()}')}]")
    with hydra_internals.open_loader() as loader:
        master = Grid(loader).compose(for_master(lines, loader))
        with closing(_session(loader, task, master)) as session:
            yield session


def configs_of(arguments: Sequence[str]) -> list[Config]:
    """Return the validated config of each point of a sweep, without reading its data."""
    with open_session(arguments) as session:
        return [checked(point.config) for point in session.points()]
