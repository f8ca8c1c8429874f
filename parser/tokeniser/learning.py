"""Training a tokeniser. The same treebanks always give the same one."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import NamedTuple
from unicodedata import category

import numpy as np

from treeshift.parser.sentence import Sentence
from treeshift.parser.text.words import LONGEST_WORD, is_private
from treeshift.parser.tokeniser import multiwords, segmenting
from treeshift.parser.tokeniser.atoms import Atoms, Habits, within_tokens
from treeshift.parser.tokeniser.features import VERSION, Features
from treeshift.parser.tokeniser.lexicon import Lexicon
from treeshift.parser.tokeniser.linear import Examples, Weights, fit
from treeshift.parser.tokeniser.segmenting import Chains
from treeshift.parser.tokeniser.spacing import TypedToken, guessed, has_spacing, spaced_out, typed
from treeshift.parser.tokeniser.units import EDGE, units_of
from treeshift.parser.tokeniser.weights import TokeniserWeights

MOST_WORDS = 400_000  # of one domain; its first ones
_MOST_ATOMS = 400_000  # in the chains of one domain
_GROUP = 200  # sentences in a paragraph of running text
_SHORT_GROUP = 4  # the same for the ends of tokens, which must also learn how a paragraph ends
_PARTS = 20  # the lexicon that a text is read with in training comes from the other parts
_RESPACED = 4  # one sentence in so many is also learned with the other kind of spacing
_STRUNG, _NEW_STRINGS = (
    0.85,
    0.01,
)  # the share of multiword tokens that are just their words; of tokens that are new ones

Text = list[list[TypedToken]]
Sentences = Sequence[Sentence]


def learn(
    domains: Sequence[Sentences], start: TokeniserWeights | None = None, start_domain: int = 0
) -> TokeniserWeights:
    """Train a tokeniser on each domain's sentences. A domain without sentences uses only the shared weights.

    With `start`, all domains begin with the conventions that it has for `start_domain`.
    """

    def first_weights(name: str) -> np.ndarray | None:
        return getattr(start, name).of_domain(start_domain) if start else None

    texts = list(map(as_typed, domains))
    parts = [_parts(text) for text in texts]
    habits = Habits.of([(each.features, each.stops) for own in parts for each in own], start.habits if start else None)
    tokens, token_lexicon = _learn_ends(
        parts, lambda each: habits.atoms(each.features), first_weights("tokens"), start.token_lexicon if start else None
    )
    sentences = fit([_sentence_examples(text) for text in texts], first_weights("sentences"))

    strung = _strings_words(texts) or bool(start and len(start.pieces.values))
    rules = _rules(texts, start, strung=strung)
    teaching = [text if _shows_ranges(text, rules) else [] for text in texts]
    word_lexicon = _word_lexicon(texts, start) if rules.seen else Lexicon.total([])
    words = fit([_word_examples(text, rules, word_lexicon) for text in teaching], first_weights("words"))
    pieces, piece_lexicon = _learn_ends(
        [_parts(text, words=True) if strung else [] for text in teaching],
        lambda each: within_tokens(each.features.units, each.token_stops),
        first_weights("pieces"),
        start.piece_lexicon if start else None,
    )
    return TokeniserWeights(
        habits=habits,
        tokens=tokens,
        sentences=sentences,
        rules=rules.seen,
        words=words,
        pieces=pieces,
        token_lexicon=token_lexicon,
        piece_lexicon=piece_lexicon,
        word_lexicon=word_lexicon,
    )


def as_typed(sentences: Sentences) -> Text:
    """Return a domain's sentences with their original spacing, or with guessed spacing if the treebank records none."""
    kept = [s for s, words in zip(sentences, accumulate(map(len, sentences))) if words <= MOST_WORDS]
    text = list(map(typed, kept)) if has_spacing(kept) else [guessed(typed(sentence)) for sentence in kept]
    # Treebanks seldom say what follows a sentence. Without spaces between words, one follows if no mark ends it.
    spaced = _is_spaced(text)
    ended = (tokens[-1]._replace(space=spaced or category(tokens[-1].form[-1])[0] != "P") for tokens in text)
    return [[*tokens[:-1], last] for tokens, last in zip(text, ended)]


