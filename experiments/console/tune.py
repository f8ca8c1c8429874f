"""`treeshift tune`."""

import shlex

from treeshift.experiments.display import print_table
from treeshift.experiments.launch.app import task
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.workflows.tuning import tune


def tune_and_print(
    overrides: list[str], *, config_dir: str | None, key: str | None, objective: str, budget: int
) -> None:
    """Search for w or mu, and print the command that trains the best value."""
    with open_session(overrides, config_dir=config_dir, task=task) as session:
        tuned = tune(session, key=key, objective=objective, budget=budget)
    key, found, scored = tuned.key, tuned.estimate, " and ".join(tuned.treebanks)
    print_table((key, "dev LAS"), tuned.trials.items())
    print(
        f"Best for {scored}: {key}={found.value:g} (90% interval {found.low:g} to {found.high:g}), with fitted dev "
        f"LAS {found.las:.2f}, an expected {found.shortfall:.2f} below the best value.\nTo train it and keep the model:"
    )
    extra = ["--config-dir", config_dir] if config_dir else []
    kept = [argument for argument in overrides if not argument.startswith(("workers=", "save_model="))]
    print(shlex.join(["treeshift-train", *extra, *kept, f"{key}={found.value:g}", "save_model=true"]))
