"""Making the dev and test sets that a treebank lacks."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from treeshift.experiments.data.digests import shuffled
from treeshift.parser.sentence import Sentence

_HELD_OUT = 0.1
_FEWEST_DOCUMENTS = 20


def wording(sentence: Sentence, *, composed: bool = True) -> str:
    """What repeats share: their letters and digits, whatever the case, punctuation and tokenisation."""
    text = "".join(sentence.forms).lower()
    text = unicodedata.normalize("NFC", text) if composed else text
    return "".join(filter(str.isalnum, text)) or text


def units(sentences: Sequence[Sentence], documents: Sequence[int], *, repeats: bool) -> list[list[int]]:
    """The positions that stay together: documents if there are enough, and copies if `repeats`."""
    numbers = list(documents) if len(set(documents)) >= _FEWEST_DOCUMENTS else list(range(len(sentences)))
    if repeats:
        joined = _joined(sentences, numbers)
        # A stock phrase such as "Thanks" can chain most documents into one.
        chained = np.bincount(joined).max() > _HELD_OUT * len(sentences)
        numbers = _joined(sentences, list(range(len(sentences)))) if chained else joined
    members: dict[int, list[int]] = {}
    for index, number in enumerate(numbers):
        members.setdefault(number, []).append(index)
    return list(members.values())


def _joined(sentences: Sequence[Sentence], numbers: list[int]) -> list[int]:
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    sets, first = DisjointSet(numbers), dict[str, int]()
    for sentence, number in zip(sentences, numbers):
        sets.merge(number, first.setdefault(wording(sentence), number))
    return [sets[number] for number in numbers]


def hold_out(groups: Sequence[Sequence[int]], splits: Sequence[str], seed: int) -> dict[str, list[int]]:
    """About a tenth for each of `splits`, at random, and the rest as "train"; all in file order."""
    parts: dict[str, list[int]] = {split: [] for split in (*splits, "train")}
    wanted = _HELD_OUT * sum(map(len, groups))
    for number in shuffled(len(groups), "split", seed):
        parts[next((split for split in splits if len(parts[split]) < wanted), "train")] += groups[number]
    return {split: sorted(part) for split, part in parts.items()}
