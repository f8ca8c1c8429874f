"""Every method tried on a pairing: its gain over the single-task baseline, against the compute it took."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import SETTING, Group, caveats, groups_of, run_counts, split_by, timing_caveats
from treeshift.analysis.stats.comparison import gain_over
from treeshift.analysis.stats.selection import steady_best
from treeshift.analysis.views import drawing
from treeshift.analysis.views.artifacts import Artifact, Mean, Options, Plot, Table
from treeshift.analysis.views.weights import single_task


@dataclass(frozen=True)
class Contender:
    """A contender is an approach at its best w or mu on dev. Its cost is that of one run for each value tried."""

    condition: Condition
    tried: int
    minutes: float

    @property
    def name(self) -> str:
        """Return its approach, its w or mu, and how many values were tried."""
        factors = self.condition.factors
        values = [f"{key}={value:g}" for key in ("w", "mu") if (value := getattr(factors, key)) is not None]
        name = ", ".join(["source only" if self.condition.paper_method == "stl_large" else factors.approach, *values])
        return f"{name} (best of {self.tried})" if self.tried > 1 else name


def contenders(setting: Group) -> list[Contender]:
    """Return the approaches that were scored on the small treebank, best on dev first."""
    families = split_by(
        setting.where(role="small"), lambda c: (c.factors.approach, c.factors.w is None, c.factors.mu is None)
    )
    cpu = all(condition.record.hardware.device == "cpu" for condition in setting.conditions)
    found = [
        Contender(steady_best(conditions), len(conditions), sum(c.mean_seconds(cpu=cpu) for c in conditions) / 60)
        for conditions in families.values()
    ]
    return sorted(found, key=lambda contender: -contender.condition.las("dev"))


def scores_of(condition: Condition) -> dict[str, Any]:
    """Return a condition's columns for a table."""
    return {"dev": Mean.of(condition, "dev"), "test": Mean.of(condition, "test"), "test UAS": condition.uas("test")}


def build(conditions: Sequence[Condition], options: Options) -> Iterator[Artifact]:
    """Yield the table of methods and the figure of their gains, for each setting that has a baseline."""
    for setting in groups_of(conditions, SETTING):
        baseline = single_task(setting.conditions, "small")
        if baseline is None or all(condition.paper_method for condition in setting.conditions):
            continue  # the first paper's own figures cover those
        found = contenders(setting)
        rows = [
            {
                "method": contender.name,
                **scores_of(contender.condition),
                "gain": gain_over(baseline, contender.condition),
                "minutes": contender.minutes,
                "runs": len(contender.condition.scores),
            }
            for contender in found
        ]
        notes = [
            f"{options.label} on {baseline.factors.treebank}; the gain is over stl_small, on test. Minutes are "
            "core-minutes (wall-clock if any run used a GPU), for one run of each w or mu tried.",
            *timing_caveats(setting.conditions),
            *caveats(setting.conditions),
        ]
        table = Table("methods", setting.title, "Methods", notes, rows)
        yield table
        if sum(bool(row["gain"]) for row in rows) > 1:
            first = f"{run_counts(setting.conditions)}; lines are 95% intervals. Best on dev first."
            yield _plot(setting, table, found, [first, *notes])


def _plot(setting: Group, table: Table, found: Sequence[Contender], notes: list[str]) -> Plot:
    """Draw a row for each method, since most cost and gain about the same, and would overlap as points."""
    shown = [(contender, row["gain"]) for contender, row in zip(found, table.rows) if row["gain"]]
    figure = Figure(figsize=(8.5, 1.2 + 0.25 * len(shown)))
    gains, costs = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    high = max(0, *(gain.high for _, gain in shown))
    usual = min(0, statistics.median_high(gain.low for _, gain in shown))
    near = [gain for _, gain in shown if gain.high >= usual - (high - usual) / 2]  # the rest would squeeze the axis
    low = min(0, *(gain.low for gain in near))
    low, high = low - 0.05 * (high - low) - 0.01, high + 0.05 * (high - low) + 0.01
    gains.axvline(0, color=drawing.RED, linewidth=1, label=" stl_small")
    for place, (contender, gain) in enumerate(shown):
        style = drawing.style_of(contender.condition)
        costs.barh(place, contender.minutes, height=0.6, color=style["color"])
        if gain in near:
            gains.hlines(place, gain.low, gain.high, color=style["color"])
            gains.plot([gain.difference], [place], **style)
        else:
            gains.text(low, place, f" ← {gain}", va="center", color=style["color"], bbox={"color": "white", "pad": 0})
    gains.set_yticks(range(len(shown)), [contender.name for contender, _ in shown])
    gains.set(xlabel=f"gain in test {setting.conditions[0].label}", xlim=(low, high), ylim=(len(shown) - 0.4, -0.6))
    costs.set(xlabel="minutes of training")
    costs.locator_params(axis="x", nbins=3)
    return Plot("gains", setting.title, "Gain against compute", notes, table.numbers(), figure)
