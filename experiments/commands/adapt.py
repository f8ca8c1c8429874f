"""`treeshift adapt`."""

from argparse import Namespace
from pathlib import Path

from treeshift.experiments import machine
from treeshift.experiments.config.overrides import quoted
from treeshift.experiments.config.validation import checked
from treeshift.experiments.launch.app import task
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.workflows import adapt_data
from treeshift.experiments.workflows.adapted_folder import (
    MODEL,
    REPORT,
    SUMMARY,
    require_no_adapted_model,
    require_own_files,
)
from treeshift.experiments.workflows.adapting import Adaptation
from treeshift.experiments.workflows.efforts import EFFORTS
from treeshift.parser.errors import SettingsError

_ITS_OWN = ("pairing", "method", "w", "mu", "fold", "size", "small_size", "init", "teacher", "unlabelled", "out_dir")
_MOST_WORKERS = 8


def run(options: Namespace) -> None:
    late = [word for word in options.source if "=" in word and not Path(word).exists()]  # --source takes all after it
    overrides = [quoted(word) for word in (*late, *options.overrides)]
    keys = [line.lstrip("+~").partition("=")[0] for line in overrides]
    if taken := [key for key in keys if key in (*_ITS_OWN, "experiment", "save_model", "done_in")]:
        raise SettingsError(
            f"adapt chooses {taken[0]} itself. To set it, use the treeshift-train commands that it prints."
        )
    if "workers" not in keys and "cluster" not in keys:
        overrides.append(f"workers={min(_MOST_WORKERS, machine.cores())}")
    require_own_files(options.output)
    with open_session([*overrides, "pairing=custom"], config_dir=options.config_dir, task=task) as (session, arguments):
        first, *others = session.grid.points(arguments)
        if others:
            raise SettingsError("adapt takes one value for each setting, and does its own sweeps.")
        sources = [word for word in options.source if word not in late]
        data = adapt_data.load(sources, options.target, options.unlabelled, options.format, checked(first.config))
        if data.target is None:
            require_no_adapted_model(options.output)
        shown = ["--config-dir", options.config_dir] * bool(options.config_dir)
        shown += [line for line in overrides if line.lstrip("+~").startswith("hydra")]
        own = [line for line in arguments if line != "pairing=custom"]
        summary = Adaptation(session, data, EFFORTS[options.effort], own, options.output, options.format, shown).run()
    print(summary["verdict"])
    print(*(options.output / name for name in (MODEL, REPORT, SUMMARY)), sep="\n")
