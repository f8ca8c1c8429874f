"""`select`: the sentences and words to annotate next."""

from dataclasses import replace

import conllu
import pytest
from support import plan, treeshift, validate

from treeshift.parser.inference.choosing import most_instructive
from treeshift.parser.reading import read
from treeshift.parser.scoring.columns import known_values
from treeshift.parser.sentence import Sentence


def test_select_gives_new_distinct_doubtful_sentences_that_can_be_trained_on(source_model, full, tmp_path):
    trained_on, new = read(full / "prose/train.conllu")[:50], read(full / "chat/train.conllu")
    (tmp_path / "text").write_text("".join(f"{s.comment('text')}\n" for s in [*trained_on, *new, *new]))
    options = ["select", source_model, tmp_path / "text", "--format", "lines"]
    treeshift(*options, "-n", 20, "-o", tmp_path / "first.conllu")
    validate(tmp_path / "first.conllu")
    first = [s.comment("text") for s in read(tmp_path / "first.conllu")]
    done = treeshift(*options, "-n", 999, "--exclude", tmp_path / "first.conllu")
    rest = conllu.parse(done.stdout)
    texts = [*first, *(tokens.metadata["text"] for tokens in rest)]
    assert len(first) == 20 and len(set(texts)) == len(texts) > 150 and set(texts) <= {s.comment("text") for s in new}

    def confidence(parsed):
        values = [float(t["misc"]["Confidence"]) for tokens in parsed for t in tokens if isinstance(t["id"], int)]
        return sum(values) / len(values)

    assert confidence(conllu.parse((tmp_path / "first.conllu").read_text())) < confidence(rest) - 0.05
    assert "has only" in done.stderr and "model-labelled" in done.stdout


def test_select_can_parse_only_the_most_doubtful_words(source_model, full, tmp_path):
    options = ["select", source_model, full / "chat/train.conllu", "-n", 30]
    whole = conllu.parse(treeshift(*options).stdout)
    treeshift(*options, "--partial", 0.3, "-o", tmp_path / "some.conllu")
    some = conllu.parse((tmp_path / "some.conllu").read_text())
    for before, after in zip(whole, some, strict=True):
        words = [(old, new) for old, new in zip(before, after, strict=True) if isinstance(old["id"], int)]
        kept = [float(new["misc"]["Confidence"]) for old, new in words if old == new]
        blank = [new for old, new in words if old != new]
        assert len(kept) == -(-3 * len(words) // 10)
        assert all((t["head"], t["deprel"], t["upos"], t["lemma"]) == (None, "_", "_", "_") for t in blank)
        assert all(float(t["misc"]["Confidence"]) >= max(kept) for t in blank)
    held = [f"pairing.small.{split}={full / 'chat' / split}.conllu" for split in ("dev", "test")]
    data = ["pairing=custom", "method=stl_small", "predict=all", f"pairing.small.train={tmp_path / 'some.conllu'}"]
    treeshift("data", "corrected", tmp_path / "some.conllu")
    (run,) = plan(*data, *held, "partial=true").runs
    assert len(run.spec.parts[0].train) == 30


def test_a_word_left_blank_does_not_teach_that_it_has_no_features():
    sentence = Sentence.from_words(["a", "b", "c"], upos=["NOUN", "ADP", "_"])
    sentence = replace(sentence, text=sentence.with_columns({"feats": ["Number=Sing", None, None]}))
    assert known_values(sentence, "feats") == ["Number=Sing", "_", None]


@pytest.mark.parametrize("share", ["0", "33", "nan"])
def test_select_refuses_a_share_that_is_none(source_model, full, share):
    done = treeshift("select", source_model, full / "chat/train.conllu", "-n", 1, "--partial", share, fails=True)
    assert "--partial is a share" in done.stderr


def test_a_doubt_counts_for_less_once_it_is_chosen():
    def parsed(text, belief):
        return Sentence.from_words(text.split()), {"deprel": ["dep"] * 3, "belief": [belief] * 3}

    order = most_instructive(
        [parsed("a b c", 0.1), parsed("c b a", 0.15), parsed("x y z", 0.3), parsed("p q r", 0.9)], 2
    )
    assert ["".join(sentence.forms) for sentence, _ in order] == ["abc", "xyz", "cba", "pqr"]
