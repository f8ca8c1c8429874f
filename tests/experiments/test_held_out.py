"""Test sentences reach neither training nor `select`, however they were split into sentences."""

import json
import shutil

import pytest
from support import QUICK, sentences, spec, sweep, treeshift

from treeshift.experiments.data.duplicates import DuplicateIndex
from treeshift.parser.reading import read
from treeshift.parser.sentence import Sentence


def write(path, trees):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{tree.text}\n\n" for tree in trees))
    return path


def own_files(folder, name="{}.conllu"):
    """A treebank whose training file holds 40 of its 50 test sentences."""
    test = sentences("chat", "test")[:50]
    splits = {"train": sentences("chat", "train")[:60] + test[:40], "dev": sentences("chat", "dev"), "test": test}
    for split, trees in splits.items():
        write(folder / name.format(split), trees)
    return ["pairing=custom", f"pairing.small.dir={folder}", "method=stl_small"]


@pytest.mark.parametrize("name", ["{}.conllu", "xx_mine-ud-{}.conllu"])
def test_test_sentences_in_a_users_training_file_are_left_out_and_counted(name, tmp_path):
    found = spec(*own_files(tmp_path, name))
    assert len(found.parts[0].train) == 60
    assert found.datasets["small"].origins["small"].copies == 40
    assert any("Left out 40 training sentences" in notice for notice in found.notices)


def test_a_published_release_and_the_papers_protocol_use_their_splits_as_given(tmp_path):
    overrides = own_files(tmp_path, "xx_mine-ud-{}.conllu")
    assert len(spec(*overrides, "drop_copies=false").parts[0].train) == 100
    (tmp_path / "README.md").write_text("=== Machine-readable metadata ===\nLicense: CC BY-SA 4.0\n")
    assert len(spec(*overrides).parts[0].train) == 100


def as_post(parts):
    """One flat tree with the words of several sentences."""
    forms = [form for part in parts for form in part.forms]
    rows = (
        f"{n}\t{form}\t_\tX\t_\t_\t{min(n - 1, 1)}\t{'dep' if n > 1 else 'root'}\t_\t_"
        for n, form in enumerate(forms, 1)
    )
    return Sentence("\n".join(rows), tuple(forms), (), ())


def test_the_sentences_of_a_test_post_are_neither_offered_nor_trained_on(source_model, typeset_pairing, full, tmp_path):
    pieces = [tree for tree in read(full / "prose/train.conllu")[300:] if 12 <= len("".join(tree.forms)) - 1 < 36][:30]
    test = write(tmp_path / "test.conllu", [as_post(pieces[n : n + 3]) for n in range(0, 24, 3)])
    target = write(tmp_path / "mine" / "all.conllu", [*read(full / "chat/train.conllu")[:60], *pieces])
    data = ["pairing=custom", f"pairing.small.file={target}", "method=stl_small", f"hold_out={test}"]
    (part,) = spec(*data).parts
    assert not {tree.text for tree in (*part.train, *part.dev)} & {tree.text for tree in pieces[:24]}

    (run,) = sweep(tmp_path / "runs", *data, f"init={source_model}", *QUICK[-3:])
    model = shutil.copytree(run / "model", tmp_path / "model")
    texts = [" ".join(" ".join(tree.forms) for tree in pieces[n : n + 3]) for n in range(0, 24, 3)]
    posts = [{"id": n, "text": text} for n, text in enumerate([*texts, "Zorblat quing frumious."])]
    (tmp_path / "pool.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    assert treeshift("parse", model, tmp_path / "pool.jsonl").stdout.count("# sent_id") > 2 * len(posts)
    offered = treeshift("select", model, tmp_path / "pool.jsonl", "-n", 50).stdout
    assert offered.count("# sent_id") == 1
    assert "Zorblat" in offered


@pytest.mark.parametrize(
    ("scored", "is_shared"),
    [
        ("Great . Thanks a whole lot !", True),
        ("great @ann thanks a whole lot Now for lunch", True),
        ("I said thanks a whole lot to him .", False),
        ("Well , thanks a whole lot , he said .", False),
    ],
)
def test_a_short_tree_within_a_scored_one_counts_only_as_a_sentence_of_it(scored, is_shared):
    short, long = (Sentence.from_words(text.split()) for text in ("Thanks a whole lot !", scored))
    assert DuplicateIndex([long]).shared_sentences_of([short]) == [{0} if is_shared else set()]
    assert DuplicateIndex([short]).shared_sentences_of([long]) == [{0} if is_shared else set()]
