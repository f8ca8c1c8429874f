"""The sentences that a run trains on and is scored on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from treeshift.analysis.records.record import Origin
from treeshift.experiments.data.conventions import Conventions
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.duplicates import Fingerprints, fingerprints_of
from treeshift.parser.sentence import Sentence

UNLABELLED = "unlabelled"  # the role and the name of the text that a teacher labels


@dataclass(frozen=True, eq=False)
class Part:
    """A part has one domain's train, dev and test sentences in a run."""

    name: str
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    documents: dict[str, list[int]]  # of dev and test, by split
    train_file: str = ""  # the checksum of its training file, if dev or test files came with that
    given_splits: tuple[str, ...] = ()  # the splits that did, if they are a published release's
    seen_before: int = 0  # dev and test sentences that are left out, since a warm start or a teacher trained on them

    @cached_property
    def fingerprints(self) -> list[Fingerprints]:
        """Return the fingerprints of the training sentences."""
        return fingerprints_of(self.train)

    def with_only(self, split: str, places: list[int]) -> "Part":
        """Return the part with only these dev or test sentences. The others are counted in `seen_before`."""
        sentences = getattr(self, split)
        kept: dict[str, Any] = {split: [sentences[place] for place in places]}
        documents = self.documents | {split: [self.documents[split][place] for place in places]}
        return replace(self, documents=documents, seen_before=self.seen_before + len(sentences) - len(places), **kept)

    @cached_property
    def evaluation(self) -> str:
        """Return a digest of its dev and test sentences. Runs with the same one were scored on the same sentences."""
        return digest([*(s.text for s in self.dev), "test", *(s.text for s in self.test)])

    @cached_property
    def training(self) -> str:
        """Return a digest of its training sentences."""
        return digest(sentence.text for sentence in self.train)

    @cached_property
    def words(self) -> int:
        """Return the number of its training words."""
        return sum(map(len, self.train))


@dataclass(frozen=True, eq=False)
class Dataset:
    """A dataset is what one head can learn from: a treebank, or all the other domains together."""

    name: str
    parts: list[Part]
    selection: dict[str, Any]  # the version of its files, and how its sentences were chosen from them
    origins: dict[str, Origin]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Return the dataset's entry in a run's settings: how it was selected, and digests of its sentences."""
        if len(self.parts) == 1:
            training, evaluation = self.parts[0].training, self.parts[0].evaluation
        else:
            training = digest(f"{part.name} {part.training}" for part in self.parts)
            evaluation = digest(part.evaluation for part in self.parts)
        return {
            "name": self.name,
            **self.selection,
            "sentences": sum(len(part.train) for part in self.parts),
            "words": sum(part.words for part in self.parts),
            "training": training,
            "evaluation": evaluation,
        }

    @cached_property
    def whole(self) -> Part:
        """Return all the dataset's domains as one part."""
        if len(self.parts) == 1 and self.parts[0].name == self.name:
            return self.parts[0]
        train, dev, test = ([s for p in self.parts for s in getattr(p, split)] for split in ("train", "dev", "test"))
        documents = {split: [n for p in self.parts for n in p.documents[split]] for split in ("dev", "test")}
        return Part(self.name, train, dev, test, documents, seen_before=sum(p.seen_before for p in self.parts))


@dataclass(frozen=True, eq=False)
class Pairing:
    """A pairing has the sentences of one run, by their roles."""

    datasets: dict[str, Dataset]  # "large", any extras, UNLABELLED, "small"
    conventions: list[Conventions]  # of each treebank, whether or not this run uses it; the target's come last
    splits: bool  # it draws folds, or splits a treebank
    folds: dict[str, Any] | None = None
    notices: list[str] = field(default_factory=list)
    tested: Part | None = None  # a cross-validated small treebank's sentences, whatever their fold, as `train`
    text: Dataset | None = None  # unlabelled text that only auxiliary losses read
