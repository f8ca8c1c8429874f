"""Every finished run is in some figure or table, or is named with the reason; and whatever it holds fits the page."""

import itertools
import random
import shutil

import numpy as np
import pytest
from figures import assert_fits, first, made
from support import QUICK, edit, result, rows, sweep, treeshift

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.runs import Found, find_runs
from treeshift.analysis.stats.bootstrap import Block, difference
from treeshift.analysis.views.figures import write_figures


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Runs of many kinds. Each has a made-up dev score of its own, by which it can be found in a figure's numbers."""
    folder = tmp_path_factory.mktemp("pool")
    grids = [
        "{method:'stl_large,stl_small,mtl_shared,pooled,finetune'}",
        "{w:'0.2,0.5,0.8'}",
        "{mu:'0.2,0.6'}",
        "{loss_weight:dwa}",
        "{embedding:word,w:'null,0.5'}",
        "{small_size:20,w:0.5}",
    ]
    small = [grid if "small_size" in grid else f"{grid[:-1]},small_size:40}}" for grid in grids]
    common = ["pairing=sample", "pairing.small_eval_cap=10", *QUICK, "max_updates=1"]
    sweep(folder, *common, "size=30,60", f"hydra.sweeper.grids=[{','.join(small)}]", "workers=2")
    sweep(folder, *common, "method=stl_small", "pairing.small.folds=3", "fold=all")
    return sorted(folder.iterdir())


@pytest.mark.parametrize("seed", range(12))
def test_each_run_of_a_random_grid_is_shown_or_named(seed, pool):
    draw = random.Random(seed)
    found = find_runs(*draw.sample(pool, draw.randint(1, 9)))
    conditions = conditions_of(found.runs)
    for number, condition in enumerate(conditions):  # a score that no other condition has, for dev and for test
        for split in ("dev", "test"):
            condition.scores[0].on(split)["las"] += (number + 1) * 1e-9
    artifacts = made(conditions).values()
    numbers = {
        float(value) for each in artifacts for row in each.rows for value in row.values() if isinstance(value, float)
    }
    shown = {
        score.run.name
        for condition in conditions
        if {condition.mean("dev"), condition.mean("test")} & numbers
        for score in condition.scores
    }
    shown |= {row["run"] for each in artifacts for row in each.rows if "run" in row}  # training curves
    claimed = {score.run.name for each in artifacts for condition in each.conditions for score in condition.scores}
    assert claimed <= shown


@pytest.mark.parametrize("seed", range(4))
def test_the_notes_name_just_the_runs_that_nothing_shows(seed, pool, tmp_path):
    draw = random.Random(seed)
    found = find_runs(*draw.sample(pool, 4), *(run for run in pool if "foldall" in run.name or "dwa" in run.name))
    _, notes = write_figures(Found(found.runs), tmp_path, Options(), [])
    artifacts = made(conditions_of(found.runs)).values()
    shown = {score.run.name for each in artifacts for condition in each.conditions for score in condition.scores}
    for run in found.runs:
        assert (run.name in shown) != any(f": {run.name}: " in line for line in notes)
    assert "Nothing is missing" not in (tmp_path / "notes.md").read_text()


@pytest.mark.parametrize("key", ["w", "mu"])
def test_learning_curves_are_at_the_value_that_dev_chose_for_each_size(key, pool, tmp_path):
    chosen = [run for run in pool if f"-word_pos-fast-{key}0" in run.name and "chat40" in run.name]
    for run in (shutil.copytree(run, tmp_path / "runs" / run.name) for run in chosen):
        best = (result(run)["settings"][key] == 0.2) == run.name.startswith("prose30")
        edit(
            run,
            lambda outcome, best=best: outcome["scores"]["chat"]["dev"].update(
                las=50 + 9 * best * outcome["settings"][key]
            ),
        )
    treeshift("figures", tmp_path / "runs", "-o", tmp_path / "figures")
    (curve,) = tmp_path.glob("figures/sizes-*.csv")
    points = {row["size"]: row[key] for row in rows(curve) if row["treebank"] == "chat"}
    assert points == {"30": "0.2", "60": "0.8" if key == "w" else "0.6"}


@pytest.mark.parametrize("publication", [False, True])
def test_figures_fit_their_page_whatever_the_times(publication, pool, monkeypatch):
    conditions = conditions_of(
        find_runs(*(run for run in pool if "prose30" not in run.name and "-word-" not in run.name)).runs
    )
    for longest in (0.00508, 0.001001, 0.0403, 0.25, 1.002, 1501):
        monkeypatch.setattr(type(conditions[0]), "mean_seconds", lambda condition, cpu, longest=longest: 20 * longest)
        assert_fits(first(conditions, "gains", publication=publication).figure)


def test_no_interval_reaches_past_what_is_possible():
    rng = np.random.default_rng(0)
    for seeds, folds, sentences in itertools.product((1, 2), (1, 2, 3), (1, 2, 30)):
        words = np.full(sentences, 10)
        blocks = [
            Block(words, *(rng.binomial(10, rng.random((seeds, 1)), (seeds, sentences)) for _ in "ab"))
            for _ in range(folds)
        ]
        found = difference(blocks)
        assert (
            0 <= found.first + found.low <= found.second + 1e-9
            and found.second - 1e-9 <= found.first + found.high <= 100 + 1e-9
        )
