"""The built-in figures and tables as objects, without their files."""

from dataclasses import replace

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.charts.drawing import styled
from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.views.catalogue import built_in_items


def conditions_in(*folders):
    return conditions_of(find_runs(*folders).runs)


def made(conditions, *kinds, **options):
    """Return the figures and tables whose file names start with any of these kinds, or all of them, by those names."""
    options = Options(**options)
    items = [item for item in built_in_items(conditions, options) if item.stem.startswith(kinds or "")]
    with styled(publication=options.publication):
        return {item.stem: artifact for item in items if (artifact := item.make())}


def first(conditions, kind, **options):
    return next(iter(made(conditions, f"{kind}-", **options).values()))


def assert_fits(figure):
    box = figure.get_tightbbox()
    assert box.x0 >= -0.005
    assert box.x1 <= figure.get_figwidth() + 0.005


def altered(condition, **settings):
    """Return a condition as if its runs had other settings."""
    scores = [replace(score, columns=score.columns | settings) for score in condition.scores]
    return replace(condition, key=condition.key | settings, scores=scores)
