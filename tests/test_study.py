"""The study's commands, its verdicts, and its page."""

import re
import shlex
import subprocess

import pytest
from support import ROOT, plan

from treeshift.analysis.bootstrap import Difference, between_groups
from treeshift.analysis.runs import find_runs
from treeshift.analysis.study.__main__ import TABLES, filled
from treeshift.analysis.study.dakota2021 import Condition
from treeshift.analysis.study.evidence import Claim, verdict
from treeshift.analysis.tidy import cells_of

RESULTS = ROOT / "docs" / "results"


@pytest.fixture(scope="module")
def cells():
    return cells_of(find_runs(RESULTS).runs)


def test_the_study_launches_only_valid_settings():
    script = subprocess.check_output(["make", "--dry-run", "study"], cwd=ROOT, text=True)
    launches = re.findall(r"treeshift-train -m (.*)", script)
    assert len(launches) > 8
    for line in launches:
        found = plan(*shlex.split(line), f"done_in={RESULTS}", multirun=True)
        assert not found.problems and found.unplaced, line


def test_the_page_shows_the_committed_results(cells):
    page = (ROOT / "docs" / "reproduction.md").read_text(encoding="utf-8")
    assert set(re.findall(r"<!-- table: (.*) -->", page)) == set(TABLES)
    assert filled(page, cells) == page, "run `make study-export`"


def test_the_page_can_be_filled_from_any_one_run(cells):
    page = (ROOT / "docs" / "reproduction.md").read_text(encoding="utf-8")
    for cell in (cells[0], cells[-1]):
        assert "| holds |\n" not in filled(page, [cell])


@pytest.mark.parametrize(
    ("low", "high", "published", "expected"),
    [
        (0.1, 1.5, 1, "holds"),
        (0.1, 0.5, 1, "holds; smaller"),
        (-0.1, 1.5, 1, "too noisy to say"),
        (-2.0, 1.5, 1, "too noisy to say"),
        (-0.1, 0.9, 1, "too noisy to say; smaller"),
        (-0.9, 0.5, 1, "does not hold"),
        (-0.9, 0.5, None, "too noisy to say"),
        (-0.9, -0.1, None, "does not hold"),
    ],
)
def test_verdicts(low, high, published, expected):
    def found(low, high):
        return Difference(0, (low + high) / 2, low, high, 1, 1, (1, 1))

    assert verdict(found(low, high), published) == expected
    assert published is None or verdict(found(-high, -low), -published) == expected


def test_a_claim_is_judged_on_test_and_only_when_all_of_it_has_run(cells):
    both = Condition("twittiro", "full", w=0.9)
    alone, paired = both.alone.ours(cells), both.ours(cells)
    row = Claim("", [alone], [paired], 2).row()
    assert row["Ours, test"].startswith(f"{paired.las('test') - alone.las('test'):+.2f} [")
    assert (row["Verdict"], Claim("", [paired], [alone], 5).row()["Verdict"]) == ("holds", "does not hold")
    assert Claim("", [alone, alone], [paired, None], 5).row()["Verdict"] == "not run"
    assert (both.alone.theirs(), both.theirs()) == (78.17, 83.76)


def test_between_groups_of_equal_spread():
    found = between_groups([1, 2, 3], [3, 4, 5])
    margin = 2.776 * (2 / 3) ** 0.5  # Student's t at four degrees of freedom
    assert (found.low, found.high) == pytest.approx((2 - margin, 2 + margin), abs=1e-3)
