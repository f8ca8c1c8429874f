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
TOKEN, SENTENCE, MULTIWORD = range(3)  # the columns of a `BoundaryScorer`'s scores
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


class Spans(NamedTuple):
    """A text's tokens, as the units at which they start and stop."""

    starts: np.ndarray
    stops: np.ndarray
    sentence_scores: np.ndarray | None  # of a sentence ending with each token
    multiword_scores: list[float]  # a transformer's, of each being a multiword token; or none


class _Candidate(NamedTuple):
    """A rule that might divide a token, with its score apart from the token's neighbours."""

    score: float
    rule: multiwords.Rule
    context: multiwords.Context | None = None  # for a token that was divided in training


class BoundaryScorer(Protocol):
    """A source of scores from a transformer, which are added to those of the linear classifiers."""

    def scores(self, features: Features, atoms: Atoms, *, sentences: bool) -> np.ndarray | None:
        """Return a row for each atom: the scores of a token, a sentence and maybe a multiword token ending there."""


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
        self._candidates, self._words_by = lru_cache(1 << 16)(self._find_candidates), lru_cache(1 << 16)(self._apply)

    def split(self, paragraphs: Sequence[str], *, sentences: bool) -> list[list[Tokens]]:
        """Return each paragraph's sentences, which do not depend on the other paragraphs. The text must hold no NUL."""
        found: list[list[Tokens]] = [[] for _ in paragraphs]
        if not paragraphs or not (units := self._units(paragraphs)).solid.any():
            return found
        features = Features(units, self.learned.version)
        starts, stops, sentence_scores, multiword_scores = self.token_spans(features, sentences)
        forms = _forms(units, starts, stops)
        strung = self._strung_words(features, starts, stops, multiword_scores)
        starts, stops = units.starts[starts], units.stops[stops - 1]
        edges = np.append(starts.searchsorted(units.paragraphs), len(starts))
        origins = np.repeat(units.paragraphs, np.diff(edges))
        from_origin, to_origin = (starts - origins).tolist(), (stops - origins).tolist()
        for own, (low, high) in zip(found, pairwise(edges.tolist())):
            ends = [high] if sentence_scores is None else _sentence_ends(sentence_scores, low, high)
            for a, b in pairwise([low, *ends]):
                if a < b:
                    words = self._words_of(forms[a:b], strung[a:b], multiword_scores[a:b])
                    own.append(Tokens(forms[a:b], from_origin[a:b], to_origin[a:b], words))
        return found

    def _units(self, paragraphs: Sequence[str]) -> Units:
        return units_of(paragraphs, self._alphabet.text if self._alphabet else str)

    def divide(self, forms: Sequence[str], added: Sequence[float] = ()) -> Words:
        """Return the words of each multiword token of a sentence. `added` goes to each token's score of being one."""
        strung: list[Sequence[str]] = []
        if self._pieces is not None:
            units = self._units([" ".join(forms)])
            edges = list(accumulate((len(form) + 1 for form in forms), initial=units.paragraphs[0]))
            starts = units.stops.searchsorted(edges[:-1], "right")
            stops = units.starts.searchsorted(np.subtract(edges[1:], 1))
            strung = self._strung_words(Features(units), starts, np.maximum(starts, stops), added)
        return self._words_of(list(forms), strung, added)

    def token_spans(self, features: Features, sentences: bool) -> Spans:
        """Return a text's tokens. With `sentences`, the ends of sentences are scored too."""
        atoms = self.learned.habits.atoms(features)
        scores = segmenting.scores(self._tokens, self.learned.token_lexicon, features, atoms)
        added = self.boundary_scorer.scores(features, atoms, sentences=sentences) if self.boundary_scorer else None
        if added is not None:
            scores = scores._replace(of_ends=scores.of_ends + added[scores.numbers, TOKEN])
        ends = segmenting.best_ends(atoms, scores)
        starts, stops = atoms.joined(ends)
        sentence_scores = self._sentences[features.of_sentence_ends(starts, stops)].sum(1) if sentences else None
        if added is None:
            return Spans(starts, stops, sentence_scores, [])
        if sentence_scores is not None:
            sentence_scores = sentence_scores + added[ends, SENTENCE]
        multiword_scores = added[ends, MULTIWORD].tolist() if added.shape[1] > MULTIWORD else []
        return Spans(starts, stops, sentence_scores, multiword_scores)

    def _strung_words(
        self, features: Features, starts: np.ndarray, stops: np.ndarray, added: Sequence[float]
    ) -> list[Sequence[str]]:
        """Return each token's words if the language concatenates words into tokens, and otherwise nothing."""
        if self._pieces is None or not features.units.solid.any():
            return []
        atoms = within_tokens(features.units, stops)
        scores = segmenting.scores(self._pieces, self.learned.piece_lexicon, features, atoms)
        if added:
            scores = segmenting.favouring_division(atoms, scores, np.take(added, stops.searchsorted(atoms.stops)))
        word_starts, word_stops = atoms.joined(segmenting.best_ends(atoms, scores))
        words = _forms(features.units, word_starts, word_stops)
        firsts, lasts = word_starts.searchsorted(starts).tolist(), word_starts.searchsorted(stops).tolist()
        return list(map(words.__getitem__, map(slice, firsts, lasts)))

    def _words_of(self, forms: list[str], strung: Sequence[Sequence[str]], added: Sequence[float]) -> Words:
        """Return each token's words: by a matching rule, or else by the concatenative split `strung`."""
        words = {place: own for place, own in enumerate(strung) if len(own) > 1 and " " not in forms[place]}
        candidates = list(map(self._candidates, forms))
        for place in compress(range(len(forms)), candidates):
            score, rule, context = candidates[place][0]
            if context:
                score, rule = self._best_in_context(candidates[place], forms, place)
            if score + (added[place] if added else 0) > 0:
                words[place] = self._words_by(rule, forms[place])
            else:
                words.pop(place, None)
        return words

    def _find_candidates(self, token: str) -> list[_Candidate]:
        """Return the rules that divided this token in training, or else the best general rule, if one fits."""
        form = self._unmarked(token)
        rules = self._rules.fitting(form)
        if multiwords.key(form) not in self._rules.seen:
            return [_Candidate(*self._best_general(form))] if rules else []
        return [
            _Candidate(self._score(multiwords.form_features(form, rule)), rule, multiwords.Context(form, rule))
            for rule in rules
        ]

    def _best_in_context(
        self, candidates: Sequence[_Candidate], forms: list[str], place: int
    ) -> tuple[float, multiwords.Rule]:
        before = self._unmarked(forms[place - 1]) if place else ""
        after = self._unmarked(forms[place + 1]) if place + 1 < len(forms) else ""
        return max(
            (score + self._score(context.features(before, after)), rule)
            for score, rule, context in candidates
            if context
        )

    def _best_general(self, form: str) -> tuple[float, multiwords.Rule]:
        def score(rule: multiwords.Rule) -> float:
            features = multiwords.form_features(form, rule)
            if self.learned.version > 1:
                features = features + multiwords.familiarity_features(form, rule, self._known_words.__contains__)
            return self._score(features)

        return max([(score(rule), rule) for rule in self._rules.fitting(form)])

    def _score(self, features: list[int]) -> float:
        return sum(map(self._words.item, features))

    def _apply(self, rule: multiwords.Rule, token: str) -> Sequence[str]:
        """Return the words that a rule makes of a token."""
        form = self._unmarked(token)
        is_new = multiwords.key(form) not in self._rules.seen
        words = self._divided_repeatedly(rule, form) if is_new else multiwords.applied(rule, form)
        return words if form == token else with_marks(words, token)

    def _divided_repeatedly(self, rule: multiwords.Rule, form: str) -> list[str]:
        """Apply a rule, and divide the first word again if it scores so. That finds new strings of clitics."""
        first, *others = multiwords.applied(rule, form)
        if self.learned.version > 1 and len(first) < len(form) and self._rules.fitting(first):
            score, inner = self._best_general(first)
            if score > 0:
                return [*self._divided_repeatedly(inner, first), *others]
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
