"""treeshift's Hydra sweeper, and the same machinery for commands that are not Hydra apps."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from hydra import initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.plugins import sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from treeshift.experiments.config import schema
from treeshift.experiments.config.overrides import quote, quoted
from treeshift.experiments.display import log_to_console
from treeshift.experiments.launch.grid import Grid
from treeshift.experiments.launch.session import Session
from treeshift.parser.errors import TreeshiftError

# Hydra only accepts plugins under this package. A real module there would be imported by every
# other Hydra application in the environment, so `register` makes the name an alias of this one.
_PLUGIN_MODULE = "hydra_plugins.treeshift"


class Sweeper(sweeper.Sweeper):
    __module__ = _PLUGIN_MODULE

    def __init__(self, **options: Any) -> None:
        """The options are read from the config of each preset instead."""

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.context, self.task, self.master = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> None:
        log_to_console()
        try:
            session = _session(self.context, self.task, self.master, downloads=True)
            session.run(arguments, sweep=bool({"-m", "--multirun"} & set(sys.argv)))
        except TreeshiftError as error:
            sys.exit(str(error))  # anything else would reach the user as Hydra's traceback


def register() -> None:
    schema.register()
    Plugins.instance().register(Sweeper)
    sys.modules.setdefault("hydra_plugins", ModuleType("hydra_plugins"))
    sys.modules[_PLUGIN_MODULE] = sys.modules[__name__]


def _session(context: HydraContext, task: TaskFunction | None, master: DictConfig, *, downloads: bool) -> Session:
    launcher = None
    if task is not None and not master.hydra.launcher._target_.endswith(".BasicLauncher"):
        launcher = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=task, config=master)
    lines = [line for line in master.hydra.overrides.hydra if not line.startswith("hydra.mode")]
    return Session(Grid(context.config_loader, lines), master, launcher, downloads=downloads)


@contextmanager
def open_session(
    arguments: Sequence[str], *, config_dir: str | None = None, task: TaskFunction | None = None
) -> Iterator[tuple[Session, list[str]]]:
    """A session and the arguments for it. Without a `task` it only plans, and downloads nothing."""
    from hydra._internal.callbacks import Callbacks

    register()
    lines = [quoted(argument) for argument in arguments]
    if config_dir:
        lines.append(f"hydra.searchpath=[{quote(f'file://{Path(config_dir).absolute()}')}]")
    with initialize_config_module("treeshift.conf", job_name="train", version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
        master = Grid(loader).compose(lines)
        context = HydraContext(config_loader=loader, callbacks=Callbacks(master))
        yield _session(context, task, master, downloads=task is not None), list(master.hydra.overrides.task)
