"""`treeshift rerun`: training a run's settings again, with any changes."""

from pathlib import Path
from typing import Annotated

from typer import Option

from treeshift.experiments.commands.options import ConfigDir, OneRun, Overrides, Trust, Within


def rerun(
    run: OneRun,
    overrides: Overrides = None,
    within: Within = Path("runs"),
    trust: Trust = None,
    config_dir: ConfigDir = None,
    multirun: Annotated[bool, Option("-m", "--multirun", help="Treat it as a sweep, even if it has one run.")] = False,
) -> None:
    """Train a run's settings again, with any overrides or a sweep on top."""
    from treeshift.experiments.runs.states import find_entry
    from treeshift.experiments.workflows import rerunning

    rerunning.rerun(find_entry(run, within), overrides or [], trust=trust or [], config_dir=config_dir, sweep=multirun)
