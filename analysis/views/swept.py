"""A plot for whatever was swept: the curves of curves.yaml, and one over every other setting that varies."""

from collections.abc import Collection, Iterator, Sequence
from importlib import resources
from itertools import chain
from typing import Any

import yaml

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.charts.selection import STRONGEST
from treeshift.analysis.charts.specs import PlotSpec, TableSpec, spec_of
from treeshift.analysis.records.columns import APPROACH, TREEBANKS, section_of
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.filters import matching, serves, varying
from treeshift.analysis.records.grouping import Group, groups_of, values_of
from treeshift.analysis.views.items import Item, item_of, stem_of

_PAIRING = ("large", "small", "extra", "folds")
_HAVE_OWN_FIGURES = (*APPROACH, "size", "small_size")


def _lines(conditions: Sequence[Condition], x: str, ignoring: Collection[str] = ()) -> list[list[Condition]]:
    """Return the sets of conditions that differ only in x, and in the columns under `ignoring`."""

    def others(condition: Condition) -> frozenset[tuple[str, Any]]:
        kept = (key for key in condition.key if key not in (x, "subset") and section_of(key) not in (x, *ignoring))
        chosen = [(key, condition[key] is None) for key in ignoring]
        if x not in ("size", "small_size", "subset"):  # a curve over a size ends at `full`, which has no subset
            chosen.append(("subset", condition["subset"]))
        return frozenset((*((key, condition.key[key]) for key in kept), *chosen))

    lines = split_by((condition for condition in conditions if condition[x] is not None), others).values()
    return [line for line in lines if len(values_of(line, x)) > 1]


def _with_baselines(points: list[Condition], conditions: Sequence[Condition], x: str) -> list[Condition]:
    """Add the baselines whose settings match those of some of these points, apart from the setting `x`."""
    known, by_treebank = set(points), split_by(points, lambda point: point["treebank"])

    def is_beside(baseline: Condition) -> bool:
        others = by_treebank.get(baseline["treebank"], ())
        if baseline[x] is None:
            return any(serves(baseline, point, ignoring=[x]) for point in others)
        others = [point for point in others if not point.single_task]
        return bool(baseline.paper_method) and any(serves(baseline, point, ignoring=[x]) for point in others)

    return points + [each for each in conditions if each not in known and each.is_baseline and is_beside(each)]


def _is_of(group: Group, points: Sequence[Condition]) -> bool:
    """Return whether some point uses the group's small treebank. Source-only runs alone make no panel for a pairing."""
    return any(each["small"] for each in points) if group.shared.get("small") else bool(points)


def curves(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    """Yield the built-in curves that these conditions support."""
    definitions = yaml.safe_load(resources.files(__package__).joinpath("curves.yaml").read_bytes())
    for kind, definition in definitions.items():
        per, only = definition.pop("per"), definition.pop("only", None)
        spec = spec_of(PlotSpec, definition | {"split": options.split, "measure": options.measure})
        for group in groups_of(matching(conditions, *only) if only else conditions, per):
            on_lines = chain(*_lines(group.conditions, spec.x, spec.best_of))
            by_embedding = split_by(on_lines, lambda each: each["embedding"]).values()
            points = [each for own in by_embedding if _is_of(group, own) for each in own]
            pairings = {(each["large"], each["small"]) for each in points if each["small"]}
            if points and (kind != "pairs" or len(pairings) > 1):
                shown = _with_baselines(points, group.conditions, spec.x)
                yield item_of(stem_of(kind, group.title), shown, spec, options, group.title)


def other_settings(conditions: Sequence[Condition], plotted: Collection[str], options: Options) -> Iterator[Item]:
    """Yield a plot over each further setting that varies within a pairing, and a table of all that they show.

    plotted: the runs that some built-in figure has.
    """
    for group in groups_of(conditions, _PAIRING):
        in_plots: dict[Condition, None] = {}
        for x, points in _swept(group, set(plotted)):
            shown = _with_baselines(points, group.conditions, x)
            spec = PlotSpec(x=x, split=options.split, measure=options.measure)  # type: ignore[arg-type]
            yield item_of(stem_of(f"sweep-{x}", group.title), shown, spec, options, _subject(group, shown))
            in_plots |= dict.fromkeys(shown)
        if len(in_plots) > len({condition["treebank"] for condition in in_plots}):
            has_baselines = (
                any(c.is_baseline for c in in_plots) and len({(c.approach, c.is_baseline) for c in in_plots}) > 1
            )
            table = TableSpec(rows=[], measure=options.measure, baseline=STRONGEST if has_baselines else None)
            yield item_of(
                stem_of("sweep-scores", group.title), [*in_plots], table, options, _subject(group, [*in_plots])
            )


def _subject(group: Group, shown: Sequence[Condition]) -> str:
    """Return the pairing, with the set-up, the embedding and the size if all these conditions share those."""
    shared = dict(group.shared)
    for section in ("setup", "embedding", "size"):
        alike = groups_of(shown, [section])
        shared |= alike[0].shared if len(alike) == 1 else {}
    return Group(shared, []).title


def _swept(group: Group, plotted: set[str]) -> Iterator[tuple[str, list[Condition]]]:
    """Yield each varying setting that needs a plot, with its conditions.

    Methods and sizes get one only for runs that no other figure shows.
    """

    def is_new(condition: Condition) -> bool:
        return any(score.run.name not in plotted for score in condition.scores)

    by_treebank = split_by(group.conditions, lambda condition: condition["treebank"]).values()
    found = {column for own in by_treebank for column in varying([each.key for each in own])}
    columns = [column for column in sorted(found) if section_of(column) not in (*TREEBANKS, "role")]
    together = []
    for column in sorted(columns, key=_HAVE_OWN_FIGURES.__contains__):
        x = "init" if column == "init.version" else column
        lines = _lines(group.conditions, x) or _beside_unset(group.conditions, column)
        points = [c for line in lines if column not in _HAVE_OWN_FIGURES or any(map(is_new, line)) for c in line]
        if _is_of(group, points):
            plotted.update(score.run.name for condition in points for score in condition.scores)
            yield x, points
        elif not lines:
            together.append(x)
    for x in together:  # these vary only with other settings, as in a random search
        left = ([each for each in own if each[x] is not None and is_new(each)] for own in by_treebank)
        if _is_of(group, points := [each for own in left if own[2:] and values_of(own, x)[1:] for each in own]):
            yield x, points


def _beside_unset(conditions: Sequence[Condition], column: str) -> list[list[Condition]]:
    """Return the pairs of conditions that differ only in whether a column is set."""

    def others(condition: Condition) -> frozenset[tuple[str, Any]]:
        return frozenset(item for item in condition.key.items() if column not in (item[0], section_of(item[0])))

    twins = split_by((condition for condition in conditions if column in condition.key), others).values()
    return [own for own in twins if len({each.key[column] for each in own}) > 1]
