"""Strings to indices, and sentences to the arrays that the network reads."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from treeshift.parser.sentence import Sentence
from treeshift.parser.text.alphabet import Alphabet
from treeshift.parser.text.words import composed, is_mention, is_private, normalise, plain

Targets = dict[str, np.ndarray]  # a value for each word, by name
Inventory = dict[str, list[Any]]  # what one head can give, as plain data
UNKNOWN, ROOT = 0, 1
_RESERVED = 2
_EDGE_CHARACTERS = 12  # a longer word is spelled by its two ends


class Index:
    """An index numbers the known strings, after UNKNOWN and ROOT."""

    def __init__(self, items: Sequence[str]) -> None:
        self._numbers = {item: number for number, item in enumerate(items, _RESERVED)}

    def __len__(self) -> int:
        return len(self._numbers) + _RESERVED

    def __contains__(self, item: str) -> bool:
        return item in self._numbers

    def __call__(self, items: Iterable[str]) -> list[int]:
        """Return ROOT, and then the number of each item."""
        return [ROOT, *map(self._numbers.get, items, repeat(UNKNOWN))]


@dataclass(slots=True)
class Example:
    """An example is one sentence as arrays. Its inputs start with the root, and its targets do not."""

    forms: Sequence[str]
    words: np.ndarray
    tags: np.ndarray
    task: int
    domain: int
    targets: Targets = field(default_factory=dict)
    features: np.ndarray | None = None  # [1 + words, layers, width], from a frozen encoder
    written: Sequence[str] = ()  # the forms with their own quotes and invisible characters

    def __len__(self) -> int:
        return len(self.forms)


@dataclass(frozen=True)
class Vocabulary:
    """A network's input words, tags and characters, and its output classes for each task."""

    words: list[str]
    tags: list[str]
    characters: list[str]
    tasks: list[str]  # in the order of the heads
    domains: list[str]
    tag_column: str | None
    subtypes: bool
    outputs: dict[str, list[Inventory]] = field(default_factory=dict)  # by predictor, then by task
    reads_plainly: bool = False  # with straight quotes, and without invisible characters
    usual_mention: str | None = None  # the commonest in training, such as @user

    @classmethod
    def build(
        cls,
        tasks: Mapping[str, Sequence[Sentence]],
        *,
        domains: Sequence[str] = (),
        tag_column: str | None,
        subtypes: bool = True,
    ) -> "Vocabulary":
        """Collect the inputs of these sentences.

        Words and characters seen once are left out, so that UNKNOWN is trained.
        """
        sentences = [sentence for group in tasks.values() for sentence in group]
        forms = Counter(plain(form) for sentence in sentences for form in sentence.forms)
        words: Counter[str] = Counter()
        characters: Counter[str] = Counter()
        for form, times in forms.items():
            words[normalise(form)] += times
            for character in composed(form):
                characters[character] += times
        tags = {tag for sentence in sentences for tag in sentence.tags(tag_column)} if tag_column else set()
        known = sorted(word for word, times in words.items() if times > 1)
        mentions = [word for word in known if is_mention(word) and not is_private(word)]
        return cls(
            words=known,
            tags=sorted(tags),
            characters=sorted(character for character, times in characters.items() if times > 1),
            tasks=list(tasks),
            domains=list(domains),
            tag_column=tag_column,
            subtypes=subtypes,
            reads_plainly=True,
            usual_mention=max(mentions, key=words.__getitem__, default=None),
        )

    @cached_property
    def word_index(self) -> Index:
        """Return the numbers of the words."""
        return Index(self.words)

    @cached_property
    def tag_index(self) -> Index:
        """Return the numbers of the input tags."""
        return Index(self.tags)

    @cached_property
    def character_index(self) -> Index:
        """Return the numbers of the characters."""
        return Index(self.characters)

    @cached_property
    def alphabet(self) -> Alphabet:
        """Return the mapping of punctuation and combining marks that training lacked to ones that it had."""
        return Alphabet(self.words, self.characters)

    def familiar(self, form: str) -> str:
        """Return the most usual @mention in place of an unseen one, and any other word unchanged.

        Treebanks often call everyone @user. A real name would then be taken for the ordinary word that it resembles.
        """
        if self.usual_mention and is_mention(form) and normalise(form) not in self.word_index:
            return self.usual_mention
        return form

    def spell(self, form: str) -> list[int]:
        """Return the numbers of a word's characters, between two ROOT marks."""
        form = composed(form)
        if len(form) > 2 * _EDGE_CHARACTERS:
            form = form[:_EDGE_CHARACTERS] + form[-_EDGE_CHARACTERS:]
        return [*self.character_index(form), ROOT]

    @cached_property
    def _read(self) -> Callable[[str], tuple[str, int]]:
        """Return a function from a word to its normalised form and its id."""

        @lru_cache(1 << 16)
        def read(written: str) -> tuple[str, int]:
            form = self.alphabet.word(written) if self.reads_plainly else written
            return form, self.word_index([normalise(self.familiar(form))])[1]

        return read

    def encode(self, sentence: Sentence, task: int = 0, domain: int = 0) -> Example:
        """Return a sentence's inputs, for the head of one task and the vector of one domain."""
        forms, numbers = zip(*map(self._read, sentence.forms)) if sentence.forms else ((), ())
        words = np.array((ROOT, *numbers))
        tags = np.array(self.tag_index(sentence.tags(self.tag_column or "xpos")))
        return Example(forms, words, tags, task, domain, written=sentence.forms)

    def forms_of(self, sentence: Sentence) -> Sequence[str]:
        """Return a sentence's words, normalised as the network reads them."""
        if not self.reads_plainly:
            return sentence.forms
        return tuple(map(self.alphabet.word, sentence.forms))
