"""Everything that treeshift uses of Hydra beyond its documented API. tests/test_hydra.py fails when that changes."""

import argparse
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import resources
from pathlib import Path
from types import ModuleType
from typing import Any

from hydra import initialize_config_module
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, RangeSweep
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.types import HydraContext, RunMode, TaskFunction
from omegaconf import DictConfig

__all__ = ["ConfigLoader", "Override"]

# Hydra only accepts plugins under this package. A real module there would be imported by every
# other Hydra application in the environment, so `register_sweeper` makes the name an alias.
PLUGIN_MODULE = "hydra_plugins.treeshift"


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def parse_override(line: str) -> Override:
    """Read one override by Hydra's grammar."""
    return _parser().parse_overrides([line])[0]


def sweep_length(override: Override) -> float:
    """Return how many values a range has, without listing it, since it may be endless. Other sweeps give 0."""
    values = override.value()
    if isinstance(values, RangeSweep):
        span = (values.stop or 0) - (values.start or 0)
        return abs(span / values.step) if values.step else math.inf
    return 0


def sweep_values(override: Override, loader: ConfigLoader) -> list[str]:
    """Return the values of a swept override, each as it would be typed."""
    override.config_loader = loader  # for glob()
    return list(override.sweep_string_iterator())


def command_line() -> argparse.ArgumentParser:
    """Return the parser of Hydra's own command line."""
    parser = get_args_parser()
    parser.prog = "treeshift-train"
    return parser


def register_sweeper(kind: type, module: ModuleType) -> None:
    """Make a sweeper of this module known to Hydra."""
    Plugins.instance().register(kind)
    sys.modules.setdefault("hydra_plugins", ModuleType("hydra_plugins"))
    sys.modules[PLUGIN_MODULE] = module


@contextmanager
def open_loader() -> Iterator[ConfigLoader]:
    """Yield a loader of treeshift's configs. A Hydra app that calls this gets its own state back afterwards."""
    own_hydra, own_config = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    GlobalHydra.instance().clear()
    try:
        with initialize_config_module("treeshift.conf", job_name="train", version_base="1.3"):
            yield GlobalHydra.instance().config_loader()
    finally:
        GlobalHydra.instance().hydra = own_hydra
        HydraConfig.instance().cfg = own_config


def group_names(loader: ConfigLoader) -> set[str]:
    """Return the config groups, with treeshift's own, which the loader does not list under another --config-path."""
    return {
        *loader.list_groups(""),
        *(each.name for each in resources.files("treeshift.conf").iterdir() if each.is_dir()),
    }


def option_names(loader: ConfigLoader, group: str) -> list[str]:
    """Return a group's options, with treeshift's own."""
    own = (each.name.removesuffix(".yaml") for each in (resources.files("treeshift.conf") / group).iterdir())
    return [*loader.get_group_options(group), *own]


def loader_for(config_path: str | None, config_dir: str | None) -> ConfigLoader:
    """Return the loader that Hydra makes for these values of --config-path and --config-dir."""
    search_path = create_config_search_path(config_path or "pkg://treeshift.conf")
    if config_dir:
        search_path.prepend("command-line", f"file://{Path(config_dir).absolute()}", SearchPathQuery(provider="schema"))
    return ConfigLoaderImpl(search_path)


def compose(loader: ConfigLoader, name: str, lines: Sequence[str]) -> DictConfig:
    """Compose a config, with Hydra's own section and with its sweeps left out."""
    return loader.load_configuration(name, list(lines), RunMode.MULTIRUN)


def launcher_for(loader: ConfigLoader, task: TaskFunction, master: DictConfig) -> Any:
    """Make the Hydra launcher that a config names."""
    context = HydraContext(config_loader=loader, callbacks=Callbacks(master))
    return Plugins.instance().instantiate_launcher(hydra_context=context, task_function=task, config=master)


def submitit_call(overrides: list[str], number: int, name: str) -> tuple[Any, ...]:
    """Return the arguments with which the submitit launcher, called on a node, runs one job."""
    return overrides, "hydra.sweep.dir", number, name, Singleton.get_state()
