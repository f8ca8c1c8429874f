"""Every method tried on a pairing: its gain over the strongest baseline, against the compute that it took."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.artifacts import Mean, Options, Plot, Row, Table, mark_best
from treeshift.analysis.charts.caveats import caveats, run_counts, timing_caveats
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.grouping import SETTING, Group, comparable, groups_of
from treeshift.analysis.stats.comparison import best_of, gain_over
from treeshift.analysis.stats.selection import steady_best
from treeshift.analysis.views.items import Item, stem_of


@dataclass(frozen=True)
class Contender:
    """A method at the w or mu that is best on dev. Its cost counts one run for each value tried."""

    condition: Condition
    tried: Sequence[Condition]
    minutes: float

    @property
    def name(self) -> str:
        """Return the contender's approach, its w or mu, and how many values were tried."""
        name = name_of(self.condition)
        return f"{name} (best of {len(self.tried)})" if len(self.tried) > 1 else name


def name_of(condition: Condition) -> str:
    """Return a condition's approach with its w and mu."""
    values = [f"{key}={condition[key]:g}" for key in ("w", "mu") if condition[key] is not None]
    approach = condition.approach.replace(", paper sampler", "")
    return ", ".join([approach.removeprefix("stl_small, ") if condition["init"] else approach, *values])


def contenders(setting: Group) -> list[Contender]:
    """Return the approaches that were scored on the small treebank, best on dev first."""
    scored = comparable(setting.where(role="small"))
    families = split_by(scored, lambda each: (each.approach, each["w"] is None, each["mu"] is None))
    cpu = all(condition.record.hardware.device == "cpu" for condition in setting.conditions)
    found = [
        Contender(steady_best(conditions), conditions, sum(c.mean_seconds(cpu=cpu) for c in conditions) / 60)
        for conditions in families.values()
    ]
    return sorted(found, key=lambda contender: -contender.condition.mean("dev"))


def scores_of(condition: Condition) -> Row:
    """Return a condition's columns for a table."""
    uas = {} if condition.measure == "uas" else {"test UAS": condition.by("uas").mean("test")}
    return {"dev": Mean.of(condition, "dev"), "test": Mean.of(condition, "test"), **uas}


def items(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    """Yield the table of methods and the figure of their gains, for each setting that has a baseline."""
    for setting in groups_of(conditions, SETTING):
        scored = setting.where(role="small")
        if not any(each.single_task and each["method"] != "stl_large" for each in scored):
            continue
        if all(condition.paper_method and condition["mu"] is None for condition in scored):
            continue  # the first paper's own figures cover those
        yield Item(stem_of("methods", setting.title), scored, partial(_table, setting, options), False)
        if len({(each.approach, each["w"] is None, each["mu"] is None) for each in scored}) > 2:
            yield Item(stem_of("gains", setting.title), scored, partial(_plot, setting, options))


def _timing_caveats(found: Sequence[Contender]) -> list[str]:
    return timing_caveats(condition for contender in found for condition in contender.tried)


def _table(setting: Group, options: Options) -> Table:
    found = contenders(setting)
    shown = [contender.condition for contender in found]
    strongest = best_of([each for each in comparable(setting.where(role="small")) if each.is_baseline] or shown)
    rows = [
        {
            "method": each.name,
            **scores_of(each.condition),
            "gain": gain_over(strongest, each.condition),
            "minutes": each.minutes,
            "runs": len(each.condition.scores),
        }
        for each in found
    ]
    for split in ("dev", "test"):
        mark_best(row[split] for row in rows)
    notes = [
        f"{options.label} on {strongest['treebank']}, best on dev first. Gains are on test, over the baseline that is "
        f"strongest on dev: {name_of(strongest)}. Minutes are core-minutes (wall-clock if any run used a GPU), for "
        "one run of each w or mu tried.",
        *_timing_caveats(found),
        *caveats(shown),
    ]
    return Table("Methods", setting.title, notes, rows)


def _plot(setting: Group, options: Options) -> Plot | None:
    """Draw each method's gain and cost in a row of its own. In a scatter plot, most would overlap."""
    table = _table(setting, options)
    if not (rows := [row for row in table.rows if row["gain"]]):
        return None
    figure, _ = drawing.new_figure(2, 2, options)
    figure.set_figheight(0.7 + (0.17 if options.publication else 0.25) * len(rows))
    gains, costs = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    high = max(0, *(row["gain"].high for row in rows))
    usual = min(0, statistics.median_high(row["gain"].low for row in rows))
    near = [row for row in rows if row["gain"].high >= usual - (high - usual) / 2]  # the rest would squeeze the axis
    low = min([0, *(row["gain"].low for row in near)])
    low, high = low - 0.05 * (high - low) - 0.01, high + 0.05 * (high - low) + 0.01
    gains.axvline(0, color="black", linewidth=1)
    for place, row in enumerate(rows):
        gain, colour = row["gain"], drawing.METHOD_COLOURS.get(row["test"].condition["method"], "black")
        costs.barh(place, row["minutes"], height=0.6, color=colour)
        if any(row is each for each in near):
            gains.hlines(place, gain.low, gain.high, color=colour)
            gains.plot([gain.difference], [place], "o", color=colour)
        else:
            gains.text(low, place, f" ← {gain}", va="center", color=colour, bbox={"color": "white", "pad": 0})
    gains.set_yticks(range(len(rows)), [options.names.text(row["method"]) for row in rows])
    gains.set(xlabel=f"gain in test {options.label}", xlim=(low, high), ylim=(len(rows) - 0.4, -0.6))
    costs.set(xlabel="minutes")
    costs.locator_params(axis="x", nbins=3)
    notes = [f"{run_counts(table.conditions)}; lines are 95% intervals.", table.notes[0]]
    notes += [*_timing_caveats(contenders(setting)), *caveats(table.conditions)]
    plot = Plot("Gain against compute", setting.title, notes, table.numbers(), figure, conditions=table.conditions)
    return drawing.finish(plot, options)
