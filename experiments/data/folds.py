"""Cross-validation folds within each domain. They never depend on the training seed."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from treeshift.experiments.data.copies import wording
from treeshift.experiments.data.digests import digest, shuffled
from treeshift.experiments.data.domains import Collection, Domain
from treeshift.parser.errors import DataError, MissingDataError
from treeshift.parser.formats.textfile import numbered_lines


@dataclass(frozen=True)
class Fold:
    """A fold has positions in a domain's sentences. `withheld` is the rest of the test documents."""

    train: list[int]
    dev: list[int]
    test: list[int]
    withheld: list[int]


class Folds:
    """Fold k tests on block k, takes block k - 1 as dev, and trains on the rest.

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
        """Return as many training sentences as without the leak, with the withheld ones replacing others."""
        fold = self.fold(name, number)
        mixed = [*fold.withheld, *fold.train][: len(fold.train)]
        return [mixed[index] for index in shuffled(len(mixed), "leak", self.seed, name, number)]

    def _by_sentence(self, name: str, number: int) -> Fold:
        chosen, size = self.chosen[name], len(self.chosen[name])
        blocks = [chosen[k * size // self.count : (k + 1) * size // self.count] for k in range(self.count)]
        dev = (number - 1) % self.count
        train = [index for k, block in enumerate(blocks) if k not in (number, dev) for index in block]
        return Fold(train, blocks[dev], blocks[number], [])

    def _by_document(self, name: str, number: int) -> Fold:
        domain = self.collection.domains[name]
        sizes = Counter(domain.documents[index] for index in self.chosen[name])
        filled, block_of = [0] * self.count, {}
        for document, size in sizes.most_common():  # largest first, each to the emptiest block
            block_of[document] = filled.index(min(filled))
            filled[block_of[document]] += size
        fold, dealt = Fold([], [], [], []), [0] * self.count
        for index in sorted(self.chosen[name]):
            block = block_of[domain.documents[index]]
            distance, half = (block - number) % self.count, dealt[block] % 2
            dealt[block] += 1
            if distance < 2 and half != distance:
                fold.withheld.append(index)
            elif 2 <= distance < self.count - 1:
                fold.train.append(index)
            elif index not in self._repeated[name]:
                (fold.test if distance < 2 else fold.dev).append(index)
        if not (fold.dev and fold.test):
            raise DataError(f"Fold {number} of {name} has no dev or test sentence that is not a repeat.")
        rank = {index: place for place, index in enumerate(self.chosen[name])}
        fold.train.sort(key=rank.__getitem__)  # so that small_size takes a sample of all its documents
        return fold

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
