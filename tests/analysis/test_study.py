"""The study's commands, its verdicts, and its page."""

import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from unittest.mock import Mock

import pytest
import yaml
from figures import altered, made
from support import ROOT, assert_plans

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.filters import matching, with_baselines
from treeshift.analysis.records.record import read_records, record_text
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.stats.bootstrap import Difference, between_groups
from treeshift.analysis.stats.comparison import best_of
from treeshift.analysis.study import convergence, specified, striebel2024
from treeshift.analysis.study.__main__ import BESIDE, TABLES, filled
from treeshift.analysis.study.dakota2021 import PaperSetting
from treeshift.analysis.study.evidence import find, gains, judged, relative_size, trained_with, verdict
from treeshift.parser.errors import DataError

RESULTS = ROOT / "docs" / "results/papers"
PAGES = ("README.md", "docs/reproduction.md", "docs/accuracy.md")


@pytest.fixture(scope="module")
def conditions():
    return conditions_of(find_runs(RESULTS).runs)


def test_the_study_launches_only_valid_settings(stand_ins, tiny_bert):
    (tweets,) = stand_ins.rglob("it_postwita-ud-train.conllu")
    postwita = "POSTWITA=" + shlex.quote(f"pairing.small.train='{tweets}'")
    script = subprocess.check_output(["make", "--dry-run", "study", postwita], cwd=ROOT, text=True)
    launches = re.findall(r"treeshift-train -m (.*)", script)
    assert len(launches) > 8
    for line in launches:
        assert_plans(shlex.split(line), stand_ins, tiny_bert)


def test_a_baseline_is_the_one_that_the_table_shows():
    """The target alone has no size, so multi-task training at any size of the source would fit it."""
    rows = specified.table(ROOT / "docs", "papers/methods").rows
    means, gains = ([row[key] for row in rows] for key in ("twittiro", "twittiro gain"))
    baseline = means[gains.index(None)]
    assert (baseline.condition.approach, baseline.condition["size"]) == ("mtl_shared", 2000)
    assert [gain.difference if gain else 0 for gain in gains] == pytest.approx([m - baseline for m in means], abs=1e-3)


def test_the_best_value_is_chosen_on_the_seeds_that_all_values_have():
    """On ATIS, the one run at mu = 0.9 lies above the mean of three at 0.8, but below that value's first run."""
    runs = matching(specified.conditions_in(ROOT / "docs", "six-pairings"), "treebank=atis recipe=fast method=pooled")
    three, one = (find(runs, sampler="paper", mu=mu) for mu in (0.8, 0.9))
    assert three.mean("dev") < one.mean("dev") < matching([three], "seed=10")[0].mean("dev")
    assert best_of([one, three]) is three


@pytest.mark.parametrize("table", ["dakota2021 scores", "dakota2021 test"])
def test_other_pairings_leave_twittiros_tables_alone(conditions, table):
    own = [condition for condition in conditions if condition["small"] in ("twittiro", None)]
    assert len(own) < len(conditions) and TABLES[table](conditions) == TABLES[table](own)


def test_the_page_shows_the_committed_results(conditions):
    page = "".join((ROOT / name).read_text(encoding="utf-8") for name in PAGES)
    files = (ROOT / "docs/tables").iterdir()
    named = [f"{path.stem}/{name}" for path in files for name in yaml.safe_load(path.read_bytes())["tables"]]
    assert set(re.findall(r"<!-- table: (.*) -->", page)) == {*TABLES, *BESIDE, *named}
    assert "| not run |\n| --- |" not in page
    assert filled(page, conditions, ROOT / "docs") == page, "run `make docs`"


def test_the_page_can_be_filled_from_any_one_run(conditions):
    page = (ROOT / "docs" / "reproduction.md").read_text(encoding="utf-8")
    for condition in (conditions[0], conditions[-1]):
        assert filled(page, [condition]).count("not run") > 30


