import json
from unittest import mock

import pytest
from support import TINY, result, treeshift

from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.launch.session import Session
from treeshift.experiments.runs.job import run_job_when_free

FIXED = [line for line in TINY if not line.startswith(("recipe.lr", "max_updates"))] + ["max_updates=5"]
SPACE = ["recipe.lr=tag(log,interval(1e-3,0.1))", "recipe.arc_dim=int(interval(8,16))", "mu=choice(0.3,0.6)"]


@pytest.fixture(autouse=True)
def without_workers():
    """Starting a worker would take much of these tests' time."""

    def launch(jobs, config, board, *_):
        for job in jobs:
            board.finish(job, run_job_when_free(job, pairings))

    pairings = Pairings(downloads=False)
    with mock.patch("treeshift.experiments.launch.session.run_locally", launch):
        yield


def tune(folder, *more, **options):
    return treeshift("tune", *FIXED, f"out_dir={folder}", *more, **options)


def test_a_search_survives_interruptions_and_reports_the_trial_that_is_best_on_dev(tmp_path):
    launch = Session._launch
    for most in (2, 5):

        def limited(self, chosen, *arguments, most=most):
            launch(self, chosen, *arguments)
            if len(list(tmp_path.glob("*/result.json"))) >= most:
                raise SystemExit(1)

        with mock.patch.object(Session, "_launch", limited):
            tune(tmp_path, *SPACE, "--budget", 7, f"workers={most}", fails=True)
    printed = tune(tmp_path, *SPACE, "--budget", 7).stdout
    results = [result(path.parent) for path in tmp_path.glob("*/result.json")]
    best = max(results, key=lambda each: each["scores"]["chat"]["dev"]["las"])
    assert len(results) == 7 and "Best of 7 trials" in printed and f"recipe.lr={best['recipe']['lr']} " in printed
    assert f"test LAS {best['scores']['chat']['test']['las']:.2f}" in printed
    assert all(1e-3 <= each["recipe"]["lr"] <= 0.1 and 8 <= each["recipe"]["arc_dim"] <= 16 for each in results)
    assert tune(tmp_path, *SPACE, "--budget", 7).stdout == printed and len(list(tmp_path.glob("*/result.json"))) == 7
    treeshift("plot", tmp_path, "-x", "recipe.lr", "-o", tmp_path / "lr.png")


def test_a_small_space_is_searched_once_and_a_diverged_trial_is_the_worst(tmp_path):
    done = tune(tmp_path, "recipe.lr=choice(0.01,1e30)", "seed=1,2")
    printed = done.stdout
    assert done.stderr.count("): dev LAS ") == 2 and "test" not in done.stderr.replace(str(tmp_path), "")
    assert "Best of 2 trials" in printed and "diverged" in printed and "recipe.lr=0.01," in printed
    assert len(json.loads(treeshift("runs", tmp_path, "--json").stdout)) == 4


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("recipe.dropout=interval(0.1,1.5)", "recipe.dropout must be"),
        ("recipe.lr=tag(log,interval(0,1))", "from above 0"),
        ("recipe.rl=interval(0,1)", "no setting"),
        ("seed=choice(1,2)", "not searched"),
        ("pairing.small_eval_cap=choice(10,20)", "changes the dev sentences"),
        ("method=pooled w=interval(0.1,0.9)", "w has no effect"),
    ],
)
def test_a_bad_search_is_refused_before_training(space, message, tmp_path):
    assert message in tune(tmp_path, *space.split(), fails=True).stderr
    assert not list(tmp_path.iterdir())
