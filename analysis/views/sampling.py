"""LAS over mu, and training's length: Figures 1-3 and Tables 2-3 of Striebel et al. 2024."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from scipy.special import stdtrit

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import Group, caveats, gaps, groups_of, run_counts, sizes_of, split_by
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import best_of, compare, unit_for
from treeshift.analysis.views import drawing, published
from treeshift.analysis.views.artifacts import Artifact, Mean, Options, Plot, Table

_KEYS = ("large", "extra", "folds", "subset", "setup", "embedding", "size", "small_size")
_FIGURE_RESAMPLES = 400  # an error bar needs a variance to a few percent only
_NEAR = 0.01


@dataclass(frozen=True)
class Curve:
    """A curve has one domain's conditions, by mu."""

    name: str
    conditions: dict[float, Condition]
    baseline: Condition | None

    def best(self, split: str) -> Condition:
        """Return the condition with the highest score on that split."""
        return best_of(list(self.conditions.values()), split)


def natural_baseline(line: Sequence[Condition], plain: Sequence[Condition]) -> Condition | None:
    """Return the run with plain shuffling; or, as in the paper, the mu that equals the domain's share of the data."""
    factors, traits = line[0].factors, line[0].traits
    for condition in plain:
        same = condition.factors.method == factors.method and condition.factors.small == factors.small
        if same and condition.traits.leak == traits.leak:
            return condition
    share = statistics.fmean(score.record.natural_share for score in line[0].scores)
    steady = traits.sampler != "ramp"
    return next((condition for condition in line if steady and abs((condition.factors.mu or 0) - share) < _NEAR), None)


def build(conditions: Sequence[Condition], options: Options) -> Iterator[Artifact]:
    """Yield the figure over mu and its two tables, for each sampler that was tried."""
    relevant = [
        condition
        for condition in conditions
        if condition.factors.role == "small" and not (condition.single_task or condition.multi_task)
    ]
    for scene in groups_of(relevant, _KEYS):
        plain = [condition for condition in scene.conditions if not condition.traits.sampler]
        sampled = [condition for condition in scene.conditions if condition.factors.mu is not None]
        for approach, chosen in split_by(sampled, lambda condition: condition.factors.approach).items():
            if chosen[0].traits.sampler == "ramp" and len(sizes_of(chosen, "mu")) == 1:
                continue  # one ramp is a method, not a curve
            shared = {**scene.shared, "approach": approach} | ({"large": None} if scene.shared["folds"] else {})
            group = Group(shared, chosen, scene.distinctive)
            curves = [
                Curve(name or "", {c.factors.mu or 0.0: c for c in line}, natural_baseline(line, plain))
                for name, line in sorted(split_by(chosen, lambda condition: condition.factors.small or "").items())
            ]
            if {curve.name for curve in curves} <= set(genres := list(published.scores()["by_mu"])):
                curves.sort(key=lambda curve: genres.index(curve.name))  # as in the paper: EWT's, then GUM's
            if any(len(curve.conditions) > 1 for curve in curves):
                yield _figure(group, curves, options)
            yield from _tables(group, curves)


def _gain(pairs: Sequence[tuple[Condition | None, Condition]], **options: Any) -> Difference | None:
    """Return the test LAS of each pair's second condition minus that of its first, over one domain or several."""
    if all(first is None or first is second for first, second in pairs):
        return None
    sides = [
        [score for pair in pairs if pair[0] and (condition := pair[n]) for score in condition.scores] for n in (0, 1)
    ]
    return compare(sides[0], sides[1], "test", unit=unit_for(pairs[0][1]), **options)


def _mean(conditions: Sequence[Condition], split: str) -> float:
    return statistics.fmean(condition.las(split) for condition in conditions)


def _figure(group: Group, curves: list[Curve], options: Options) -> Plot:
    views = {curve.name: [curve] for curve in curves}
    if len(curves) > 1 and set.intersection(*(set(curve.conditions) for curve in curves)):
        views[f"mean of {len(curves)} domains"] = curves
    figure, all_axes = drawing.panels(len(views), 4 if len(views) > 12 else 2 if len(views) == 4 else 3)
    rows = [row for axes, view in zip(all_axes, views.items()) for row in _panel(axes, *view, options)]
    notes = [f"{run_counts(group.conditions)}. Bars: the 95% interval of the difference from the baseline."]
    if len(views) > len(curves):
        notes.append("The mean's bars take their width from the difference over all words.")
    if not all(curve.baseline for curve in curves):
        notes.append("Where there is no baseline (a run without mu), bars span the lowest run to the highest.")
    notes += caveats(group.conditions)
    found = {(condition.factors.small, condition.factors.mu): condition for condition in group.conditions}
    missing = list(gaps({"domain": [curve.name for curve in curves], "mu": sizes_of(group.conditions, "mu")}, found))
    shown = [*group.conditions, *(curve.baseline for curve in curves if curve.baseline)]
    return Plot("mu", group.title, "Sampling weights", notes, rows, figure, missing, conditions=shown)


