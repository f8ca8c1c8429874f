"""LAS over mu, and training's length: Figures 1-3 and Tables 2-3 of Striebel et al. 2024."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from scipy.special import stdtrit

from treeshift.analysis.charts import drawing, published
from treeshift.analysis.charts.artifacts import Mean, Options, Plot, Row, Table, mark_best
from treeshift.analysis.charts.caveats import caveats, repeats, run_counts
from treeshift.analysis.charts.plotting import say_not_run
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.filters import serves
from treeshift.analysis.records.grouping import Group, comparable, gaps, groups_of
from treeshift.analysis.records.labels import section_label
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import best_of, compare, gain_over, strongest_baseline, unit_for
from treeshift.analysis.views.items import Item, stem_of

_KEYS = ("extra", "folds", "subset", "setup", "embedding")
_FIGURE_RESAMPLES = 400  # an error bar needs a variance to a few percent only


@dataclass(frozen=True)
class Curve:
    """One domain's conditions by mu, on the folds that all of them have."""

    name: str
    conditions: dict[float, Condition]
    baseline: Condition | None  # plain shuffling; or, as in the paper, the mu that equals the domain's share
    whole: list[Condition]  # with all their folds
    others: list[Condition]  # the baselines that were run like it

    def best(self, split: str) -> Condition:
        """Return the condition with the highest score on that split."""
        return best_of(list(self.conditions.values()), split)


def _curve(name: str, line: list[Condition], baselines: Sequence[Condition]) -> Curve:
    first = line[0]
    others = [each for each in baselines if each["treebank"] == first["treebank"] and serves(each, first)]
    others = [each for each in others if each["leak"] == first["leak"]]
    plain = [c for c in others if c["mu"] is None and all(c[key] == first[key] for key in ("method", "init"))]
    narrowed = comparable([*line, *plain[:1]])
    by_mu = {each["mu"]: each for each in narrowed if each["mu"] is not None}
    share = statistics.fmean(score.record.natural_share for score in first.scores)
    natural = (each for mu, each in by_mu.items() if abs(mu - share) < 0.01 and each["sampling_weight"] != "ramp")
    baseline = next((each for each in narrowed if each["mu"] is None), None) or next(natural, None)
    return Curve(name, by_mu, baseline, line, others)


def curve_groups(conditions: Sequence[Condition]) -> Iterator[tuple[str, list[Curve]]]:
    """Yield a title and the curves over mu for each combination of sampler and recipe."""
    scored = [each for each in conditions if each["role"] == "small"]
    baselines = [each for each in scored if each.is_baseline or (each["leak"] and each["mu"] is None)]
    sampled = [each for each in scored if each["mu"] is not None and not each.single_task]
    for scene in groups_of(sampled, _KEYS):
        for (approach, w), own in split_by(scene.conditions, lambda each: (each.approach, each["w"])).items():
            if own[0]["sampling_weight"] == "ramp" and len({each["mu"] for each in own}) == 1:
                continue  # one ramp is a method, not a curve
            lines = groups_of(own, ("large", "small", "size", "small_size"))
            is_sized = len({line.conditions[0]["treebank"] for line in lines}) < len(lines)
            names = (line.title if is_sized else str(section_label(line.shared, "small")) for line in lines)
            curves = [_curve(name, line.conditions, baselines) for name, line in zip(names, lines)]
            if {curve.name for curve in curves} <= set(genres := list(published.scores()["by_mu"])):
                curves.sort(key=lambda curve: genres.index(curve.name))  # as in the paper: EWT's, then GUM's
            shared = scene.shared | (lines[0].shared if len(lines) == 1 else {})
            subject = f"{Group(shared, own).title}, {approach}" + ("" if w is None else f", w={w:g}")
            yield subject, [curve for curve in curves if curve.conditions]


def conditions_in(curves: Sequence[Curve]) -> list[Condition]:
    """Return all the conditions that a figure or a table of these curves may use."""
    return [condition for curve in curves for condition in (*curve.whole, *curve.others)]


