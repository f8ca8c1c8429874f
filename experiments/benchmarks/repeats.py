"""The spoken treebanks' scores in docs/pairing-results, without the test sentences that their other splits repeat."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from treeshift.analysis.records.conditions import Condition, conditions_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.stats.across_pairings import WARM_START, Trial, surveys
from treeshift.analysis.stats.comparison import counts_of
from treeshift.experiments.benchmarks.harness import Row, planned_run, print_rows
from treeshift.parser.errors import DataError
from treeshift.parser.sentence import Sentence

_SPOKEN = {"sequoia + rhapsodie": "sequoia_rhapsodie", "ssj + sst": "ssj_sst"}


def _words(sentence: Sentence) -> tuple[str, ...]:
    return tuple(form.lower() for form in sentence.forms)


def _las(condition: Condition, kept: np.ndarray) -> float:
    runs = (counts_of(score, "test") for score in condition.scores)
    return fmean(100 * counts["right"][kept].sum() / counts["words"][kept].sum() for counts in runs)


def _rows(trial: Trial) -> Iterator[Row]:
    overrides = [f"pairing={_SPOKEN[trial.name]}", "method=stl_small", "small_size=full"]
    target = planned_run(overrides).spec.targets[0].part
    if trial.chosen("w").scores[0].target.evaluation != target.evaluation:
        raise DataError(f"The runs were scored on other sentences of {target.name} than those that are here.")
    known = {_words(sentence) for sentence in (*target.train, *target.dev)}
    is_new = np.array([_words(sentence) not in known for sentence in target.test])
    conditions = [trial.plain(WARM_START), trial.baseline("w"), trial.baseline("mu"), *map(trial.chosen, ("w", "mu"))]
    scores = [f"{_las(condition, is_new):.2f}" if condition else "not run" for condition in conditions]
    yield target.name, f"{is_new.sum():,} of {len(is_new):,}", *scores


def run(options: Namespace, folder: Path) -> None:
    """Print each spoken treebank's test LAS on the sentences that are in neither its train nor its dev set."""
    found = surveys(conditions_of(find_runs(Path("docs/pairing-results")).runs))
    trials = [trial for survey in found if survey.setup == "fast" for trial in survey.trials if trial.name in _SPOKEN]
    header = ("Target", "Sentences", "Warm start", "Multi-task", "Pooled", "With w", "With mu")
    print_rows(header, (row for trial in trials for row in _rows(trial)))
