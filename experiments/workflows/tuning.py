"""Finding w or mu: a few ordinary runs, and a curve fitted through their dev scores."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.stats import search
from treeshift.experiments.config.choices import choose
from treeshift.experiments.config.requests import Request
from treeshift.experiments.config.validation import checked
from treeshift.experiments.launch.planning import Plan
from treeshift.experiments.launch.session import Session
from treeshift.parser.errors import SettingsError

_FEWEST_VALUES = 3


@dataclass(frozen=True)
class Tuned:
    """The outcome of a search for the setting `key`, on the dev sets of `treebanks`."""

    key: str
    trials: dict[float, float]  # dev LAS by value
    estimate: search.Estimate
    treebanks: list[str]


def _request(key: str, values: Sequence[float]) -> Request:
    return Request(w=tuple(values)) if key == "w" else Request(mu=tuple(values))


def _probe(session: Session, key: str, objective: str) -> Plan:
    """Plan one trial's runs, and raise unless they form one condition on which `key` has an effect."""
    plan = session.plan(_request(key, [0.5]))
    plan.require_sound()
    specs = [planned.spec for planned in plan.runs if not planned.spec.scored_on]
    if reasons := [reason for spec in specs for reason in spec.choices.idle]:
        raise SettingsError(f"There is no {key} to tune: {reasons[0]}.")
    if len({spec.condition for spec in specs}) > 1:
        raise SettingsError("tune takes one setting at a time; only seed and fold may be swept.")
    if objective != "small" and all(target.role != "large" for target in specs[0].targets):
        raise SettingsError(f"--for {objective}: these runs are scored on the target domain alone.")
    return plan


def tune(session: Session, *, key: str | None, objective: str, budget: int) -> Tuned:
    """Search for w or mu. `objective` is "small", "large" or "both", and `budget` counts runs."""
    if key is None:
        method = choose(checked(next(iter(session.points())).config)).method
        key = "w" if method.head_per_treebank else "mu"
    if key in session.given:
        raise SettingsError(f"tune chooses {key} itself; leave it out, or tune the other with --param.")
    probe = _probe(session, key, objective)
    each = sum(not planned.spec.scored_on for planned in probe.runs)
    if budget < _FEWEST_VALUES * each:
        raise SettingsError(
            f"--budget must be at least {_FEWEST_VALUES * each}: {_FEWEST_VALUES} values of {each} runs."
        )
    values = search.trial_values(key, budget // each)
    (runs,) = session.finish(_request(key, values))
    conditions = [condition for condition in conditions_of(runs) if objective in ("both", condition["role"])]
    trials = {
        value: statistics.fmean(c.mean("dev", joint=objective == "both") for c in conditions if c[key] == value)
        for value in values
    }
    datasets = probe.runs[0].spec.pairing.datasets
    prior = search.prior_for(key, objective, len(datasets["large"].whole.train) / len(datasets["small"].whole.train))
    found = search.estimate(trials, prior, search.NOISE / each**0.5)
    return Tuned(key, trials, found, list(dict.fromkeys(condition["treebank"] for condition in conditions)))
