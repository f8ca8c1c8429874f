"""Collating: sentences laid end to end, without padding, as the arrays that a network's parts ask for.

A *token* is a word or a sentence's root; each sentence's tokens start with its root.
Nothing here needs the network's weights or its device, so it can run ahead of a GPU.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from treeshift.parser.devices import to_device
from treeshift.parser.network.vocabulary import Example

Arrays = dict[str, np.ndarray]


class Stretch(NamedTuple):
    """A stretch is the sentences `first` to `last` (exclusive), which are padded to `width` tokens for arc scoring."""

    first: int
    last: int
    width: int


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

    def targets(self, *names: str) -> Arrays:
        """Return those of these targets that the examples have, each as [words]."""
        known = [name for name in names if name in self.examples[0].targets]
        return {name: np.concatenate([example.targets[name] for example in self.examples]) for name in known}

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

    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        """Return for every cell of every stretch, in order, its token and whether it is padding."""
        tokens, padding = [], []
        for first, last, width in self.stretches:
            sizes = self.sizes[first:last, None]
            tokens.append((self.starts[first:last, None] + np.minimum(np.arange(width), sizes - 1)).ravel())
            padding.append((np.arange(width) >= sizes).ravel())
        return np.concatenate(tokens), np.concatenate(padding)


class Collates(Protocol):
    """This is a part of a network that reads arrays of its own from each batch."""

    def arrays(self, layout: Layout) -> Arrays:
        """Return what this part will read from the batch, under names of its own. It must not touch weights."""


@dataclass(frozen=True)
class Batch:
    """In a batch, `batch[name]` is a tensor on the device, and `arrays` holds the same on the host."""

    layout: Layout
    arrays: Arrays
    tensors: dict[str, Tensor]

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    def __len__(self) -> int:
        return len(self.layout.examples)


def collate(examples: Sequence[Example], parts: Iterable[Collates], device: torch.device) -> Batch:
    """Make a batch of one task's examples, with all that these parts will read."""
    layout = Layout(examples)
    arrays = {
        "sentence": layout.sentence,  # [tokens]: the sentence that each belongs to
        "domains": np.repeat([example.domain for example in layout.examples], layout.sizes),  # [tokens]
        "word_tokens": np.flatnonzero(layout.position),  # [words]: the token that each word is
    }
    for part in parts:
        arrays |= part.arrays(layout)
    return Batch(layout, arrays, {name: to_device(array, device) for name, array in arrays.items()})
