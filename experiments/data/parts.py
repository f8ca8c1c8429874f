"""The sentences that a run trains on and is scored on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from treeshift.analysis.records.record import Origin
from treeshift.experiments.data.digests import digest
from treeshift.parser.sentence import Sentence

UNLABELLED = "unlabelled"  # the role and the name of the text that a teacher labels


@dataclass(frozen=True, eq=False)
class Part:
    """One domain's share of a run."""

    name: str
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    documents: dict[str, list[int]]  # of dev and test, by split

    @cached_property
    def evaluation(self) -> str:
        """Runs with the same value were scored on the same sentences."""
        return digest([*(s.text for s in self.dev), "test", *(s.text for s in self.test)])

    @cached_property
    def words(self) -> int:
        return sum(map(len, self.train))


@dataclass(frozen=True, eq=False)
class Side:
    """What one head can learn from: a treebank, or all the other domains together."""

    name: str
    parts: list[Part]
    identity: dict[str, Any]
    origins: dict[str, Origin]

    @cached_property
    def whole(self) -> Part:
        if len(self.parts) == 1 and self.parts[0].name == self.name:
            return self.parts[0]
        train, dev, test = ([s for p in self.parts for s in getattr(p, split)] for split in ("train", "dev", "test"))
        documents = {split: [n for p in self.parts for n in p.documents[split]] for split in ("dev", "test")}
        return Part(self.name, train, dev, test, documents)


@dataclass(frozen=True, eq=False)
class Pairing:
    sides: dict[str, Side]  # "large", any extras, UNLABELLED, "small"
    filled: dict[str, float]  # by tag column, the least share of a file's words that have a tag
    splits: bool  # it draws folds, or splits a treebank
    folds: dict[str, Any] | None = None
    notices: list[str] = field(default_factory=list)
    tested: Part | None = None  # a cross-validated small treebank's sentences, whatever their fold, as `train`
