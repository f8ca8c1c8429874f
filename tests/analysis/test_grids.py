"""Peaks, searches and luck, on curves whose truth is known and on the committed ones."""

import numpy as np
import pytest
from figures import altered
from support import ROOT

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.stats import curve_fit
from treeshift.analysis.stats.search import GRID
from treeshift.analysis.study import grids, striebel2024
from treeshift.analysis.study.dakota2021 import PaperSetting


@pytest.fixture(scope="module")
def conditions():
    return conditions_of(find_runs(ROOT / "docs" / "results/papers").runs)


def hump(top):
    return 85 + 3 * (top * np.log(GRID) + (1 - top) * np.log(1 - GRID))


@pytest.mark.parametrize("top", [0.2, 0.5, 0.9])
def test_a_clean_hump_peaks_where_it_should(top):
    assert curve_fit.peak(GRID, hump(top)) == top
    assert np.abs(curve_fit.residuals(GRID, hump(top))).max() < 1e-9


def test_residuals_have_the_spread_of_the_noise():
    noisy = hump(0.4) + np.random.default_rng(0).normal(0, 0.7, (2000, len(GRID)))
    assert (curve_fit.residuals(GRID, noisy) ** 2).mean() ** 0.5 == pytest.approx(0.7, abs=0.01)


def test_a_peaks_interval_holds_the_truth_and_excludes_far_values():
    rng, words, held, far = np.random.default_rng(0), np.full(100, 20), 0, 0
    for _ in range(40):
        right = rng.binomial(words, (hump(0.7) + rng.normal(0, 0.3, len(GRID)))[:, None] / 100)
        low, high = np.quantile(curve_fit.resampled_peaks(GRID, words, right), (0.025, 0.975))
        held, far = held + (low <= 0.7 <= high), far + (low <= 0.4)
    assert held >= 38 and far <= 2


def test_selection_bias_is_the_expected_maximum_on_a_flat_curve_and_none_on_a_steep_one():
    assert curve_fit.selection_bias(np.zeros(21), 0.5) == pytest.approx(0.5 * 1.889, abs=0.01)  # of 21 standard normals
    assert curve_fit.selection_bias(10 * np.arange(21), 0.5) == pytest.approx(0, abs=0.01)


def test_a_mirrored_curve_has_moved_to_the_mirrored_peak(conditions):
    curve = [
        condition
        for condition in conditions
        if condition["w"] and (condition["treebank"], condition["size"]) == ("isdt", 1000)
    ]
    curve = [condition for condition in curve if condition["small"] == "twittiro"]
    mirrored = [altered(c, size=2000, w=round(1 - c["w"], 2)) for c in curve]
    first, second = (row["Ours"] for row in grids.peaks(curve + mirrored) if row["Ours"] != "not run")
    assert float(first.split()[0]) + float(second.split()[0]) == pytest.approx(1)
    (row,) = (row for row in grids.movement(curve + mirrored) if row["Verdict"] != "not run")
    assert row["Curve"] == "ISDT, beside TWITTIRÒ: 2k"
    assert (float(row["Ours, dev"]), row["Verdict"]) == (
        pytest.approx(1 - 2 * float(first.split()[0])),
        "does not hold",
    )


def test_a_search_is_set_against_the_grids_choice_on_test(conditions):
    curve = {w: PaperSetting("twittiro", 1000, w=w).ours(conditions) for w in GRID.tolist()}
    best, row = max(curve, key=lambda w: curve[w].mean("dev")), grids.searches(conditions)[0]
    assert row["The grid's best"] == f"{best:g}"
    assert row["`adapt`'s value"].startswith(f"0.7: {curve[0.7].mean('test') - curve[best].mean('test'):+.2f} [")


def test_selection_bias_shrinks_with_folds(conditions):
    """Two real runs of each genre take turns along the grid, so that mu has no effect and there is noise."""
    planted = [
        altered(source, mu=mu)
        for curve in striebel2024.curves(conditions).values()
        for step, mu in enumerate(striebel2024.MUS)
        for source in [curve[(0.35, 0.6)[step % 2]]]
    ]
    gaps = [abs(c[0.35].mean("test") - c[0.6].mean("test")) for c in striebel2024.curves(conditions).values()]
    noise, _, one, ten, flat = (float(row["LAS"].split()[0]) for row in grids.selection_bias(planted))
    assert noise == pytest.approx(np.mean(gaps) / 2, rel=0.15)
    assert flat == pytest.approx(1.889 * noise / 10**0.5, abs=0.02) and ten <= flat < one
    assert grids.selection_bias(planted[1:])[0]["LAS"] == "not run"
