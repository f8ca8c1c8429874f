"""Reading characters that a treebank lacks: other punctuation marks, and optional marks such as Arabic vowels."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

from treeshift.parser.text.words import composed, normalise, plain

_IGNORED = "\u2060"  # the tokeniser reads text as if this were not there
_MARKED_WORD = regex.compile(r"(?<![\p{L}\p{M}])\p{L}++\p{M}[\p{L}\p{M}]*+")
_MARK = regex.compile(r"\p{Mn}")
_PUNCTUATION = regex.compile(r"\p{P}")
_QUOTE, _ENDS_SENTENCE = regex.compile(r"\p{Quotation_Mark}"), regex.compile(r"\p{Sentence_Terminal}")
_NAMED = ("COMMA", "SEMICOLON", "COLON", "QUESTION MARK", "EXCLAMATION MARK", "FULL STOP")
_SYMBOLS = "#%&@*/\\_§¶‰٪′″"  # Unicode counts these as punctuation, but treebanks do not
_PREFERRED = '",.()-'
_OPTIONAL_BELOW = 0.2  # of a script's words. Vowel signs that are part of the spelling, as in Thai, are in most


def _classes(mark: str) -> list[str]:
    """Return the classes of a punctuation mark, from the narrowest to the widest."""
    usual, category = unicodedata.normalize("NFKC", mark), unicodedata.category(mark)
    if usual in _SYMBOLS:
        return [usual]
    if _QUOTE.match(mark):
        return [usual, f"quote {category}", "quote"]
    named = [name for name in _NAMED if unicodedata.name(mark, "").endswith(name)][:1]
    return [usual, *named, "terminal" if _ENDS_SENTENCE.match(mark) else category]


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


class Alphabet:
    """The punctuation and combining marks that occur in a treebank, for normalising those that do not."""

    def __init__(self, words: Sequence[str], characters: Iterable[str]) -> None:
        self._words, self._characters = set(words), set(characters)
        known = sorted(word for word in words if len(word) == 1 and _PUNCTUATION.match(word))
        self._by_class: dict[str, str] = {}
        for mark in sorted(known, key=lambda mark: mark not in _PREFERRED):
            for name in _classes(mark):
                self._by_class.setdefault(name, mark)
        scripts = Counter(map(_script, (word[0] for word in words)))
        marked = Counter(_script(word[0]) for word in words if not word.isascii() and _MARK.search(word))
        self._always_marked = {name for name, count in marked.items() if count >= _OPTIONAL_BELOW * scripts[name]}
        self.word, self.unmarked = lru_cache(1 << 16)(self._word), lru_cache(1 << 16)(self._unmarked)
        self._punctuation = lru_cache(1 << 12)(self._known_punctuation)

    def _known_punctuation(self, mark: str) -> str:
        if plain(mark) in self._characters:
            return mark
        # An ASCII mark stands only for its own form in another script, as a comma for the Arabic one.
        classes = _classes(mark)[:-1] if mark.isascii() and not _QUOTE.match(mark) else _classes(mark)
        return next(filter(None, map(self._by_class.get, classes)), mark)

    def _optional_marks(self, word: str) -> set[str]:
        """Return the combining marks of a word that are to be ignored."""
        word = composed(word)
        marks = set(_MARK.findall(word))
        if not marks or not word[0].isalpha() or normalise(word) in self._words:
            return set()
        return marks - self._characters if _script(word[0]) in self._always_marked else marks

    def _unmarked(self, form: str) -> str:
        """Return a word without its optional marks."""
        marks = None if form.isascii() else self._optional_marks(form)
        return "".join(character for character in composed(form) if character not in marks) if marks else form

    def _word(self, form: str) -> str:
        """Return a word as the network reads it: without optional marks, or as a punctuation mark that it knows."""
        form = plain(form)
        if all(map(_PUNCTUATION.match, form)) and form not in self._words:
            return "".join(map(self._punctuation, form))
        return self.unmarked(form)

    def text(self, text: str) -> str:
        """Return a text with unseen marks normalised for the tokeniser. Its length is unchanged."""
        if text.isascii():
            return text
        present = set(text)
        unknown = {mark: self._punctuation(mark) for mark in present if not mark.isascii() and _PUNCTUATION.match(mark)}
        for mark, known in unknown.items():
            text = text.replace(mark, known)
        return _MARKED_WORD.sub(self._with_marks_ignored, text) if any(map(_MARK.match, present)) else text

    def _with_marks_ignored(self, word: regex.Match[str]) -> str:
        return word[0].translate(dict.fromkeys(map(ord, self._optional_marks(word[0])), _IGNORED))


def with_marks(words: Sequence[str], token: str) -> Sequence[str]:
    """Give the words of a multiword token the combining marks that the token has, if they spell it."""
    clusters = regex.findall(r"\P{Mn}\p{Mn}*", composed(token))
    sizes = [len(_MARK.sub("", word)) for word in words]
    if "".join(cluster[0] for cluster in clusters) != _MARK.sub("", "".join(words)):
        return words
    return ["".join(clusters.pop(0) for _ in range(size)) for size in sizes]