@pytest.mark.parametrize(
    ("low", "high", "direction", "size"),
    [
        (0.1, 1.5, "holds", "consistent"),
        (0.1, 0.5, "holds", "smaller"),
        (1.1, 1.5, "holds", "larger"),
        (-0.1, 1.5, "inconclusive", "consistent"),
        (-0.9, 0.5, "inconclusive", "smaller"),
        (-2.9, -2.1, "does not hold", "smaller"),
    ],
)
def test_verdicts_on_a_published_point(low, high, direction, size):
    for sign in (1, -1):
        found = Difference(0, sign * (low + high) / 2, *sorted((sign * low, sign * high)), 1, 1, (1, 1))
        assert (verdict(found, sign), relative_size(found, sign)) == (direction, size)


def test_a_claim_is_judged_on_test_and_only_when_all_of_it_has_run(conditions):
    both = PaperSetting("twittiro", "full", w=0.9)
    alone, paired = both.alone.ours(conditions), both.ours(conditions)
    row = judged("", *gains([alone], [paired]))
    assert row["Ours, test"].startswith(f"{paired.mean('test') - alone.mean('test'):+.2f} [")
    assert (row["Verdict"], judged("", *gains([paired], [alone]))["Verdict"]) == ("holds", "does not hold")
    assert judged("", *gains([alone, alone], [paired, None]))["Verdict"] == "not run"
    assert (both.alone.theirs(), both.theirs()) == (78.17, 83.76)


def test_the_test_scores_are_from_test(conditions):
    weighted = TABLES["dakota2021 test"](conditions)[-1]
    assert weighted["ISDT"] == f"{PaperSetting('isdt', 'full', w=0.9).ours(conditions).mean('test'):.2f} (92.07)"


def test_two_releases_of_a_treebank_are_refused(conditions):
    point = PaperSetting("isdt", "full", w=0.9)
    run = point.ours(conditions).scores[0].run
    other = json.loads(record_text(run.record))
    other["settings"]["data"]["large"]["version"] = "another"
    del other["checksum"]
    with pytest.raises(DataError, match="another release"):
        point.ours(conditions_of([run, replace(run, record=read_records(json.dumps(other).encode(), "")[0])]))


def test_leakage_is_the_difference_between_two_gains(conditions):
    """Four real runs play the four conditions of each genre."""
    parts = {(False, 0.1): 0, (False, 0.35): 0.1, (True, 0.1): 1, (True, 0.35): 0.35}
    planted, grid = [], matching(conditions, "seed=10")
    for genre in ("email", "fiction", "conversation"):
        for (leak, mu), source in parts.items():
            condition = find(grid, treebank="email", folds="authors", sampler="rounds", mu=source)
            settings = {"treebank": genre, "folds": "document", "sampling_weight": "paper", "leak": leak, "mu": mu}
            planted.append(altered(condition, **settings))
    leaky, clean, between, _ = (float(row["Ours, test"].split()[0]) for row in TABLES["leakage"](planted))
    assert between == pytest.approx(leaky - clean, abs=0.02) and abs(between) > 0.1
    three_seeds = find(conditions, treebank="email", folds="authors", sampler="rounds", mu=0.1)
    planted[1] = altered(three_seeds, folds="document", sampling_weight="paper", mu=0.35)
    assert TABLES["leakage"](planted)[2]["Verdict"] == "not run"


def test_a_gain_is_the_difference_of_the_scores_beside_it(conditions):
    """Real genres differ in length, so their mean is not their pooled score."""
    genres = matching(conditions, "folds=authors method=pooled seed=10")
    rows = next(found for found in made(genres, "mu-scores").values() if len(found.rows) == 12).rows
    assert [row["domain"] for row in rows[-2:]] == ["mean of domains", "all their words"]
    for row in (row for row in rows if row.get("gain")):
        assert row["gain"].difference == pytest.approx(row["LAS"] - row["baseline"], abs=1e-3)
    assert abs(rows[-1]["LAS"] - rows[-2]["LAS"]) > 0.01


