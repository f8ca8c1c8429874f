"""The test of `method=recommended` in six pairings, of which three chose it on their dev sets."""

from collections.abc import Callable, Sequence
from pathlib import Path

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.stats.across_pairings import WEIGHTS, Gains, PairingScores
from treeshift.analysis.stats.comparison import best_of, strongest_baseline
from treeshift.analysis.study import pairings
from treeshift.analysis.study.evidence import NOT_RUN, Row

_CHOOSING = ("sequoia + rhapsodie", "imst + atis", "kgsd + ksl")


def _strongest(trial: PairingScores) -> Condition | None:
    return strongest_baseline(trial.chosen("mu"), trial.conditions)


def _best_tuned(trial: PairingScores) -> Condition:
    return best_of([trial.chosen(weight) for weight in WEIGHTS])


def _over(trials: Sequence[PairingScores], reference: Callable[[PairingScores], Condition | None]) -> Gains:
    return Gains.of({trial.name: (reference(trial), pairings.recommended(trial)) for trial in trials})


def over_strongest(trials: Sequence[PairingScores]) -> Gains:
    """Return the recommended configuration's gains over the baseline that is best on dev."""
    return _over(trials, _strongest)


def _columns(docs: Path, leave_out: Sequence[str] = ()) -> dict[str, Gains]:
    fast, accurate = (
        [trial for trial in pairings.survey_of(docs, recipe).trials if trial.name not in leave_out]
        for recipe in ("fast", "accurate")
    )
    return {
        "It beats the strongest baseline": over_strongest(fast),
        "It beats tuned w or mu": _over(fast, _best_tuned),
        "With XLM-R, it beats the strongest baseline": over_strongest(accurate),
    }


def claims(docs: Path) -> list[Row]:
    """Judge the recommended configuration in each pairing, over all, and over those that did not choose it."""
    unseen = {heading: str(gains.mean or NOT_RUN) for heading, gains in _columns(docs, _CHOOSING).items()}
    return [*pairings.by_pairing(_columns(docs)), {"Target": "The mean of the three that did not choose it", **unseen}]


def answer(docs: Path) -> list[Row]:
    """Return the README's rows: the mean gains over the strongest baseline, in the six pairings."""
    labels = [*(f"{weight}, tuned for each language" for weight in WEIGHTS), "`method=recommended`, not tuned"]
    rows = [{"Mean gain in test LAS over the strongest baseline": label} for label in labels]
    for recipe, heading in (("fast", "BiLSTM, with gold tags"), ("accurate", "XLM-R, without gold tags")):
        survey = pairings.survey_of(docs, recipe)
        for row, gains in zip(rows, [*map(survey.over_strongest, WEIGHTS), over_strongest(survey.trials)]):
            row[heading] = str(gains.mean or NOT_RUN)
    return rows
