"""Whether w and mu help in six more languages, from the runs of `+experiment=languages`."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.stats.across_pairings import WEIGHTS, Gains, PairingScores, PairingSet, surveys
from treeshift.analysis.study.evidence import NOT_RUN, Row, find, verdict
from treeshift.analysis.study.specified import conditions_in

LANGUAGES = {
    "sequoia + rhapsodie": "French speech",
    "imst + atis": "Turkish flight queries",
    "idt + twittirish": "Irish tweets",
    "kgsd + ksl": "Korean learners' essays",
    "porttinari + dantestocks": "Portuguese tweets",
    "ssj + sst": "Slovenian speech",
}


@cache
def survey_of(docs: Path, recipe: str = "fast") -> PairingSet:
    """Return the six pairings' scores under a recipe."""
    found = surveys(conditions_in(docs, "six-pairings"), fewest_values=1)
    (survey,) = (each for each in found if each.setup == recipe)
    return survey


def recommended(trial: PairingScores) -> Condition | None:
    """Return a pairing's condition for `method=recommended`, if it has run."""
    return find(trial.conditions, method="domain_embedding", sampler="paper", mu=0.3)


def _claims(survey: PairingSet) -> dict[str, Gains]:
    return {
        "w beats unweighted multi-task training": survey.over_baseline("w"),
        "mu beats pooling": survey.over_baseline("mu"),
        "w beats the strongest baseline": survey.over_strongest("w"),
        "mu beats the strongest baseline": survey.over_strongest("mu"),
    }


def by_pairing(columns: Mapping[str, Gains]) -> list[Row]:
    """Return a row for each pairing, and then the mean with its verdict."""
    rows = []
    for name, language in LANGUAGES.items():
        own = {heading: str(gains.by_pairing.get(name, NOT_RUN)) for heading, gains in columns.items()}
        rows.append({"Target": language, **own})
    means = {heading: gains.mean for heading, gains in columns.items()}
    rows.append({"Target": "**Mean**"} | {heading: str(mean or NOT_RUN) for heading, mean in means.items()})
    rows.append({"Target": "Verdict"} | {heading: verdict(mean) if mean else "" for heading, mean in means.items()})
    return rows


def with_change(columns: Mapping[str, Gains], before: Mapping[str, Gains], label: str) -> list[Row]:
    """Return the rows of `by_pairing`, and then one with each mean gain less that in `before`."""
    changes = {heading: str(gains.beyond(before[heading]) or NOT_RUN) for heading, gains in columns.items()}
    return [*by_pairing(columns), {"Target": label, **changes}]


def claims(docs: Path) -> list[Row]:
    """Judge whether w and mu help, in each pairing and over all."""
    return by_pairing(_claims(survey_of(docs)))


def _encoder_claims(survey: PairingSet) -> dict[str, Gains]:
    return {f"{weight} still helps, with XLM-R and no gold tags": survey.over_baseline(weight) for weight in WEIGHTS}


def encoder_claims(docs: Path) -> list[Row]:
    """Judge whether w and mu still help under `accurate`, and compare their gains with those under `fast`."""
    accurate, fast = (_encoder_claims(survey_of(docs, recipe)) for recipe in ("accurate", "fast"))
    return with_change(accurate, fast, "The mean, less that under `fast`")


def one_value(docs: Path) -> list[Row]:
    """Return what each pairing gets from the value that the other five choose."""
    survey, rows = survey_of(docs), []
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
