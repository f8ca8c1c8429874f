from itertools import product

import numpy as np
import pytest
from support import is_tree

from treeshift.parser.kernels.decoding import best_trees


def decode(scores):
    return best_trees(scores[None].astype(np.float32), np.array([len(scores) - 1])).tolist()


@pytest.mark.parametrize("words", range(1, 7))
@pytest.mark.parametrize("kind", ["plain", "ties", "many roots", "cycles"])
def test_the_decoder_finds_the_best_of_all_trees(words, kind):
    trees = np.array([heads for heads in product(range(words + 1), repeat=words) if is_tree(heads)])
    assert len(trees) == words ** (words - 1)
    rng, dependents = np.random.default_rng(words), np.arange(1, words + 1)
    for _ in range(100):
        scores = rng.normal(size=(words + 1, words + 1))
        scores = {"ties": scores.round(), "cycles": scores + scores.T}.get(kind, scores)
        scores[:, 0] += {"many roots": 3, "cycles": -3}.get(kind, 0)
        heads = decode(scores)
        assert is_tree(heads)
        assert scores[dependents, heads].sum() == pytest.approx(scores[dependents, trees].sum(1).max(), abs=1e-4)


def test_padding_is_ignored():
    scores = np.random.default_rng(0).normal(size=(2, 9, 9)).astype(np.float32)
    scores[1, :, 4:] = 99
    assert best_trees(scores, np.array([8, 3])).tolist() == decode(scores[0]) + decode(scores[1, :4, :4])


@pytest.mark.parametrize("fill", [0.0, np.nan, -np.inf, np.inf])
def test_degenerate_scores_still_give_a_tree(fill):
    assert is_tree(decode(np.full((40, 40), fill)))
