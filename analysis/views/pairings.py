"""w and mu on several pairings: a panel for each pairing, a forest plot of the gains, and one value for all."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from matplotlib.axes import Axes

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import caveats, gaps, run_counts, size_label
from treeshift.analysis.stats.across_pairings import WARM_START, WEIGHTS, Gains, Survey, Trial, surveys
from treeshift.analysis.stats.comparison import best_of
from treeshift.analysis.views import drawing
from treeshift.analysis.views.artifacts import Artifact, Options, Plot, Table

_BASELINES = {"w": "unweighted training", "mu": "plain pooling"}
_MEAN = "mean"
_SIZES_NOTE = "A pairing that has run at several sizes stands at the one with the most runs."
_MEAN_NOTE = "The mean's interval comes from the spread between the pairings, so it speaks of pairings in general."


def build(conditions: Sequence[Condition], options: Options) -> Iterator[Artifact]:
    """Yield the figures and the tables that set pairings side by side."""
    for survey in surveys(conditions):
        subject = f"{survey.setup}, {survey.embedding}"
        weights = [weight for weight in WEIGHTS if len(survey.with_curve(weight)) > 1]
        for weight in weights:
            yield _curves(survey.with_curve(weight), weight, subject, options)
            if survey.borrowed_values(weight):
                yield _one_value(survey, weight, subject)
        questions = {f"{weight} over {_BASELINES[weight]}": survey.over_baseline(weight) for weight in weights}
        questions |= {f"{weight} over a warm start": survey.over_warm_start(weight) for weight in weights}
        if answered := {question: gains for question, gains in questions.items() if gains.by_pairing}:
            yield _forest(survey, answered, subject, options)


def _curves(trials: Sequence[Trial], weight: str, subject: str, options: Options) -> Plot:
    figure, all_axes = drawing.panels(len(trials), 2 if len(trials) == 4 else 3)
    shown = []
    for axes, trial in zip(all_axes, trials):
        shown += _panel(axes, trial, weight, options)
    rows = [{**asdict(condition.factors), **condition.spread(options.split)} for condition in shown]
    notes = [f"{run_counts(shown)}; bars span the lowest to the highest.", _SIZES_NOTE, *caveats(shown)]
    if any(trial.chosen(weight) is not best_of(list(trial.curves[weight].values())) for trial in trials):
        notes.append("A value with fewer runs is chosen only if it leads by more than luck could give.")
    found = {(trial.name, value): condition for trial in trials for value, condition in trial.curves[weight].items()}
    grid: dict[str, Sequence[Any]] = {
        "pairing": [trial.name for trial in trials],
        weight: sorted({value for _, value in found}),
    }
    heading = f"{options.label} over {weight} in {len(trials)} pairings"
    return Plot(f"across-{weight}", subject, heading, notes, rows, figure, list(gaps(grid, found)), conditions=shown)


def _panel(axes: Axes, trial: Trial, weight: str, options: Options) -> list[Condition]:
    """Draw one pairing's curve with its baselines, and return the conditions that are shown."""
    curve, chosen, split = trial.curves[weight], trial.chosen(weight), options.split
    shown = list(curve.values())
    colour = drawing.style_of(chosen)["color"]
    drawing.curve(axes, list(curve), shown, split, color=colour, marker="o", label=f" with {weight}")
    diamond: dict[str, Any] = {"markersize": 9, "markerfacecolor": "none", "color": "black"}
    axes.plot([getattr(chosen.factors, weight)], [chosen.las(split)], "D", label=" chosen on dev", **diamond)
    levels = {_BASELINES[weight]: (trial.baseline(weight), "--"), "warm start": (trial.plain(WARM_START), ":")}
    for name, (condition, dashes) in levels.items():
        if condition:
            colour = drawing.style_of(condition)["color"]
            axes.axhline(condition.las(split), color=colour, linestyle=dashes, linewidth=1.2, label=f" {name}")
            shown.append(condition)
    axes.margins(y=0.1)
    size = chosen.factors.size
    title = trial.name if size == "full" else f"{trial.name}, at {size_label(size)}"
    axes.set(title=title, xlabel=weight, ylabel=f"{split} {options.label}", xlim=(-0.03, 1.03))
    return shown


def _forest(survey: Survey, questions: dict[str, Gains], subject: str, options: Options) -> Plot:
    """Draw a panel for each question, with a line for each pairing and one for their mean."""
    names = [trial.name for trial in survey.trials]
    notes = ["w and mu are chosen on dev. Lines are 95% intervals.", _SIZES_NOTE]
    if any(gains.mean for gains in questions.values()):
        names.append(_MEAN)
        notes.append(_MEAN_NOTE)
    figure, all_axes = drawing.panels(len(questions), 2)
    rows = []
    for axes, (question, gains) in zip(all_axes, questions.items()):
        lines = gains.by_pairing | ({_MEAN: gains.mean} if gains.mean else {})
        for name, gain in lines.items():
            colour, marker = ("black", "D") if name == _MEAN else (drawing.BLUE, "o")
            axes.hlines(names.index(name), gain.low, gain.high, color=colour)
            axes.plot([gain.difference], [names.index(name)], marker, color=colour)
            rows.append({"question": question, "pairing": name, "gain": gain, "runs": min(gain.runs)})
        axes.axvline(0, color=drawing.RED, linewidth=1)
        axes.set(title=question, xlabel=f"gain in test {options.label}", ylim=(len(names) - 0.4, -0.6))
        axes.set_yticks(range(len(names)), names)
        if axes is not all_axes[0]:
            axes.sharex(all_axes[0])
    for axes in all_axes[1::2]:
        axes.tick_params(labelleft=False)
    all_axes[0].autoscale(axis="x")
    if any(row["runs"] == 1 for row in rows):
        notes.append("With one run on a side, a pairing's own interval leaves out the luck of training.")
    notes += caveats([condition for trial in survey.trials for condition in trial.conditions])
    numbers = Table("", "", "", [], rows).numbers()
    return Plot("across-gains", subject, f"Gains in {len(survey.trials)} pairings", notes, numbers, figure)


def _one_value(survey: Survey, weight: str, subject: str) -> Table:
    """Return the table that asks whether one value would serve every pairing."""
    columns = {
        "gain with its own": survey.over_baseline(weight),
        "gain with the others'": survey.borrowed_over_baseline(weight),
        "the others' less its own": survey.borrowed_over_own(weight),
    }
    rows: list[dict[str, Any]] = []
    for trial, borrowed in survey.borrowed_values(weight).items():
        own = float(getattr(trial.chosen(weight).factors, weight))
        values = {"pairing": trial.name, f"its own {weight}": own, f"the others' {weight}": float(borrowed)}
        rows.append(values | {heading: gains.by_pairing.get(trial.name) for heading, gains in columns.items()})
    rows.append({"pairing": _MEAN} | {heading: gains.mean for heading, gains in columns.items()})
    notes = [
        f"A pairing's own {weight} is the best on its dev set. The others' is the best on average on their dev sets.",
        f"Gains are on test, over {_BASELINES[weight]}.",
        _MEAN_NOTE,
    ]
    return Table(f"across-one-{weight}", subject, f"One {weight} for every pairing", notes, rows)
