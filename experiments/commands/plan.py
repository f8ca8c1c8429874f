"""`treeshift plan`: a dry run of a sweep."""

import json
from typing import Annotated

from typer import Option

from treeshift.experiments.commands.options import AsJson, ConfigDir, Overrides
from treeshift.experiments.display import file_size, grid_size
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.system.garbage_collection import collector_paused
from treeshift.parser.system.time_left import duration


def plan(
    overrides: Overrides = None,
    config_dir: ConfigDir = None,
    multirun: Annotated[bool, Option("-m", "--multirun", help="Plan it as a sweep, even if it has one run.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count a sweep's runs and estimate its cost, without training or downloading."""
    with collector_paused(all_kept=True):
        _print_plan(overrides or [], config_dir=config_dir, multirun=multirun, as_json=as_json)


def _print_plan(overrides: list[str], *, config_dir: str | None, multirun: bool, as_json: bool) -> None:
    """Print what a sweep would train and cost, and raise if it has problems."""
    from treeshift.experiments import machine
    from treeshift.experiments.launch.sweeper import open_session
    from treeshift.experiments.runs import estimates

    with open_session(overrides, config_dir=config_dir) as session:
        plan = session.plan(sweep=multirun)
    training = [planned.spec for planned in plan.runs if planned.trains]
    single = plan.points == 1 and not multirun
    rate = machine.matrix_rate() if training else 1.0
    seconds = sum(estimates.core_seconds(spec, rate) for spec in training) + estimates.feature_seconds(training, rate)
    seconds += estimates.STARTUP_SECONDS if training else 0
    disk = sum(estimates.disk_bytes(spec, with_model=spec.keeps_model(single=single)) for spec in training)
    total, done = len(plan.runs) + len(plan.without_data), len(plan.runs) - len(plan.pending)
    if as_json:
        counts = {"settings": plan.points, "runs": total, "done": done, "to_do": total - done}
        lines = {key: list(getattr(plan, key)) for key in ("problems", "missing", "notices")}
        print(json.dumps({**counts, "core_seconds": round(seconds), "disk_bytes": round(disk), **lines}, indent=1))
    else:
        print(f"{grid_size(total - plan.evaluations, plan.evaluations)}: {done:,} done, {total - done:,} to do.")
        if training:
            scope = f" for the {len(training):,} whose data is here" if plan.without_data else ""
            print(f"Rough estimate{scope}: {duration(seconds)} on one core of this CPU, and {file_size(disk)} of disk.")
        for label, entries in (("Note", plan.notices), ("Missing", plan.missing)):
            for entry in entries:
                print(f"{label}: {entry}")
    if plan.problems:
        raise TreeshiftError("\n".join(plan.problems))