def test_a_seed_narrows_the_runs_and_their_baselines():
    runs, text = find_runs(RESULTS).runs, "small=twittiro size=1000 w=0.9"
    every, one = with_baselines(runs, [text]), with_baselines(runs, [f"{text} seed=20"])
    assert len(every) == 12 and len(one) == 4  # the source-only baseline is a training and a scoring
    assert {run.record.settings.seed for run in one} == {20}
    assert not matching(conditions_of(runs), "seed=21")


def test_further_seeds_test_the_chosen_mu_but_do_not_choose_it(conditions):
    """The run at mu = 1, far below the others, plays a second seed of the chosen value."""
    grid = matching(conditions, "seed=10")
    curve, before = striebel2024.curves(grid)["weblog"], TABLES["striebel2024 genres"](grid)[4]
    chosen, poor = curve[float(before["Our mu"])], curve[1].scores[0]
    other = json.loads(record_text(poor.record))
    other["settings"]["seed"] = 20
    del other["checksum"]
    record = read_records(json.dumps(other).encode(), "")[0]
    second = replace(poor, run=replace(poor.run, record=record), columns=chosen.scores[0].columns | {"seed": 20})
    repeated = replace(chosen, scores=[*chosen.scores, second])
    after = TABLES["striebel2024 genres"](
        [repeated if condition.key is chosen.key else condition for condition in grid]
    )[4]
    assert (after["Our mu"], after["Runs"]) == (before["Our mu"], "1, 2")
    assert after["Our gain"].startswith(f"{repeated.mean('test') - curve[0.1].mean('test'):+.2f} [")


def test_a_pairing_has_no_panel_for_another_pairings_embedding(conditions):
    shown = {plot.subject: {row["embedding"] for row in plot.rows} for plot in made(conditions, "sizes").values()}
    assert shown["isdt + partut, fast, small_size 1k"] == {"word_pos"}


def test_between_groups_of_equal_spread():
    found = between_groups([1, 2, 3], [3, 4, 5])
    margin = 2.776 * (2 / 3) ** 0.5  # Student's t at four degrees of freedom
    assert (found.low, found.high) == pytest.approx((2 - margin, 2 + margin), abs=1e-3)


def test_a_probe_of_a_low_w_is_read_within_its_epochs(conditions):
    rows = BESIDE["low w"](ROOT / "docs")
    early, later, whole = (float(row["At w = 0.1"]) for row in rows if row["Parser"] == "`dakota2021`")
    run = find(trained_with(conditions, name="dakota2021"), treebank="isdt", w=0.1)
    assert early < later < whole == round(run.mean("dev"), 2)


def test_the_probes_of_a_low_w_do_not_stop_a_study_that_begins_anew(tmp_path):
    for name in ("results/papers", "results/low-w"):
        shutil.copytree(RESULTS.parent / "low-w", tmp_path / name)
    falls = [row["Fall"] for row in BESIDE["low w"](tmp_path) if row["Parser"] == "`dakota2021`"]
    assert falls == ["not run"] * 3


def test_the_recommended_method_is_the_candidate_that_is_best_on_dev():
    method = yaml.safe_load((ROOT / "conf/method/recommended.yaml").read_text())
    best = max(specified.table(ROOT / "docs", "six-pairings/candidates").rows, key=lambda row: row["mean"])
    settings = [best[column].value for column in ("method", "variant", "mu")]
    assert settings == ["domain_embedding", "paper sampler", method["sampler"]["mu"]]


def test_a_speed_up_is_measured_at_the_score_that_both_runs_reach():
    def condition(*curves):
        runs = [Mock(history=Mock(return_value={"updates": [100, 200, 400], "dev_las/x": las})) for las in curves]
        return Mock(scores=[Mock(run=run, treebank="x", seed=10, fold=fold) for fold, run in enumerate(runs)])

    baseline = condition([60, 70, 80], [60, 70, 80])
    weighted = condition([81, 82, 83], [60, 75, 74])  # four times as fast to 80; twice as fast to its own best
    row = convergence.speed_up("runs", [(baseline, weighted)])
    assert row["mu reaches the baseline's best"] == "1 of 2"
    assert row["Its updates, over the baseline's"].startswith(f"{(1 / 4 * 1 / 2) ** 0.5:.2f} ")
