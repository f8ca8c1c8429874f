"""The conditions that a plot or a table shows, their baselines, and the settings that must keep them apart."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from treeshift.analysis.charts.names import CHOSEN
from treeshift.analysis.charts.specs import Spec
from treeshift.analysis.records.columns import APPROACH, BY_SIZE, COMPONENTS, DATA_OPTIONS, SETUP, TREEBANKS, section_of
from treeshift.analysis.records.conditions import Condition, measures_of, split_by
from treeshift.analysis.records.filters import (
    absent_values,
    require_columns,
    require_matching,
    settings_rows,
    terms_of,
    varying,
)
from treeshift.analysis.records.grouping import Group, value_order
from treeshift.analysis.records.labels import as_text
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import best_of, gain_over
from treeshift.parser.errors import DataError

log = logging.getLogger(__name__)

Keys = set[frozenset[tuple[str, Any]]]  # of conditions

STRONGEST = "strongest"  # in place of a baseline's filter
_DERIVED_FROM = {
    "setup": (*SETUP, *DATA_OPTIONS),
    "variant": ("method", *COMPONENTS, "init", "unlabelled", "leak"),
}
_USUAL_ORDER = (
    "stl_small",
    "stl_large",
    "pooled",
    "finetune",
    "domain_embedding",
    "mtl_unshared",
    "mtl_shared",
    "recommended",
)
_OF_THE_MODEL = ("recipe.", "embedding.", "method.", "size", "small_size")
_REPEATS = ("seed", "fold", "precision")  # a chart may show these, which conditions otherwise pool


@dataclass
class Selection:
    """The conditions that a plot or table shows. `baselines` maps `id(condition.key)` to that condition's baseline."""

    conditions: list[Condition]
    baselines: dict[int, Condition] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def baseline_of(self, condition: Condition) -> Condition | None:
        """Return a condition's baseline, on just that condition's folds."""
        baseline = self.baselines.get(id(condition.key))
        return baseline and baseline.only(s for s in baseline.scores if s.test_set in condition.test_sets)

    def difference(self, condition: Condition, split: str) -> Difference | None:
        """Return a condition's gain over its baseline, or None if it is the baseline itself."""
        return gain_over(self.baseline_of(condition), condition, split)


def select(conditions: Sequence[Condition], spec: Spec, shown: Sequence[str]) -> Selection:
    """Apply a specification's filters, its choice of the best values on dev, and its baseline."""
    require_columns([*shown, *spec.best_of], settings_rows(conditions))
    chosen = require_matching(conditions, *spec.only)
    candidates = [] if spec.baseline in (None, STRONGEST) else require_matching(conditions, spec.baseline or "")
    for column in (column for column in shown if column in _REPEATS):
        chosen, candidates = (_split(each, column) for each in (chosen, candidates))
    selection = Selection(at_best_values(chosen, spec.best_of))
    if spec.best_of and any(CHOSEN in condition.key.values() for condition in selection.conditions):
        bias = " That choice overestimates its dev score." if getattr(spec, "split", "") == "dev" else ""
        selection.notes.append(f"Each value of {' or '.join(spec.best_of)} is the best on dev.{bias}")
    if spec.baseline:
        if spec.baseline == STRONGEST:
            candidates = [condition for condition in conditions if condition.is_baseline]
        _add_baselines(selection, candidates, spec.baseline, {frozenset(each.key.items()) for each in chosen})
    return selection


def _split(conditions: Sequence[Condition], column: str) -> list[Condition]:
    return [
        Condition(condition.key | {column: value}, scores)
        for condition in conditions
        for value, scores in split_by(condition.scores, lambda score: score.columns.get(column)).items()
    ]


def at_best_values(conditions: Sequence[Condition], columns: Sequence[str]) -> list[Condition]:
    """Of the conditions that differ only in their values of these columns, keep the best on dev."""
    if not columns:
        return list(conditions)

    def key_of(condition: Condition) -> frozenset[tuple[str, Any]]:
        own = condition.key | {column: CHOSEN for column in columns if condition[column] is not None}
        return frozenset((key, value) for key, value in own.items() if key in columns or section_of(key) not in columns)

    return [replace(best_of(own), key=dict(sorted(key))) for key, own in split_by(conditions, key_of).items()]


def _add_baselines(selection: Selection, candidates: Sequence[Condition], text: str, shown: Keys) -> None:
    """Pair each condition with its most similar baseline, and keep only the folds that both have."""
    named = {section_of(term.column) if "." not in term.column else term.column for term in _terms(text)}
    by_treebank, kept = split_by(candidates, lambda candidate: candidate["treebank"]), []
    for condition in selection.conditions:
        comparable = [
            each for each in by_treebank.get(condition["treebank"], ()) if each.test_sets & condition.test_sets
        ]
        if baseline := _nearest(condition, comparable, named, shown, strongest=text == STRONGEST):
            selection.baselines[id(condition.key)] = baseline
            condition = condition.only(score for score in condition.scores if score.test_set in baseline.test_sets)
        kept.append(condition)
    if not selection.baselines:
        raise DataError(f"No run of the baseline {text} was scored on the same sentences as the runs to be shown.")
    selection.conditions = kept


