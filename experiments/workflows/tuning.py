"""Finding w or mu: a few ordinary runs, and a curve fitted through their dev scores."""

import statistics
from dataclasses import dataclass

from treeshift.analysis.records.tidy import conditions_of
from treeshift.analysis.stats import search
from treeshift.experiments.launch.planning import Plan
from treeshift.experiments.launch.session import Session
from treeshift.experiments.runs.spec import RunSpec, across_folds
from treeshift.parser.errors import SettingsError

_FEWEST_VALUES = 3


@dataclass(frozen=True)
class Tuned:
    """This is the outcome of a search for the setting `key`, on the dev sets of `treebanks`."""

    key: str
    trials: dict[float, float]  # dev LAS by value
    estimate: search.Estimate
    treebanks: list[str]


def _condition(spec: RunSpec) -> str:
    data = {role: across_folds(side) for role, side in spec.settings["data"].items()}
    return repr({**spec.settings, "seed": 0, "folds": spec.config.folds, "data": data})


def _probe(session: Session, arguments: list[str], key: str, objective: str) -> Plan:
    """Plan the runs of one trial, and raise unless they are one condition that `key` has an effect on."""
    plan = session.plan([*arguments, f"{key}=0.5"], sweep=True)
    plan.require_sound()
    specs = [planned.spec for planned in plan.runs.values()]
    if reasons := [reason for spec in specs for reason in spec.choices.idle]:
        raise SettingsError(f"There is no {key} to tune: {reasons[0]}.")
    if len(set(map(_condition, specs))) > 1:
        raise SettingsError("tune takes one setting at a time; only seed and fold may be swept.")
    if objective != "small" and all(target.role != "large" for target in specs[0].targets):
        raise SettingsError(f"--for {objective}: these runs are scored on the target domain alone.")
    return plan


def tune(session: Session, arguments: list[str], *, key: str | None, objective: str, budget: int) -> Tuned:
    """Search for w or mu. `objective` is "small", "large" or "both", and `budget` counts runs."""
    master = session.master
    two_heads = not master.pairing.cross_validate if master.method.name == "auto" else master.method.head_per_treebank
    key = key or ("w" if two_heads else "mu")
    if any(argument.partition("=")[0] == key for argument in arguments):
        raise SettingsError(f"tune chooses {key} itself; leave it out, or tune the other with --param.")
    probe = _probe(session, arguments, key, objective)
    each = len(probe.runs)
    if budget < _FEWEST_VALUES * each:
        raise SettingsError(
            f"--budget must be at least {_FEWEST_VALUES * each}: {_FEWEST_VALUES} values of {each} runs."
        )
    values = search.trial_values(key, budget // each)
    trial_sweep = [*arguments, f"{key}={','.join(map(str, values))}"]
    session.run(trial_sweep, sweep=True)
    runs = session.finished_runs(trial_sweep)
    conditions = [condition for condition in conditions_of(runs) if objective in ("both", condition.traits.role)]
    trials = {
        value: statistics.fmean(
            c.las("dev", joint=objective == "both") for c in conditions if getattr(c.traits, key) == value
        )
        for value in values
    }
    sides = next(iter(probe.runs.values())).spec.pairing.sides
    prior = search.prior_for(key, objective, len(sides["large"].whole.train) / len(sides["small"].whole.train))
    found = search.estimate(trials, prior, search.NOISE / each**0.5)
    return Tuned(key, trials, found, list(dict.fromkeys(condition.traits.treebank for condition in conditions)))
