"""The one filter language: terms such as `method=pooled,mtl_shared size>=2000 w!=null`, all of which must hold."""

import difflib
import logging
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from treeshift.analysis.records.columns import APPROACH, SETTINGS, SETUP, TREEBANKS, section_of
from treeshift.analysis.records.conditions import Condition, Score, conditions_of
from treeshift.analysis.records.labels import as_text
from treeshift.analysis.records.measures import COSTS, value_of
from treeshift.analysis.records.runs import Run
from treeshift.parser.errors import DataError, SettingsError

log = logging.getLogger(__name__)

_ORDERINGS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_START = r"\+{0,2}([^\W\d][\w.-]*)\s*(!=|<=|>=|==|=|<|>)"
_VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s,"']+)"""
_TERM = re.compile(rf"{_START}\s*({_VALUE}(?:,\s*(?!{_START}){_VALUE})*)[\s,]*")
_LABELS = ("setup", "variant")  # these also match by their first word
_ALWAYS_KNOWN = {*SETTINGS, *APPROACH, *SETUP, *TREEBANKS, *_LABELS, "embedding", "pairing", "treebank", "role"}
_ALWAYS_KNOWN |= {"sampling_weight.favour"}  # of the built-in samplers


def _number(value: Any) -> float | None:
    try:
        return math.inf if value == "full" else None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        return None


@dataclass(frozen=True)
class Term:
    """One comparison of a column with a value, or with any of a list of values."""

    column: str
    relation: str
    values: tuple[str, ...]

    def holds(self, value: Any) -> bool:
        """Return whether a column's value passes. A missing value equals `null`, and is neither more nor less."""
        if self.relation in _ORDERINGS:
            own, limit = _number(value), _number(self.values[0])
            return own is not None and limit is not None and _ORDERINGS[self.relation](own, limit)
        return any(self._equals(value, wanted) for wanted in self.values) != (self.relation == "!=")

    def _equals(self, value: Any, wanted: str) -> bool:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return (number := _number(wanted)) is not None and math.isclose(value, number, rel_tol=1e-9)
        text = as_text(None if value == "" else value)
        if self.column in _LABELS and wanted == text.partition(" ")[0]:
            return True
        return text.startswith(wanted) if self.column == "hash" else wanted in (text, text.strip("[]"), str(value))


def terms_of(text: str) -> list[Term]:
    """Parse a filter such as `size=1000 w>0.5` into its terms."""
    terms, rest = [], text.strip()
    while rest:
        if not (found := _TERM.match(rest)):
            raise SettingsError(
                f"Cannot read the filter at {rest!r}. Write terms such as w=0.5, method=pooled,mtl_shared or "
                "'recipe.lr<0.01', and quote them if they hold < or >."
            )
        listed = found[3].removeprefix("[").removesuffix("]")
        values = tuple(value.strip("\"'") for value in re.findall(_VALUE, listed))
        if found[2] in _ORDERINGS and (len(values) != 1 or _number(values[0]) is None):
            raise SettingsError(f"In a filter, {found[1]}{found[2]} needs one number; got {found[3]}.")
        terms.append(Term(found[1], found[2], values))
        rest = rest[found.end() :]
    if not terms:
        raise SettingsError("A filter is empty. Write terms such as w=0.5.")
    return terms


