import json
import random

import pytest
from support import command
from udtools import udeval

from treeshift.parser import scoring
from treeshift.parser.errors import DataError
from treeshift.parser.reading import read
from treeshift.parser.sentence import Tree


def spoil(gold, target):
    """Move words up to their grandparents and shuffle labels, which leaves every parse a tree."""
    draw, labels = random.Random(0), sorted({label for sentence in gold for label in sentence.labels})
    with target.open("w", encoding="utf-8") as file:
        for sentence in gold:
            heads = [(h and draw.random() < 0.3 and sentence.heads[h - 1]) or h for h in sentence.heads]
            file.write(
                sentence.with_tree(Tree(heads, [draw.choice([x, x, draw.choice(labels)]) for x in sentence.labels]))
            )


def agrees_with_the_official_scorer(gold, folder):
    system = folder / "system.conllu"
    spoil(read(gold), system)
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, system)))
    ours = json.loads(command("treeshift", "evaluate", gold, system, "--json").stdout)
    assert 30 < ours["las"] < ours["uas"] < 95
    for metric in ("LAS", "UAS", "CLAS"):
        assert ours[metric.lower()] == pytest.approx(100 * official[metric].f1, abs=1e-9)
    assert sum(row["gold"] for row in ours["by_relation"].values()) == ours["words"]
    assert sum(row["sentences"] for row in ours["by_length"].values()) == ours["sentences"]


def test_the_official_scorer_agrees_on_the_sample(files, tmp_path):
    agrees_with_the_official_scorer(files["chat", "test"], tmp_path)


@pytest.mark.parametrize("name", ["it_twittiro-ud-dev", "de_gsd-ud-test", "en_ewt-ud-dev", "en_gum-ud-test"])
def test_the_official_scorer_agrees_on_real_files(ud, tmp_path, name):
    agrees_with_the_official_scorer(next(ud.glob(f"ud-*/*/{name}.conllu")), tmp_path)


def test_other_words_are_refused(files):
    dev, test = read(files["chat", "dev"]), read(files["chat", "test"])
    with pytest.raises(DataError, match="Sentence 1 has other words"):
        scoring.require_same_words(dev, test)
    with pytest.raises(DataError, match="100 sentences but the system file has 99"):
        scoring.require_same_words(dev, dev[:-1])
