"""Cross-validating a small treebank, and what is concluded from it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support import QUICK, command, plan, result, rows, sentences, spec, sweep, treeshift

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.stats.choosing import choices
from treeshift.analysis.stats.growth import Growth
from treeshift.analysis.views.findings import Finding
from treeshift.experiments.benchmarks.selection import World
from treeshift.experiments.data.duplicates import wording
from treeshift.parser import Parser
from treeshift.parser.errors import TreeshiftError

FOLDED = ["pairing=sample", "size=60", "pairing.small.folds=3", *QUICK]


def test_every_sentence_is_tested_once_with_its_document_and_its_copies(files, tmp_path):
    text = files["chat", "train"].read_text() + files["chat", "dev"].read_text()
    unfinished = sentences("prose")[1].with_columns({"deprel": [None] * 99})
    (tmp_path / "mine").write_text(
        text + sentences("chat", "train")[5].text.upper().replace("# ", "# x") + "\n\n" + unfinished
    )
    settings = ["pairing=custom", f"pairing.small.file={tmp_path / 'mine'}", "pairing.small.folds=5", "partial=true"]
    parts = [spec(*settings, "method=stl_small", f"fold={fold}").datasets["small"].whole for fold in (*range(5), "all")]
    assert sorted(s.line for part in parts for s in part.test) == sorted(
        s.line for s in parts[-1].train if not s.partial
    )
    assert len(parts[-1].train) == 302 and not parts[-1].dev
    for part in parts[:-1]:
        assert 50 <= len(part.test) <= 72 and 30 <= len(part.dev) <= 60 and len(part.train) >= 180
        for key in (wording, lambda s: (s.comment("sent_id") or "").rpartition("-")[0] or s.line):
            train, dev, test = (set(map(key, split)) for split in (part.train, part.dev, part.test))
            assert not (train & dev or train & test or dev & test)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("fold=3", "fold must be from 0 to 2, or all, got 3"),
        ("fold=all recipe=dakota2021 max_updates=null", "stops by a dev score"),
        ("fold=some", "got some"),
        ("pairing.small.folds=2", "at least 3"),
        ("pairing.small.folds=300", "too few for pairing.small.folds=300"),
        ("pairing.large.folds=3", "Only the small treebank"),
        ("pairing.small.folds=null fold=all", "fold has no effect"),
    ],
)
def test_mistakes_are_named(overrides, message):
    with pytest.raises(TreeshiftError, match=message):
        spec(*FOLDED, *overrides.split())


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("folds")
    grids = "[{method:'stl_large,stl_small,mtl_shared'},{w:'0.2,0.8'},{method:stl_small,small_size:20}]"
    sweep(folder, *FOLDED, "fold=0,1,2", f"hydra.sweeper.grids={grids}")
    sweep(folder, *FOLDED, "fold=all", "method=stl_small")
    return folder


def test_fold_all_keeps_its_last_model_and_claims_no_score(runs):
    (run,) = runs.glob("*-foldall-*")
    record = result(run)
    assert record["scores"] == {} and record["data"]["small"]["sentences"] == 400
    assert Parser.load(run).models[0].route.checkpoint == record["cost"]["updates"]
    assert not plan(*FOLDED, "fold=all", "method=stl_small", f"out_dir={runs}").pending
    assert "0 failed" in treeshift("status", runs).stdout


def test_one_source_model_serves_every_fold_and_figures_and_compare_pool_them(runs, tmp_path):
    assert len(list(runs.glob("*-stl_large-*/model"))) == 1
    conditions = [condition for condition in conditions_of(find_runs(runs).runs) if condition["role"] == "small"]
    assert len(conditions) == 6 and all(
        sorted(score.fold for score in condition.scores) == [0, 1, 2] for condition in conditions
    )
    found = json.loads(treeshift("compare", "method=stl_large", "w=0.2", "--in", runs, "--json").stdout)["chat"]
    tests = [result(run)["scores"]["chat"]["test"] for run in runs.glob("*-w0.2-*")]
    assert found["second"] == pytest.approx(np.average([t["las"] for t in tests], weights=[t["words"] for t in tests]))
    treeshift("export", runs, "-o", tmp_path / "export")
    treeshift("figures", tmp_path / "export", "-o", tmp_path)
    (curve,) = tmp_path.glob("weights-*.csv")
    assert {row["runs"] for row in rows(curve) if row["role"] == "small"} == {"3"} and list(
        tmp_path.glob("annotation-*")
    )


def test_workers_do_not_contend_for_the_source_model_of_their_folds(tmp_path):
    overrides = [*FOLDED, "method=stl_large", "fold=0,1,2", "workers=2", f"out_dir={tmp_path}"]
    assert "another process" not in command("treeshift-train", "-m", *overrides).stderr
    assert len(list(tmp_path.glob("*/model"))) == 1 and len(list(tmp_path.glob("chat-parsed_by-*/result.json"))) == 3


def test_the_finding_scores_every_sentence_and_looks_ahead(runs):
    (finding,) = map(Finding, choices(conditions_of(find_runs(runs).runs)))
    low, high = finding.validated.interval
    assert (
        finding.validated.sentences == 400 and low < finding.validated.las <= finding.winner.mean("test") + 1e-9 < high
    )
    assert 0 < finding.more_trees()[100][0] < finding.more_trees()[500][0]
    with_all_trees = finding.interval_with_all_trees()
    assert with_all_trees[0] == low and high < with_all_trees[1] < high + finding.more_trees()[500][0]


def test_a_winner_is_named_apart_from_a_namesake_that_stopped_early(runs):
    (choice,) = choices(conditions_of(find_runs(runs).runs))
    winner = choice.winner
    scores = [replace(score, columns=score.columns | {"setup": "other"}) for score in winner.scores[:2]]
    stopped = replace(winner, key=winner.key | {"recipe": "other"}, scores=scores)
    with_namesake = replace(choice, conditions=[*choice.conditions, stopped])
    assert Finding(with_namesake).name_of(winner) == f"{Finding(choice).name_of(winner)}, {winner['setup']}"


def test_a_power_law_is_extended_as_one():
    assert Growth((100, 400), 20, (0.5,)).gain(400, 1200) == pytest.approx([10])
    assert Growth((100, 400), 20, (0.5,)).gain(1600, 4800) == pytest.approx([5])


def test_choosing_among_equals_does_not_flatter_the_reported_score():
    found = World(gaps=(0,) * 8).outcome(300)
    assert abs(found.bias) < 0.15 and found.naive_bias > 0.5 and found.coverage > 0.92


def test_retweets_stay_in_one_fold_and_few_documents_earn_a_warning(tmp_path):
    def tweet(sentence, user):
        words = [*zip(sentence.forms, *sentence.tree), (user, sentence.heads.index(0) + 1, "vocative")]
        return (
            "".join(
                f"{n}\t{form}\t_\tX\tX\t_\t{head}\t{label}\t_\t_\n" for n, (form, head, label) in enumerate(words, 1)
            )
            + "\n"
        )

    texts = [tweet(sentence, user) for user in ("@anna", "@bob") for sentence in sentences()[:30]]
    (tmp_path / "mine").write_text("# newdoc\n" + "".join(texts))
    settings = [
        "pairing=custom",
        f"pairing.small.file={tmp_path / 'mine'}",
        "pairing.small.folds=5",
        "method=stl_small",
    ]
    for part in (spec(*settings, f"fold={fold}").datasets["small"].whole for fold in range(5)):
        assert not {s.forms[:-1] for s in part.test} & {s.forms[:-1] for s in part.train}
    assert any("documents are too few" in notice for notice in plan(*settings).notices)


def test_folds_pool_with_a_start_of_their_own_each_and_other_starts_stay_apart(tmp_path):
    brief = [*FOLDED, "method=stl_small", "max_updates=1"]
    for rate, fold in ((0.01, 0), (0.01, 1), (0.02, 2)):
        (start,) = sweep(tmp_path / "starts", *brief, f"fold={fold}", f"recipe.lr={rate}")
        sweep(tmp_path / "warm", *brief, f"fold={fold}", f"init={start}")
    conditions = conditions_of(find_runs(tmp_path / "warm").runs)
    assert (
        sorted(len(condition.scores) for condition in conditions) == [1, 2]
        and len({condition["variant"] for condition in conditions}) == 2
    )
