"""Which conditions stand in which panel of a plot. Within a panel, a treebank's points share their test sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from treeshift.analysis.charts.names import Names
from treeshift.analysis.charts.selection import at_best_values, in_order, shown_value
from treeshift.analysis.charts.specs import PlotSpec
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.filters import matching, serves, terms_of
from treeshift.analysis.records.grouping import on_shared_test_sets

_NAMES_THE_TREEBANK = {"treebank", "role", "domain", "small", "pairing"}
_MOST_BASELINES = 5  # for one treebank in one panel


@dataclass(frozen=True)
class Panel:
    """One panel. `whole` has its conditions before they were cut down to the folds that all of them have."""

    title: str
    conditions: list[Condition]
    whole: list[Condition]
    command: str = ""  # that would fill it


def panel_columns(spec: PlotSpec) -> list[str]:
    """Return the columns that make the panels. By default each treebank has its own."""
    if spec.panel or spec.panels:
        return spec.panel
    return [] if _NAMES_THE_TREEBANK & {spec.x, spec.y, *spec.hue, *spec.style} else ["treebank"]


def panels_of(conditions: Sequence[Condition], spec: PlotSpec, axes: Sequence[str], names: Names) -> list[Panel]:
    """Return a plot's panels. A condition that lacks the setting of an axis joins them as a baseline."""
    if spec.panels:
        found = [
            (names.text(names.value("", title)), _in_panel(conditions, text), _command(spec, text))
            for title, text in spec.panels.items()
        ]
    else:
        found = [(title, own, "") for title, own in _by_columns(conditions, spec, axes, names)]
        found = found or [("", [], spec.command or "")]
    panels = []
    for title, own, command in found:
        points = [condition for condition in own if _has_all(condition, axes)]
        own = points + _baselines([each for each in own if not _has_all(each, axes)], points, axes)
        panels += _by_test_sets(Panel(title, own, own, command), axes)
    return panels


def _in_panel(conditions: Sequence[Condition], text: str) -> list[Condition]:
    """Return the conditions that match a panel's filter.

    Baselines that match only through `null`, as in `small=twittiro,null`, do not fill a panel on their own.
    """
    found = matching(conditions, text) if conditions else []
    needed = [term.column for term in terms_of(text) if term.relation != "!=" and "null" in term.values[1:]]
    return found if any(_has_all(condition, needed) for condition in found) else []


def _command(spec: PlotSpec, text: str) -> str:
    command = spec.command or ""
    for term in terms_of(text):
        command = command.replace(f"{{{term.column}}}", term.values[0])
    return command


def _has_all(condition: Condition, columns: Sequence[str]) -> bool:
    return all(condition[column] is not None for column in columns)


def _by_columns(
    conditions: Sequence[Condition], spec: PlotSpec, axes: Sequence[str], names: Names
) -> list[tuple[str, list[Condition]]]:
    columns = panel_columns(spec)
    values = {each: tuple(shown_value(each, column) for column in columns) for each in conditions}
    points = [condition for condition in conditions if _has_all(condition, axes)]
    members = split_by((each for each in points if None not in values[each]), values.__getitem__)
    cores = {place: list(own) for place, own in members.items()}
    for each in sorted(
        set(conditions).difference(*cores.values()), key=lambda c: (c not in points, list(values).index(c))
    ):
        places = [place for place in members if all(a is None or a == b for a, b in zip(values[each], place))]
        if None in values[each]:
            places = [p for p in places if any(_is_beside(each, other, axes) for other in cores.get(p, ()))]
        for place in places or ([values[each]] if each in points else []):
            members.setdefault(place, []).append(each)
    places = sorted(members, key=lambda place: in_order(spec, place))
    return [(names.settings(zip(columns, place)), members[place]) for place in places]


def _is_beside(baseline: Condition, other: Condition, axes: Sequence[str]) -> bool:
    return bool(baseline.test_sets & other.test_sets) and serves(baseline, other, ignoring=axes)


def _baselines(candidates: Sequence[Condition], points: Sequence[Condition], axes: Sequence[str]) -> list[Condition]:
    """Return the baselines that share a test set with some point.

    If there are many, only those with that point's data and training settings are kept.
    """
    kept = []
    for treebank, own in split_by(candidates, lambda condition: condition["treebank"]).items():
        beside = [point for point in points if point["treebank"] == treebank]
        own = [each for each in own if any(each.test_sets & point.test_sets for point in beside)]
        if len(own) > _MOST_BASELINES:
            own = [each for each in own if any(_is_beside(each, point, axes) for point in beside)]
        if len(own) > _MOST_BASELINES:
            own = at_best_values(own, ["w", "mu"])
        kept += [each for each in own if len(own) <= _MOST_BASELINES or each.is_baseline]
    return kept


def _by_test_sets(panel: Panel, axes: Sequence[str]) -> list[Panel]:
    """Split a panel, so that conditions without test sentences in common are drawn in separate panels."""
    by_treebank = split_by(panel.conditions, lambda condition: condition["treebank"]).values()
    sets = [[own for own in on_shared_test_sets(each) if any(_has_all(c, axes) for c in own)] for each in by_treebank]
    layers = [
        [c for own in sets for c in (own[n : n + 1] or [[]])[0]] for n in range(max(map(len, sets), default=1) or 1)
    ]
    if len(layers) == 1:
        return [replace(panel, conditions=layers[0])]
    titles = (", ".join(filter(None, (panel.title, f"test set {n + 1}"))) for n in range(len(layers)))
    return [replace(panel, title=title, conditions=own) for title, own in zip(titles, layers)]
