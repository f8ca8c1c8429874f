"""Sentences laid end to end, without padding.

A *token* is a word or a sentence's root; each sentence's tokens start with its root.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treeshift.parser.vocabulary import Example


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    host = torch.from_numpy(array)
    if device.type == "cuda":  # from pinned memory the copy does not wait for the GPU
        return host.pin_memory().to(device, non_blocking=True)
    return host.to(device)


class Part(NamedTuple):
    """Sentences `first` to `last` (exclusive), which are padded to `width` tokens for arc scoring."""

    first: int
    last: int
    width: int


class Batch:
    """Examples of one task, longest first. `order` gives each one's place in the input."""

    def __init__(self, examples: Sequence[Example], device: torch.device) -> None:
        self.order = sorted(range(len(examples)), key=lambda index: -len(examples[index]))
        self.examples = [examples[index] for index in self.order]
        self.device = device
        self.task = examples[0].task
        self.sizes = np.array([len(example) + 1 for example in self.examples])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self._sentence = np.repeat(np.arange(len(examples)), self.sizes)
        self._position = np.arange(len(self._sentence)) - self.starts[self._sentence]
        self.words = len(self._sentence) - len(examples)

    def tensor(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)

    def joined(self, field: str) -> Tensor:
        return self.tensor(np.concatenate([getattr(example, field) for example in self.examples]))

    @cached_property
    def sentence(self) -> Tensor:
        """[tokens]: the sentence that each belongs to."""
        return self.tensor(self._sentence)

    @cached_property
    def domains(self) -> Tensor:
        """[tokens]"""
        return self.tensor(np.repeat([example.domain for example in self.examples], self.sizes))

    @cached_property
    def word_tokens(self) -> Tensor:
        """[words]: the token that each word is."""
        return self.tensor(np.flatnonzero(self._position))

    def head_tokens(self, heads: np.ndarray) -> Tensor:
        """[words]: the tokens that heads, numbered within their sentences, refer to."""
        return self.tensor(heads + np.repeat(self.starts, self.sizes - 1))

    @cached_property
    def step_sizes(self) -> list[int]:
        """How many sentences reach each position."""
        return np.bincount(self._position).tolist()

    @cached_property
    def packing(self) -> tuple[Tensor, Tensor]:
        """Permutations of the tokens: into time-major order, and back."""
        packed = np.argsort(self._position, kind="stable")
        return self.tensor(packed), self.tensor(np.argsort(packed))

    @cached_property
    def parts(self) -> list[Part]:
        """Runs of similar length: none is padded by more than half."""
        parts, first = [], 0
        for index, size in enumerate(self.sizes):
            if 3 * size < 2 * self.sizes[first] and self.sizes[first] > 16:
                parts.append(Part(first, index, int(self.sizes[first])))
                first = index
        return [*parts, Part(first, len(self.sizes), int(self.sizes[first]))]

    @cached_property
    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        """For every cell of every part, in order: its token, and whether it is padding."""
        tokens, padding = [], []
        for first, last, width in self.parts:
            sizes = self.sizes[first:last, None]
            tokens.append((self.starts[first:last, None] + np.minimum(np.arange(width), sizes - 1)).ravel())
            padding.append((np.arange(width) >= sizes).ravel())
        return np.concatenate(tokens), np.concatenate(padding)

    def padded_heads(self, heads: np.ndarray, ignore: int) -> Tensor:
        """Gold heads by cell; roots and padding get `ignore`."""
        by_token = np.full(len(self._position), ignore)
        by_token[self._position > 0] = heads
        tokens, padding = self.padded
        return self.tensor(np.where(padding, ignore, by_token[tokens]))
