"""Why ISDT loses more by a low w under `fast` than in the first paper, from the runs of `make study-low-w`."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from treeshift.analysis.records.conditions import Condition, conditions_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.study.dakota2021 import PaperSetting
from treeshift.analysis.study.evidence import NOT_RUN, Row, find, has_recipe

_LOW_W = 0.1
_FAST = {"name": "fast", "epochs": None, "weight_decay": 0.17, "arc_dim": None}
_NETWORK = {"name": "dakota2021", "lstm_hidden": 400}


class Probe(NamedTuple):
    """One recipe, trained at a low w and at a near-optimal w, and evaluated after a given number of epochs."""

    name: str
    recipe: Mapping[str, Any]
    epochs: float
    good_w: float = 0.6

    def las(self, conditions: Sequence[Condition], w: float) -> float | None:
        """Return ISDT's best dev LAS within the probe's epochs, if it has run."""
        own = (each for each in conditions if has_recipe(each.record.settings, **self.recipe))
        condition = find(own, treebank="isdt", small="twittiro", size=1000, w=w)
        if condition is None:
            return None
        history = condition.scores[0].run.history()
        return float(max(las for epoch, las in zip(history["epoch"], history["dev_las/isdt"]) if epoch <= self.epochs))


_PROBES = (
    Probe("`fast`", _FAST, 18),
    Probe("`fast`, with the paper's wide MLPs", _FAST | {"arc_dim": 500}, 18),
    Probe("`fast`, without weight decay", _FAST | {"weight_decay": 0}, 18),
    Probe("The same, for longer", _FAST | {"weight_decay": 0, "epochs": 80}, 80),
    Probe("`dakota2021`, about as small as `fast`", _NETWORK | {"lstm_hidden": 128}, 62),
    *(Probe("`dakota2021`", _NETWORK, epochs, good_w=0.5) for epochs in (18, 62, math.inf)),
)


def _row(name: str, epochs: float, low: float | None, good: float | None, good_w: float) -> Row:
    row = {"Parser": name, "Epochs": "To its stop" if math.isinf(epochs) else str(epochs)}
    if low is None or good is None:
        return row | {"Fall": NOT_RUN}
    return row | {"At w = 0.1": f"{low:.2f}", "At a good w": f"{good:.2f} ({good_w:g})", "Fall": f"{good - low:.2f}"}


def falls(docs: Path) -> list[Row]:
    """Return how far ISDT's dev LAS falls from a good w to a low one, under each probe and in the paper."""
    study = find_runs(docs / "results/papers").runs
    long_runs = [run for run in study if has_recipe(run.record.settings, name="dakota2021")]
    by_name = {run.name: run for run in (*find_runs(docs / "results/low-w").runs, *long_runs)}
    conditions = conditions_of(list(by_name.values()))
    rows = []
    for probe in _PROBES:
        low, good = (probe.las(conditions, w) for w in (_LOW_W, probe.good_w))
        rows.append(_row(probe.name, probe.epochs, low, good, probe.good_w))
    low, good = (PaperSetting("isdt", 1000, w=w).theirs() for w in (_LOW_W, 0.5))
    return [*rows, _row("Published, the mean of three seeds", math.inf, low, good, 0.5)]
