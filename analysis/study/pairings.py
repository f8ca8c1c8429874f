"""Whether w and mu help in six more languages, from the runs of `+experiment=languages`."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.stats.across_pairings import WARM_START, WEIGHTS, Gains, PairingScores, PairingSet, surveys
from treeshift.analysis.study.evidence import NOT_RUN, Row, verdict

_LANGUAGES = {
    "sequoia + rhapsodie": "French speech",
    "imst + atis": "Turkish flight queries",
    "idt + twittirish": "Irish tweets",
    "kgsd + ksl": "Korean learners' essays",
    "porttinari + dantestocks": "Portuguese tweets",
    "ssj + sst": "Slovenian speech",
}
_BASELINES = {
    "Target only": "stl_small",
    "Source only": "stl_large",
    "Fine-tuning": WARM_START,
    "Multi-task": "mtl_shared",
    "Pooled": "pooled",
}


@cache
def _survey(docs: Path, recipe: str = "fast") -> PairingSet:
    found = surveys(conditions_of(find_runs(docs / "results/six-pairings").runs), fewest_values=1)
    (survey,) = (each for each in found if each.setup == recipe)
    return survey


def _trials(docs: Path, recipe: str = "fast") -> list[PairingScores]:
    return sorted(_survey(docs, recipe).trials, key=lambda trial: list(_LANGUAGES).index(trial.name))


def _with_value(trial: PairingScores, weight: str) -> str:
    """Return the test LAS at the value of w or mu that is best on dev, and that value."""
    if weight not in trial.curves:
        return NOT_RUN
    chosen = trial.chosen(weight)
    return f"{chosen.mean('test'):.2f} ({chosen[weight]:g})"


def scores(docs: Path) -> list[Row]:
    """Return each pairing's test LAS under the baselines, and at the w and the mu that are best on dev."""
    rows = []
    for trial in _trials(docs):
        row = {"Target": _LANGUAGES[trial.name]}
        for heading, method in _BASELINES.items():
            condition = trial.plain(method)
            row[heading] = f"{condition.mean('test'):.2f}" if condition else NOT_RUN
        for weight in WEIGHTS:
            row[f"With {weight} (its value)"] = _with_value(trial, weight)
        rows.append(row)
    return rows


def _claims(survey: PairingSet) -> dict[str, Gains]:
    return {
        "w beats unweighted multi-task training": survey.over_baseline("w"),
        "mu beats pooling": survey.over_baseline("mu"),
        "w beats fine-tuning": survey.over_warm_start("w"),
        "mu beats fine-tuning": survey.over_warm_start("mu"),
    }


def _by_pairing(docs: Path, columns: Mapping[str, Gains]) -> list[Row]:
    """Return a row for each pairing, and then the mean with its verdict."""
    rows = []
    for trial in _trials(docs):
        own = {heading: str(gains.by_pairing.get(trial.name, NOT_RUN)) for heading, gains in columns.items()}
        rows.append({"Target": _LANGUAGES[trial.name], **own})
    means = {heading: gains.mean for heading, gains in columns.items()}
    rows.append({"Target": "**Mean**"} | {heading: str(mean or NOT_RUN) for heading, mean in means.items()})
    rows.append({"Target": "Verdict"} | {heading: verdict(mean) if mean else "" for heading, mean in means.items()})
    return rows


def claims(docs: Path) -> list[Row]:
    """Judge whether w and mu help, in each pairing and over all."""
    return _by_pairing(docs, _claims(_survey(docs)))


def _encoder_claims(docs: Path) -> dict[str, Gains]:
    survey = _survey(docs, "accurate")
    return {f"{weight} still helps, with XLM-R and no gold tags": survey.over_baseline(weight) for weight in WEIGHTS}


def encoder_scores(docs: Path) -> list[Row]:
    """Return each pairing's test LAS under `accurate`, with no weight and at the values that `fast` chose."""
    rows = []
    for trial in _trials(docs, "accurate"):
        row = {"Target": _LANGUAGES[trial.name]}
        for weight, heading in zip(WEIGHTS, ("Multi-task", "Pooled")):
            baseline = trial.plain(_BASELINES[heading])
            row[heading] = f"{baseline.mean('test'):.2f}" if baseline else NOT_RUN
            row[f"With {weight} (its value)"] = _with_value(trial, weight)
        rows.append(row)
    return rows


def encoder_claims(docs: Path) -> list[Row]:
    """Judge whether w and mu still help under `accurate`, and compare their gains with those under `fast`."""
    columns = _encoder_claims(docs)
    changes = {
        heading: str(gains.beyond(_survey(docs).over_baseline(weight)) or NOT_RUN)
        for weight, (heading, gains) in zip(WEIGHTS, columns.items())
    }
    return [*_by_pairing(docs, columns), {"Target": "The mean, less that under `fast`", **changes}]


def one_value(docs: Path) -> list[Row]:
    """Return what each pairing gets from the value that the other five choose."""
    survey, rows = _survey(docs), []
    for weight in WEIGHTS:
        values = sorted(set(survey.borrowed_values(weight).values()))
        rows.append(
            {
                "Weight": weight,
                "The others choose": " or ".join(f"{value:g}" for value in values),
                "Gain over no weight": str(survey.borrowed_over_baseline(weight).mean or NOT_RUN),
                "Against a pairing's own choice": str(survey.borrowed_over_own(weight).mean or NOT_RUN),
            }
        )
    return rows


def answer(docs: Path) -> list[Row]:
    """Return the README's rows: each claim's mean gain over the six pairings."""
    claims = _claims(_survey(docs)) | _encoder_claims(docs)
    means = {claim: gains.mean for claim, gains in claims.items()}
    return [
        {"Claim": claim, "Mean gain in test LAS": str(mean), "Verdict": verdict(mean)}
        for claim, mean in means.items()
        if mean
    ]