def _panel(axes: Axes, name: str, curves: list[Curve], options: Options) -> list[dict[str, Any]]:
    baselines, rows = [curve.baseline for curve in curves], []
    for mu in sorted(set.intersection(*(set(curve.conditions) for curve in curves))):
        conditions = [curve.conditions[mu] for curve in curves]
        row: dict[str, Any] = {
            "domain": name,
            "mu": mu,
            "dev": _mean(conditions, "dev"),
            "test": _mean(conditions, "test"),
        }
        low = high = row["test"]
        if gain := all(baselines) and _gain(list(zip(baselines, conditions)), resamples=_FIGURE_RESAMPLES):
            low, high = (min(100, max(0, row["test"] + end - gain.difference)) for end in (gain.low, gain.high))
            row |= {"gain": gain.difference, "gain low": gain.low, "gain high": gain.high}
        elif len(conditions) == 1 and not baselines[0]:
            low, high = (conditions[0].spread("test")[bound] for bound in ("min", "max"))
        rows.append({**row, "low": low, "high": high, "runs": sum(len(condition.scores) for condition in conditions)})
    mus, colour = [row["mu"] for row in rows], drawing.style_of(curves[0].best("dev"))["color"]
    axes.vlines(mus, [row["low"] for row in rows], [row["high"] for row in rows], color=drawing.GREY, alpha=0.6)
    axes.plot(mus, [row["test"] for row in rows], "o-", color=colour, linewidth=1.2, markersize=3.5, label=" test")
    axes.plot(mus, [row["dev"] for row in rows], ":", color=drawing.GREY, label=" dev")
    if all(baselines):
        known = [condition for condition in baselines if condition]
        level = _mean(known, "test")
        share = statistics.fmean(c.factors.mu or c.record.natural_share for c in known)
        axes.axhline(level, color=drawing.GREY, linewidth=0.8)
        axes.plot([share], [level], "s", color=drawing.GREY, markersize=6, label=" baseline")
    marks: dict[str, dict[str, Any]] = {
        "dev": {"marker": "D", "markersize": 6, "markerfacecolor": "none", "label": " chosen on dev"},
        "test": {
            "marker": "o",
            "markersize": 11,
            "markerfacecolor": "none",
            "label": " best on test (the paper's way)",
        },
    }
    for split, style in marks.items():
        best = curves[0].best(split).factors.mu if len(curves) == 1 else max(rows, key=lambda r: r[split])["mu"]
        axes.plot([best or 0], [rows[mus.index(best)]["test"]], linestyle="none", color="black", **style)
    if options.published and len(curves) == 1 and (theirs := published.by_mu(curves[0].best("dev"))):
        axes.plot(
            list(theirs),
            list(theirs.values()),
            "*",
            color="black",
            label=" Striebel et al. 2024, with BERT",
        )
        rows += [{"domain": name, "mu": mu, "published test": las} for mu, las in theirs.items()]
    axes.set(title=name, xlabel="mu", ylabel=options.label, xlim=(-0.04, 1.04))
    return rows


def _tables(group: Group, curves: list[Curve]) -> Iterator[Table]:
    scores, lengths, label = [], [], group.conditions[0].label
    for curve in curves:
        chosen, hindsight, baseline = curve.best("dev"), curve.best("test"), curve.baseline
        scores.append(
            {
                "domain": curve.name,
                "baseline": baseline and Mean.of(baseline, "test"),
                "mu, chosen on dev": float(chosen.factors.mu or 0),
                label: Mean.of(chosen, "test"),
                **({} if label == "UAS" else {"UAS": chosen.uas("test")}),
                "gain": _gain([(baseline, chosen)]),
                "mu, best on test (optimistic)": float(hindsight.factors.mu or 0),
                f"its {label}": hindsight.las("test"),
                "runs": len(chosen.scores),
            }
        )
        lengths.append({"domain": curve.name, "mu": float(chosen.factors.mu or 0), **_lengths(baseline, chosen)})
    if len(curves) > 1 and all(curve.baseline for curve in curves):
        means = {key: statistics.fmean(row[key] for row in scores) for key in ("baseline", label, f"its {label}")}  # type: ignore[misc]
        scores.append({"domain": "mean of domains", **means})  # the paper's average
        if gain := _gain([(curve.baseline, curve.best("dev")) for curve in curves]):
            scores.append({"domain": "all their words", "baseline": gain.first, label: gain.second, "gain": gain})
    notes = [f"Test {label}, pooled over the words of the folds. Striebel et al. 2024 choose mu on test."]
    if any(len({score.fold for score in condition.scores}) > 1 for condition in group.conditions):
        notes.append("One fold's dev sentences are another's test sentences, parsed there by another model.")
    yield Table("mu-scores", group.title, "Domain-weighted sampling", [*notes, *caveats(group.conditions)], scores)
    note = "Thousands of training sentences seen, at the mu chosen on dev. ± is a 95% interval over paired runs."
    yield Table("mu-length", group.title, "Length of training", [note], lengths)


def _lengths(baseline: Condition | None, chosen: Condition) -> dict[str, Any]:
    def seen(condition: Condition | None, until: str) -> dict[Any, float]:
        return {
            (s.seed, s.fold): (s.target.sentences_to_best if until == "best" else s.record.cost.sentences) / 1000
            for s in (condition.scores if condition else ())
        }

    row: dict[str, Any] = {}
    for until in ("best", "stop"):
        before, after = seen(baseline, until), seen(chosen, until)
        changes = [after[key] - before[key] for key in before.keys() & after.keys()]
        row[f"to {until}, baseline"] = statistics.fmean(before.values()) if before else None
        row[f"to {until}"] = statistics.fmean(after.values())
        row[f"to {until}, change"] = statistics.fmean(changes) if changes else None
        count = len(changes)
        margin = stdtrit(count - 1, 0.975) * statistics.stdev(changes) / count**0.5 if count > 1 else None
        possible = margin is not None and margin <= row[f"to {until}"]  # or it would reach below no training at all
        row[f"to {until}, ±"] = float(margin) if margin is not None and possible else None
    return row
