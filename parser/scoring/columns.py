"""The columns beside the tree: which of a sentence's values are known, and how they are scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from treeshift.parser.sentence import UNKNOWN_HEAD, Annotation, Sentence
from treeshift.parser.text.universal import FEATURES

COLUMN_OF = {"upos": "upos", "xpos": "xpos", "feats": "feats", "lemmas": "lemma"}  # by the measure's name
_ENOUGH_SHARE, _ENOUGH_SENTENCES = 0.1, 50


def known_values(sentence: Sentence, column: str) -> list[str | None]:
    """Return each word's value in a column, or None where the annotation is missing.

    Many words rightly have no features, but a whole sentence seldom does, and a word left untagged says nothing.
    """
    values = sentence.column(column)
    if column == "feats":
        if set(values) == {"_"}:
            return [None] * len(values)
        tagged = sentence.has_tags("upos")
        skipped = [tagged and value == "_" and tag == "_" for value, tag in zip(values, sentence.upos)]
        return [None if is_skipped else sorted_features(value) for value, is_skipped in zip(values, skipped)]
    if column == "lemma":
        return [None if value == "_" and form != "_" else value for form, value in zip(sentence.forms, values)]
    return [None if value == "_" else value for value in values]


def is_annotated_with(sentences: Sequence[Sentence], column: str) -> bool:
    """Return whether enough sentences annotate a column for it to be learned. A few stray values are not enough."""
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
    """Return the annotation, with its tags and lemmas replaced by any that the input sentence has."""
    kept = dict(annotation)
    for column in annotation.keys() & COLUMN_OF.values():
        choices = zip(known_values(sentence, column), sentence.column(column), annotation[column])
        kept[column] = [found if known is None else written for known, written, found in choices]
    return kept


@lru_cache(maxsize=1 << 14)
def sorted_features(feats: str) -> str:
    """Return a value of FEATS with its features in UD's order."""
    return "|".join(sorted(feats.split("|"), key=str.lower))


@lru_cache(maxsize=1 << 14)
def universal_features(feats: str) -> str:
    """Return the FEATS of a word that the CoNLL 2018 scorer compares."""
    return "|".join(sorted(each for each in feats.split("|") if each.partition("=")[0] in FEATURES))


def agrees(column: str, gold: str, system: str) -> bool:
    """Return whether a predicted value is right, as the CoNLL 2018 scorer judges."""
    if column == "feats":
        return universal_features(gold) == universal_features(system)
    return gold == system or (column == "lemma" and gold == "_")


@dataclass(frozen=True)
class Accuracy:
    """For each sentence, the numbers of correct and of scored words in one column."""

    name: str
    right: list[int]
    scored: list[int]

    def summary(self) -> dict[str, float]:
        """Return the accuracy in percent, under its name; or nothing, if no word is scored."""
        return {self.name: 100 * sum(self.right) / sum(self.scored)} if any(self.scored) else {}

    def followed(self) -> dict[str, float]:
        """Return the accuracy, for the history."""
        return self.summary()

    def merit(self, measure: str) -> tuple[int, int]:
        """Return the number of words that are right, and of those that are scored."""
        return sum(self.right), sum(self.scored)

    def tables(self) -> dict[str, dict[str, list[Any]]]:
        """Return the counts by sentence, if any word is scored."""
        return {"sentences": {self.name: self.right, f"{self.name}_scored": self.scored}} if any(self.scored) else {}


def accuracy(name: str, gold: Sequence[Sentence], system: Sequence[Annotation]) -> Accuracy:
    """Score one column. A word without a gold tag is not scored, and neither is a column that either side lacks."""
    column = COLUMN_OF[name]
    gold_values = [sentence.column(column) for sentence in gold]
    in_gold = any(value != "_" for values in gold_values for value in values)
    if not in_gold or not all(column in annotation for annotation in system):
        return Accuracy(name, [0] * len(gold), [0] * len(gold))
    right, scored = [], []
    for values, annotation in zip(gold_values, system, strict=True):
        pairs = list(zip(values, annotation[column]))
        if column in ("upos", "xpos"):
            pairs = [(value, found) for value, found in pairs if value != "_"]
        right.append(sum(agrees(column, value, found) for value, found in pairs))
        scored.append(len(pairs))
    return Accuracy(name, right, scored)
