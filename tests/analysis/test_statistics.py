import numpy as np
import pytest
from scipy import stats

from treeshift.analysis.stats import search
from treeshift.analysis.stats.bootstrap import Block, difference, holm
from treeshift.experiments.benchmarks import coverage, tuning


@pytest.mark.parametrize("name", coverage.WORLDS)
def test_intervals_cover_as_they_claim_unless_misused(name):
    covered, width = coverage.WORLDS[name].outcome(200)
    assert covered < 0.92 if name.startswith("Misuse") else covered >= 0.91 and width < 2


def test_the_narrowest_rule_for_two_seeds_is_wider_than_needed_and_narrower_than_ours():
    world = coverage.WORLDS["Two seeds, training noise 0.3"]
    assert 1.3 < world.narrowest() < world.outcome(200)[1]


def test_three_folds_that_all_gain_much_decide():
    rng = np.random.default_rng(0)
    words = np.full(100, 12)
    folds = [Block(words, *rng.binomial(12, [[[0.6]], [[0.6 + gain]]], (2, 1, 100))) for gain in (0.07, 0.16, 0.19)]
    found = difference(folds)
    assert found.low > 0 and found.p < 0.05


def test_on_equal_sentences_it_is_the_paired_t_test():
    rng = np.random.default_rng(0)
    first = rng.integers(5, 15, 200)
    second = first + rng.integers(-2, 4, 200) - (rng.random(200) < 0.3)
    found, plain = (
        difference([Block(np.full(200, 20), first[None], second[None])]),
        stats.ttest_rel(5 * second, 5 * first),
    )
    assert (found.low, found.high) == pytest.approx(tuple(plain.confidence_interval()), abs=0.06)
    assert found.p == pytest.approx(plain.pvalue, rel=0.3)


def test_a_system_does_not_differ_from_itself():
    right = np.array([[3, 4, 5]])
    found = difference([Block(np.array([5, 5, 5]), right, right)])
    assert (found.low, found.difference, found.high, found.p) == (0, 0, 0, 1)


def test_a_document_that_spans_folds_is_one_unit():
    rng = np.random.default_rng(0)
    half = Block(np.full(30, 20), rng.integers(5, 15, (1, 30)), rng.integers(5, 15, (1, 30)), np.arange(30))
    once, often = difference([half]), difference([half] * 100)
    assert often.units == 30 and (often.low, often.high) == pytest.approx((once.low, once.high), rel=0.01)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.5]) == pytest.approx([0.04, 0.09, 0.09, 0.5])


@pytest.mark.parametrize("key", ["w", "mu"])
@pytest.mark.parametrize("peak", [0.2, 0.5, 0.8])
def test_clear_evidence_overrules_the_searchs_prior(key, peak):
    trials = {x: 80 + 3 * (peak * np.log(x) + (1 - peak) * np.log(1 - x)) for x in search.trial_values(key, 19)}
    found = search.estimate(trials, search.prior_for(key, "small", 4))
    assert found.value == pytest.approx(peak, abs=0.11) and found.low <= peak <= found.high


def test_the_search_beats_a_constant_on_the_curves_it_was_developed_on():
    fitted, constant = (
        tuning.shortfall(tuning.SEARCHES[name][1], "gsd", 50) for name in ("treeshift tune", "Constant w = 0.75")
    )
    assert fitted < constant