def _terms(text: str) -> list[Any]:
    return terms_of("method=any" if text == STRONGEST else text)


def _nearest(
    condition: Condition, candidates: Sequence[Condition], named: set[str], shown: Keys, *, strongest: bool
) -> Condition | None:
    """Return the baseline most similar to a condition.

    Unless it is the only candidate, it must share the condition's data and training settings, apart from those that the
    baseline filter names. Of equally similar ones, it is one whose key is among those `shown`, if possible.
    """

    def differing(candidate: Condition) -> list[str]:
        shared = (key for key in candidate.key.keys() & condition.key.keys() if not {key, section_of(key)} & named)
        shared = (key for key in shared if condition.key[key] != CHOSEN or section_of(key) in APPROACH)
        return [
            k for k in shared if not (candidate.accepts(k, condition.key[k]) or condition.accepts(k, candidate.key[k]))
        ]

    fitting = [each for each in candidates if all(section_of(key) in APPROACH for key in differing(each))]
    if len(candidates) == 1 and not strongest:
        fitting = list(candidates)
    if not fitting or strongest:
        return best_of(fitting) if fitting else None

    def distance(candidate: Condition) -> int:
        """Rank a candidate baseline by how much it differs from the condition.

        A filter that names a method prefers that method without additions; any other filter prefers the condition's own
        method.
        """
        if "method" in named:
            return sum(bool(candidate.key.get(key)) for key in APPROACH)
        return len(differing(candidate))

    least = min(map(distance, fitting))
    nearest = [each for each in fitting if distance(each) == least]
    return best_of([each for each in nearest if frozenset(each.key.items()) in shown] or nearest)


def hidden_columns(groups: Iterable[Sequence[Condition]], shown: Sequence[str]) -> list[str]:
    """Return the settings that the chart does not show, but that vary among the conditions that it compares."""
    groups = list(groups)
    found: set[str] = set()
    by_treebank = [own for group in groups for own in split_by(group, lambda each: each["treebank"]).values()]
    for own in by_treebank:
        found.update(varying([condition.key for condition in own]))
    if any(len({condition["treebank"] for condition in group}) > 1 for group in groups):
        found.add("treebank")
    covered = {section for column in shown for section in _DERIVED_FROM.get(column, ())}
    found = {key for key in found if section_of(key) not in covered or key == "method"}
    hidden = sorted(found - set(shown), key=lambda key: (key != "treebank", key != "method", key))

    # A column such as `pairing` or `pairing.large.release` accounts for the names and the digests of the data.
    keys = {key for group in groups for condition in group for key in condition.key}
    if any(
        (column not in (*keys, *_DERIVED_FROM) and not column.startswith(_OF_THE_MODEL))
        or column in ("init", "small", "role")
        for column in shown
    ):
        fewer = [key for key in hidden if section_of(key) not in (*TREEBANKS, "treebank") and ".version" not in key]
        fewer = [key for key in fewer if key != "init" or "init" not in shown]

        def place(condition: Condition) -> tuple[Any, ...]:
            return (*(condition[column] for column in shown), *map(condition.key.get, fewer))

        if all(len(set(map(place, group))) == len(group) for group in groups):
            return fewer
    return hidden


def shown_value(condition: Condition, column: str) -> Any:
    """Return what a condition has in a column that is shown."""
    return CHOSEN if condition.key.get(column) == CHOSEN else condition[column]


def settings_of(group: Group) -> list[tuple[str, Any]]:
    """Return the settings that a group shares, for display.

    A value from `recipe.by_size` is shown as a number if it is equal in all runs.
    """
    found = []
    for column, value in group.shared.items():
        numbers = {condition[column] for condition in group.conditions} if value == BY_SIZE else ()
        found.append((column, next(iter(numbers)) if len(numbers) == 1 else value))
    return found


def in_order(spec: Spec, values: Iterable[Any]) -> list[Any]:
    """Return a key that sorts by the specification's `order`, and otherwise numbers before words."""
    places = {text: place for place, text in reversed(list(enumerate((*spec.order, *_USUAL_ORDER))))}
    return [(places.get(as_text(value), len(spec.order) + len(_USUAL_ORDER)), value_order(value)) for value in values]


def warn_of_unknown_words(spec: Spec, conditions: Sequence[Condition]) -> None:
    """Warn about filter values and display names in a specification that match no run."""
    rows = [condition.scores[0].columns for condition in conditions]
    terms = (term for text in spec.only for term in terms_of(text) if term.column not in ("seed", "fold"))
    for sentence in absent_values(terms, rows):
        log.warning("Warning: %s", sentence)
    if spec.names:
        pairs = {pair for row in rows for pair in row.items()}
        known = {word for key, value in pairs for word in (key, as_text(value), f"{key}={as_text(value)}")}
        known |= {"gain", "mean", *measures_of(condition.scores[0].run for condition in conditions)}
        for name in sorted(spec.names.keys() - known):
            log.warning("Warning: no column or value is called %s, so its display name is not used.", name)
