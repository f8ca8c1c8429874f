"""Runs seen by another measure, so that every view and statistic that knows LAS serves for it."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from treeshift.analysis.records.record import Measures, Splits
from treeshift.analysis.records.runs import Run
from treeshift.parser.errors import DataError

LABELS = {
    "las": "LAS",
    "uas": "UAS",
    "upos": "UPOS accuracy",
    "xpos": "XPOS accuracy",
    "feats": "FEATS accuracy",
    "lemmas": "lemma accuracy",
}


def _moved(scores: dict[str, Splits], measure: str) -> dict[str, Splits]:
    return {
        key: Splits(*(Measures(each | {"las": each[measure]}) for each in (splits.dev, splits.test)))
        for key, splits in scores.items()
        if measure in splits.dev and measure in splits.test
    }


def measured(runs: Sequence[Run], measure: str) -> list[Run]:
    """Return the runs with another measure in the place of LAS. Treebanks that lack it are left out."""
    if measure == "las":
        return list(runs)
    found = []
    for run in runs:
        record = run.record
        if scores := _moved(record.scores, measure):
            joint = structs.replace(record.joint, scores=_moved(record.joint.scores, measure))
            record = structs.replace(record, scores=scores, joint=joint).only(list(scores))
            found.append(replace(run, record=record, measure=measure))
    if runs and not found:
        raise DataError(
            f"None of these runs has {LABELS[measure]}. predict=all gives it, if the treebank has the column."
        )
    return found
