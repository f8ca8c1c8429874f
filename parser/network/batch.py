"""A batch is sentences laid end to end, without padding.

A *token* is a word or a sentence's root. Each sentence's tokens start with its root.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treeshift.parser.devices import to_device
from treeshift.parser.network.vocabulary import Example


class Stretch(NamedTuple):
    """A stretch is the sentences `first` to `last` (exclusive), which are padded to `width` tokens for arc scoring."""

    first: int
    last: int
    width: int


class Cells(NamedTuple):
    """A cell is one place in a padded sentence."""

    tokens: np.ndarray  # [cells]: the token there; padding repeats its sentence's last
    padding: np.ndarray  # [cells]: True where it is padding


class Layout:
    """A layout puts one task's examples end to end, longest first. `order` gives each one's place in the input."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.order = sorted(range(len(examples)), key=lambda index: -len(examples[index]))
        self.examples = [examples[index] for index in self.order]
        self.task = examples[0].task
        self.sizes = np.array([len(example) + 1 for example in self.examples])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.sentence = np.repeat(np.arange(len(examples)), self.sizes)  # [tokens]
        self.position = np.arange(len(self.sentence)) - self.starts[self.sentence]  # [tokens]
        self.words = len(self.sentence) - len(examples)

    @property
    def has_targets(self) -> bool:
        """Return whether these are training examples."""
        return bool(self.examples[0].targets)

    def target(self, name: str) -> np.ndarray:
        """Return what is to be learned under that name, as [words]."""
        return np.concatenate([example.targets[name] for example in self.examples])

    def by_sentence(self, values: np.ndarray) -> list[np.ndarray]:
        """Cut [words] at the sentences' ends."""
        return [values[start:stop] for start, stop in pairwise(accumulate((self.sizes - 1).tolist(), initial=0))]

    def head_tokens(self, heads: np.ndarray) -> np.ndarray:
        """Return the tokens [words] that these heads, which are numbered within their sentences, refer to."""
        return heads + np.repeat(self.starts, self.sizes - 1)

    @cached_property
    def step_sizes(self) -> list[int]:
        """Return how many sentences reach each position."""
        return np.bincount(self.position).tolist()

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Return runs of sentences of similar length, none of which is padded by more than half."""
        stretches, first = [], 0
        for index, size in enumerate(self.sizes):
            if 3 * size < 2 * self.sizes[first] and self.sizes[first] > 16:
                stretches.append(Stretch(first, index, int(self.sizes[first])))
                first = index
        return [*stretches, Stretch(first, len(self.sizes), int(self.sizes[first]))]

    @cached_property
    def cells(self) -> Cells:
        """Return the cells of all the stretches, in order."""
        tokens, padding = [], []
        for first, last, width in self.stretches:
            sizes = self.sizes[first:last, None]
            tokens.append((self.starts[first:last, None] + np.minimum(np.arange(width), sizes - 1)).ravel())
            padding.append((np.arange(width) >= sizes).ravel())
        return Cells(np.concatenate(tokens), np.concatenate(padding))


class Batch:
    """A batch has its layout on the host, and on the device the numbers that every part of a network needs.

    sentence: [tokens], the sentence that each token belongs to.
    domains: [tokens], the domain of each token's sentence.
    word_tokens: [words], the token that each word is.
    """

    def __init__(self, examples: Sequence[Example], device: torch.device) -> None:
        self.layout = Layout(examples)
        self.device = device
        self.sentence = self.tensor(self.layout.sentence)
        self.domains = self.tensor(np.repeat([example.domain for example in self.layout.examples], self.layout.sizes))
        self.word_tokens = self.tensor(np.flatnonzero(self.layout.position))

    def __len__(self) -> int:
        return len(self.layout.examples)

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return an array on the batch's device. A GPU's copy is not waited for."""
        return to_device(array, self.device)
