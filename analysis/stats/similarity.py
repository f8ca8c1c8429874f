"""How alike two sets of sentences are, without using their trees."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from random import Random
from statistics import fmean

from treeshift.parser.sentence import Sentence

FEATURES = ("upos", "xpos", "characters")
_DRAWS = 5


def trigrams(sentences: Iterable[Sentence], feature: str) -> Counter[tuple[str, ...]]:
    """Count the trigrams of "upos", "xpos" or "characters"."""
    counts: Counter[tuple[str, ...]] = Counter()
    for sentence in sentences:
        items = " ".join(sentence.forms).lower() if feature == "characters" else sentence.tags(feature)
        padded = ["", *items, ""]
        counts.update(zip(padded, padded[1:], padded[2:]))
    return counts


def divergence(left: Counter[tuple[str, ...]], right: Counter[tuple[str, ...]]) -> float:
    """Return the Jensen-Shannon divergence in bits, which is 0 for equal distributions and 1 for disjoint ones."""
    from scipy.spatial.distance import jensenshannon  # slow to import

    keys = sorted(left.keys() | right.keys())
    return float(jensenshannon([left[key] for key in keys], [right[key] for key in keys], base=2) ** 2)


def _sample(sentences: Sequence[Sentence], words: int, seed: int) -> list[Sentence]:
    mixed = Random(seed).sample(sentences, len(sentences))
    return mixed[: bisect_left(list(accumulate(map(len, mixed))), words) + 1]


def rank(
    target: Sequence[Sentence], sources: Mapping[str, Sequence[Sentence]], feature: str | None = None
) -> tuple[str, list[tuple[str, float]]]:
    """Return the feature that was compared, and the sources with their divergences, most alike first.

    By default the feature is the first of FEATURES that all of them have.
    """
    groups = [target, *sources.values()]
    tagged = (f for f in FEATURES[:2] if all(any(s.has_tags(f) for s in group) for group in groups))
    feature = feature or next(tagged, "characters")
    wanted = trigrams(target, feature)
    # A larger sample has seen more of the rare trigrams, so all sources are cut to the smallest.
    words = min(sum(map(len, sentences)) for sentences in sources.values())
    scores = {
        name: fmean(divergence(wanted, trigrams(_sample(sentences, words, draw), feature)) for draw in range(_DRAWS))
        for name, sentences in sources.items()
    }
    return feature, sorted(scores.items(), key=lambda entry: entry[1])
