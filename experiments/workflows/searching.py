"""A hyperparameter search over any settings. Optuna proposes the trials, and each trial is ordinary runs.

Proposals are saved before they are trained, so a repeated command continues the same search.
"""

import importlib.util
import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from treeshift.analysis.records.conditions import conditions_of
from treeshift.experiments.config.identity import settings_hash
from treeshift.experiments.config.requests import Request
from treeshift.experiments.config.search_space import Dimension, Interval
from treeshift.experiments.launch.planning import Plan
from treeshift.experiments.launch.session import Session
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.parser.errors import DivergedError, SettingsError, TreeshiftError
from treeshift.parser.system.files import write_text
from treeshift.parser.system.locks import locked

Values = dict[str, Any]  # by key
_FOLDER = ".searches"
_DIGITS = 3  # significant, so that a trial's values can be typed and cited
_MOST_RANDOM_TRIALS, _SLURM_BATCH, _ATTEMPTS = 10, 4, 200


@dataclass(frozen=True)
class Trial:
    """One point of the search, with its mean LAS over seeds and folds. A trial that diverged has no scores."""

    values: Values
    runs: list[str]
    dev: float | None
    test: float | None
    treebanks: list[str]


class Search:
    """A search of one space. `objective` is "small", "large" or "both", and `budget` counts runs."""

    def __init__(
        self, session: Session, space: Mapping[str, Dimension], *, objective: str, budget: int, random: bool
    ) -> None:
        if not importlib.util.find_spec("optuna"):
            raise SettingsError("This search needs the extra: pip install '.[optuna]' in treeshift's folder.")
        self.session, self.space, self.objective, self.random = session, space, objective, random
        self._names: dict[str, tuple[str, ...]] = {}
        first = self._checked_corners()
        each = sum(not planned.spec.scored_on for planned in first.runs)
        if budget < 2 * each:
            raise SettingsError(f"--budget must be at least {2 * each}: two trials of {each} runs.")
        config = first.runs[0].spec.config
        self.count, self.at_once = budget // each, _SLURM_BATCH if session.slurm else -(-config.workers // each)
        fixed = [{**planned.spec.identity, "precision": None} for planned in first.runs]
        name = settings_hash({"space": repr(space), "runs": fixed, "objective": objective, "random": random})
        self.file = Path(config.out_dir).expanduser() / _FOLDER / f"{name}.json"

    def _plan(self, values: Values) -> Plan:
        plan = self.session.plan(Request(settings=values))
        plan.require_sound()
        return plan

    def _runs_of(self, values: Values) -> tuple[str, ...]:
        if (key := repr(values)) not in self._names:
            self._names[key] = _names(self._plan(values))
        return self._names[key]

    def _checked_corners(self) -> Plan:
        """Plan the extremes of the search space, and raise unless they give different runs on one test set."""
        ends = {key: [own.low, own.high] if isinstance(own, Interval) else own for key, own in self.space.items()}
        base = {key: own[0] for key, own in ends.items()}
        first, has_choices = self._plan(base), any(isinstance(own, list) for own in self.space.values())
        if len({planned.spec.condition for planned in first.runs if not planned.spec.scored_on}) > 1:
            raise SettingsError("A trial is one condition, so a preset may sweep only seed and fold.")
        for key, own in ends.items():
            plans = [self._plan(base | {key: value}) for value in own]
            if len({frozenset(self._dev_sets(plan)) for plan in plans}) > 1:
                raise SettingsError(f"{key} changes the dev sentences, so its trials could not be compared.")
            if len(own) > 1 and len({_names(plan) for plan in plans}) == 1 and not has_choices:
                raise SettingsError(f"{key} has no effect on these runs, so there is nothing to search.")
        if not self._dev_sets(first):
            raise SettingsError(f"--for {self.objective}: these runs have no dev set of that treebank.")
        return first

    def _dev_sets(self, plan: Plan) -> list[str]:
        targets = (target for planned in plan.runs for target in planned.spec.targets)
        return [target.part.evaluation for target in targets if self.objective in ("both", target.role)]

    def run(self) -> list[Trial]:
        """Train the trials that are left, and return all of them in the order in which they were proposed."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with locked(self.file.with_suffix(".lock")):
            proposed = json.loads(self.file.read_bytes()) if self.file.exists() else []
            trials = self._trained(proposed[: self.count])
            while len(trials) < self.count and (batch := self._proposals(trials)):
                proposed += batch
                write_text(self.file, json.dumps(proposed, indent=1))
                trials += self._trained(batch)
        return trials

    def _trained(self, batch: Sequence[Values]) -> list[Trial]:
        """Train some trials. A run that diverges counts as a poor trial; any other failure stops the search."""
        if left := [values for values in batch if self._trial(values) is None]:
            try:
                self.session.run(*(Request(settings=values) for values in left))
            except TreeshiftError:
                if any(self._trial(values) is None for values in left):
                    raise
        return [trial for values in batch if (trial := self._trial(values))]

    def _trial(self, values: Values) -> Trial | None:
        """Return a trial's outcome, or None if it has runs left to do."""
        plan = self._plan(values)
        if causes := [RunDirectory(planned.directory).failure() or "" for planned in plan.pending]:
            has_diverged = any(cause.startswith(DivergedError.START) for cause in causes)
            return Trial(values, list(_names(plan)), None, None, []) if has_diverged else None
        runs = [planned.done for planned in plan.runs if planned.done]
        scored = [each for each in conditions_of(runs) if self.objective in ("both", each["role"])]
        joint = self.objective == "both"
        dev, test = (statistics.fmean(each.mean(split, joint=joint) for each in scored) for split in ("dev", "test"))
        return Trial(values, [run.name for run in runs], dev, test, [each["treebank"] for each in scored])

    def _proposals(self, trials: Sequence[Trial]) -> list[Values]:
        """Return the next trials, none of which repeats another's runs. There are none once the space is exhausted."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = {key: _distribution(own) for key, own in self.space.items()}
        random_trials = self.count if self.random else min(_MOST_RANDOM_TRIALS, max(2, self.count // 3))
        wanted = min(self.count - len(trials), max(self.at_once, random_trials - len(trials)))
        uniform = optuna.samplers.RandomSampler(seed=len(trials))
        informed = optuna.samplers.TPESampler(n_startup_trials=2, seed=len(trials), constant_liar=True)
        study = optuna.create_study(direction="maximize")
        for trial in trials:
            study.add_trial(optuna.create_trial(params=trial.values, distributions=space, value=trial.dev or 0.0))
        known, batch = {self._runs_of(trial.values) for trial in trials}, list[Values]()
        for attempt in range(wanted + _ATTEMPTS):
            is_stuck = attempt > wanted + _ATTEMPTS // 10
            study.sampler = uniform if len(trials) < random_trials or is_stuck else informed
            values = {key: _rounded(value, self.space[key]) for key, value in study.ask(space).params.items()}
            if (names := self._runs_of(values)) not in known:
                known.add(names)
                batch.append(values)
            if len(batch) == wanted:
                break
        return batch


def _names(plan: Plan) -> tuple[str, ...]:
    return tuple(planned.spec.name for planned in plan.runs)


def _distribution(dimension: Dimension) -> Any:
    from optuna import distributions

    if not isinstance(dimension, Interval):
        return distributions.CategoricalDistribution(dimension)
    if isinstance(dimension.low, int) and isinstance(dimension.high, int):
        return distributions.IntDistribution(dimension.low, dimension.high, log=dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _rounded(value: Any, dimension: Dimension) -> Any:
    if isinstance(dimension, Interval) and isinstance(value, float):
        return min(max(float(f"{value:.{_DIGITS}g}"), dimension.low), dimension.high)
    return value