def varying(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the columns that have several values in these rows."""
    values: dict[str, set[Any]] = {}
    for row in rows:
        for column, value in row.items():
            values.setdefault(column, set()).add(value)
    return [column for column, found in values.items() if len(found) > 1]


def require_columns(
    wanted: Iterable[str], rows: Sequence[Mapping[str, Any]], differing: Sequence[str] | None = None
) -> None:
    """Raise if some name is no column. The message lists the `differing` columns; by default, all that vary."""
    for column in wanted:
        if column not in _ALWAYS_KNOWN and not any(column in row for row in rows):
            differing, known = varying(rows) if differing is None else differing, sorted(_ALWAYS_KNOWN.union(*rows))
            near = [name for name in known if name.endswith(f".{column}")] or difflib.get_close_matches(column, known)
            hint = f" Did you mean {near[0]}?" if near else ""
            listed = f"These vary here: {', '.join(differing)}." if differing else "None of them varies here."
            raise SettingsError(f"There is no column {column!r}.{hint} The keys are named as overrides are. {listed}")


def hash_of(name: str) -> str:
    """Return the hash that ends a run's name."""
    return name.rpartition("-")[2]


def row_of(score: Score) -> dict[str, Any]:
    """Return the settings and scores by which a score can be filtered.

    A measure's bare name means its dev value, so that nothing is chosen on test.
    """
    measures = {f"{split}_{name}": value for split in ("dev", "test") for name, value in score.on(split).items()}
    costs = {name: value_of(score.record, score.treebank, "dev", name) for name in COSTS}
    return score.columns | score.on("dev") | measures | costs | {"run": score.run.name, "hash": hash_of(score.run.name)}


def matching(conditions: Sequence[Condition], *filters: str) -> list[Condition]:
    """Return the conditions, reduced to the scores that match any of the filters."""
    alternatives = list(map(terms_of, filters))
    columns = {term.column for terms in alternatives for term in terms}
    are_settings = all(c in _ALWAYS_KNOWN or any(c in each.scores[0].columns for each in conditions) for c in columns)
    if not are_settings:
        rows = [condition.scores[0] for condition in conditions]
        if not all(any(column in row_of(score) for score in rows) for column in columns):
            require_columns(columns - set().union(*map(row_of, rows)), settings_rows(conditions))

    def matches(score: Score) -> bool:
        row = score.columns if are_settings else row_of(score)
        return any(all(term.holds(row.get(term.column)) for term in terms) for terms in alternatives)

    narrowed = (condition.only(filter(matches, condition.scores)) for condition in conditions)
    return [condition for condition in narrowed if condition.scores]


def absent_values(terms: Iterable[Term], rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return a warning for each filter value that occurs in no row, since it may be a typing error."""
    sentences = []
    for term in (term for term in terms if term.relation not in _ORDERINGS):
        present = {row.get(term.column) for row in rows}
        for value in (value for value in term.values if value != "null" and present != {None}):
            if not any(Term(term.column, "=", (value,)).holds(each) for each in present):
                known = ", ".join(sorted(map(as_text, present))[:12])
                sentences.append(f"No run has {term.column}={value}. The runs have {known}.")
    return sentences


def matching_rows(rows: Sequence[Mapping[str, Any]], filters: Sequence[str], differing: Sequence[str]) -> list[bool]:
    """Return for each row whether it matches any of the filters."""
    alternatives = list(map(terms_of, filters))
    require_columns((term.column for terms in alternatives for term in terms), rows, differing)
    return [any(all(term.holds(row.get(term.column)) for term in terms) for terms in alternatives) for row in rows]


def settings_rows(conditions: Iterable[Condition]) -> list[dict[str, Any]]:
    """Return the settings of every score."""
    return [score.columns for condition in conditions for score in condition.scores]


def require_matching(conditions: Sequence[Condition], *filters: str) -> list[Condition]:
    """Return the conditions that match the filters, as `matching` does, or raise if a filter matches nothing."""
    for text in filters:
        if not matching(conditions, text):
            rows = settings_rows(conditions)
            found = {term.column: sorted({as_text(row.get(term.column)) for row in rows}) for term in terms_of(text)}
            known = "; ".join(f"{column}: {', '.join(values[:12])}" for column, values in found.items())
            raise DataError(f"No finished run matches {text}. The runs have {known}.")
    return matching(conditions, *filters) if filters else list(conditions)


def serves(baseline: Condition, other: Condition, *, ignoring: Sequence[str] = ()) -> bool:
    """Return whether one condition can be another's baseline.

    They may differ only in the method and its additions, and in settings that one of them lacks.
    """
    shared = (column for column in baseline.key.keys() & other.key.keys() if column not in ignoring)
    return all(
        baseline.accepts(column, other.key[column]) or other.accepts(column, baseline.key[column])
        for column in shared
        if section_of(column) not in (*APPROACH, *ignoring)
    )


def with_baselines(runs: Sequence[Run], filters: Sequence[str]) -> list[Run]:
    """Return the runs that match any of the filters, and the single-task baselines of those."""
    conditions, kept = conditions_of(runs), set()
    for text in filters:
        found = require_matching(conditions, text)
        repeats = [term for term in terms_of(text) if term.column in ("seed", "fold")]
        for baseline in (condition for condition in conditions if condition.single_task):
            if any(serves(baseline, other, ignoring=("treebank", "role")) for other in found):
                found_scores = (s for s in baseline.scores if all(t.holds(s.columns[t.column]) for t in repeats))
                kept |= {score.run.name for score in found_scores}
        kept |= {score.run.name for condition in found for score in condition.scores}
    return [run for run in runs if run.name in kept]
