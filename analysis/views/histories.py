"""What happened during training: weights that move, and dev scores."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import SETTING, caveats, groups_of
from treeshift.analysis.views import drawing
from treeshift.analysis.views.artifacts import Options, Plot

_MOST_RUNS = 10
_LINES = ("-", "--", "-.", ":")


def _moves(condition: Condition) -> bool:
    weighting, sampler = condition.traits.weighting, condition.traits.sampler
    return weighting not in (None, "fixed", "proportional") or sampler not in (None, "paper", "rounds")


def _draw(axes: Axes, condition: Condition, column: str, label: str, number: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    style = {"color": drawing.style_of(condition)["color"], "linestyle": _LINES[number % len(_LINES)]}
    for score in condition.scores[:_MOST_RUNS]:
        history = score.run.history()
        if column in history:
            axes.plot(history["updates"], history[column], linewidth=1, marker=".", label=f" {label}", **style)
            points = zip(history["updates"], history[column])
            rows += [{"run": score.run.name, "series": column, "updates": x, "value": y} for x, y in points]
    axes.set_xlabel("updates")
    return rows


def build(conditions: Sequence[Condition], options: Options) -> Iterator[Plot]:
    """Yield a figure of the weights that change during training, for each setting that has any."""
    for setting in groups_of(
        [condition for condition in conditions if condition.factors.role == "small" and _moves(condition)], SETTING
    ):
        figure, all_axes = drawing.panels(len(setting.conditions), 3 if len(setting.conditions) != 4 else 2)
        rows = []
        for axes, condition in zip(all_axes, setting.conditions):
            if condition.traits.weighting:
                for number, dataset in enumerate(condition.record.data.values()):
                    rows += _draw(axes, condition, f"weight/{dataset.name}", f"weight of {dataset.name}", number)
            else:
                rows += _draw(axes, condition, "in_domain_share", "in-domain share drawn", 3)
            axes.set_ylabel("loss weight" if condition.traits.weighting else "in-domain share of a batch")
            axes.set_title(
                condition.factors.approach + ("" if condition.factors.mu is None else f", mu={condition.factors.mu:g}")
            )
        notes = ["One line per run, sampled at each evaluation.", *caveats(setting.conditions)]
        if len({row["updates"] for row in rows}) > 1:
            yield Plot("moving", setting.title, "Moving weights", notes, rows, figure)


def training_curves(subject: str, conditions: dict[str, Condition]) -> Plot | None:
    """Return the dev scores over training, or None unless every run has more than one."""
    figure, (axes,) = drawing.panels(1, 1)
    rows = []
    for number, (label, condition) in enumerate(conditions.items()):
        drawn = _draw(
            axes, condition, f"dev_{condition.scores[0].run.measure}/{condition.scores[0].key}", label, number
        )
        if len(drawn) <= len({row["run"] for row in drawn}):
            return None
        rows += drawn
        axes.set_ylabel(f"dev {condition.label}")
    values = sorted(row["value"] for row in rows)  # the first evaluations would flatten the part that matters
    ends = {row["run"]: row["value"] for row in rows}
    axes.set_ylim(min(values[len(values) // 8], *ends.values()) - 0.5, values[-1] + 0.5)
    notes = ["One line per run."]
    return Plot("training", subject, "Training curves", notes, rows, figure)