def _is_spaced(text: Text) -> bool:
    return 5 * sum(token.space for tokens in text for token in tokens[:-1]) > sum(map(len, text))


def _with_other_spacing(text: Text) -> Text:
    """Return a text followed by some of its sentences as if tokenised, and some as if typed with ordinary spacing."""
    if not _is_spaced(text):
        return text
    ordinary = [new for tokens in text[1::_RESPACED] if (new := guessed(tokens)) != tokens and _has_loose_marks(tokens)]
    return [*text, *map(spaced_out, text[:: 2 * _RESPACED]), *ordinary]


def _has_loose_marks(tokens: list[TypedToken]) -> bool:
    return all(token.space for token in tokens)


class LaidOut(NamedTuple):
    """A training text with its gold token and sentence boundaries, as unit offsets."""

    features: Features
    starts: np.ndarray  # of its tokens, or of its words
    stops: np.ndarray
    token_stops: np.ndarray
    sentence_stops: np.ndarray


def laid_out(text: Text, size: int, *, words: bool = False) -> LaidOut:
    """Return sentences as a training text, in paragraphs of `size` sentences.

    With `words`, the words of concatenative multiword tokens count as tokens.
    """
    groups = [list(chain.from_iterable(text[n : n + size])) for n in range(0, len(text), size)]
    units = units_of(["".join(token.text for token in group).rstrip() for group in groups])
    starts, stops, token_stops = [], [], []
    for group, at in zip(groups, units.paragraphs.tolist()):
        for token in group:
            pieces = token.words if words and _is_strung(token) else [token.form]
            edges = list(accumulate(map(len, pieces), initial=at))
            starts += edges[:-1]
            stops += edges[1:]
            token_stops.append(edges[-1])
            at += len(token.text)
    last_units = units.starts.searchsorted(token_stops)
    sentence_stops = last_units[np.cumsum(list(map(len, text))) - 1]
    first_units = units.starts.searchsorted(starts, "right") - 1
    return LaidOut(Features(units), first_units, units.starts.searchsorted(stops), last_units, sentence_stops)


def _parts(text: Text, *, words: bool = False) -> list[LaidOut]:
    """Split training sentences into several texts, each with short paragraphs."""
    size = math.ceil(len(text) / _PARTS) or 1
    parts = (_with_other_spacing(text[first : first + size]) for first in range(0, len(text), size))
    return [laid_out(part, _SHORT_GROUP, words=words) for part in parts]


def _learn_ends(
    domains: Sequence[Sequence[LaidOut]],
    atoms_of: Callable[[LaidOut], Atoms],
    start: np.ndarray | None,
    start_lexicon: Lexicon | None,
) -> tuple[Weights, Lexicon]:
    """Train the segmenter that joins atoms into tokens or words, and count those for the lexicon.

    Each part is read without its own share of the lexicon, so that it has unknown words as new text will.
    """
    counted = [[Lexicon.of(part.features.keys(part.starts, part.stops)) for part in parts] for parts in domains]
    lexicon = Lexicon.total([*chain.from_iterable(counted), *([start_lexicon] if start_lexicon else [])])
    examples = []
    for parts, own_lexicons in zip(domains, counted):
        chains: list[Chains] = []
        for part, own in zip(parts, own_lexicons):
            if sum(len(each.ends) for each in chains) < _MOST_ATOMS:
                chains.append(Chains.of(part.features, atoms_of(part), part.stops, lexicon.without(own)))
        examples.append(Chains(*map(np.concatenate, zip(*chains))) if chains else None)
    return segmenting.fit(examples, start), lexicon


def _sentence_examples(text: Text) -> Examples | None:
    text, parts = _with_other_spacing(text), []
    for first in range(0, len(text), 5 * _GROUP):
        features, starts, stops, _, sentence_stops = laid_out(text[first : first + 5 * _GROUP], _GROUP)
        inner = features.units.kinds[stops] != EDGE
        parts.append(Examples(features.of_sentence_ends(starts, stops)[inner], np.isin(stops, sentence_stops)[inner]))
    return Examples(*map(np.concatenate, zip(*parts))) if parts else None


