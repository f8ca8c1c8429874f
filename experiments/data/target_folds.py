"""Cross-validation of a small treebank: every sentence is tested once, with its document and its duplicates."""

from typing import Any

from treeshift.experiments.data.digests import digest, shuffled
from treeshift.experiments.data.duplicates import groups_with_duplicates
from treeshift.experiments.data.folds import Fold, dealt, in_turn
from treeshift.experiments.data.parts import Part
from treeshift.experiments.data.treebanks import Treebank
from treeshift.parser.errors import DataError

EVERYTHING = "all"
_DEV_SHARE, _LARGEST_SHARE = 0.1, 1.5  # of the sentences; of a block


class TargetFolds:
    """Cross-validation folds of the small treebank.

    Each fold's dev set is a tenth of the sentences, and the rest of its dev block is trained on.
    """

    def __init__(self, treebank: Treebank, count: int, seed: int) -> None:
        self.name, self.sentences = treebank.name, treebank.splits[EVERYTHING]
        groups, self.notices = groups_with_duplicates(self.sentences, treebank.documents[EVERYTHING]), []
        if len(groups) < 2 * count or max(map(len, groups)) > _LARGEST_SHARE * len(self.sentences) / count:
            together, groups = groups, groups_with_duplicates(self.sentences, range(len(self.sentences)))
            if len(groups) > len(together):
                self.notices.append(
                    f"{self.name}'s documents are too few or too large for {count} folds, so they are divided. Its "
                    "scores hold for more text from these documents, and will be lower on others."
                )
        self._units = [groups[index] for index in shuffled(len(groups), "target folds", seed)]
        self._unit_of = [0] * len(self.sentences)
        for number, unit in enumerate(self._units):
            for index in unit:
                self._unit_of[index] = number
        self._scorable = [[i for i in unit if not self.sentences[i].partial] for unit in self._units]
        numbers = [number for number, unit in enumerate(self._scorable) if unit]
        if len(numbers) < 2 * count:
            raise DataError(
                f"{self.name} has {len(numbers)} distinct whole trees: too few for pairing.small.folds={count}, "
                f"which needs {2 * count}."
            )
        self._blocks = dealt(numbers, [len(self._scorable[number]) for number in numbers], count)
        self.version = digest([treebank.version, str([[self._units[n] for n in block] for block in self._blocks])])

    def part(self, fold: Any) -> Part:
        """Return one fold. Its training sentences come in a random order, so that `small_size` takes a sample."""
        dev: list[int] = []
        test: list[int] = []
        if fold != EVERYTHING:
            _, dev_block, test_block = in_turn(self._blocks, fold)
            test = sorted(index for number in test_block for index in self._scorable[number])
            for number in sorted(dev_block):
                if len(dev) < _DEV_SHARE * len(self.sentences):
                    dev += self._scorable[number]
        taken = {self._unit_of[index] for index in (*dev, *test)}
        train = [index for number, unit in enumerate(self._units) if number not in taken for index in unit]
        return Fold(train, dev, test).part(self.name, self.sentences, self._unit_of)
