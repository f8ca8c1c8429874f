"""Multiword tokens: the rules that might divide a token into words, and what their classifier sees.

A rule is what stands before a stem, what stands after it, and the words, with a line feed in the stem's place.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from treeshift.parser.text.words import is_private, normalise, plain, visible
from treeshift.parser.tokeniser.linear import BITS

Rule = tuple[str, ...]
_STEM = "\n"
_HASHES = 1 << BITS
_PRODUCTIVE = {1: 3, 2: 2}  # by the tokeniser's version, so many forms show a rule to be general
_LEAST_STEM, _LONGEST_AFFIX = 2, 10  # characters


@lru_cache(maxsize=1 << 15)
def key(form: str) -> str:
    """Return a form normalised for the multiword rules: in lower case, and with straight apostrophes."""
    return normalise(plain(form))


def rule_of(form: str, words: Sequence[str]) -> Rule:
    """Return the rule that divides a token into these words."""
    form, keys = key(form), list(map(key, words))
    matches = [SequenceMatcher(None, form, word, autojunk=False).find_longest_match() for word in keys]
    number = max(range(len(keys)), key=lambda n: matches[n].size)
    at, to, size = matches[number]
    keys[number] = keys[number][:to] + _STEM + keys[number][to + size :]
    return form[:at], form[at + size :], *keys


def _stem(rule: Rule, lower: str) -> str:
    return lower[len(rule[0]) : len(lower) - len(rule[1])]


def applied(rule: Rule, form: str) -> list[str]:
    """Return the words that a rule makes of a token, in the token's own case."""
    lower, form = key(form), visible(form)
    words = [word.replace(_STEM, _stem(rule, lower)) for word in rule[2:]]
    if "".join(words) == lower and len(lower) == len(form):
        characters = iter(form)
        return ["".join(next(characters) for _ in word) for word in words]
    if form.isupper() and len(form) > 1:
        return [word.upper() for word in words]
    return [words[0].capitalize(), *words[1:]] if form[0].isupper() else words


def _hashed(traits: Iterable[str], first: int) -> list[int]:
    """Return a hash of each feature string, seeded by the feature's position among all features."""
    return [zlib.crc32(trait.encode(), number) % _HASHES for number, trait in enumerate(traits, first)]


@lru_cache(maxsize=1 << 15)
def form_features(form: str, rule: Rule) -> list[int]:
    """Return the hashed features of a token and a rule that might divide it."""
    lower, name = key(form), " ".join(rule)
    sides = f"({bool(rule[0])}, {bool(rule[1])})"
    stem, case = _stem(rule, lower), 2 * form.isupper() + form[0].isupper()
    traits = [name, f"{name}\t{lower}", f"{name}\t{form}", str(case), f"{name}\t{case}", f"{sides}\t{stem}"]
    traits += [f"{sides}\t{min(len(stem), 8)}", f"{sides}\t{stem.isalpha()}", lower]
    traits += [f"{name}\t{stem[-size:]}" for size in (1, 2, 3)]
    traits += [f"{sides}\t{stem[-size:]}" for size in (1, 2, 3, 4)]
    traits += [f"{name}\t{stem[:1]}", f"{name}\t{stem[:2]}", f"{sides}\t{stem[-2:]}\t{case}"]
    return _hashed(traits, 0)


def word_key(word: str) -> int:
    """Return a word's hash in the lexicon of words."""
    return zlib.crc32(key(word).encode())


def familiarity_features(form: str, rule: Rule, known: Callable[[int], bool]) -> list[int]:
    """Return the hashed features of whether training had the word that a rule leaves, and the token as one word."""
    stem = _stem(rule, key(form))
    word = next(each for each in rule[2:] if _STEM in each).replace(_STEM, stem)
    return _familiarity(rule, known(word_key(word)), known(word_key(form)), min(len(stem), 8))


@lru_cache(maxsize=1 << 12)
def _familiarity(rule: Rule, knows_word: bool, knows_token: bool, stem_length: int) -> list[int]:
    both, name = f"{knows_word}\t{knows_token}", "\t".join(rule)
    sides = f"{bool(rule[0])}\t{bool(rule[1])}"
    of_word = [f"{knows_word}\t{detail}" for detail in (sides, name, stem_length)]
    return _hashed([both, f"{both}\t{name}", *of_word], 200)


class Context:
    """The features that pair a token and a rule with the token's neighbours. Their hashes' common starts are kept."""

    def __init__(self, form: str, rule: Rule) -> None:
        name = "\t".join((key(form), *rule))
        starts = [f"{name}\t"] * 3 + [f"{name}\t{form[0].isupper()}\t"] * 2
        self._starts = [zlib.crc32(start.encode(), number) for number, start in enumerate(starts, 100)]

    def features(self, before: str, after: str) -> list[int]:
        """Return the hashed features of the previous and the following token."""
        (previous, is_first), (following, last, kind) = _as_previous(before), _as_following(after)
        return [each % _HASHES for each in map(zlib.crc32, (previous, following, last, is_first, kind), self._starts)]


@lru_cache(maxsize=1 << 15)
def _as_previous(form: str) -> tuple[bytes, bytes]:
    return key(form).encode(), str(not key(form)).encode()


@lru_cache(maxsize=1 << 15)
def _as_following(form: str) -> tuple[bytes, bytes, bytes]:
    return key(form).encode(), key(form)[-1:].encode(), f"{form[:1].isupper()}\t{form[:1].isalpha()}".encode()


def public_rules(seen: dict[str, list[Rule]]) -> dict[str, list[Rule]]:
    """Return the rules of the forms that hold no address, link or long number."""
    return {form: rules for form, rules in seen.items() if not is_private(form)}


class Rules:
    """All the known rules. `seen` has those of each form that was divided in training.

    If they are `productive`, a rule that several forms had is also tried on new forms.
    """

    def __init__(self, seen: dict[str, list[Rule]], version: int, *, productive: bool) -> None:
        self.seen, forms = seen, defaultdict(list)
        for form, rules in seen.items() if productive else ():
            for rule in rules:
                forms[rule].append(form)
        self._general: dict[str, list[Rule]] = defaultdict(list)  # by ending
        for rule in sorted(rule for rule in forms if len(forms[rule]) >= _PRODUCTIVE[version] and any(rule[:2])):
            self._general[rule[1]].append(rule)
        self._ending_sizes = sorted({len(ending) for ending in self._general if len(ending) <= _LONGEST_AFFIX})
        self.fitting = lru_cache(1 << 16)(self._fitting)

    def _fitting(self, form: str) -> list[Rule]:
        lower = key(form)
        if lower in self.seen or lower[0] in "@#" or "/" in lower or " " in lower:
            return self.seen.get(lower, [])
        found = []
        for size in self._ending_sizes:
            before_ending = len(lower) - size
            if before_ending < _LEAST_STEM:
                break
            for rule in self._general.get(lower[before_ending:], ()):
                if lower.startswith(rule[0]) and before_ending - len(rule[0]) >= _LEAST_STEM:
                    found.append(rule)
        return found
