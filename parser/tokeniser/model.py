"""A trained tokeniser, and its file."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from treeshift.parser.tokeniser import multiwords
from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.linear import Weights
from treeshift.parser.tokeniser.units import EMOJI, LINK, SPACE, Units, units_of

MOST_TOKENS = 250  # a longer sentence of running text is cut where an end is likeliest
_CLASSIFIERS = ("tokens", "sentences", "words")


class Token(NamedTuple):
    """A token's `start` and `stop` count the characters of its paragraph."""

    form: str
    start: int
    stop: int
    words: Sequence[str] = ()  # of a multiword token


@dataclass(frozen=True)
class TokeniserWeights:
    """This is all that a tokeniser has learned, for all its domains."""

    tokens: Weights
    sentences: Weights
    words: Weights
    rules: dict[str, list[multiwords.Rule]]
    inner_spaces: bool  # tokens may hold a space, as in Vietnamese

    def to_bytes(self) -> bytes:
        """Return the content of its file."""
        arrays = {f"{name}.{k}": v for name in _CLASSIFIERS for k, v in getattr(self, name)._asdict().items()}
        plain = json.dumps({"rules": self.rules, "inner_spaces": self.inner_spaces}, sort_keys=True).encode()
        return zlib.compress(save(arrays | {"plain": np.frombuffer(plain, np.uint8)}))

    @classmethod
    def from_bytes(cls, content: bytes) -> "TokeniserWeights":
        """Read the content of its file, or raise zlib.error if that is damaged."""
        arrays = load(zlib.decompress(content))
        plain = json.loads(arrays["plain"].tobytes())
        tokens, sentences, words = (Weights(arrays[f"{n}.numbers"], arrays[f"{n}.values"]) for n in _CLASSIFIERS)
        rules = {form: list(map(tuple, found)) for form, found in plain["rules"].items()}
        return cls(tokens, sentences, words, rules, plain["inner_spaces"])


def open_places(units: Units, *, inner_spaces: bool) -> np.ndarray:
    """Return where a token may either end or go on. Protected spans always stand apart, but for emoji in a row."""
    kinds = units.kinds
    plain = units.solid & ~((kinds >= LINK) & (kinds <= EMOJI))
    undecided = (plain[:-1] & plain[1:]) | ((kinds[:-1] == EMOJI) & (kinds[1:] == EMOJI))
    if inner_spaces:
        undecided[:-1] |= plain[:-2] & (kinds[1:-1] == SPACE) & plain[2:]
    return np.flatnonzero(undecided) + 1


class Tokeniser:
    """A tokeniser divides text into sentences, tokens and words, with one domain's conventions."""

    def __init__(self, learned: TokeniserWeights, domain: int) -> None:
        self._tokens, self._sentences, self._words = (getattr(learned, n).of_domain(domain) for n in _CLASSIFIERS)
        self._rules, self._inner_spaces = multiwords.Rules(learned.rules), learned.inner_spaces
        self._divided = lru_cache(1 << 16)(self._divide)

    def split(self, paragraphs: Sequence[str], *, sentences: bool) -> list[list[list[Token]]]:
        """Return each paragraph's sentences, which do not depend on the other paragraphs. The text must hold no NUL."""
        found: list[list[list[Token]]] = [[] for _ in paragraphs]
        if not paragraphs or not (units := units_of(paragraphs)).solid.any():
            return found
        features = Features(units)
        starts, stops = self._token_spans(features)
        scores = self._sentences[features.of_sentence_ends(starts, stops)].sum(1) if sentences else None
        starts, stops = units.starts[starts], units.starts[stops]
        edges = np.append(np.searchsorted(starts, units.paragraphs), len(starts)).tolist()
        spans = list(zip(starts.tolist(), stops.tolist()))
        for own, origin, (low, high) in zip(found, units.paragraphs.tolist(), pairwise(edges)):
            cuts = [low, high] if scores is None else [low, *_sentence_ends(scores, low, high)]
            own += [self._sentence(units.text, spans[a:b], origin) for a, b in pairwise(cuts) if a < b]
        return found

    def _token_spans(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        solid, places = features.units.solid, open_places(features.units, inner_spaces=self._inner_spaces)
        joined = np.zeros(len(solid) + 1, bool)  # a unit to the one before it
        joined[places] = self._tokens[features.of_token_ends(places)].sum(1) < 0
        joined[1:] |= joined[:-1] & ~solid
        return np.flatnonzero(solid & ~joined[:-1]), np.flatnonzero(solid & ~joined[1:]) + 1

    def _sentence(self, text: str, spans: Sequence[tuple[int, int]], origin: int) -> list[Token]:
        forms, tokens = ["", *(text[start:stop] for start, stop in spans), ""], []
        for (start, stop), before, form, after in zip(spans, forms, forms[1:], forms[2:]):
            words: Sequence[str] = ()
            if self._rules.fitting(form):
                known = multiwords.key(form) in self._rules.seen
                words = self._divided(form, before, after) if known else self._divided(form, None, "")
            tokens.append(Token(form, start - origin, stop - origin, words))
        return tokens

    def _divide(self, form: str, before: str | None, after: str) -> Sequence[str]:
        def score(rule: multiwords.Rule) -> float:
            context = [] if before is None else multiwords.context_features(form, rule, before, after)
            return self._words[multiwords.form_features(form, rule) + context].sum()

        best, rule = max((score(rule), rule) for rule in self._rules.fitting(form))
        return multiwords.applied(rule, form) if best > 0 else ()


def _sentence_ends(scores: np.ndarray, low: int, high: int) -> Iterator[int]:
    for end in [*(np.flatnonzero(scores[low : max(low, high - 1)] > 0) + low + 1).tolist(), high]:
        while end - low > MOST_TOKENS:
            low += MOST_TOKENS // 5
            low += int(scores[low : low + 4 * MOST_TOKENS // 5].argmax()) + 1
            yield low
        yield (low := end)
