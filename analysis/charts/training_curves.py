"""Plots over the course of training. Each run is a line of its own, so nothing is averaged."""

from collections.abc import Sequence
from typing import Any

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.artifacts import Options, Plot, Row
from treeshift.analysis.charts.caveats import caveats, timing_caveats
from treeshift.analysis.charts.names import Names
from treeshift.analysis.charts.panels import panel_columns, panels_of
from treeshift.analysis.charts.selection import hidden_columns, select
from treeshift.analysis.charts.specs import PlotSpec
from treeshift.analysis.charts.styles import Styles
from treeshift.analysis.records.conditions import Condition, Score
from treeshift.analysis.records.results import documented
from treeshift.analysis.records.tables import Columns
from treeshift.parser.errors import DataError, SettingsError

HISTORY_AXES = {
    "updates": "updates",
    "epoch": "epoch",
    "sentences": "training sentences seen",
    "words": "training words seen",
    "seconds": "seconds of training",
    "cpu_seconds": "CPU seconds of training",
}


def _column(history: Columns, score: Score, measure: str) -> str | None:
    """Return the history's column for a measure. A loss or a weight is that of the head which parses the treebank."""
    if score.record.model:  # it repeats the history of another run
        return None
    candidates = (f"dev_{measure}/{score.treebank}", f"{measure}/{score.treebank}", f"{measure}/pooled", measure)
    return next((column for column in candidates if column in history), None)


def curves_of(conditions: Sequence[Condition], spec: PlotSpec, options: Options, names: Names, subject: str) -> Plot:
    """Return the figure of a specification whose x is a column of the history."""
    if spec.baseline or spec.y or spec.split != "dev":
        raise SettingsError(
            f"A plot over {spec.x} shows the dev set's history, so it takes no baseline, y or other split."
        )
    shown = [*spec.hue, *spec.style, *panel_columns(spec)]
    selected = select(conditions, spec, shown).conditions
    histories = {score: score.run.history() for condition in selected for score in condition.scores}
    columns = {score: _column(history, score, spec.measure) for score, history in histories.items()}
    selected = [own for each in selected if (own := each.only(filter(columns.get, each.scores))).scores]
    if not selected:
        known = dict.fromkeys(key.partition("/")[0].removeprefix("dev_") for each in histories.values() for key in each)
        measures = ", ".join(key for key in known if key not in HISTORY_AXES)
        raise DataError(f"No history of these runs has {spec.measure}. They have: {measures}.")
    panels = panels_of(selected, spec, [], names)
    drawn = list(dict.fromkeys(condition for panel in panels for condition in panel.conditions))
    hidden = hidden_columns((panel.conditions for panel in panels), shown)
    styles = Styles(drawn, hidden, None, spec, names)
    figure, all_axes = drawing.panels(len(panels), spec.panels_per_row or drawing.usual_per_row(len(panels)), options)
    is_score = any(str(column).startswith("dev_") for column in columns.values())
    quantity = (
        f"dev {names.measure(spec.measure)}"
        if is_score
        else names.own.get(spec.measure, spec.measure.replace("_", " "))
    )
    rows: list[Row] = []
    scales: dict[Any, list[Any]] = {}
    for axes, panel in zip(all_axes, panels):
        for series in styles.series:
            for score in (s for each in series.conditions if each in panel.conditions for s in each.scores):
                points = [
                    p for p in zip(histories[score][spec.x], histories[score][columns[score] or ""]) if p[1] is not None
                ]
                style = styles.of(series)
                style.update(marker="." if len(points) < 3 else "", label=styles.label(series))
                axes.plot([x for x, _ in points], [y for _, y in points], **style, alpha=0.85, linewidth=1)
                named = (*spec.hue, *spec.panel, *hidden, "seed", "fold")
                first = {"run": score.run.name, **documented(score.columns), **{c: score.columns.get(c) for c in named}}
                rows += [first | {spec.x: x, spec.measure: y} for x, y in points]
        axes.set(title=panel.title, xlabel=spec.names.get(spec.x, HISTORY_AXES[spec.x]), ylabel=quantity)
        axes.locator_params(axis="x", nbins=5)
        scales.setdefault(frozenset(each["treebank"] for each in panel.conditions), []).append(axes)
    drawing.share_scales(scales)
    notes = ["One line per run.", *(timing_caveats(drawn) if "seconds" in spec.x else []), *caveats(drawn)]
    notes += [f"The runs also differ in {', '.join(hidden)}."] if styles.is_crowded else []
    plot = Plot(
        "Training curves",
        subject,
        notes,
        rows,
        figure,
        conditions=drawn,
        own_caption=spec.caption,
        own_names=spec.names,
    )
    return drawing.finish(plot, options, styles.legend(joined=True, markers=False))
