"""Training a tokeniser. The same treebanks always give the same one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from treeshift.parser.sentence import Sentence
from treeshift.parser.tokeniser import multiwords
from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.linear import Examples, Weights, fit
from treeshift.parser.tokeniser.model import TokeniserWeights, open_places
from treeshift.parser.tokeniser.spacing import TypedToken, guessed, has_spacing, typed
from treeshift.parser.tokeniser.units import LOWER, units_of
from treeshift.parser.words import LONGEST_WORD

MOST_WORDS = 400_000  # of one domain; its first ones
_IN_WORDS = 250_000  # the most places between two small letters of one token that a domain gives
_INNER_SPACES = 0.002  # the share of tokens with a space that makes it a convention
_GROUP = 200  # sentences in a paragraph of running text
Text = list[list[TypedToken]]
Sentences = Sequence[Sentence]


def learn(
    domains: Sequence[Sentences], start: TokeniserWeights | None = None, start_domain: int = 0
) -> TokeniserWeights:
    """Train a tokeniser on each domain's sentences. A domain without any gets what the others share.

    With `start`, all domains begin with the conventions that it has for `start_domain`.
    """
    texts = list(map(_text, domains))
    tokens = [token for text in texts for sentence in text for token in sentence]
    inner_spaces = sum(" " in token.form for token in tokens) > _INNER_SPACES * len(tokens)
    seen = defaultdict(set, {form: set(found) for form, found in start.rules.items()} if start else {})
    for token in filter(_is_divided, tokens):
        seen[multiwords.key(token.form)].add(multiwords.rule_of(token.form, token.words))
    rules = multiwords.Rules(multiwords.public_rules({form: sorted(found) for form, found in seen.items()}))

    def fitted(name: str, examples: Callable[[Text], Examples | None]) -> Weights:
        return fit(list(map(examples, texts)), getattr(start, name).of_domain(start_domain) if start else None)

    return TokeniserWeights(
        tokens=fitted("tokens", lambda text: _token_examples(text, inner_spaces)),
        sentences=fitted("sentences", _sentence_examples),
        words=fitted("words", lambda text: _word_examples(text, rules)),
        rules=rules.seen,
        inner_spaces=inner_spaces,
    )


def _is_divided(token: TypedToken) -> bool:
    return len(token.words) > 1 and max(map(len, (token.form, *token.words))) <= LONGEST_WORD


def _text(sentences: Sentences) -> Text:
    kept = [s for s, words in zip(sentences, accumulate(map(len, sentences))) if words <= MOST_WORDS]
    text = list(map(typed, kept)) if has_spacing(kept) else [guessed(typed(sentence)) for sentence in kept]
    # Treebanks seldom say what follows a sentence.
    spaced = 5 * sum(token.space for tokens in text for token in tokens[:-1]) > sum(map(len, text))
    return [[*tokens[:-1], tokens[-1]._replace(space=spaced)] for tokens in text]


def _laid_out(text: Text, size: int) -> Iterator[tuple[Features, np.ndarray, np.ndarray, Text]]:
    """Yield the text in paragraphs of `size` sentences, a few at a time: features, tokens' starts and stops, and
    sentences.
    """
    for first in range(0, len(text), 5 * _GROUP):
        some = text[first : first + 5 * _GROUP]
        groups = [[token for tokens in some[n : n + size] for token in tokens] for n in range(0, len(some), size)]
        units = units_of(["".join(token.text for token in group).rstrip() for group in groups])
        starts = [
            start
            for group, origin in zip(groups, units.paragraphs.tolist())
            for start in accumulate((len(token.text) for token in group[:-1]), initial=origin)
        ]
        stops = np.add(starts, [len(token.form) for group in groups for token in group])
        yield Features(units), units.starts.searchsorted(starts, "right") - 1, units.starts.searchsorted(stops), some


def _stacked(parts: Sequence[Examples]) -> Examples | None:
    return Examples(*map(np.concatenate, zip(*parts))) if parts else None


def _token_examples(text: Text, inner_spaces: bool) -> Examples | None:
    rng, parts = np.random.default_rng(0), []
    share = _IN_WORDS / max(1, sum(len(token.form) for tokens in text for token in tokens))
    for features, _, stops, _ in _laid_out(text, 2):  # so that half of the sentences end a paragraph
        kinds, places = features.units.kinds, open_places(features.units, inner_spaces=inner_spaces)
        ends = np.isin(places, stops)
        kept = ends | (kinds[places - 1] != LOWER) | (kinds[places] != LOWER) | (rng.random(len(places)) < share)
        parts.append(Examples(features.of_token_ends(places[kept]), ends[kept]))
    return _stacked(parts)


def _sentence_examples(text: Text) -> Examples | None:
    parts = []
    for features, starts, stops, some in _laid_out(text, _GROUP):
        ends = np.isin(np.arange(1, len(starts) + 1), np.cumsum(list(map(len, some))))
        inner = features.units.kinds[stops] > 0
        parts.append(Examples(features.of_sentence_ends(starts, stops)[inner], ends[inner]))
    return _stacked(parts)


def _word_examples(text: Text, rules: multiwords.Rules) -> Examples | None:
    rows, answers = [], []
    for tokens in text:
        forms = ["", *(token.form for token in tokens), ""]
        for token, before, after in zip(tokens, forms, forms[2:]):
            form = token.form
            for rule in rules.fitting(form):
                context = multiwords.context_features(form, rule, before, after)
                rows.append(multiwords.form_features(form, rule) + context)
                answers.append(_is_divided(token) and rule == multiwords.rule_of(form, token.words))
    return Examples(np.array(rows, np.int32), np.array(answers)) if rows else None
