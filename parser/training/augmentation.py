"""What an update sees of its sentences. The changes follow from its random generator alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from treeshift.parser.network.vocabulary import UNKNOWN, Example
from treeshift.parser.training.grafting import Grafting


class Augmentation:
    """An augmentation varies the examples of each update.

    grafts: the subtree swaps that are tried per word.
    word_dropout: a, where a word seen n times is unknown with probability a / (a + n) (Kiperwasser and Goldberg 2016).
    """

    def __init__(self, examples: Mapping[int, Example], grafts: float, word_dropout: float) -> None:
        self._examples = examples
        self._grafting = Grafting(examples, grafts) if grafts else None
        self._unknown = None
        if word_dropout:
            counts = np.bincount(np.concatenate([example.words for example in examples.values()]))
            self._unknown = word_dropout / (word_dropout + counts)

    def __call__(self, indices: Sequence[int], rng: np.random.Generator) -> list[Example]:
        """Return the examples at these positions in the pool, with their changes."""
        examples = [self._grafting(index, rng) if self._grafting else self._examples[index] for index in indices]
        if self._unknown is None:
            return examples
        words = np.concatenate([example.words for example in examples])
        words[rng.random(len(words)) < self._unknown[words]] = UNKNOWN
        spans = pairwise(accumulate((len(example.words) for example in examples), initial=0))
        return [replace(example, words=words[start:stop]) for example, (start, stop) in zip(examples, spans)]
