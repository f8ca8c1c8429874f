"""Choosing the sentences and words to annotate next: those that a parser is least sure of, and in new ways."""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from treeshift.parser.inference.stream import Parsed
from treeshift.parser.sentence import BELIEF, Annotation
from treeshift.parser.text.words import normalise

_OVERHEAD = 3  # taking up a sentence costs as much as so many words
_FADING = 0.7  # what is left of a doubt's worth each time that a chosen sentence has the like
_POOL_FACTOR, _LEAST_POOL = 20, 5000


class _Candidate(NamedTuple):
    place: int
    parsed: Parsed
    doubts: list[tuple[Hashable, float]]

    def worth(self, covered: Counter[Hashable]) -> float:
        return sum(doubt * _FADING ** covered[kind] for kind, doubt in self.doubts) / (len(self.doubts) + _OVERHEAD)


def _candidates(parsed: Iterable[Parsed]) -> Iterator[_Candidate]:
    for place, (sentence, annotation) in enumerate(parsed):
        if len(sentence):
            kinds = zip(map(normalise, sentence.forms), annotation["deprel"])
            yield _Candidate(place, Parsed(sentence, annotation), list(zip(kinds, (1 - p for p in annotation[BELIEF]))))


def most_instructive(parsed: Iterable[Parsed], count: int) -> Iterator[Parsed]:
    """Yield sentences by their expected errors per word, highest first. The parses must have confidence values.

    A doubt about a word in a relation counts for less once it is in a chosen sentence.
    """
    covered: Counter[Hashable] = Counter()
    pool = heapq.nlargest(max(_LEAST_POOL, _POOL_FACTOR * count), _candidates(parsed), lambda c: c.worth(covered))
    queue = [(-each.worth(covered), each.place, each) for each in pool]
    heapq.heapify(queue)
    while queue:
        stated, place, best = heapq.heappop(queue)
        if (worth := best.worth(covered)) < -stated:  # worth only falls, so only the top needs a new look
            heapq.heappush(queue, (-worth, place, best))
        else:
            covered.update(kind for kind, _ in best.doubts)
            yield best.parsed


def most_doubtful(annotation: Annotation, share: float) -> set[int]:
    """Return the indices of the least confident words: the given share of the sentence, rounded up."""
    beliefs = annotation[BELIEF]
    return set(heapq.nsmallest(math.ceil(round(share * len(beliefs), 6)), range(len(beliefs)), beliefs.__getitem__))


def only_at(places: set[int], annotation: Annotation) -> Annotation:
    """Return the annotation with `_` for all words but the given ones. MISC stays, since it holds the spacing."""
    return {
        name: [value if place in places or name == "misc" else None for place, value in enumerate(values)]
        for name, values in annotation.items()
    }
