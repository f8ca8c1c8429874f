"""A trained tokeniser."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, compress, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from treeshift.parser.text.alphabet import Alphabet, with_marks
from treeshift.parser.tokeniser import multiwords, segmenting
from treeshift.parser.tokeniser.atoms import Atoms, within_tokens
from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.units import Units, as_one_line, units_of
from treeshift.parser.tokeniser.weights import TokeniserWeights

MOST_TOKENS = 250  # a longer sentence of running text is cut where an end is likeliest
_ODD_SPACE = re.compile(r"[^\S \u00a0\u2007\u202f]|\ufeff|\s\s")
Words = dict[int, Sequence[str]]  # the words of the multiword tokens, by their places


class Tokens(NamedTuple):
    """One sentence's tokens. `starts` and `stops` count the characters of its paragraph."""

    forms: list[str]
    starts: list[int]
    stops: list[int]
    words: Words

    @property
    def word_count(self) -> int:
        """Return the number of its syntactic words."""
        return len(self.forms) + sum(len(words) - 1 for words in self.words.values())


class _Ambiguous(NamedTuple):
    """The competing splits of one token that training had, each with its context-free score and its words."""

    candidates: list[tuple[float, multiwords.Rule, Sequence[str], multiwords.Context]]


class BoundaryScorer(Protocol):
    """A source of boundary scores from a transformer, which are added to those of the linear classifiers."""

    def scores(self, features: Features, atoms: Atoms, *, sentences: bool) -> tuple[np.ndarray, np.ndarray] | None:
        """Return for each atom what to add to the scores of a token and of a sentence ending there, if anything."""


