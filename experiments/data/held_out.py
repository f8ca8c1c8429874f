"""Keeping a user's own test set out of a run that is not scored on it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.duplicates import DuplicateIndex
from treeshift.experiments.data.locating import files_at
from treeshift.experiments.data.texts import Allowed, Texts
from treeshift.experiments.data.treebanks import Treebank
from treeshift.experiments.display import counted
from treeshift.parser.errors import DataError
from treeshift.parser.sentence import Sentence


def checksum_of(sentences: Sequence[Sentence]) -> str:
    """Return a digest of some trees, which ignores how their file was saved."""
    return digest(sentence.text for sentence in sentences)


class HeldOut:
    """The sentences that `hold_out` names."""

    def __init__(self, place: str, texts: Texts, allowed: Allowed, key: str = "hold_out") -> None:
        self.place = place
        self.sentences = texts.files(files_at(place, key), allowed.scored).sentences
        self.index = DuplicateIndex(self.sentences)

    def _are_other(self, sentences: list[Sentence]) -> list[bool]:
        return [not copies for copies in self.index.overlaps_of(sentences)]

    def from_treebank(self, treebank: Treebank) -> Treebank:
        """Return a treebank without duplicates of the held-out sentences. Its test set keeps them."""
        splits, documents, count = dict(treebank.splits), dict(treebank.documents), 0
        for split in [split for split in splits if split != "test"]:
            kept = self._are_other(splits[split])
            if not any(kept):
                raise DataError(f"{treebank.name} has no {split} sentence that is not also in {self.place}.")
            count += kept.count(False)
            splits[split] = list(compress(splits[split], kept))
            documents[split] = list(compress(documents[split], kept))
        if not count:
            return treebank
        version = digest([treebank.version, *(sentence.text for sentence in self.sentences)])
        notice = f"Left out {counted(count, 'sentence')} of {treebank.name}, since {self.place} has duplicates of them."
        return replace(
            treebank, splits=splits, documents=documents, version=version, notices=[*treebank.notices, notice]
        )

    def from_text(self, sentences: list[Sentence]) -> list[Sentence]:
        """Return unlabelled sentences without those that duplicate or overlap the held-out sentences."""
        return list(compress(sentences, self._are_other(sentences)))
