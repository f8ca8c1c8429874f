"""Cross-validation within each domain of a corpus."""

from collections import Counter
from itertools import chain
from pathlib import Path

from treeshift.analysis.records.conditions import split_by
from treeshift.experiments.data.digests import digest, shuffled
from treeshift.experiments.data.domains import Collection, Domain
from treeshift.experiments.data.duplicates import wording
from treeshift.experiments.data.folds import Fold, cut, dealt, in_turn
from treeshift.parser.errors import DataError, MissingDataError
from treeshift.parser.formats.textfile import numbered_lines


class CorpusFolds:
    """A corpus's folds, by sentence, by the authors' lists or by document.

    By document, blocks are whole documents, each dealt into two halves. Fold k tests on the first
    half of block k and the second of block k + 1, and withholds their other halves. So every
    sentence is tested once, and leakage can be measured on an unchanged test set.
    """

    def __init__(
        self,
        collection: Collection,
        kind: str,
        *,
        count: int,
        size: int | None,
        seed: int,
        lists: Path | None,
    ) -> None:
        self.collection, self.kind, self.count, self.seed = collection, kind, count, seed
        self.chosen = {
            name: _listed(name, domain, lists)
            if kind == "authors" and lists
            else shuffled(len(domain.sentences), "folds", seed, name)[:size]
            for name, domain in collection.domains.items()
        }
        for name, chosen in self.chosen.items():
            documents = {collection.domains[name].documents[index] for index in chosen}
            if kind == "document" and len(documents) < count:
                raise DataError(
                    f"{name} has {len(documents)} documents: too few for pairing.n_folds={count}. Lower that, or "
                    "set folds=sentence, which tests on the documents that it trains on."
                )
            if len(chosen) < count:
                raise DataError(f"{name} has {len(chosen)} sentences: too few for pairing.n_folds={count}.")
        self._repeated = self._repeats() if kind == "document" else {}
        self.version = digest([collection.version, kind, str(count), str(seed), str(self.chosen)])
        self._folds: dict[tuple[str, int], Fold] = {}

    def fold(self, name: str, number: int) -> Fold:
        """Return one fold of the domain of that name."""
        if (name, number) not in self._folds:
            build = self._by_document if self.kind == "document" else self._by_sentence
            self._folds[name, number] = build(name, number)
        return self._folds[name, number]

    def leaky_train(self, name: str, number: int) -> list[int]:
        """Return a training set of the usual size that includes sentences from the test documents."""
        fold = self.fold(name, number)
        mixed = [*fold.withheld, *fold.train][: len(fold.train)]
        return [mixed[index] for index in shuffled(len(mixed), "leak", self.seed, name, number)]

    def _by_sentence(self, name: str, number: int) -> Fold:
        return Fold(*in_turn(cut(self.chosen[name], self.count), number))

    def _by_document(self, name: str, number: int) -> Fold:
        chosen, documents = self.chosen[name], self.collection.domains[name].documents
        groups = list(split_by(chosen, documents.__getitem__).values())
        blocks = [sorted(chain.from_iterable(block)) for block in dealt(groups, list(map(len, groups)), self.count)]
        rest, dev, own = in_turn(blocks, number)
        following = blocks[(number + 1) % self.count]
        test = sorted(own[::2] + following[1::2])
        withheld = sorted(own[1::2] + following[::2])
        dev, test = ([index for index in split if index not in self._repeated[name]] for split in (dev, test))
        if not (dev and test):
            raise DataError(f"Fold {number} of {name} has no dev or test sentence that is not a repeat.")
        trained = set(rest) - set(following)
        train = [index for index in chosen if index in trained]  # in their random order, so that small_size samples
        return Fold(train, dev, test, withheld)

    def _repeats(self) -> dict[str, set[int]]:
        texts = {
            name: {index: wording(self.collection.domains[name].sentences[index]) for index in chosen}
            for name, chosen in self.chosen.items()
        }
        times = Counter(text for domain in texts.values() for text in domain.values())
        return {name: {i for i, text in domain.items() if times[text] > 1} for name, domain in texts.items()}


def _listed(name: str, domain: Domain, folder: Path) -> list[int]:
    """Read a file of sentence ids in fold order, which is named for the domain as Striebel et al. name theirs."""
    candidates = [folder / f"{stem}.txt" for stem in (name, f"GUM_{name}", name.removesuffix("s"))]
    path = next((path for path in candidates if path.exists()), None)
    if path is None:
        raise MissingDataError(f"folds_dir: {folder} has no list of sentence ids for {name} ({name}.txt).")
    position = {sentence.comment("sent_id"): index for index, sentence in enumerate(domain.sentences)}
    chosen: dict[int, None] = {}
    for number, line in numbered_lines(path):
        if identifier := line.strip():
            if identifier not in position or position[identifier] in chosen:
                fault = "is listed twice" if identifier in position else f"is not a sentence of {name}"
                raise DataError(f"{path}, line {number}: {identifier[:80]!r} {fault}.")
            chosen[position[identifier]] = None
    return list(chosen)