class Tokeniser:
    """A tokeniser divides text into sentences, tokens and words, with one domain's conventions."""

    def __init__(self, learned: TokeniserWeights, domain: int, alphabet: Alphabet | None = None) -> None:
        self.learned, self._alphabet = learned, alphabet
        self.boundary_scorer: BoundaryScorer | None = None
        self._tokens, self._sentences = learned.tokens.of_domain(domain), learned.sentences.of_domain(domain)
        self._words = learned.words.of_domain(domain)
        self._pieces = learned.pieces.of_domain(domain) if len(learned.pieces.values) else None
        self._rules = multiwords.Rules(learned.rules, learned.version, productive=self._pieces is None)
        self._known_words = set(learned.word_lexicon.keys.tolist())
        self._unmarked: Callable[[str], str] = alphabet.unmarked if alphabet else str
        self._analysis = lru_cache(1 << 16)(self._analyse)

    def split(self, paragraphs: Sequence[str], *, sentences: bool) -> list[list[Tokens]]:
        """Return each paragraph's sentences, which do not depend on the other paragraphs. The text must hold no NUL."""
        found: list[list[Tokens]] = [[] for _ in paragraphs]
        if not paragraphs or not (units := self._units(paragraphs)).solid.any():
            return found
        features = Features(units, self.learned.version)
        starts, stops, sentence_scores = self.token_spans(features, sentences)
        forms = _forms(units, starts, stops)
        strung = self._strung_words(features, starts, stops)
        starts, stops = units.starts[starts], units.stops[stops - 1]
        edges = np.append(starts.searchsorted(units.paragraphs), len(starts))
        origins = np.repeat(units.paragraphs, np.diff(edges))
        from_origin, to_origin = (starts - origins).tolist(), (stops - origins).tolist()
        for own, (low, high) in zip(found, pairwise(edges.tolist())):
            ends = [high] if sentence_scores is None else _sentence_ends(sentence_scores, low, high)
            for a, b in pairwise([low, *ends]):
                if a < b:
                    words = self._words_of(forms[a:b], strung[a:b])
                    own.append(Tokens(forms[a:b], from_origin[a:b], to_origin[a:b], words))
        return found

    def _units(self, paragraphs: Sequence[str]) -> Units:
        return units_of(paragraphs, self._alphabet.text if self._alphabet else str)

    def divide(self, forms: Sequence[str]) -> Words:
        """Return the words of each multiword token of a sentence."""
        strung: list[Sequence[str]] = []
        if self._pieces is not None:
            units = self._units([" ".join(forms)])
            edges = list(accumulate((len(form) + 1 for form in forms), initial=units.paragraphs[0]))
            starts = units.stops.searchsorted(edges[:-1], "right")
            stops = units.starts.searchsorted(np.subtract(edges[1:], 1))
            strung = self._strung_words(Features(units), starts, np.maximum(starts, stops))
        return self._words_of(list(forms), strung)

    def token_spans(self, features: Features, sentences: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the units at which the tokens start and stop, and the score of a sentence ending with each."""
        atoms = self.learned.habits.atoms(features)
        scores = segmenting.scores(self._tokens, self.learned.token_lexicon, features, atoms)
        added = self.boundary_scorer.scores(features, atoms, sentences=sentences) if self.boundary_scorer else None
        if added:
            scores = scores._replace(of_ends=scores.of_ends + added[0][scores.numbers])
        ends = segmenting.best_ends(atoms, scores)
        starts, stops = atoms.joined(ends)
        if not sentences:
            return starts, stops, None
        sentence_scores = self._sentences[features.of_sentence_ends(starts, stops)].sum(1)
        return starts, stops, sentence_scores + added[1][ends] if added else sentence_scores

    def _strung_words(self, features: Features, starts: np.ndarray, stops: np.ndarray) -> list[Sequence[str]]:
        """Return each token's words if the language concatenates words into tokens, and otherwise nothing."""
        if self._pieces is None or not features.units.solid.any():
            return []
        atoms = within_tokens(features.units, stops)
        scores = segmenting.scores(self._pieces, self.learned.piece_lexicon, features, atoms)
        word_starts, word_stops = atoms.joined(segmenting.best_ends(atoms, scores))
        words = _forms(features.units, word_starts, word_stops)
        firsts, lasts = word_starts.searchsorted(starts).tolist(), word_starts.searchsorted(stops).tolist()
        return list(map(words.__getitem__, map(slice, firsts, lasts)))

    def _words_of(self, forms: list[str], strung: Sequence[Sequence[str]]) -> Words:
        """Return each token's words: by a matching rule, or else by the concatenative split `strung`."""
        words = {place: own for place, own in enumerate(strung) if len(own) > 1 and " " not in forms[place]}
        analyses = list(map(self._analysis, forms))
        for place in compress(range(len(forms)), analyses):
            analysis = analyses[place]
            if isinstance(analysis, _Ambiguous):
                analysis = self._in_context(analysis, forms, place)
            if len(analysis) > 1:
                words[place] = analysis
            else:
                words.pop(place, None)
        return words

    def _analyse(self, token: str) -> Sequence[str] | _Ambiguous:
        """Return a token's words, or its candidates if they depend on its neighbours, or nothing if no rule fits.

        This is done once for each distinct token.
        """
        form = self._unmarked(token)
        if not self._rules.fitting(form):
            return ()
        if multiwords.key(form) not in self._rules.seen:
            return self._marked(self._divided(form), form, token)
        candidates = []
        for rule in self._rules.fitting(form):
            words = self._marked(multiwords.applied(rule, form), form, token)
            score = self._score(multiwords.form_features(form, rule))
            candidates.append((score, rule, words, multiwords.Context(form, rule)))
        return _Ambiguous(candidates)

    def _in_context(self, analysis: _Ambiguous, forms: list[str], place: int) -> Sequence[str]:
        before = self._unmarked(forms[place - 1]) if place else ""
        after = self._unmarked(forms[place + 1]) if place + 1 < len(forms) else ""
        best, _, words = max(
            (score + self._score(context.features(before, after)), rule, words)
            for score, rule, words, context in analysis.candidates
        )
        return words if best > 0 else (forms[place],)

    @staticmethod
    def _marked(words: Sequence[str], form: str, token: str) -> Sequence[str]:
        if not words:
            return (token,)
        return words if form == token else with_marks(words, token)

    def _score(self, features: list[int]) -> float:
        return sum(map(self._words.item, features))

    def _divided(self, form: str) -> Sequence[str]:
        """Return the words of a token that training never divided, or nothing if it is one word."""

        def score(rule: multiwords.Rule) -> float:
            features = multiwords.form_features(form, rule)
            if self.learned.version > 1:
                features = features + multiwords.familiarity_features(form, rule, self._known_words.__contains__)
            return self._score(features)

        best, rule = max([(score(rule), rule) for rule in self._rules.fitting(form)])
        if best <= 0:
            return ()
        first, *others = multiwords.applied(rule, form)
        if self.learned.version > 1 and len(first) < len(form) and self._rules.fitting(first):
            return [*(self._divided(first) or [first]), *others]  # a string of clitics that is new
        return [first, *others]


def _forms(units: Units, starts: np.ndarray, stops: np.ndarray) -> list[str]:
    """Return the text of some spans of units, with line ends replaced."""
    firsts, lasts = units.starts[starts], units.stops[stops - 1]
    forms = list(map(units.text.__getitem__, map(slice, firsts.tolist(), lasts.tolist())))
    for number in compress(range(len(forms)), map(_ODD_SPACE.search, forms)):
        forms[number] = as_one_line(forms[number])
    return forms


def _sentence_ends(scores: np.ndarray, low: int, high: int) -> Iterator[int]:
    for end in [*(np.flatnonzero(scores[low : max(low, high - 1)] > 0) + low + 1).tolist(), high]:
        while end - low > MOST_TOKENS:
            low += MOST_TOKENS // 5
            low += int(scores[low : low + 4 * MOST_TOKENS // 5].argmax()) + 1
            yield low
        yield (low := end)
