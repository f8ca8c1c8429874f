"""Attachment scores as the CoNLL 2018 scorer defines them, on gold tokenisation.

Punctuation counts, and relation subtypes are ignored.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

from treeshift.parser.sentence import Sentence, Tree
from treeshift.parser.text.universal import CONTENT_RELATIONS

_LENGTH_BINS = ((1, 10), (11, 20), (21, 30), (31, 40), (41, None))


class Tally(Protocol):
    """A tally holds what one predictor got right in a set of sentences."""

    def summary(self) -> dict[str, float]:
        """Return the tally's measures by name, for a run's result."""

    def followed(self) -> dict[str, float]:
        """Return the measures that are written to the training history."""

    def merit(self, measure: str) -> tuple[int, int]:
        """Return the correct and the total count for a measure. Checkpoints are chosen by their ratio."""

    def tables(self) -> dict[str, dict[str, list[Any]]]:
        """Return the counts behind the measures, as columns by table. The table "sentences" has a row for each."""


@lru_cache(maxsize=1024)
def universal(label: str) -> str:
    """Return a relation without its subtype."""
    return label.partition(":")[0]


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


@dataclass
class RelationCount:
    """The gold, predicted and correct numbers of words with one relation."""

    gold: int = 0
    system: int = 0
    correct: int = 0

    @property
    def f1(self) -> float:
        """Return the F1 score, in percent."""
        return _percent(2 * self.correct, self.gold + self.system)


@dataclass(frozen=True)
class Counts:
    """For each sentence, the numbers of words, of correct heads, and of correct heads with correct relations."""

    words: list[int]
    attached: list[int]
    labelled: list[int]
    with_subtypes: list[int]
    relations: dict[str, RelationCount]
    content: list[tuple[int, int]]  # for CLAS: twice the right content words, and the gold and predicted ones together

    @property
    def las(self) -> float:
        """Return the labelled attachment score, in percent."""
        return _percent(sum(self.labelled), sum(self.words))

    def summary(self) -> dict[str, float]:
        """Return the attachment scores, and the numbers of words and sentences."""
        words = sum(self.words)
        return {
            "las": self.las,
            "uas": _percent(sum(self.attached), words),
            "clas": _percent(sum(right for right, _ in self.content), sum(total for _, total in self.content)),
            "las_subtypes": _percent(sum(self.with_subtypes), words),
            "words": words,
            "sentences": len(self.words),
        }

    def followed(self) -> dict[str, float]:
        """Return the scores that are written to the training history."""
        return {name: value for name, value in self.summary().items() if name in ("las", "uas", "las_subtypes")}

    def merit(self, measure: str) -> tuple[int, int]:
        """Return the words that are right by "las" or "las_subtypes", and the number of all words."""
        return sum({"las": self.labelled, "las_subtypes": self.with_subtypes}[measure]), sum(self.words)

    def tables(self) -> dict[str, dict[str, list[Any]]]:
        """Return the counts by sentence and by relation."""
        names = sorted(self.relations)
        relations = {key: [getattr(self.relations[n], key) for n in names] for key in ("gold", "system", "correct")}
        return {
            "sentences": {
                "words": self.words,
                "attached": self.attached,
                "labelled": self.labelled,
                "las_subtypes": self.with_subtypes,
                "clas": [right for right, _ in self.content],
                "clas_total": [total for _, total in self.content],
            },
            "relations": {"relation": names, **relations},
        }

    def by_relation(self) -> dict[str, dict[str, float]]:
        """Return each relation's number of gold words, precision, recall and F1 score."""
        return {
            name: {
                "gold": count.gold,
                "precision": _percent(count.correct, count.system),
                "recall": _percent(count.correct, count.gold),
                "f1": count.f1,
            }
            for name, count in sorted(self.relations.items())
        }

    def by_length(self) -> dict[str, dict[str, float]]:
        """Return the attachment scores for each range of sentence lengths that occurs."""
        table: dict[str, dict[str, float]] = {}
        for low, high in _LENGTH_BINS:
            chosen = [i for i, size in enumerate(self.words) if low <= size <= (high or size)]
            if words := sum(self.words[i] for i in chosen):
                table[f"{low}-{high}" if high else f"{low}+"] = {
                    "sentences": len(chosen),
                    "uas": _percent(sum(self.attached[i] for i in chosen), words),
                    "las": _percent(sum(self.labelled[i] for i in chosen), words),
                }
        return table


def count(gold: Sequence[Sentence], system: Sequence[Tree]) -> Counts:
    """Count what the parses of these sentences got right."""
    counts = Counts([len(sentence) for sentence in gold], [], [], [], defaultdict(RelationCount), [])
    for sentence, tree in zip(gold, system, strict=True):
        attached = labelled = with_subtypes = content_right = content_total = 0
        for head, label, predicted_head, predicted in zip(*sentence.tree, *tree, strict=True):
            name, predicted_name = universal(label), universal(predicted)
            relation, is_content = counts.relations[name], name in CONTENT_RELATIONS
            relation.gold += 1
            counts.relations[predicted_name].system += 1
            content_total += is_content + (predicted_name in CONTENT_RELATIONS)
            attached += head == predicted_head
            if head == predicted_head and name == predicted_name:
                labelled += 1
                relation.correct += 1
                with_subtypes += label == predicted
                content_right += 2 * is_content
        counts.attached.append(attached)
        counts.labelled.append(labelled)
        counts.with_subtypes.append(with_subtypes)
        counts.content.append((content_right, content_total))
    return replace(counts, relations=dict(counts.relations))


def right_words(gold: Sequence[Sentence], system: Sequence[Tree]) -> list[bool]:
    """Return for each word whether it counts as right for LAS."""
    words = (word for sentence, tree in zip(gold, system, strict=True) for word in zip(*sentence.tree, *tree))
    return [head == found and universal(label) == universal(guess) for head, label, found, guess in words]
