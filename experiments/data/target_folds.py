"""Cross-validation of a small treebank: every sentence is tested once, with its document and its copies."""

from typing import Any

from treeshift.experiments.data.copies import groups_with_copies
from treeshift.experiments.data.digests import digest, shuffled
from treeshift.experiments.data.parts import Part
from treeshift.experiments.data.treebanks import Treebank
from treeshift.parser.errors import DataError

EVERYTHING = "all"
_DEV_SHARE, _LARGEST_SHARE = 0.1, 1.5  # of the sentences; of a block


class TargetFolds:
    """Fold k tests on block k, takes a tenth of the sentences from block k - 1 as dev, and trains on the rest."""

    def __init__(self, treebank: Treebank, count: int, seed: int) -> None:
        self.name, self.sentences = treebank.name, treebank.splits[EVERYTHING]
        groups, self.notices = groups_with_copies(self.sentences, treebank.documents[EVERYTHING]), []
        if len(groups) < 2 * count or max(map(len, groups)) > _LARGEST_SHARE * len(self.sentences) / count:
            together, groups = groups, groups_with_copies(self.sentences, range(len(self.sentences)))
            if len(groups) > len(together):
                self.notices.append(
                    f"{self.name}'s documents are too few or too large for {count} folds, so they are divided. Its "
                    "scores hold for more text from these documents, and will be lower on others."
                )
        self._units = [groups[index] for index in shuffled(len(groups), "target folds", seed)]
        self._unit_of = {index: number for number, unit in enumerate(self._units) for index in unit}
        self._scorable = [[i for i in unit if not self.sentences[i].partial] for unit in self._units]
        numbers = [number for number, unit in enumerate(self._scorable) if unit]
        if len(numbers) < 2 * count:
            raise DataError(
                f"{self.name} has {len(numbers)} distinct whole trees: too few for pairing.small.folds={count}, "
                f"which needs {2 * count}."
            )
        self._blocks, filled = [list[int]() for _ in range(count)], [0] * count
        for number in sorted(numbers, key=lambda n: -len(self._scorable[n])):  # largest first, each to the emptiest
            emptiest = filled.index(min(filled))
            self._blocks[emptiest].append(number)
            filled[emptiest] += len(self._scorable[number])
        self.version = digest([treebank.version, str([[self._units[n] for n in block] for block in self._blocks])])

    def part(self, fold: Any) -> Part:
        """Return one fold. Its training sentences come in a random order, so that `small_size` takes a sample."""
        held: dict[str, list[int]] = {"dev": [], "test": []}
        if fold != EVERYTHING:
            held["test"] = sorted(index for number in self._blocks[fold] for index in self._scorable[number])
            for number in sorted(self._blocks[fold - 1]):
                if len(held["dev"]) < _DEV_SHARE * len(self.sentences):
                    held["dev"] += self._scorable[number]
        taken = {self._unit_of[index] for chosen in held.values() for index in chosen}
        train = [index for number, unit in enumerate(self._units) if number not in taken for index in unit]
        train_set, dev, test = ([self.sentences[index] for index in chosen] for chosen in (train, *held.values()))
        return Part(self.name, train_set, dev, test, {split: [self._unit_of[i] for i in held[split]] for split in held})