def items(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    """Yield the figure over mu and its two tables, for each sampler that was tried."""
    for subject, curves in curve_groups(conditions):
        used = conditions_in(curves)
        if any(len(curve.conditions) > 1 for curve in curves):
            views = {curve.name: [curve] for curve in curves}
            if len({curve.whole[0]["treebank"] for curve in curves}) == len(curves) > 1:
                views |= {f"mean of {len(curves)} domains": curves} if _shared_values(curves) else {}
            yield Item(stem_of("mu", subject), used, partial(figure, subject, views, options))
        if len(curves) > 1 or any(curve.baseline and len(curve.conditions) > 1 for curve in curves):
            yield Item(stem_of("mu-scores", subject), used, partial(scores_table, subject, curves), False)
            yield Item(stem_of("mu-length", subject), used, partial(length_table, subject, curves), False)


def _shared_values(curves: Sequence[Curve]) -> list[float]:
    return sorted(set.intersection(*(set(curve.conditions) for curve in curves))) if curves else []


def _gain(pairs: Sequence[tuple[Condition | None, Condition]], **options: Any) -> Difference | None:
    """Return the test LAS of each pair's second condition minus that of its first, over one domain or several."""
    if all(first is None or first is second for first, second in pairs):
        return None
    sides = [
        [score for pair in pairs if pair[0] and (condition := pair[n]) for score in condition.scores] for n in (0, 1)
    ]
    return compare(sides[0], sides[1], "test", unit=unit_for(pairs[0][1]), **options)


def _mean(conditions: Sequence[Condition], split: str) -> float:
    return statistics.fmean(condition.mean(split) for condition in conditions)


def figure(
    subject: str,
    views: Mapping[str, list[Curve]],
    options: Options,
    commands: Mapping[str, str] = {},
    caption: str | None = None,
) -> Plot:
    """Draw a panel over mu for each view: one domain's curve, or the mean of several.

    An empty panel shows its entry of `commands`.
    """
    drawn, all_axes = drawing.panels(len(views), drawing.usual_per_row(len(views)), options)
    rows = []
    for number, (axes, (name, own)) in enumerate(zip(all_axes, views.items())):
        axes.set_title(name)
        if _shared_values(own):
            rows += _panel(axes, name, own, options)
            axes.set_ylabel(options.label if number % drawing.usual_per_row(len(views)) == 0 else "")
        else:
            say_not_run(axes, commands.get(name, ""))
    drawing.share_scales({name: [axes] for name, axes in zip(views, all_axes)})
    curves = list({id(curve): curve for own in views.values() for curve in own}.values())
    shown = [each for curve in curves for each in (*curve.conditions.values(), *filter(None, [curve.baseline]))]
    notes = [f"{run_counts(shown)}. Bars: the 95% interval of the difference from the baseline."] if shown else []
    if not all(curve.baseline for curve in curves):
        notes.append("Where there is no baseline (a run without mu), bars span the lowest run to the highest.")
    if any(
        len(each.scores) > len(curve.conditions.get(each["mu"], each).scores)
        for curve in curves
        for each in curve.whole
    ):
        notes.append("Points are compared on just the folds that all of them have.")
    missing = list(gaps({(curve.name, f"mu={each['mu']:g}"): each for curve in curves for each in curve.whole}))
    plot = Plot(
        "Sampling weights",
        subject,
        [*notes, *caveats(shown)],
        rows,
        drawn,
        conditions=shown,
        missing=missing,
        own_caption=caption,
    )
    return drawing.finish(plot, options)


def _panel(axes: Axes, name: str, curves: list[Curve], options: Options) -> list[dict[str, Any]]:
    baselines, rows = [curve.baseline for curve in curves], []
    for mu in _shared_values(curves):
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
    mus, colour = [row["mu"] for row in rows], drawing.ORANGE
    axes.vlines(mus, [row["low"] for row in rows], [row["high"] for row in rows], color=drawing.GREY, alpha=0.6)
    axes.plot(mus, [row["test"] for row in rows], "o-", color=colour, label="test")
    axes.plot(mus, [row["dev"] for row in rows], ":", color=drawing.GREY, label="dev")
    if all(baselines):
        known = [condition for condition in baselines if condition]
        level = _mean(known, "test")
        share = statistics.fmean(c["mu"] or c.record.natural_share for c in known)
        axes.axhline(level, color=drawing.GREY, linewidth=0.8)
        axes.plot([share], [level], "s", color=drawing.GREY, markersize=5, label="baseline")
    marks: dict[str, dict[str, Any]] = {
        "dev": {"marker": "D", "markersize": 6, "markerfacecolor": "none", "label": "chosen on dev"},
        "test": {
            "marker": "o",
            "markersize": 10,
            "markerfacecolor": "none",
            "label": "best on test",
        },
    }
    for split, style in marks.items():
        best = curves[0].best(split)["mu"] if len(curves) == 1 else max(rows, key=lambda r: r[split])["mu"]
        axes.plot([best or 0], [rows[mus.index(best)]["test"]], linestyle="none", color="black", **style)
    if options.published and len(curves) == 1 and (theirs := published.by_mu(curves[0].best("dev"))):
        axes.plot(
            list(theirs),
            list(theirs.values()),
            "*",
            color="black",
            label="Striebel et al. 2024, with BERT",
        )
        rows += [{"domain": name, "mu": mu, "published test": las} for mu, las in theirs.items()]
    axes.set(
        xlabel="mu", xlim=(-0.05, 1.05), xticks=[0, 0.25, 0.5, 0.75, 1], xticklabels=["0", "0.25", "0.5", "0.75", "1"]
    )
    return rows


def _by_domain(rows: list[Row]) -> list[Row]:
    """Return the table's rows, transposed if there is only one domain."""
    if len(rows) > 1:
        return rows
    (row,) = rows
    return [
        {"domain": key, row["domain"]: value} for key, value in row.items() if key != "domain" and value is not None
    ]


def scores_table(subject: str, curves: Sequence[Curve]) -> Table:
    """Return each domain's baseline, and its scores at the mu that is best on dev and at the best on test."""
    rows, label = list[dict[str, Any]](), curves[0].whole[0].label
    for curve in curves:
        chosen, hindsight, baseline = curve.best("dev"), curve.best("test"), curve.baseline
        strongest = strongest_baseline(chosen, curve.others)
        is_other = strongest and not (baseline and strongest.key is baseline.key)
        row = {
            "domain": curve.name,
            "baseline": baseline and Mean.of(baseline, "test"),
            "mu, chosen on dev": float(chosen["mu"]),
            label: Mean.of(chosen, "test"),
            "gain": _gain([(baseline, chosen)]),
            "stronger baseline": strongest.approach if strongest and is_other else None,
            "gain over it": gain_over(strongest, chosen) if is_other else None,
            "mu, best on test (optimistic)": float(hindsight["mu"]),
            f"its {label}": hindsight.mean("test"),
        }
        mark_best(row.values())
        rows.append(row)
    if len({curve.whole[0]["treebank"] for curve in curves}) == len(curves) > 1 and all(c.baseline for c in curves):
        means = {key: statistics.fmean(row[key] for row in rows) for key in ("baseline", label, f"its {label}")}
        rows.append({"domain": "mean of domains", **means})  # the paper's average
        if gain := _gain([(curve.baseline, curve.best("dev")) for curve in curves]):
            rows.append({"domain": "all their words", "baseline": gain.first, label: gain.second, "gain": gain})
    shown = [condition for curve in curves for condition in curve.conditions.values()]
    notes = [f"Test {label}. Striebel et al. 2024 choose mu on test."]
    if "folds" in repeats(shown):
        notes.append(
            "Folds are pooled. One fold's dev sentences are another's test sentences, parsed by another model."
        )
    return Table("Domain-weighted sampling", subject, [*notes, *caveats(shown)], _by_domain(rows))


def length_table(subject: str, curves: Sequence[Curve]) -> Table:
    """Return how long each domain's baseline and its chosen mu trained."""
    rows = [{"domain": c.name, "mu": float(c.best("dev")["mu"]), **_lengths(c.baseline, c.best("dev"))} for c in curves]
    note = "Thousands of training sentences seen until the best checkpoint and until the stop, at the mu chosen on dev."
    has_intervals = any(value is not None for row in rows for key, value in row.items() if key.endswith("±"))
    notes = [note, *(["± is a 95% interval over paired runs."] if has_intervals else [])]
    return Table("Length of training", subject, notes, _by_domain(rows))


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
