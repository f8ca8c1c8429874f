"""Lemmas as edit scripts (after Straka 2018), and what one treebank knows of them.

A script is five fields with tabs between them: a casing, then the start to cut and to add, then the end to cut and
to add. Or it is "always" and a placeholder, which some treebanks give to all numbers, links or mentions.
A casing that ends in `-tr` has the Turkic I, whose small letter is dotless.
Models save scripts, so their meaning must not change.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import cast

import numpy as np

from treeshift.parser.network.predictors.known_lemmas import KnownLemmas
from treeshift.parser.network.predictors.morphemes import JOINER, Morphemes
from treeshift.parser.network.vocabulary import Inventory
from treeshift.parser.text.words import LONGEST_WORD, composed, normalise, plain

KEEP = "keep\t\t\t\t"
IRREGULAR = "irregular"  # the class of the scripts that only one form has
_FIRST = [IRREGULAR, KEEP]
_MOST_CLASSES = 1500
_PLACEHOLDER_FORMS = 10  # so many forms that are more than letters show a lemma to be a placeholder
_UNFIT, _SEEN = -1e4, 6.0  # added to a class's score
_KNOWN, _TRIED = 3.0, 6  # added to the score of a lemma that training had; how many scripts are tried for one
_TURKIC, _TURKIC_SMALL = "-tr", str.maketrans("Iİ", "ıi")
_REMEMBERED = 1 << 15


def lowered(form: str, turkic: bool) -> str:
    """Return a form in lower case. In a `turkic` language, the capital I has no dot in either case, and İ has one."""
    return normalise(composed(form).translate(_TURKIC_SMALL) if turkic else form)


def _titled(lemma: str, turkic: bool) -> str:
    return "İ" + lemma[1:] if turkic and lemma[:1] == "i" else lemma.capitalize()


def _cased(form: str, casing: str) -> str:
    return composed(form) if casing == "keep" else lowered(form, casing.endswith(_TURKIC))


@lru_cache(maxsize=1 << 17)
def script_of(form: str, lemma: str, turkic: bool = False) -> str:
    """Return the edit script that turns a form into its lemma. A form too long to be a word is its own lemma."""
    if max(len(form), len(lemma)) > LONGEST_WORD:
        return KEEP
    lemma = composed(lemma)
    lower, ending = lowered(lemma, turkic), _TURKIC if turkic else ""
    if lemma == lower:
        casing, wanted = "lower" + ending, lemma
    elif lemma == _titled(lower, turkic):
        casing, wanted = "title" + ending, lower
    else:
        casing, wanted = "keep", lemma
    source = _cased(form, casing)
    at, to, size = SequenceMatcher(None, source, wanted, autojunk=False).find_longest_match()
    return "\t".join((casing, source[:at], wanted[:to], source[at + size :], wanted[to + size :]))


def always(lemma: str) -> str:
    """Return the edit script that maps any form with non-letters to a placeholder lemma."""
    return f"always\t\t\t\t{lemma}"


def applied(script: str, form: str) -> str | None:
    """Return the lemma that a script makes of a form, or None if it does not fit."""
    if script == KEEP:
        return form
    casing, old_start, new_start, old_end, new_end = script.split("\t")
    if casing == "always":
        return None if form.isalpha() else new_end
    source = _cased(form, casing)
    rest = source[len(old_start) :]
    if not (source.startswith(old_start) and rest.endswith(old_end)):
        return None
    lemma = (new_start + rest[: len(rest) - len(old_end)] + new_end).strip()
    return (_titled(lemma, casing.endswith(_TURKIC)) if casing.startswith("title") else lemma) or None


def _competing(scripts: Counter[str], forms: Counter[str]) -> list[str]:
    """Return the edit scripts of one form that need classes of their own, although no other form has them.

    The class of irregular scripts stands for a form's commonest one, so it cannot tell Greek "του" the article from
    "του" the pronoun.
    """
    irregular = [script for script, _ in scripts.most_common() if forms[script] == 1]
    return [script for script in irregular[1:] if scripts[script] > 1]


def lemma_inventory(pairs: Iterable[tuple[str, str]]) -> Inventory:
    """Return the inventory for these pairs of a form and its lemma.

    Its `seen` has a row for each form: the form, and then the places of its scripts, commonest first.
    Its `habits` say whether it has the Turkic I, and whether a lemma keeps its form's curly quotes.
    """
    by_form: dict[str, Counter[str]] = defaultdict(Counter)
    written = Counter(pairs)
    curly = [plain(lemma) != lemma for form, lemma in written.elements() if plain(form) != form]
    counts: Counter[tuple[str, str]] = Counter()
    for (form, lemma), times in written.items():
        counts[plain(form), plain(lemma)] += times
    turkic = 100 * sum("ı" in form for form, _ in counts) > len(counts)
    variety = Counter(lemma for _, lemma in {(normalise(f), lemma) for f, lemma in counts if not f.isalpha()})
    for (form, lemma), times in counts.items():
        fixed = variety[lemma] >= _PLACEHOLDER_FORMS and not form.isalpha()
        by_form[lowered(form, turkic)][always(lemma) if fixed else script_of(form, lemma, turkic)] += times
    forms = Counter(script for scripts in by_form.values() for script in scripts)
    competing = {script for scripts in by_form.values() for script in _competing(scripts, forms)}
    ranked = sorted(forms.keys() - {KEEP}, key=lambda script: (script not in competing, -forms[script], script))
    regular = min(_MOST_CLASSES, sum(forms[script] > 1 or script in competing for script in ranked))
    place = {script: number for number, script in enumerate([*_FIRST, *ranked])}
    seen = [
        f"{form}\t{' '.join(str(place[script]) for script, _ in scripts.most_common())}"
        for form, scripts in sorted(by_form.items())
        if scripts.total() > 1 or not {"@", "/"} & set(form)  # these seldom come again
    ]
    habits = {"turkic": turkic, "keeps quotes": 2 * sum(curly) >= len(curly) > 0}
    return {
        "names": [*_FIRST, *ranked[:regular]] if forms else [],
        "irregular": ranked[regular:],
        "seen": seen,
        "habits": [name for name, holds in habits.items() if holds],
    }


def extended_lemmas(old: Inventory, new: Inventory) -> Inventory:
    """Return both inventories as one. Old classes keep their places, and a form in both gets its new scripts."""
    names = list(dict.fromkeys([*old["names"], *new["names"]]))
    scripts = list(dict.fromkeys([*names, *old["irregular"], *new["irregular"]]))
    place, seen = {script: number for number, script in enumerate(scripts)}, {}
    for each in (old, new):
        moved = [str(place[script]) for script in [*each["names"], *each["irregular"]]]
        for form, places in (row.split("\t") for row in each["seen"]):
            seen[form] = f"{form}\t{' '.join(moved[int(number)] for number in places.split())}"
    habits = (new if new["names"] else old).get("habits", [])
    return {"names": names, "irregular": scripts[len(names) :], "seen": sorted(seen.values()), "habits": habits}


class _Edges:
    """An index of the edit scripts by the prefix or suffix that they remove, ignoring case."""

    def __init__(self, cuts: Sequence[str]) -> None:
        self._numbers = {cut: number for number, cut in enumerate(dict.fromkeys(["", *cuts]))}
        self._longest = max(map(len, self._numbers))
        own = np.array([self._numbers[cut] for cut in cuts], int)
        within = np.zeros((len(self._numbers),) * 2, bool)
        for number, text in enumerate(self._numbers):
            within[number, [self._numbers.get(text[:size], 0) for size in range(len(text) + 1)]] = True
        self.fits = within[:, own]  # [the longest cut that a word has, classes]

    def longest(self, text: str) -> int:
        for size in range(min(len(text), self._longest), 0, -1):
            if number := self._numbers.get(text[:size]):
                return number
        return 0


class ScriptLexicon:
    """One treebank's lemma edit scripts, indexed by the forms that they fit and the forms that they were seen with."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self.classes = inventory, len(inventory["names"])
        self.turkic, self.keeps_quotes = (name in inventory.get("habits", ()) for name in ("turkic", "keeps quotes"))
        self._scripts: list[str] = [*inventory["names"], *inventory["irregular"]]
        fields = [
            KEEP.split("\t") if script == IRREGULAR else lowered(script, self.turkic).split("\t")
            for script in inventory["names"]
        ]
        self._starts, self._ends = _Edges([each[1] for each in fields]), _Edges([each[3][::-1] for each in fields])
        self._kinds = np.array([[True] * len(fields), [each[0] != "always" for each in fields]], bool)
        self._kinds[:, :1] = False
        self._traits = lru_cache(_REMEMBERED)(self._traits_of)
        self.fitting = lru_cache(_REMEMBERED)(self._fitting)
        self.seen_classes = lru_cache(_REMEMBERED)(self._seen_classes)
        self.lemma = lru_cache(_REMEMBERED)(self._lemma)

    @cached_property
    def _seen(self) -> dict[str, str]:
        return dict(row.split("\t") for row in self._inventory["seen"])

    def knows(self, form: str) -> bool:
        """Return whether the form occurred in training."""
        return lowered(form, self.turkic) in self._seen

    def _seen_with(self, form: str) -> list[int]:
        places = self._seen.get(lowered(form, self.turkic))
        return [place for place in map(int, places.split()) if applied(self._scripts[place], form)] if places else []

    def _traits_of(self, form: str) -> tuple[int, int, bool]:
        lower = lowered(form, self.turkic)
        return self._starts.longest(lower), self._ends.longest(lower[::-1]), form.isalpha()

    def _may_fit(self, forms: Sequence[str]) -> np.ndarray:
        """Return a mask [words, scripts] of the edit scripts that may apply. It has a few false positives."""
        starts, ends, kinds = np.fromiter(chain.from_iterable(map(self._traits, forms)), int).reshape(-1, 3).T
        return self._starts.fits[starts] & self._ends.fits[ends] & self._kinds[kinds]

    def _fitting(self, form: str) -> np.ndarray:
        """Return for each edit script 0 if it cannot apply to the form, 2 if it was seen with it, and otherwise 1."""
        found = np.zeros(self.classes, np.int8)
        for number in np.flatnonzero(self._may_fit([form])[0]).tolist():
            found[number] = applied(self._scripts[number], form) is not None
        found[self.seen_classes(form)] = 2
        return found

    def biases(self, forms: Iterable[str], *, memory: bool) -> np.ndarray:
        """Return offsets [words, scripts] that favour the edit scripts seen with a form, and rule out invalid ones.

        With `memory`, a known form leans to the scripts that it had.
        """
        by_fit = np.array([_UNFIT, 0, _SEEN if memory else 0], np.float32)
        return by_fit.take(np.array(list(map(self.fitting, forms))))

    def _seen_classes(self, form: str) -> list[int]:
        return list({place if place < self.classes else 0 for place in self._seen_with(form)})

    def _lemma(self, form: str, number: int) -> str | None:
        """Return the lemma that edit script `number` makes of a form, or None if it cannot apply."""
        number = number or next((place for place in self._seen_with(form) if place >= self.classes), 0)
        return applied(self._scripts[number], form) if number else None

    def best_lemmas(self, forms: Sequence[str], scores: np.ndarray) -> list[str]:
        """Return the best lemmas under `biases`, found by trying few scripts. `scores` is [words, classes]."""
        seen = list(map(self.seen_classes, forms))
        cells = np.repeat(np.arange(len(forms)), list(map(len, seen))), np.fromiter(chain.from_iterable(seen), int)
        favoured, scores = scores[cells] + _SEEN, np.where(self._may_fit(forms), scores, -np.inf)
        scores[cells] = favoured
        lemmas = list(map(self.lemma, forms, scores.argmax(1).tolist()))
        for word in [word for word, lemma in enumerate(lemmas) if lemma is None]:
            better = np.flatnonzero(scores[word] >= scores[word, 1])  # than KEEP, which always fits
            ranked = better[np.argsort(-scores[word, better], kind="stable")].tolist()
            lemmas[word] = next(filter(None, map(self.lemma, repeat(forms[word]), ranked)), forms[word])
        return cast(list[str], lemmas)

    def _pairs(self) -> list[tuple[str, str]]:
        """Return each lower-case form with each of its lemmas."""
        found = ((form, self._scripts[int(place)]) for form, places in self._seen.items() for place in places.split())
        return [(form, applied(script, form) or form) for form, script in found]

    @cached_property
    def _known(self) -> KnownLemmas | Morphemes:
        pairs = self._pairs()
        joins_morphemes = sum(JOINER in lemma for _, lemma in pairs) > len(pairs) / 10
        return Morphemes(pairs) if joins_morphemes else KnownLemmas(pairs)

    def prefer_known(self, forms: Sequence[str], scores: np.ndarray, lemmas: list[str]) -> None:
        """Replace predicted lemmas of unseen forms by similar lemmas from training, where there are any."""
        new = [word for word, seen in enumerate(map(self.seen_classes, forms)) if not seen]
        known = self._known
        if isinstance(known, Morphemes):
            for word in new:
                lemmas[word] = known.lemma(forms[word], lemmas[word])
            return
        doubtful = [word for word in new if lemmas[word] not in known]
        if not doubtful:
            return
        fitting = np.where(self._may_fit([forms[word] for word in doubtful]), scores[doubtful], -np.inf)
        is_close = fitting > fitting.max(1, keepdims=True) - _KNOWN
        for word, own, close, count in zip(doubtful, fitting, is_close, is_close.sum(1).tolist()):
            runner_up = self._runner_up(forms[word], own, close.nonzero()[0], known) if count > 1 else None
            lemmas[word] = runner_up or known.mended(lowered(forms[word], self.turkic), lemmas[word])

    def _runner_up(self, form: str, scores: np.ndarray, close: np.ndarray, known: KnownLemmas) -> str | None:
        """Return a lemma from training that one of the nearly best edit scripts (`close`) produces."""
        for number in close[np.argsort(-scores[close], kind="stable")][1:_TRIED].tolist():
            if (lemma := self.lemma(form, number)) and lemma in known:
                return lemma
        return None

    def agreement(self, other: "ScriptLexicon") -> float:
        """Return the share of the forms in both lexicons that have the same most frequent lemma."""
        shared = self._seen.keys() & other._seen.keys()
        return sum(self._first(form) == other._first(form) for form in shared) / max(1, len(shared))

    def _first(self, form: str) -> str | None:
        return applied(self._scripts[int(self._seen[form].partition(" ")[0])], form)
