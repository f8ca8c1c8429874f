from dataclasses import replace

import numpy as np
import pytest
from support import is_tree, sentences

from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.network import with_outputs
from treeshift.parser.network.predictors.trees import Trees
from treeshift.parser.network.vocabulary import UNKNOWN, Example, Vocabulary
from treeshift.parser.training.augmentation import Augmentation
from treeshift.parser.training.grafting import Grafting

DOMAINS = [sentences("prose")[:60], sentences("chat")[:60]]
TASKS = {"all": DOMAINS[0] + DOMAINS[1]}
VOCABULARY = with_outputs(Vocabulary.build(TASKS, tag_column="xpos"), ["trees"], TASKS)
TREES = Trees(4, Architecture(), VOCABULARY)


def examples():
    """Under scattered keys, and with features that say which word each row belongs to."""
    made = [
        replace(VOCABULARY.encode(s, 0, domain), targets=TREES.targets(s, 0))
        for domain, group in enumerate(DOMAINS)
        for s in group
    ]
    for example in made:
        example.features = np.stack([example.words, example.tags], 1)[:, None]
    return {3 * number + 1: example for number, example in enumerate(made)}


def arcs(example):
    """Each word with its relation, its head's tag and the side of its head."""
    heads = example.targets["head"]
    columns = example.forms, example.words[1:], example.tags[1:], example.targets["deprel"], example.tags[heads]
    return set(zip(*columns, heads > np.arange(1, len(example) + 1), strict=True))


def test_grafted_sentences_are_new_trees_made_of_their_own_domains_arcs():
    originals, rng = examples(), np.random.default_rng(0)
    known = [set().union(*(arcs(e) for e in originals.values() if e.domain == domain)) for domain in (0, 1)]
    grafting = Grafting(originals, 0.3)
    made = [(original, grafting(index, rng)) for index, original in originals.items() for _ in range(10)]
    for original, example in made:
        assert is_tree(example.targets["head"].tolist()) and arcs(example) <= known[original.domain]
        assert (example.features[:, 0] == np.stack([example.words, example.tags], 1)).all()
    assert sum(list(a.forms) != list(b.forms) for a, b in made) > len(made) / 2
    assert [arcs(e) for e in originals.values()] == [arcs(e) for e in examples().values()]


def test_broken_subtrees_and_single_words_stay():
    def example(heads):
        inputs = np.zeros(len(heads) + 1, int)
        return Example(
            list("abcd"[: len(heads)]), inputs, inputs, 0, 0, {"head": np.array(heads), "deprel": inputs[1:]}
        )

    originals = {0: example([3, 0, 2, 2]), 1: example([0]), 2: example([4, 0, 2, 2])}
    grafting, rng = Grafting(originals, 5), np.random.default_rng(0)
    assert all(grafting(index, rng) is original for index, original in originals.items())


def test_rare_words_turn_unknown_more_often_and_nothing_changes_unasked():
    words = np.array([1, 2, 3, 3, 3, 3, 3, 3, 3])
    originals, rng = {7: Example(list("abbbbbbb"), words, words, 0, 0)}, np.random.default_rng(0)
    unknown = np.mean([e.words == UNKNOWN for e in Augmentation(originals, 0, 1)([7] * 2000, rng)], 0)
    assert unknown[1:].tolist() == pytest.approx([1 / 2] + [1 / 8] * 7, abs=0.03) and UNKNOWN not in words
    assert Augmentation(originals, 0, 0)([7], rng)[0] is originals[7]
