"""Strings to indices, and sentences to the arrays that the network reads."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from treeshift.parser.scoring import universal
from treeshift.parser.sentence import Sentence

UNKNOWN, ROOT = 0, 1
_RESERVED = 2
_EDGE_CHARACTERS = 12  # a longer word is spelled by its two ends


@lru_cache(maxsize=1 << 16)
def normalise(form: str) -> str:
    return unicodedata.normalize("NFC", form).lower()


class Index:
    """Numbers the known strings after UNKNOWN and ROOT."""

    def __init__(self, items: Sequence[str]) -> None:
        self._numbers = {item: number for number, item in enumerate(items, _RESERVED)}

    def __len__(self) -> int:
        return len(self._numbers) + _RESERVED

    def __call__(self, items: Iterable[str]) -> list[int]:
        """ROOT, then the number of each item."""
        find = self._numbers.get
        return [ROOT, *[find(item, UNKNOWN) for item in items]]


@dataclass(frozen=True)
class LabelSet:
    """One task's relations. Some are seen only on the root, and some never."""

    names: list[str]
    on_root: list[bool]
    on_word: list[bool]


@dataclass(slots=True)
class Example:
    """One sentence as arrays. Inputs start with the root; heads and labels do not."""

    forms: Sequence[str]
    words: np.ndarray
    tags: np.ndarray
    task: int
    domain: int
    heads: np.ndarray | None = None
    labels: np.ndarray | None = None
    features: np.ndarray | None = None  # [1 + words, layers, width], from a frozen encoder

    def __len__(self) -> int:
        return len(self.forms)


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    tags: list[str]
    characters: list[str]
    labels: dict[str, LabelSet]  # by task, in the order of the heads
    domains: list[str]
    tag_column: str | None
    subtypes: bool

    @classmethod
    def build(
        cls,
        tasks: Mapping[str, Sequence[Sentence]],
        *,
        domains: Sequence[str] = (),
        tag_column: str | None,
        subtypes: bool = True,
    ) -> "Vocabulary":
        """Words and characters seen once are left out, so that UNKNOWN is trained."""
        sentences = [sentence for group in tasks.values() for sentence in group]
        forms = Counter(form for sentence in sentences for form in sentence.forms)
        words: Counter[str] = Counter()
        characters: Counter[str] = Counter()
        for form, times in forms.items():
            words[normalise(form)] += times
            for character in unicodedata.normalize("NFC", form):
                characters[character] += times
        tags = {tag for sentence in sentences for tag in sentence.tags(tag_column)} if tag_column else set()
        return cls(
            words=sorted(word for word, times in words.items() if times > 1),
            tags=sorted(tags),
            characters=sorted(character for character, times in characters.items() if times > 1),
            labels={task: _label_set(group, subtypes) for task, group in tasks.items()},
            domains=list(domains),
            tag_column=tag_column,
            subtypes=subtypes,
        )

    @cached_property
    def word_index(self) -> Index:
        return Index(self.words)

    @cached_property
    def tag_index(self) -> Index:
        return Index(self.tags)

    @cached_property
    def character_index(self) -> Index:
        return Index(self.characters)

    @cached_property
    def _label_numbers(self) -> list[dict[str, int]]:
        return [{name: n for n, name in enumerate(labels.names)} for labels in self.labels.values()]

    def spell(self, form: str) -> list[int]:
        """A word's characters between two ROOT marks."""
        form = unicodedata.normalize("NFC", form)
        if len(form) > 2 * _EDGE_CHARACTERS:
            form = form[:_EDGE_CHARACTERS] + form[-_EDGE_CHARACTERS:]
        return [*self.character_index(form), ROOT]

    def encode(self, sentence: Sentence, task: int = 0, domain: int = 0, *, gold: bool = False) -> Example:
        words = np.array(self.word_index(map(normalise, sentence.forms)))
        tags = np.array(self.tag_index(sentence.tags(self.tag_column or "xpos")))
        example = Example(sentence.forms, words, tags, task, domain)
        if gold:
            numbers = self._label_numbers[task]
            labels = sentence.labels if self.subtypes else map(universal, sentence.labels)
            example.heads = np.array(sentence.heads)
            example.labels = np.array([numbers[label] for label in labels])
        return example


def _label_set(sentences: Sequence[Sentence], subtypes: bool) -> LabelSet:
    seen = {(label, head == 0) for sentence in sentences for head, label in zip(*sentence.tree)}
    if not subtypes:
        seen = {(universal(label), root) for label, root in seen}
    names = sorted({label for label, _ in seen})
    return LabelSet(names, [(name, True) in seen for name in names], [(name, False) in seen for name in names])
