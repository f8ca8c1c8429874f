"""Words in a user's own trees that may have been annotated by mistake."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from treeshift.analysis.stats.parser_errors import is_right
from treeshift.parser.scoring import universal
from treeshift.parser.sentence import UNKNOWN_HEAD, Sentence
from treeshift.parser.text.words import normalise

MOST_ERRORS = 50
_UNLIKELY = 0.02  # an arc with a greater probability is not doubted


class Judged(NamedTuple):
    """A gold tree, its parse by models that never trained on it, and their probability for each gold arc."""

    gold: Sentence
    parse: Sentence
    probabilities: Sequence[float]


class SuspectArc(NamedTuple):
    """A word whose arc the models find very unlikely. Words count from 0."""

    gold: Sentence
    parse: Sentence
    word: int
    probability: float


def likely_errors(judged: Iterable[Judged]) -> list[SuspectArc]:
    """Return the least likely arcs among the gold arcs that the parser does not predict."""
    doubted = [
        SuspectArc(gold, parse, word, probability)
        for gold, parse, probabilities in judged
        for word, probability in enumerate(probabilities)
        if probability < _UNLIKELY and not is_right(gold, parse, word)
    ]
    return sorted(doubted, key=lambda suspect: suspect.probability)[:MOST_ERRORS]


class Variation(NamedTuple):
    """A word whose annotation differs from that of other occurrences with the same left and right neighbours."""

    sentence: Sentence
    word: int
    other: Sentence
    other_word: int
    times: int  # that it is annotated in the other way


def variations(sentences: Sequence[Sentence]) -> list[Variation]:
    """Return the rarer annotations of the middle words of repeated phrases, the clearest cases first."""
    places = defaultdict[tuple[str, ...], list[tuple[Sentence, int]]](list)
    for sentence in sentences:
        forms = list(map(normalise, sentence.forms))
        for word in range(1, len(forms) - 1):
            is_finished = sentence.heads[word] != UNKNOWN_HEAD and sentence.labels[word] != "_"
            if is_finished and any(map(str.isalnum, forms[word])):
                places[tuple(forms[word - 1 : word + 2])].append((sentence, word))
    found = [variation for phrase in places.values() for variation in _variations_among(phrase)]
    return sorted(found, key=lambda variation: -variation.times)


def _arc_within(sentence: Sentence, word: int) -> tuple[int, str] | None:
    """Return a word's arc if its head is an adjacent word. A longer arc depends on context outside the phrase."""
    distance = sentence.heads[word] - 1 - word
    return (distance, universal(sentence.labels[word])) if abs(distance) == 1 and sentence.heads[word] else None


def _variations_among(places: Sequence[tuple[Sentence, int]]) -> Iterator[Variation]:
    arcs = [_arc_within(*place) for place in places]
    ((usual, times),) = Counter(sorted(arcs, key=lambda arc: arc is None)).most_common(1)
    for place, arc in zip(places, arcs):
        if arc != usual:
            yield Variation(*place, *places[arcs.index(usual)], times)
