"""`treeshift tune`: choosing settings on dev."""

import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from treeshift.experiments.commands.options import ConfigDir, Overrides
from treeshift.experiments.display import counted, print_table
from treeshift.parser.errors import SettingsError, TreeshiftError

if TYPE_CHECKING:
    from treeshift.experiments.workflows.searching import Trial
    from treeshift.experiments.workflows.tuning import Tuned

_CURVE_BUDGET, _SEARCH_BUDGET = 5, 20


def tune(
    overrides: Overrides = None,
    config_dir: ConfigDir = None,
    param: Annotated[
        Literal["w", "mu"] | None,
        Option(help="Fit a curve over this setting. The default is w for multi-task methods, and mu for the others."),
    ] = None,
    objective: Annotated[
        Literal["small", "large", "both"], Option("--for", help="Maximise dev LAS on this treebank.")
    ] = "small",
    budget: Annotated[
        int | None,
        Option(
            metavar="RUNS",
            help="Train so many runs, counting seeds and folds. The default is 5 for w or mu, and 20 for a search.",
        ),
    ] = None,
    random: Annotated[bool, Option("--random", help="Use random search in place of Optuna's TPE sampler.")] = False,
) -> None:
    """Search the settings given as interval() or choice() on dev; without any, find the best w or mu."""
    from treeshift.experiments.config.search_space import split_search
    from treeshift.experiments.launch.app import task
    from treeshift.experiments.launch.sweeper import open_session
    from treeshift.experiments.workflows import searching, tuning

    space, fixed = split_search(overrides or [])
    if space and param:
        raise SettingsError(
            f"--param fits a curve over {param} alone. To search it too, add '{param}=interval(0.1,0.9)'."
        )
    if random and not space:
        raise SettingsError("--random needs a setting to search, such as 'recipe.dropout=interval(0.1,0.5)'.")
    with open_session(fixed, config_dir=config_dir, task=task) as session:
        if space:
            runs = _SEARCH_BUDGET if budget is None else budget
            best = _print_search(
                searching.Search(session, space, objective=objective, budget=runs, random=random).run()
            )
        else:
            runs = _CURVE_BUDGET if budget is None else budget
            best = _print_curve(tuning.tune(session, key=param, objective=objective, budget=runs))
    kept = [line for line in fixed if not line.startswith(("workers=", "save_model="))]
    extra = ["--config-dir", config_dir] if config_dir else []
    print("To train it and keep the model:")
    print(shlex.join(["treeshift-train", *extra, *kept, *_overrides(best), "save_model=true"]))


def _overrides(values: Mapping[str, Any]) -> list[str]:
    from treeshift.experiments.config.overrides import written

    return [f"{key}={written(value)}" for key, value in values.items()]


def _print_curve(tuned: "Tuned") -> Mapping[str, Any]:
    key, found, scored = tuned.key, tuned.estimate, " and ".join(tuned.treebanks)
    print_table((key, "dev LAS"), tuned.trials.items())
    print(
        f"Best for {scored}: {key}={found.value:g} (90% interval {found.low:g} to {found.high:g}), with fitted dev "
        f"LAS {found.las:.2f}, an expected {found.shortfall:.2f} below the best value."
    )
    return {key: float(f"{found.value:g}")}


def _print_search(trials: Sequence["Trial"]) -> Mapping[str, Any]:
    """Only the chosen trial's test score is printed, so that nothing is chosen on test."""
    from treeshift.analysis.records.filters import hash_of
    from treeshift.analysis.records.labels import as_text

    ranked = sorted(enumerate(trials, 1), key=lambda entry: -(entry[1].dev or 0))
    best = ranked[0][1]
    rows = (
        (
            number,
            hash_of(trial.runs[0]),
            *map(as_text, trial.values.values()),
            "diverged" if trial.dev is None else trial.dev,
        )
        for number, trial in ranked
    )
    print_table(("trial", "hash", *(key.lstrip("+") for key in best.values), "dev LAS"), rows)
    if best.dev is None:
        raise TreeshiftError("Every trial diverged. Search lower learning rates.")
    print(
        f"Best of {counted(len(trials), 'trial')} for {' and '.join(best.treebanks)}, chosen on dev: "
        f"{' '.join(_overrides(best.values))}, with dev LAS {best.dev:.2f} and test LAS {best.test:.2f}."
    )
    return best.values
