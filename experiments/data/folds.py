"""The one way to make folds: sentences are put into blocks, and the blocks take turns as test and dev sets.

Nothing here depends on the training seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from treeshift.experiments.data.parts import Part
from treeshift.parser.sentence import Sentence

T = TypeVar("T")


@dataclass(frozen=True)
class Fold:
    """The sentence indices of one fold. `withheld` has the other sentences of its test documents."""

    train: list[int]
    dev: list[int]
    test: list[int]
    withheld: list[int] = field(default_factory=list)

    def part(self, name: str, sentences: Sequence[Sentence], documents: Sequence[int]) -> Part:
        """Return the fold's sentences. `documents` has the number of each sentence's document."""
        train, dev, test = ([sentences[index] for index in split] for split in (self.train, self.dev, self.test))
        numbers = {"dev": [documents[index] for index in self.dev], "test": [documents[index] for index in self.test]}
        return Part(name, train, dev, test, numbers)


def cut(items: list[T], count: int) -> list[list[T]]:
    """Cut a list into so many blocks of nearly equal length."""
    return [items[k * len(items) // count : (k + 1) * len(items) // count] for k in range(count)]


def dealt(groups: Sequence[T], sizes: Sequence[int], count: int) -> list[list[T]]:
    """Distribute indivisible groups over blocks of similar size: the largest first, each to the emptiest block."""
    blocks: list[list[T]] = [[] for _ in range(count)]
    filled = [0] * count
    for group, size in sorted(zip(groups, sizes), key=lambda pair: -pair[1]):
        emptiest = filled.index(min(filled))
        blocks[emptiest].append(group)
        filled[emptiest] += size
    return blocks


def in_turn(blocks: Sequence[list[T]], fold: int) -> tuple[list[T], list[T], list[T]]:
    """Return a fold's training items, dev block and test block.

    Fold k tests on block k, and uses block k - 1 as dev.
    """
    dev = (fold - 1) % len(blocks)
    train = [item for number, block in enumerate(blocks) if number not in (fold, dev) for item in block]
    return train, blocks[dev], blocks[fold]
