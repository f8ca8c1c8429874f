"""Dividing a new word into morphemes, for treebanks whose lemmas list them, as Korean ones do."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

JOINER = "+"  # between the morphemes of a lemma
_EDGE = " "  # stands before a word's first morpheme and after its last
_UNIT = regex.compile(r"\d[\d.,]*|[A-Za-z]+|.", regex.DOTALL)  # no morpheme ends within one
_JOINED_DIGITS = regex.compile(r"(?<=[\d.,])\+(?=[\d.,])")
_LONGEST = 30  # characters in a word that is divided
_REMEMBERED = 1 << 15

# These were chosen on the dev set of Korean-GSD.
_NOVELTY = 3.0  # how often a morpheme has a new follower, for each follower that it is known to have
_SPELLING = 3.0  # a factor for each character of a new morpheme, since its characters are not independent
_PLAIN_SPELLING = 10.0  # the same for digits, signs and Latin letters, which the treebank has few of
_NEW_SHAPE = 0.01  # the count of a shape that no rare morpheme has
_CUT = 1.0  # what a cut costs, in log-probability, unless the network made it
_TRUST = 2.0  # the network's head start, likewise


class _Analysis(NamedTuple):
    """An analysis is some morphemes in a row, with their log-probability."""

    score: float
    morphemes: tuple[str, ...]


_ByLast = dict[str, _Analysis]  # the best analysis of some text that ends in each morpheme


def _shape(morpheme: str) -> tuple[str, ...]:
    """Return a morpheme's pattern of character types."""

    def kind(unit: str) -> str:
        if unit[0].isdigit():
            return "number"
        if unit[0].isalpha():
            return "Latin" if unit.isascii() else "letter"
        return "sign"

    return tuple(map(kind, _UNIT.findall(morpheme)))


def _contraction(form: str, morphemes: list[str]) -> tuple[str, tuple[str, ...]]:
    """Return the parts of a form and its morphemes that remain once the matching prefix and suffix are removed."""
    first, last = 0, len(morphemes)
    while last - first > 1 and form.endswith(morphemes[last - 1]):
        last -= 1
        form = form.removesuffix(morphemes[last])
    while last - first > 1 and form.startswith(morphemes[first]) and form != morphemes[first]:
        form = form.removeprefix(morphemes[first])
        first += 1
    return form, tuple(morphemes[first:last])


class Morphemes:
    """A bigram model of a treebank's morphemes. `pairs` has each lower-case form with each of its lemmas."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._bigrams: Counter[tuple[str, str]] = Counter()
        self._counts: Counter[str] = Counter()
        self._contractions: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for form, lemma in pairs:
            morphemes = lemma.lower().split(JOINER)
            self._counts.update([*morphemes, _EDGE])
            self._bigrams.update(pairwise([_EDGE, *morphemes, _EDGE]))
            written, meant = _contraction(form, morphemes)
            if written != "".join(meant) and all(meant) and meant not in self._contractions[written]:
                self._contractions[written].append(meant)
        self._total = self._counts.total()
        self._followers = Counter(first for first, _ in self._bigrams)
        self._rare_shapes = Counter(_shape(morpheme) for morpheme, count in self._counts.items() if count == 1)
        self._characters = Counter("".join(self._counts))
        self._all_characters = self._characters.total()
        self._probability = lru_cache(_REMEMBERED)(self._probability_alone)

    def lemma(self, form: str, guess: str) -> str:
        """Return the likeliest lemma of a new form. `guess` is the network's, which may be divided further."""
        if len(form) > _LONGEST or JOINER in form or not guess.strip(JOINER):
            return guess
        guided = self._best(_JOINED_DIGITS.sub("", guess).split(JOINER))
        free = self._best([form])
        return JOINER.join(free.morphemes if free.score > guided.score + _TRUST else guided.morphemes)

    def _probability_alone(self, morpheme: str) -> float:
        """Return a morpheme's unigram probability. Unseen morphemes are modelled on those that occurred once."""
        as_new = self._rare_shapes[_shape(morpheme)] + _NEW_SHAPE
        for character in morpheme:
            weight = _SPELLING if character.isalpha() and not character.isascii() else _PLAIN_SPELLING
            as_new *= weight * (self._characters[character] + 0.5) / self._all_characters
        return (self._counts[morpheme] + as_new) / self._total

    def _log_probability(self, before: str, morpheme: str) -> float:
        """Return the log-probability of a morpheme after another, smoothed as by Witten and Bell (1991)."""
        alone = self._probability(morpheme)
        if not self._followers[before]:
            return math.log(alone)
        unseen = _NOVELTY * self._followers[before]
        return math.log((self._bigrams[before, morpheme] + unseen * alone) / (self._counts[before] + unseen))

    def _best(self, parts: list[str]) -> _Analysis:
        """Return the best analysis that has a cut between each two parts."""
        found = {_EDGE: _Analysis(0, ())}
        for part in filter(None, parts):
            found = self._with_part(found, part)
        return max(
            _Analysis(each.score + self._log_probability(last, _EDGE), each.morphemes) for last, each in found.items()
        )

    def _with_part(self, before: _ByLast, part: str) -> _ByLast:
        """Continue some analyses over a part, by the Viterbi algorithm."""
        units = _UNIT.findall(part)
        chart = [before]
        for stop in range(1, len(units) + 1):
            here: _ByLast = {}
            for start in range(stop):
                for analysis in self._continued(chart[start], "".join(units[start:stop]), _CUT if start else 0):
                    last = analysis.morphemes[-1].lower()
                    here[last] = max(analysis, here.get(last, analysis))
            chart.append(here)
        return chart[-1]

    def _continued(self, before: _ByLast, text: str, cost: float) -> Iterator[_Analysis]:
        """Yield each analysis with this text after it, as one morpheme or as those that it is a contraction of."""
        for morphemes in [(text,), *self._contractions.get(text.lower(), ())]:
            for last, analysis in before.items():
                steps = pairwise([last, *map(str.lower, morphemes)])
                score = analysis.score - cost + sum(self._log_probability(*step) for step in steps)
                yield _Analysis(score, analysis.morphemes + morphemes)
