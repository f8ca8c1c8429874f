"""The runs that no figure or table shows, each with the reason."""

from collections.abc import Collection, Sequence

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.measures import LABELS
from treeshift.analysis.records.runs import Run

_ALONE = "no other run differs from it in just its size, w, mu or method, so there is nothing to set beside it"


def omissions(
    runs: Sequence[Run], conditions: Sequence[Condition], shown: Collection[Condition], measure: str
) -> list[str]:
    """Return a line for each finished run that none of the `shown` conditions has."""
    drawn = {score.run.name for condition in shown for score in condition.scores}
    tabled = {score.run.name for condition in conditions for score in condition.scores}
    lines = []
    for run in runs:
        if run.name in drawn:
            continue
        if run.name in tabled:
            lines.append(f"In no figure or table but the list of runs: {run.name}: {_ALONE}.")
        else:
            lines.append(f"Left out: {run.name}: {_why_left_out(run, measure)}.")
    return lines


def _why_left_out(run: Run, measure: str) -> str:
    if run.record.trained_on_all_folds:
        return "it trained on every fold, so it has no score on the small treebank"
    if not any(measure in scores.test for scores in run.record.scores.values()):
        return f"it has no {LABELS[measure]}"
    return "another run has its settings and seed, and is newer or has no copies of scored sentences in its training"
