"""w and mu on several pairings: a panel for each pairing, a forest plot of the gains, and one value for all."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.artifacts import Options, Plot, Table
from treeshift.analysis.charts.caveats import caveats
from treeshift.analysis.charts.specs import PlotSpec
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.stats.across_pairings import WARM_START, WEIGHTS, PairingSet, surveys
from treeshift.analysis.views.items import Item, item_of, stem_of

_BASELINES = {"w": "mtl_shared", "mu": "pooled"}
_MEAN = "mean"
_SIZES_NOTE = "A pairing that was run at several sizes is shown at the size with the most runs."
_MEAN_NOTE = "The mean's interval comes from the spread between the pairings, so it generalises to other pairings."


def items(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    """Yield the figures and the tables that set pairings side by side."""
    for survey in surveys(conditions):
        subject = f"{survey.setup}, {survey.embedding}"
        used = [condition for trial in survey.trials for condition in trial.conditions]
        weights = [weight for weight in WEIGHTS if len(survey.with_curve(weight)) > 1]
        for weight in weights:
            trials = survey.with_curve(weight)
            shown = [
                c for t in trials for c in (*t.curves[weight].values(), t.baseline(weight), t.plain(WARM_START)) if c
            ]
            spec = PlotSpec(x=weight, panel=["large", "small"], split=options.split, measure=options.measure)  # type: ignore[arg-type]
            yield item_of(stem_of(f"across-{weight}", subject), shown, spec, options, subject)
            if survey.borrowed_values(weight):
                yield Item(
                    stem_of(f"across-one-{weight}", subject), used, partial(_one_value, survey, weight, subject), False
                )
        if weights:
            yield Item(stem_of("across-gains", subject), used, partial(_forest, survey, weights, subject, options))


def _forest(survey: PairingSet, weights: Sequence[str], subject: str, options: Options) -> Plot | None:
    """Draw a panel for each question, with a line for each pairing and one for their mean."""
    questions = {f"{weight} over the strongest baseline": survey.over_strongest(weight) for weight in weights}
    questions |= {f"{weight} over {_BASELINES[weight]}": survey.over_baseline(weight) for weight in weights}
    questions |= {f"{weight} over {WARM_START}": survey.over_warm_start(weight) for weight in weights}
    if not (questions := {question: gains for question, gains in questions.items() if gains.by_pairing}):
        return None
    names = [trial.name for trial in survey.trials]
    notes = ["w, mu and the strongest baseline are chosen on dev. Lines are 95% intervals.", _SIZES_NOTE]
    if any(gains.mean for gains in questions.values()):
        names.append(_MEAN)
        notes.append(_MEAN_NOTE)
    figure, all_axes = drawing.panels(len(questions), 2, options)
    rows = []
    for axes, (question, gains) in zip(all_axes, questions.items()):
        lines = gains.by_pairing | ({_MEAN: gains.mean} if gains.mean else {})
        for name, gain in lines.items():
            colour, marker = ("black", "D") if name == _MEAN else (drawing.BLUE, "o")
            axes.hlines(names.index(name), gain.low, gain.high, color=colour)
            axes.plot([gain.difference], [names.index(name)], marker, color=colour)
            rows.append({"question": question, "pairing": name, "gain": gain, "runs": min(gain.runs)})
        axes.axvline(0, color="black", linewidth=1)
        axes.set(title=question, xlabel=f"gain in test {options.label}", ylim=(len(names) - 0.4, -0.6))
        axes.set_yticks(range(len(names)), list(map(options.names.text, names)))
        if axes is not all_axes[0]:
            axes.sharex(all_axes[0])
    for axes in all_axes[1::2]:
        axes.tick_params(labelleft=False)
    all_axes[0].autoscale(axis="x")
    if any(row["runs"] == 1 for row in rows):
        notes.append("With one run on a side, a pairing's own interval leaves out the variance between seeds.")
    notes += caveats([condition for trial in survey.trials for condition in trial.conditions])
    numbers = Table("", "", [], rows).numbers()
    return drawing.finish(Plot(f"Gains in {len(survey.trials)} pairings", subject, notes, numbers, figure), options)


def _one_value(survey: PairingSet, weight: str, subject: str) -> Table:
    """Return the leave-one-out table of whether one value of w or mu suits every pairing."""
    columns = {
        "gain with its own": survey.over_baseline(weight),
        "gain with the others'": survey.borrowed_over_baseline(weight),
        "the others' less its own": survey.borrowed_over_own(weight),
    }
    rows: list[dict[str, Any]] = []
    for trial, borrowed in survey.borrowed_values(weight).items():
        own = float(trial.chosen(weight)[weight])
        values = {"pairing": trial.name, f"its own {weight}": own, f"the others' {weight}": float(borrowed)}
        rows.append(values | {heading: gains.by_pairing.get(trial.name) for heading, gains in columns.items()})
    rows.append({"pairing": _MEAN} | {heading: gains.mean for heading, gains in columns.items()})
    notes = [
        f"A pairing's own {weight} is the best on its dev set. The others' is the best on average on their dev sets.",
        f"Gains are on test, over {_BASELINES[weight]}.",
        _MEAN_NOTE,
    ]
    return Table(f"One {weight} for every pairing", subject, notes, rows)
