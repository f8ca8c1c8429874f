"""The columns beside the tree: which of a sentence's values are known, and how they are scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from treeshift.parser.sentence import UNKNOWN_HEAD, Annotation, Sentence
from treeshift.parser.universal import FEATURES

COLUMN_OF = {"upos": "upos", "xpos": "xpos", "feats": "feats", "lemmas": "lemma"}  # by the measure's name
_ENOUGH_SHARE, _ENOUGH_SENTENCES = 0.1, 50


def known_values(sentence: Sentence, column: str) -> list[str | None]:
    """None where the annotation is missing.

    Many words rightly have no features, but a whole sentence seldom does, and a word left untagged says nothing.
    """
    values = sentence.column(column)
    if column == "feats":
        if set(values) == {"_"}:
            return [None] * len(values)
        tagged = sentence.has_tags("upos")
        return [None if tagged and v == "_" == tag else sorted_features(v) for v, tag in zip(values, sentence.upos)]
    if column == "lemma":
        return [None if value == "_" != form else value for form, value in zip(sentence.forms, values)]
    return [None if value == "_" else value for value in values]


def is_annotated_with(sentences: Sequence[Sentence], column: str) -> bool:
    """Return whether enough sentences have most of a column to learn it from. A few stray values are not that."""
    needed = min(_ENOUGH_SENTENCES, max(1.0, _ENOUGH_SHARE * len(sentences)))
    for sentence in sentences:
        values = known_values(sentence, column)
        annotated = len(values) - sentence.heads.count(UNKNOWN_HEAD)  # in a partial tree, only some words are
        if 2 * (len(values) - values.count(None)) >= annotated:
            needed -= 1
        if needed <= 0:
            return True
    return False


def with_given(sentence: Sentence, annotation: Annotation) -> Annotation:
    """The annotation, with the tags and lemmas that the sentence already has in place of its own."""
    kept = dict(annotation)
    for column in annotation.keys() & COLUMN_OF.values():
        choices = zip(known_values(sentence, column), sentence.column(column), annotation[column])
        kept[column] = [found if known is None else written for known, written, found in choices]
    return kept


@lru_cache(maxsize=1 << 14)
def sorted_features(feats: str) -> str:
    return "|".join(sorted(feats.split("|"), key=str.lower))


@lru_cache(maxsize=1 << 14)
def universal_features(feats: str) -> str:
    """Those that the CoNLL 2018 scorer compares."""
    return "|".join(sorted(each for each in feats.split("|") if each.partition("=")[0] in FEATURES))


def agrees(column: str, gold: str, system: str) -> bool:
    """As the CoNLL 2018 scorer judges."""
    if column == "feats":
        return universal_features(gold) == universal_features(system)
    return gold == system or (column == "lemma" and gold == "_")


@dataclass(frozen=True)
class Accuracy:
    """Per sentence, the words that are right and those that are scored. With none scored, it reports nothing."""

    name: str
    right: list[int]
    scored: list[int]

    def summary(self) -> dict[str, float]:
        return {self.name: 100 * sum(self.right) / sum(self.scored)} if any(self.scored) else {}

    def followed(self) -> dict[str, float]:
        return self.summary()

    def merit(self, measure: str) -> tuple[int, int]:
        return sum(self.right), sum(self.scored)

    def tables(self) -> dict[str, dict[str, list[Any]]]:
        return {"sentences": {self.name: self.right, f"{self.name}_scored": self.scored}} if any(self.scored) else {}


def accuracy(name: str, gold: Sequence[Sentence], system: Sequence[Annotation]) -> Accuracy:
    """A word without a gold tag is not scored, and neither is a column that either side lacks."""
    column = COLUMN_OF[name]
    wanted = [sentence.column(column) for sentence in gold]
    filled = any(value != "_" for values in wanted for value in values) and all(column in each for each in system)
    right, scored = [], []
    for values, annotation in zip(wanted, system, strict=True):
        pairs = zip(values, annotation[column]) if filled else ()
        verdicts = [agrees(column, value, found) for value, found in pairs if value != "_" or "pos" not in column]
        right.append(sum(verdicts))
        scored.append(len(verdicts))
    return Accuracy(name, right, scored)
