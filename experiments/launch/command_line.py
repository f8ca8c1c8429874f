"""Hydra's command line, sent through treeshift's sweeper whatever the config and the mode."""

import argparse
import os
import sys
from importlib import resources
from pathlib import Path

from treeshift.experiments.config.hydra_internals import command_line, compose, lazy_help_allowed, loader_for
from treeshift.experiments.config.overrides import Assignment, key_of, parse, quoted
from treeshift.experiments.launch import sweeper
from treeshift.experiments.launch.app import task
from treeshift.experiments.launch.grid import explain, for_master
from treeshift.parser.errors import SettingsError, TreeshiftError

_FULL_ERROR = "HYDRA_FULL_ERROR"
# What conf/config.yaml sets, for a primary config that need not include it.
_OWN = ["hydra/sweeper=treeshift", "hydra.sweep.dir=${oc.select:out_dir,runs}", "hydra.sweep.subdir=unplanned"]


def _overrides(options: argparse.Namespace) -> list[str]:
    lines = [quoted(argument) for argument in options.overrides]
    given = {parse(line).key_or_group: Assignment.of(line).value for line in lines}
    for key, value in given.items():
        if value == "null" and (group := resources.files("treeshift.conf") / key).is_dir():
            names = sorted(option.name.removesuffix(".yaml") for option in group.iterdir())
            raise SettingsError(f"{key}=null: {key} must be one of {', '.join(names)}.")
    if options.experimental_rerun:
        raise SettingsError("--experimental-rerun is not supported. Repeat the command: a run resumes by itself.")
    if given.get("hydra/sweeper", "treeshift") != "treeshift":
        raise SettingsError(
            f"hydra/sweeper={given['hydra/sweeper']} is not supported: treeshift's own names, skips and resumes "
            "the runs. For a search, see `treeshift tune`."
        )
    if given.get("hydra.mode", "RUN") not in ("RUN", "MULTIRUN", "null"):
        raise SettingsError(f"hydra.mode must be RUN or MULTIRUN, got {given['hydra.mode']}.")
    single = options.run or (given.get("hydra.mode") == "RUN" and not options.multirun)
    if single and (swept := next((line for line in lines if parse(line).is_sweep_override()), None)):
        raise SettingsError(f"{swept} is a sweep, but --run or hydra.mode=RUN asks for one run.")
    own = []
    if options.config_name or options.config_path:
        own += _OWN
    if options.config_path:
        own.append("hydra.searchpath=[pkg://treeshift.conf]")
    kept = [line for line in lines if not line.startswith("hydra.mode=")]
    return [*(line for line in own if key_of(line) not in given), *kept, "hydra.mode=MULTIRUN"]


def _as_it_runs(lines: list[str], options: argparse.Namespace) -> list[str]:
    """Return the overrides for --cfg, including those that a preset fixes or other choices imply.

    Swept keys are printed.
    """
    loader = loader_for(options.config_path, options.config_dir)
    master = compose(loader, options.config_name or "config", lines)
    grid = sweeper.grid_of(loader, master)
    points = list(grid.points(grid.read(sweeper.typed_overrides(master, "task"))))
    shared = set.intersection(*(set(point.overrides) for point in points))
    swept = {key_of(line) for point in points for line in point.overrides if line not in shared}
    if swept:
        print(f"# The runs differ in these, whose defaults are shown: {', '.join(sorted(swept))}", flush=True)
    own = [line for line in lines if key_of(line).startswith("hydra")]
    return [*(line for line in points[0].overrides if line in shared), *own]


def _rewritten() -> list[str]:
    parser = command_line()
    options = parser.parse_intermixed_args()
    if options.shell_completion:
        return sys.argv[1:]
    if options.config_path and "://" not in options.config_path:  # Hydra would look beside the installed module
        options.config_path = str(Path(options.config_path).absolute())
    flags = {key: value for key, value in vars(options).items() if key != "overrides" and value}
    written = [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in flags.items()]
    lines = for_master(_overrides(options), loader_for(options.config_path, options.config_dir))
    return [*(_as_it_runs(lines, options) if options.cfg else lines), *written]


def run() -> None:
    """Hand the command line to Hydra, and turn its errors into a message and an exit status."""
    sweeper.register()
    verbose = os.environ.get(_FULL_ERROR) == "1"
    os.environ[_FULL_ERROR] = "1"  # Hydra then raises, where it would print its own traceback
    try:
        sys.argv[1:] = _rewritten()
        with lazy_help_allowed():
            task()
    except Exception as error:
        if verbose:
            raise
        sys.exit(str(error) if isinstance(error, TreeshiftError) else explain(error))
