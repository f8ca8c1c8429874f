"""Everything that treeshift uses of Hydra beyond its documented API. tests/test_hydra.py fails when that changes."""

import argparse
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import cache
from importlib import resources
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from hydra import initialize_config_module
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.grammar import grammar_functions
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import Override, RangeSweep
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.types import HydraContext, RunMode, TaskFunction
from omegaconf import DictConfig

from treeshift.conf.schema import Config

__all__ = ["ConfigLoader", "Override"]

# Hydra only accepts plugins under this package. A real module there would be imported by every
# other Hydra application in the environment, so `register_sweeper` makes the name an alias.
PLUGIN_MODULE = "hydra_plugins.treeshift"


class _ExactRange(RangeSweep):
    """A range in decimal arithmetic. Hydra's own is binary, so that range(0,1.1,0.1) includes its stop."""

    def exact(self) -> tuple[Decimal, Decimal, int]:
        """Return the range's first value, step and length."""
        start, stop, step = (Decimal(str(number)) for number in (self.start, self.stop, self.step))
        return start, step, max(0, math.ceil((stop - start) / step))

    def typed(self, value: Decimal) -> int | float:
        """Return a value of the range as the int or float that Hydra would give."""
        return int(value) if all(isinstance(n, int) for n in (self.start, self.stop, self.step)) else float(value)

    def range(self) -> Any:
        """Return the range's values."""
        start, step, length = self.exact()
        return (self.typed(start + number * step) for number in range(length))


def _sort(*args: Any, sweep: Any = None, list: Any = None, reverse: bool = False) -> Any:
    """Replace Hydra's `sort`, which changes a range's values when it reverses the range."""
    sweep_or_list = {key: value for key, value in (("sweep", sweep), ("list", list)) if value is not None}
    given = args[0] if len(args) == 1 else sweep
    if not isinstance(given, RangeSweep):
        return grammar_functions.sort(*args, **sweep_or_list, reverse=reverse)
    exact = _ExactRange(**vars(given))
    start, step, length = exact.exact()
    if (step < 0) == reverse:
        return given
    ends = exact.typed(start + (length - 1) * step), exact.typed(start - step)
    return replace(given, start=ends[0], stop=ends[1], step=-given.step)


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    functions.functions["sort"] = _sort
    return OverridesParser(functions)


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
    if isinstance(values := override.value(), RangeSweep):
        override._value = _ExactRange(**vars(values))
    return list(override.sweep_string_iterator())


@contextmanager
def lazy_help_allowed() -> Iterator[None]:
    """Let Hydra 1.3 build its argument parser. One of its help texts is no string, which Python 3.14 checks for."""
    parser: Any = argparse.ArgumentParser
    parser._check_help = lambda self, action: None  # this hides the method that it inherits
    try:
        yield
    finally:
        del parser._check_help


def command_line() -> argparse.ArgumentParser:
    """Return the parser of Hydra's own command line."""
    with lazy_help_allowed():
        parser = get_args_parser()
    parser.prog = "treeshift-train"
    return parser


@cache
def register_schema() -> None:
    """Make treeshift's schema known to Hydra."""
    ConfigStore.instance().store(name="treeshift_schema", node=Config)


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
    register_schema()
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


def user_config_files(loader: ConfigLoader, name: str, lines: Sequence[str]) -> list[Path]:
    """Return the YAML files outside treeshift's own that go into a composition."""
    searched = [line.removeprefix("hydra.searchpath=") for line in lines if line.startswith("hydra.searchpath=")]
    if not searched and all(source.scheme() != "file" for source in loader.get_sources()):
        return []
    _, repository = cast(Any, loader)._parse_overrides_and_create_caching_repo(name, list(lines))
    folders = [Path(source.path) for source in repository.get_sources() if source.scheme() == "file"]
    defaults = loader.compute_defaults_list(name, list(lines), RunMode.MULTIRUN).defaults
    paths = (folder / f"{str(each.config_path).removesuffix('.yaml')}.yaml" for each in defaults for folder in folders)
    return [path for path in paths if path.is_file()]


JobConfig = Callable[[DictConfig, list[str]], DictConfig]  # from the launch's config and a job's overrides


class _JobLoader:
    """A config loader that gives each job its saved config.

    Hydra's own would compose the config again on the job's node.
    """

    def __init__(self, job_config: JobConfig) -> None:
        self.load_sweep_config = job_config


def launcher_for(job_config: JobConfig, task: TaskFunction, master: DictConfig) -> Any:
    """Make the Hydra launcher that a config names. Its jobs get their configs from `job_config`."""
    context = HydraContext(config_loader=cast(ConfigLoader, _JobLoader(job_config)), callbacks=Callbacks(master))
    return Plugins.instance().instantiate_launcher(hydra_context=context, task_function=task, config=master)


def submitit_call(overrides: list[str], number: int, name: str) -> tuple[Any, ...]:
    """Return the arguments with which the submitit launcher, called on a node, runs one job."""
    return overrides, "hydra.sweep.dir", number, name, Singleton.get_state()
