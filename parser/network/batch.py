"""A batch is sentences laid end to end, without padding.

A *token* is a word or a sentence's root. Each sentence's tokens start with its root.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treeshift.parser.network.vocabulary import Example
from treeshift.parser.system.devices import to_device


class Stretch(NamedTuple):
    """The sentences `first` to `last` (exclusive) of a batch, which are padded to `width` tokens for arc scoring."""

    first: int
    last: int
    width: int


class Cells(NamedTuple):
    """Index arrays that map a batch's tokens to positions in its padded sentences."""

    tokens: np.ndarray  # [cells]: the token there; padding repeats its sentence's last
    padding: np.ndarray  # [cells]: True where it is padding


class Layout:
    """A layout puts examples end to end, longest first. `order` gives each one's place in the input.

    Predictors take the examples of one task, which is `task`.
    """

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
        """Return the training targets of the predictor with this name, as [words]."""
        return np.concatenate([example.targets[name] for example in self.examples])

    def by_sentence(self, values: np.ndarray) -> list[np.ndarray]:
        """Split an array of [words] into one array for each sentence."""
        return [values[start:stop] for start, stop in pairwise(accumulate((self.sizes - 1).tolist(), initial=0))]

    def head_tokens(self, heads: np.ndarray) -> np.ndarray:
        """Convert heads that are numbered within their sentences to token indices [words] in the batch."""
        return heads + np.repeat(self.starts, self.sizes - 1)

    @cached_property
    def step_sizes(self) -> list[int]:
        """Return for each position the number of sentences that are at least that long."""
        return np.bincount(self.position).tolist()

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Return groups of consecutive sentences of similar length, none of which is padded by more than half."""
        stretches, first = [], 0
        for index, size in enumerate(self.sizes):
            if 3 * size < 2 * self.sizes[first] and self.sizes[first] > 16:
                stretches.append(Stretch(first, index, int(self.sizes[first])))
                first = index
        return [*stretches, Stretch(first, len(self.sizes), int(self.sizes[first]))]

    @cached_property
    def cells(self) -> Cells:
        """Return the padded positions of the tokens, through all the length groups in order."""
        tokens, padding = [], []
        for first, last, width in self.stretches:
            sizes = self.sizes[first:last, None]
            tokens.append((self.starts[first:last, None] + np.minimum(np.arange(width), sizes - 1)).ravel())
            padding.append((np.arange(width) >= sizes).ravel())
        return Cells(np.concatenate(tokens), np.concatenate(padding))


class Batch:
    """A batch of sentences: its layout on the host, and its index tensors on the device.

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
        """Return an array as a tensor on the batch's device. The copy to a GPU is asynchronous."""
        return to_device(array, self.device)

    @cached_property
    def tasks(self) -> Tensor:
        """Return [tokens]: the task of each token's sentence, or -1 for unlabelled text."""
        return self.tensor(np.repeat([example.task for example in self.layout.examples], self.layout.sizes))

    @cached_property
    def words(self) -> Tensor:
        """Return [tokens]: each token's number in the vocabulary's `word_index`."""
        return self.tensor(np.concatenate([example.words for example in self.layout.examples]))

    @cached_property
    def tags(self) -> Tensor:
        """Return [tokens]: each token's number in the vocabulary's `tag_index`, if the embedding reads tags."""
        return self.tensor(np.concatenate([example.tags for example in self.layout.examples]))

    @cached_property
    def positions(self) -> Tensor:
        """Return [tokens]: each token's position in its sentence. The root's is 0."""
        return self.tensor(self.layout.position)

    @cached_property
    def mask(self) -> Tensor:
        """Return [sentences, longest]: True where `padded` has a token."""
        return self.tensor(np.arange(self.layout.sizes[0]) < self.layout.sizes[:, None])

    def padded(self, tokens: Tensor) -> Tensor:
        """Return [tokens, ...] as [sentences, longest, ...], with zeros for padding."""
        return tokens.new_zeros(*self.mask.shape, *tokens.shape[1:]).index_put((self.sentence, self.positions), tokens)

    def unpadded(self, padded: Tensor) -> Tensor:
        """Return [sentences, longest, ...] as [tokens, ...]."""
        return padded[self.sentence, self.positions]

    def by_task(self, tokens: Tensor) -> Iterator[tuple[Tensor, "Batch"]]:
        """Yield each task's rows of [tokens, width], with the batch of its sentences."""
        tasks = np.array([example.task for example in self.layout.examples])
        if (tasks == tasks[0]).all():
            yield tokens, self
            return
        for task in np.unique(tasks):  # the layout's sort is stable, so a task's sentences keep their order
            own = Batch([example for example in self.layout.examples if example.task == task], self.device)
            yield tokens.index_select(0, self.tensor(np.flatnonzero(tasks[self.layout.sentence] == task))), own