def _is_divided(token: TypedToken) -> bool:
    return len(token.words) > 1 and max(map(len, (token.form, *token.words))) <= LONGEST_WORD


def _is_strung(token: TypedToken) -> bool:
    return _is_divided(token) and "".join(token.words) == token.form


def _strings_words(texts: Sequence[Text]) -> bool:
    """Return whether multiword tokens are mostly plain concatenations of their words, and form an open class."""
    tokens = [token for text in texts for sentence in text for token in sentence]
    divided = list(filter(_is_divided, tokens))
    counts = Counter(token.form for token in divided if _is_strung(token))
    seen_once = sum(count == 1 for count in counts.values())
    return counts.total() >= _STRUNG * len(divided) and seen_once > _NEW_STRINGS * len(tokens)


def _rules(texts: Sequence[Text], start: TokeniserWeights | None, *, strung: bool) -> multiwords.Rules:
    """Return the rules that split multiword tokens.

    If words are concatenated (`strung`), only irregular tokens get a rule.
    """
    seen = defaultdict(set, {form: set(found) for form, found in start.rules.items()} if start else {})
    for token in (token for text in texts for sentence in text for token in sentence):
        if _is_divided(token) and not (strung and _is_strung(token)):
            seen[multiwords.key(token.form)].add(multiwords.rule_of(token.form, token.words))
    public = multiwords.public_rules({form: sorted(found) for form, found in seen.items()})
    return multiwords.Rules(public, VERSION, productive=not strung)


def _shows_ranges(text: Text, rules: multiwords.Rules) -> bool:
    """Return whether a treebank annotates multiword tokens, which a file without its range lines does not."""
    if any(_is_divided(token) for tokens in text for token in tokens):
        return True
    divisions = {tuple(multiwords.applied(rule, form)) for form, found in rules.seen.items() for rule in found}
    sentences = [[multiwords.key(token.form) for token in tokens] for tokens in text]
    as_words = sum(pair in divisions for forms in sentences for pair in pairwise(forms))
    whole = sum(form in rules.seen for forms in sentences for form in forms)
    return 4 * as_words < whole


def _word_lexicon(texts: Sequence[Text], start: TokeniserWeights | None) -> Lexicon:
    pairs = {
        (multiwords.key(token.form), multiwords.word_key(word))
        for tokens in chain.from_iterable(texts)
        for token in tokens
        for word in token.words
        if not is_private(word)
    }
    own = Lexicon.of(np.array([word for _, word in pairs], np.uint32))
    return Lexicon.total([own, start.word_lexicon]) if start else own


def _word_examples(text: Text, rules: multiwords.Rules, lexicon: Lexicon) -> Examples | None:
    """Return training examples for splitting tokens.

    A token seen split is classified by its context, and any other by how familiar its parts are.

    A form that occurs only once stands for both kinds.
    """
    counts = dict(zip(lexicon.keys.tolist(), lexicon.counts.tolist()))
    times = Counter(multiwords.key(token.form) for tokens in text for token in tokens)
    rows, answers = [], []
    for tokens in text:
        forms = ["", *(token.form for token in tokens), ""]
        for token, before, after in zip(tokens, forms, forms[2:]):
            form, key = token.form, multiwords.key(token.form)
            for rule in rules.fitting(form):
                if key in rules.seen and times[key] > 1:
                    evidence = multiwords.Context(form, rule).features(before, after)
                else:
                    evidence = multiwords.familiarity_features(form, rule, partial(_known_apart_from, token, counts))
                rows.append(multiwords.form_features(form, rule) + evidence)
                answers.append(_is_divided(token) and rule == multiwords.rule_of(form, token.words))
    return Examples(np.array(rows, np.int32), np.array(answers)) if rows else None


def _known_apart_from(token: TypedToken, counts: dict[int, int], word: int) -> bool:
    """Return the word counts without one token's own words. Otherwise every training token would seem familiar."""
    return counts.get(word, 0) > (word in map(multiwords.word_key, token.words))
