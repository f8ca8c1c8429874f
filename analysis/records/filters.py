"""Choosing runs by terms such as `embedding=word_pos size=1000`."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace

from treeshift.analysis.records.conditions import Condition, Factors
from treeshift.analysis.records.runs import Run
from treeshift.analysis.records.tidy import conditions_of
from treeshift.parser.errors import DataError, SettingsError

KEYS = [field.name for field in fields(Factors)]
_DATA = ("large", "small", "size", "small_size", "subset", "extra")


def _matches(value: object, wanted: str) -> bool:
    try:
        return float(wanted) == value
    except ValueError:
        text = "null" if value in (None, "") else str(value)
        return wanted in (text, text.partition(" ")[0])


def _terms(text: str) -> list[tuple[str, str]]:
    return [term.partition("=")[::2] for term in text.replace(",", " ").split()]


def _at_seed(conditions: Iterable[Condition], text: str) -> list[Condition]:
    """Keep only the scores at the filter's seed, if it names one. A condition spans its seeds, so this narrows each."""
    seeds = [wanted for key, wanted in _terms(text) if key == "seed"]
    if not seeds:
        return list(conditions)
    narrowed = (replace(c, scores=[s for s in c.scores if all(_matches(s.seed, n) for n in seeds)]) for c in conditions)
    return [condition for condition in narrowed if condition.scores]


def matching(conditions: Iterable[Condition], text: str) -> list[Condition]:
    """Return the conditions that match every term of a filter."""
    kept = _at_seed(conditions, text)
    for key, wanted in _terms(text):
        if key in KEYS:
            kept = [condition for condition in kept if _matches(getattr(condition.factors, key), wanted)]
        elif key != "seed":
            raise SettingsError(f"Cannot filter by {key!r}. The keys are: {', '.join(KEYS)}, seed.")
    return kept


def only(runs: Sequence[Run], filters: Sequence[str]) -> list[Run]:
    """Return the runs that match any of the filters, and the single-task baselines of those."""
    conditions, kept = conditions_of(runs), set()
    baselines = [condition for condition in conditions if condition.single_task]
    for text in filters:
        if not (found := matching(conditions, text)):
            raise DataError(f"No finished run matches {text}.")
        found += [
            condition
            for condition in _at_seed(baselines, text)
            if any(_serves(condition.factors, other.factors) for other in found)
        ]
        kept |= {score.run.name for condition in found for score in condition.scores}
    return [run for run in runs if run.name in kept]


def _serves(baseline: Factors, other: Factors) -> bool:
    data = [key for key in _DATA if getattr(baseline, key) is not None]
    return all(getattr(baseline, key) == getattr(other, key) for key in (*data, "folds", "setup", "embedding"))
