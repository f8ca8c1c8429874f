"""Results that come from several releases and machines stay in the same curves."""

from dataclasses import replace

import pytest
from msgspec import structs
from support import ROOT

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.filters import matching
from treeshift.analysis.records.record import Settings
from treeshift.analysis.records.runs import find_runs


@pytest.fixture(scope="module")
def runs():
    """The committed runs are of several formats and both precisions, and two were trained again for their models."""
    return find_runs(ROOT / "docs/results/papers").runs


def in_precision(run, precision):
    settings = Settings.of(run.record.settings.whole | {"precision": precision})
    return replace(run, record=structs.replace(run.record, settings=settings))


def test_a_run_that_was_trained_twice_does_not_split_the_others(runs):
    conditions = conditions_of(runs)
    curve = matching(conditions, "small=postwita size=4000 role=small")
    assert {score.columns["precision"] for condition in curve for score in condition.scores} == {"fp32", "bf16"}
    assert {condition["setup"] for condition in curve} == {"fast"}
    repeats = [condition for condition in conditions if condition["replicate"] == 2]
    assert repeats
    assert {(each["setup"], each["method"]) for each in repeats} == {("fast (replicate=2)", "stl_large")}


def test_a_sweep_over_precision_is_kept_apart(runs):
    curve = [run for run in runs if run.name.startswith("isdt1000+twittiro1000-mtl_shared-word_pos-fast-w")]
    conditions = conditions_of([*curve, *(in_precision(run, "bf16") for run in curve[:5])])
    assert {condition["setup"] for condition in conditions} == {"fast (precision=fp32)", "fast (precision=bf16)"}
