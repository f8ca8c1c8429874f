"""w and mu over several pairings."""

import numpy as np
import pytest
from figures import altered, assert_fits, made
from scipy.stats import ttest_rel
from support import ROOT

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.stats.across_pairings import surveys
from treeshift.analysis.stats.bootstrap import between_pairs


@pytest.fixture
def conditions():
    return conditions_of(find_runs(ROOT / "docs" / "results/six-pairings").runs)


def set_las(condition, split, las):
    for score in condition.scores:
        score.on(split)["las"] = las


def test_the_mean_has_students_interval():
    first, second = [70, 81.5, 64, 77], [71, 81, 66.5, 78]
    found, expected = between_pairs(first, second), ttest_rel(second, first)
    assert (found.low, found.high, found.p) == pytest.approx((*expected.confidence_interval(), expected.pvalue))
    same = between_pairs(first, first)
    assert (same.low, same.high, same.p) == (0, 0, 1)


@pytest.mark.parametrize(("weight", "method"), [("w", "mtl_shared"), ("mu", "pooled")])
def test_a_gain_is_that_on_test_of_the_value_chosen_on_dev(weight, method, conditions):
    (survey,) = surveys(conditions)
    gains, expected = survey.over_baseline(weight), {}
    for trial in survey.trials:
        other = "mu" if weight == "w" else "w"
        own = [each for each in trial.conditions if each["method"] == method and each[other] is None]
        (plain,) = (condition for condition in own if condition[weight] is None)
        repeated = [condition for condition in own if condition is not plain and len(condition.scores) == 3]
        best = max(repeated, key=lambda each: each.mean("dev"))
        expected[trial.name] = best.mean("test") - plain.mean("test")
    assert len(expected) == 6
    assert {name: gain.difference for name, gain in gains.by_pairing.items()} == pytest.approx(expected)
    assert gains.mean.difference == pytest.approx(np.mean(list(expected.values())))


@pytest.mark.parametrize("weight", ["w", "mu"])
def test_the_chosen_value_is_the_best_on_dev_at_the_seed_that_every_value_has(weight, conditions):
    (survey,) = surveys(conditions)
    for trial in survey.trials:
        curve = trial.curves[weight]
        at_seed_10 = {value: s.on("dev").las for value in curve for s in curve[value].scores if s.seed == 10}
        assert len(at_seed_10) == 9 and trial.chosen(weight) is curve[max(at_seed_10, key=at_seed_10.get)]


def test_the_strong_encoder_ran_at_the_values_that_fast_chose_and_gains_are_compared_in_pairs(conditions):
    by_recipe = {survey.setup: survey for survey in surveys(conditions, fewest_values=1)}
    for weight in ("w", "mu"):
        fast, accurate = (by_recipe[recipe].over_baseline(weight) for recipe in ("fast", "accurate"))
        for trial in by_recipe["accurate"].trials:
            (same,) = (each for each in by_recipe["fast"].trials if each.name == trial.name)
            assert list(trial.curves[weight]) == [same.chosen(weight)[weight]]
        gains = ([each.by_pairing[name].difference for name in accurate.by_pairing] for each in (accurate, fast))
        found = accurate.beyond(fast)
        assert (found.low, found.high) == pytest.approx(tuple(ttest_rel(*gains).confidence_interval()))


def test_a_pairing_has_no_say_in_the_value_that_it_borrows(conditions):
    (survey,) = surveys(conditions)
    loud, *others = survey.trials
    for trial in survey.trials:
        for w, condition in trial.curves["w"].items():
            set_las(condition, "dev", 51 if w == 0.3 else 50)
    set_las(loud.curves["w"][0.7], "dev", 99)
    assert survey.borrowed_values("w") == {loud: 0.3} | dict.fromkeys(others, 0.7)


def test_a_pairing_counts_once_and_one_alone_is_no_survey(conditions):
    french = [condition for condition in conditions if condition["small"] == "rhapsodie"]
    fewer = [altered(each, small_size=50) for each in french if each["w"]]
    assert not list(surveys([*french, *fewer]))
    (survey,) = surveys([*fewer, *conditions])
    assert [trial.chosen("w")["small_size"] for trial in survey.trials] == [300] * 6


@pytest.mark.parametrize("publication", [False, True])
def test_the_figures_have_every_pairing_and_fit_their_page(publication, conditions):
    found = {
        stem.partition("-fast")[0]: each for stem, each in made(conditions, "across", publication=publication).items()
    }
    for kind, panels in (("across-w", 6), ("across-mu", 6), ("across-gains", 6)):
        assert len(found[kind].figure.axes) == panels
        assert_fits(found[kind].figure)
    assert len(found["across-gains"].rows) == 6 * 7
    assert len(found["across-one-mu"].rows) == 7
