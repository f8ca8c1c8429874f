"""New training trees from old ones, by swapping subtrees (after Shi, Livescu and Gimpel 2021).

A subtree gives way to another from its own task and domain, with the same relation and on the same side of
its head; and with the same tag and head's tag, where the network reads tags or learns UPOS. Only unbroken runs of
two or more words take part.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treeshift.parser.network.vocabulary import Example


class _Span(NamedTuple):
    """A span is the words `first` to `last` of an example, counted from 1."""

    example: Example
    first: int
    last: int


def _tags(example: Example) -> np.ndarray:
    return example.targets["upos"].clip(min=-1) + 1 if "upos" in example.targets else example.tags[1:]


def _extents(parents: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each word's first and last descendant, and their number, itself included. A root's parent is -1."""
    words = np.arange(len(parents))
    first, last, size, above = words.copy(), words.copy(), np.ones_like(words), parents
    while (climbing := above >= 0).any():
        words, above = words[climbing], above[climbing]
        np.minimum.at(first, above, words)
        np.maximum.at(last, above, words)
        np.add.at(size, above, 1)
        above = parents[above]
    return first, last, size


class Grafting:
    """Data augmentation that swaps subtrees among the examples. `rate` is the number of swaps tried per word."""

    def __init__(self, examples: Mapping[int, Example], rate: float) -> None:
        self.rate, self._examples = rate, list(examples.values())
        self._numbers = {index: number for number, index in enumerate(examples)}
        lengths = np.array([len(example) for example in self._examples])
        owner, start = np.repeat(np.arange(len(lengths)), lengths), np.repeat(np.cumsum(lengths) - lengths, lengths)
        heads, labels, tags = np.concatenate(
            [(e.targets["head"], e.targets["deprel"], _tags(e)) for e in self._examples], 1
        )
        parents = np.where(heads > 0, start + heads - 1, -1)
        first, last, size = _extents(parents)
        whole = np.bincount(owner, labels < 0)[owner] == 0  # partial trees take no part
        tops = np.flatnonzero(whole & (heads > 0) & (size > 1) & (size == last - first + 1))
        task, domain = np.array([(example.task, example.domain) for example in self._examples])[owner[tops]].T
        traits = np.array([task, domain, labels[tops], tags[tops], tags[parents[tops]], parents[tops] > tops])
        kinds = np.ravel_multi_index(tuple(traits), traits.max(1, initial=0) + 1)
        places = np.array([first[tops], tops, last[tops]]) - start[tops] + 1
        self._sites = np.column_stack([owner[tops], *places])  # a row per subtree: example; first, top and last word
        self._of_example = np.searchsorted(owner[tops], np.arange(len(lengths) + 1))
        self._by_kind = np.argsort(kinds, kind="stable")
        self._peers = [np.searchsorted(kinds[self._by_kind], kinds, side) for side in ("left", "right")]

    def __call__(self, index: int, rng: np.random.Generator) -> Example:
        """Return the example at this position in the pool, with some of its subtrees swapped."""
        number = self._numbers[index]
        example, (low, high) = self._examples[number], self._of_example[number : number + 2]
        tries = rng.poisson(self.rate * len(example)) if high > low else 0
        sites: list[int] = rng.integers(low, high, tries).tolist() if tries else []
        edge = len(example) + 1
        for site in sorted(sites, key=lambda site: -self._sites[site, 1]):  # from the right, so that numbers hold
            _, first, top, last = self._sites[site].tolist()
            if last < edge:
                donor = self._by_kind[rng.integers(self._peers[0][site], self._peers[1][site])]
                other, start, new_top, end = self._sites[donor].tolist()
                example = _swap(_Span(example, first, last), top, _Span(self._examples[other], start, end), new_top)
                edge = first
        return example


def _swap(old: _Span, old_top: int, new: _Span, new_top: int) -> Example:
    host, donor = old.example, new.example

    def spliced(mine: np.ndarray, theirs: np.ndarray, roots: int) -> np.ndarray:
        """Return an array with the swapped spans exchanged. `roots` is 1 for arrays that start with the root."""
        inserted = theirs[new.first - 1 + roots : new.last + roots]
        return np.concatenate([mine[: old.first - 1 + roots], inserted, mine[old.last + roots :]])

    growth = (new.last - new.first) - (old.last - old.first)
    heads = host.targets["head"]
    kept = np.where(heads > old.last, heads + growth, heads)
    moved = donor.targets["head"] + old.first - new.first
    moved[new_top - 1] = kept[old_top - 1]
    mine, theirs = host.targets | {"head": kept}, donor.targets | {"head": moved}
    features = None if host.features is None or donor.features is None else spliced(host.features, donor.features, 1)
    return Example(
        forms=[*host.forms[: old.first - 1], *donor.forms[new.first - 1 : new.last], *host.forms[old.last :]],
        words=spliced(host.words, donor.words, 1),
        tags=spliced(host.tags, donor.tags, 1),
        task=host.task,
        domain=host.domain,
        targets={name: spliced(mine[name], theirs[name], 0) for name in mine},
        features=features,
    )
