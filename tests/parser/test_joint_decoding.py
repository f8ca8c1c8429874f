"""Ensembles, kept arcs and confidence."""

import itertools
import random

import conllu
import numpy as np
import pytest
import torch
from support import ROOT, TINY, is_tree, sentences, sweep, treeshift

from treeshift.parser import Parser, scoring
from treeshift.parser.inference import calibration
from treeshift.parser.network.predictors.arc_losses import marginals
from treeshift.parser.reading import read
from treeshift.parser.sentence import Tree


def parsed(*arguments):
    return treeshift("parse", *arguments).stdout


def las(gold, text, tmp_path):
    (tmp_path / "system").write_text(text)
    return scoring.count(read(gold), [s.tree for s in read(tmp_path / "system")]).las


def test_an_ensemble_of_one_model_twice_is_that_model(source_model, full):
    gold = full / "chat/dev.conllu"
    assert parsed(source_model, gold, "--with", source_model) == parsed(source_model, gold)


def test_an_ensemble_beats_its_members(files, tmp_path):
    runs = [sweep(tmp_path, *TINY, "method=stl_small", "max_updates=60", f"seed={seed}")[0] for seed in range(3)]
    gold = files["chat", "test"]
    alone = [las(gold, parsed(run, gold), tmp_path) for run in runs]
    assert las(gold, parsed(runs[0], gold, "--with", runs[1], "--with", runs[2]), tmp_path) > max(alone)


def test_members_may_know_other_labels_and_columns(source_model, trained, full):
    words = [w for s in conllu.parse(parsed(trained, full / "chat/dev.conllu", "--with", source_model)) for w in s]
    alone = [w for s in conllu.parse(parsed(source_model, full / "chat/dev.conllu")) for w in s]
    assert [w["lemma"] for w in words] == [w["lemma"] for w in alone]
    assert "discourse" in {w["deprel"] for w in words} - {w["deprel"] for w in alone}


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_kept_arcs_stay_however_unlikely_and_the_rest_makes_a_tree(share, trained, files, tmp_path):
    draw, given = random.Random(0), []
    for sentence in sentences():
        order = draw.sample(range(1, len(sentence) + 1), len(sentence))
        heads = {word: draw.choice(order[:n] or [0]) for n, word in enumerate(order)}
        columns = {
            "head": [heads[n] for n in sorted(heads)],
            "deprel": ["odd" if heads[n] else "root" for n in sorted(heads)],
        }
        given.append({key: [v if draw.random() < share else None for v in values] for key, values in columns.items()})
    (tmp_path / "partial").write_text("".join(s.with_columns(each) for s, each in zip(sentences(), given)))
    text = parsed(trained, tmp_path / "partial", "--keep-arcs")
    for tokens, wanted in zip(conllu.parse(text), given, strict=True):
        assert is_tree([token["head"] for token in tokens])
        assert all(v in (None, token[key]) for key, values in wanted.items() for token, v in zip(tokens, values))
        assert all((token["head"] == 0) == (token["deprel"] == "root") for token in tokens)
    assert share or text == parsed(trained, files["chat", "dev"])


def test_arcs_that_no_tree_can_keep_are_refused(trained, source_model, tmp_path):
    sentence = max(sentences(), key=len)
    (tmp_path / "cycle").write_text(sentence.with_columns({"head": [2, 1, *[None] * len(sentence)]}))
    assert "form a cycle" in treeshift("parse", trained, tmp_path / "cycle", "--keep-arcs", fails=True).stderr
    (tmp_path / "roots").write_text(sentence.with_columns({"head": [None] * 99, "deprel": ["root"] * 99}))
    assert "more than one word" in treeshift("parse", trained, tmp_path / "roots", "--keep-arcs", fails=True).stderr
    (tmp_path / "text").write_text("Ta ban.")
    assert "Only CoNLL-U" in treeshift("parse", source_model, tmp_path / "text", "--keep-arcs", fails=True).stderr


def test_marginals_are_sums_over_all_trees():
    scores = torch.randn(1, 5, 5, generator=torch.Generator().manual_seed(0)) * 2
    wanted = torch.zeros(4, 5, dtype=torch.double)
    for heads in filter(is_tree, itertools.product(range(5), repeat=4)):
        wanted[range(4), heads] += scores[0, range(1, 5), heads].sum().double().exp()
    torch.testing.assert_close(marginals(scores)[0], wanted / wanted.sum(1, keepdim=True), atol=1e-6, rtol=0)


def test_confidence_is_calibrated_and_changes_nothing_else(source_model, full):
    gold = full / "prose/test.conllu"
    plain, marked = (conllu.parse(parsed(source_model, gold, *flag)) for flag in ([], ["--confidence"]))
    words = [[token for token in tokens if isinstance(token["id"], int)] for tokens in marked]
    probabilities = np.array([float(token["misc"].pop("Confidence")) for tokens in words for token in tokens])
    assert [[{**t, "misc": t["misc"] or None} for t in tokens] for tokens in marked] == [list(s) for s in plain]
    trees = [Tree([t["head"] for t in tokens], [t["deprel"] for t in tokens]) for tokens in words]
    right = np.array(scoring.right_words(read(gold), trees))
    assert (
        calibration.calibration_error(probabilities, right) < 0.05
        and probabilities[right].mean() > probabilities[~right].mean() + 0.15
    )


def test_confidence_is_replaced_and_an_old_model_warns(source_model, files):
    parser = Parser.load(source_model)
    once = "".join(tokens.serialize() for tokens in parser.annotate("Ta ban dus.", confidence=True))
    assert "".join(tokens.serialize() for tokens in parser.annotate(once, "conllu", confidence=True)) == once
    (old,) = (ROOT / "tests" / "format1").glob("prose*")
    assert "without a calibration" in treeshift("parse", old, files["chat", "dev"], "--confidence").stderr


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    truth = rng.beta(4, 1, 20_000)
    right, beliefs = rng.random(len(truth)) < truth, calibration.calibrated(truth, (3, 1))
    mended = calibration.calibrated(beliefs, calibration.fit(beliefs, right))
    assert calibration.calibration_error(mended, right) < 0.015 < 0.1 < calibration.calibration_error(beliefs, right)
