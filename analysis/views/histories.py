"""What happened during training: weights that move, and dev scores."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes

from treeshift.analysis.records.cells import Cell
from treeshift.analysis.records.grouping import SETTING, caveats, groups_of
from treeshift.analysis.views import drawing
from treeshift.analysis.views.artifacts import Options, Plot

_MOST_RUNS = 10
_LINES = ("-", "--", "-.", ":")


def _moves(cell: Cell) -> bool:
    weighting, sampler = cell.traits.weighting, cell.traits.sampler
    return weighting not in (None, "fixed", "proportional") or sampler not in (None, "paper", "rounds")


def _draw(axes: Axes, cell: Cell, column: str, label: str, number: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    style = {"color": drawing.style_of(cell)["color"], "linestyle": _LINES[number % len(_LINES)]}
    for score in cell.scores[:_MOST_RUNS]:
        history = score.run.history()
        if column in history:
            axes.plot(history["updates"], history[column], linewidth=1, marker=".", label=f" {label}", **style)
            points = zip(history["updates"], history[column])
            rows += [{"run": score.run.name, "series": column, "updates": x, "value": y} for x, y in points]
    axes.set_xlabel("updates")
    return rows


def build(cells: Sequence[Cell], options: Options) -> Iterator[Plot]:
    """Yield a figure of the weights that change during training, for each setting that has any."""
    for setting in groups_of([cell for cell in cells if cell.factors.role == "small" and _moves(cell)], SETTING):
        figure, all_axes = drawing.panels(len(setting.cells), 3 if len(setting.cells) != 4 else 2)
        rows = []
        for axes, cell in zip(all_axes, setting.cells):
            if cell.traits.weighting:
                for number, side in enumerate(cell.record.data.values()):
                    rows += _draw(axes, cell, f"weight/{side.name}", f"weight of {side.name}", number)
            else:
                rows += _draw(axes, cell, "in_domain_share", "in-domain share drawn", 3)
            axes.set_ylabel("loss weight" if cell.traits.weighting else "in-domain share of a batch")
            axes.set_title(cell.factors.approach + ("" if cell.factors.mu is None else f", mu={cell.factors.mu:g}"))
        notes = ["One line per run, sampled at each evaluation.", *caveats(setting.cells)]
        if len({row["updates"] for row in rows}) > 1:
            yield Plot("moving", setting.title, "Moving weights", notes, rows, figure)


def training_curves(subject: str, cells: dict[str, Cell]) -> Plot | None:
    """Return the dev scores over training, or None unless every run has more than one."""
    figure, (axes,) = drawing.panels(1, 1)
    rows = []
    for number, (label, cell) in enumerate(cells.items()):
        drawn = _draw(axes, cell, f"dev_{cell.scores[0].run.measure}/{cell.scores[0].key}", label, number)
        if len(drawn) <= len({row["run"] for row in drawn}):
            return None
        rows += drawn
        axes.set_ylabel(f"dev {cell.label}")
    values = sorted(row["value"] for row in rows)  # the first evaluations would flatten the part that matters
    ends = {row["run"]: row["value"] for row in rows}
    axes.set_ylim(min(values[len(values) // 8], *ends.values()) - 0.5, values[-1] + 0.5)
    notes = ["One line per run."]
    return Plot("training", subject, "Training curves", notes, rows, figure)
