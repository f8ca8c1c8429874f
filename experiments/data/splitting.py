"""Making the dev and test sets that a treebank lacks."""

from collections.abc import Sequence

from treeshift.experiments.data.digests import shuffled
from treeshift.experiments.data.duplicates import groups_with_duplicates
from treeshift.parser.sentence import Sentence

_HELD_OUT = 0.1
_FEWEST_DOCUMENTS = 20


def units(sentences: Sequence[Sentence], documents: Sequence[int]) -> list[list[int]]:
    """Return groups of indices that a split keeps together: duplicates, and documents if there are enough."""
    if len(set(documents)) < _FEWEST_DOCUMENTS:
        documents = range(len(sentences))
    groups = groups_with_duplicates(sentences, documents)
    if max(map(len, groups)) > _HELD_OUT * len(sentences):  # "Thanks" can chain most documents into one
        return groups_with_duplicates(sentences, range(len(sentences)))
    return groups


def hold_out(groups: Sequence[Sequence[int]], splits: Sequence[str], seed: int) -> dict[str, list[int]]:
    """Return sentence indices by split: a random tenth for each of `splits`, and the rest as "train"."""
    parts: dict[str, list[int]] = {split: [] for split in (*splits, "train")}
    wanted = _HELD_OUT * sum(map(len, groups))
    for number in shuffled(len(groups), "split", seed):
        parts[next((split for split in splits if len(parts[split]) < wanted), "train")] += groups[number]
    return {split: sorted(part) for split, part in parts.items()}
