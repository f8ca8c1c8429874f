"""What a parser gets wrong, in kinds that an annotator would name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from treeshift.parser.scoring import universal
from treeshift.parser.sentence import Sentence
from treeshift.parser.text.universal import RELATION_NAMES, WORD_CLASSES

_SHORTEST_EXAMPLE = 4  # words; a shorter sentence shows too little


class Mistake(NamedTuple):
    """One word that a parse has wrong. Words count from 0."""

    gold: Sentence
    parse: Sentence
    word: int


@dataclass(frozen=True)
class Confusion:
    """A confusion is one kind of mistake: what the word should have, and what it got. Short examples come first."""

    wanted: str
    found: str
    mistakes: list[Mistake]


def is_right(gold: Sentence, parse: Sentence, word: int) -> bool:
    """Return whether a word has the right head and relation, as LAS counts them."""
    return gold.heads[word] == parse.heads[word] and universal(gold.labels[word]) == universal(parse.labels[word])


def _head(gold: Sentence, word: int, head: int) -> tuple[str, str]:
    """Return a head's word class and its side, such as "noun" and "preceding"."""
    return WORD_CLASSES.get(gold.upos[head - 1], "word"), "preceding" if head - 1 < word else "following"


def _attachment_error(gold: Sentence, parse: Sentence, word: int) -> tuple[str, str]:
    """Return the subject and the predicate of a sentence such as "A conjunct is attached to the wrong noun"."""
    right, wrong, relation = gold.heads[word], parse.heads[word], universal(gold.labels[word])
    name = RELATION_NAMES.get(relation)
    subject = f"{'An' if name[0] in 'aeiou' else 'A'} {name} ({relation})" if name else f"A dependent ({relation})"
    if not wrong:
        return subject, "is made the root"
    found, found_side = _head(gold, word, wrong)
    if not right:
        return "The root", f"is attached to a {found_side} {found}"
    wanted, wanted_side = _head(gold, word, right)
    if wanted == found:
        return subject, f"is attached to the wrong {found}"
    return subject, f"is attached to a {found_side} {found} instead of a {wanted_side} {wanted}"


def _kinds(gold: Sentence, parse: Sentence, word: int) -> Iterator[tuple[str, str, str]]:
    """Yield the column, the right value and the found one, for each way in which a word is wrong."""
    relation = universal(gold.labels[word])
    if gold.heads[word] != parse.heads[word]:
        yield "attachment", *_attachment_error(gold, parse, word)
    elif relation != universal(parse.labels[word]):
        yield "relation", relation, universal(parse.labels[word])
    if "_" not in (gold.upos[word], parse.upos[word]) and gold.upos[word] != parse.upos[word]:
        yield "tag", gold.upos[word], parse.upos[word]


def confusions(golds: Sequence[Sentence], parses: Sequence[Sentence]) -> dict[str, list[Confusion]]:
    """Return the confusions of "relation", "tag" and "attachment", the commonest first."""
    found = defaultdict[tuple[str, str, str], list[Mistake]](list)
    for gold, parse in sorted(zip(golds, parses), key=lambda pair: (len(pair[0]) < _SHORTEST_EXAMPLE, len(pair[0]))):
        for word in range(len(gold)):
            for kind in _kinds(gold, parse, word):
                found[kind].append(Mistake(gold, parse, word))
    by_column: dict[str, list[Confusion]] = {"relation": [], "tag": [], "attachment": []}
    for (column, wanted, instead), mistakes in sorted(found.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        by_column[column].append(Confusion(wanted, instead, mistakes))
    return by_column


class Change(NamedTuple):
    """How many words of one relation two parsers get right."""

    relation: str
    words: int
    before: int
    after: int


def changes(golds: Sequence[Sentence], before: Sequence[Sentence], after: Sequence[Sentence]) -> list[Change]:
    """Return the relations in which two parsers differ, from the second's greatest gain to its greatest loss."""
    words, earlier, later = Counter[str](), Counter[str](), Counter[str]()
    for gold, first, second in zip(golds, before, after, strict=True):
        for word, relation in enumerate(map(universal, gold.labels)):
            words[relation] += 1
            earlier[relation] += is_right(gold, first, word)
            later[relation] += is_right(gold, second, word)
    found = [Change(name, words[name], earlier[name], later[name]) for name in words if earlier[name] != later[name]]
    return sorted(found, key=lambda change: (change.before - change.after, change.relation))
