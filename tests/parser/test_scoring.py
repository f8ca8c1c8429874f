import json
import random
from collections import Counter

import pytest
from support import command, treeshift
from udtools import udeval

from treeshift.parser.reading import read
from treeshift.parser.scoring.alignment import align
from treeshift.parser.sentence import Tree


def spoil(gold, target):
    """Move words up to their grandparents and shuffle labels, which leaves every parse a tree."""
    draw, labels = random.Random(0), sorted({label for sentence in gold for label in sentence.labels})
    with target.open("w", encoding="utf-8") as file:
        for sentence in gold:
            heads = [(h and draw.random() < 0.3 and sentence.heads[h - 1]) or h for h in sentence.heads]
            file.write(
                sentence.with_columns(
                    Tree(heads, [draw.choice([x, x, draw.choice(labels)]) for x in sentence.labels]).columns()
                )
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


WORDS = ["a", "b", "A", "ab", "de", "la"]
MEASURES = "Tokens Sentences Words UPOS XPOS UFeats AllTags Lemmas UAS LAS CLAS MLAS BLEX"


def some_analysis(text, draw):
    """CoNLL-U for this text, divided at random, with multiword tokens."""
    lines, rest = [], text
    while rest:
        tokens = []
        while rest and (not tokens or draw.random() < 0.8):
            size = draw.choice([1, 2, 2, 2, 3])
            form, rest = rest[:size], rest[size:]
            tokens.append((form, draw.choices(WORDS, k=draw.randint(2, 3)) if draw.random() < 0.3 else [form]))
        number = 0
        for form, words in tokens:
            lines += [f"{number + 1}-{number + len(words)}\t{form}" + "\t_" * 8] * (len(words) > 1)
            for word in words:
                number += 1
                head = number - 1 if number < 3 or draw.random() < 0.8 else draw.randint(1, number - 1)
                label = draw.choice(["obj", "obj:x", "obj", "det", "punct"]) if head else "root"
                feats = draw.choice(["_", "Case=Nom", "Case=Nom|Typo=Yes", "Case=Nom"])
                row = number, word, draw.choice("xx_y"), draw.choice("XXXY"), draw.choice("xxy"), feats, head, label
                lines.append("\t".join(map(str, row)) + "\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def test_the_official_scorer_agrees_across_tokenisations(tmp_path):
    draw, paths, highest = random.Random(0), [tmp_path / "gold", tmp_path / "system"], Counter()
    for _ in range(300):
        text = "".join(draw.choices(WORDS, k=draw.randint(1, 30)))
        for path in paths:
            path.write_text(some_analysis(text, draw))
        official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in paths))
        ours = align(*map(read, paths)).measures()
        for name in MEASURES.split():
            score = ours[name.lower().replace("ufeats", "feats")]
            assert score == pytest.approx(100 * official[name].f1, abs=1e-9), name
            highest[name] += 0 < score < 100
    assert min(highest.values()) > 20


def test_two_outputs_are_compared_by_their_f1(tmp_path):
    draw, paths = random.Random(1), [tmp_path / name for name in ("gold", "a", "b")]
    text = "".join(draw.choices(WORDS, k=600))
    for path in paths:
        path.write_text(some_analysis(text, draw))
    gold, a, b = paths
    scores = [json.loads(treeshift("evaluate", gold, path, "--json").stdout) for path in (a, b)]
    assert scores[0]["f1"]["words"] < 100 < scores[0]["words"] == scores[0]["gold"]["words"]
    for measure in ("las", "upos"):
        found = json.loads(treeshift("compare", a, b, "--gold", gold, "--measure", measure, "--json").stdout)["gold"]
        assert [found["first"], found["second"]] == pytest.approx([each[measure] for each in scores])
        assert found["low"] < found["difference"] < found["high"]
    assert json.loads(treeshift("compare", a, gold, "--gold", gold, "--json").stdout)["gold"]["p"] < 1e-6
    assert "add --gold" in treeshift("compare", a, b, fails=True).stderr


def test_another_text_is_refused_with_its_place(files):
    message = treeshift("evaluate", files["chat", "dev"], files["chat", "test"], fails=True).stderr
    assert "not of one text" in message and "(line 1)" in message
