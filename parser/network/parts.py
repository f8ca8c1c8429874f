"""What a network asks of its parts. Each is also a torch module."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from torch import Tensor, nn

from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch, Collates
from treeshift.parser.network.vocabulary import Inventory, Targets, Vocabulary
from treeshift.parser.scoring import Tally
from treeshift.parser.sentence import Annotation, Sentence

Groups = Mapping[str, Sequence[Tensor]]


class Part(Collates, Protocol):
    def optimiser_groups(self) -> Groups:
        """Its parameters that have a rate of their own, by that rate's name. The rest are in "main"."""


class Encoder(Part, Protocol):
    width: int

    def __call__(self, batch: Batch) -> Tensor:
        """[tokens, width]"""


class Predictor(Part, Protocol):
    """One kind of output, with a head for each task. `tokens` is the encoder's output."""

    def __init__(self, width: int, shape: Architecture, vocabulary: Vocabulary) -> None: ...

    @staticmethod
    def inventory(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Inventory:
        """What a task's head can give, from its training sentences. It is saved in `vocabulary.outputs`."""

    @staticmethod
    def extended(old: Inventory, new: Inventory) -> Inventory:
        """For a warm start: both, with the old classes in their old places."""

    def layers_of(self, task: int) -> list[nn.Module]:
        """For a warm start: those that serve a task."""

    def targets(self, sentence: Sentence, task: int) -> Targets:
        """What to learn from a training sentence."""

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """Summed over the batch's words."""

    def decode(self, tokens: Tensor, batch: Batch) -> list[Annotation]:
        """The columns that it fills, for each sentence in the batch's order."""

    def count(self, gold: Sequence[Sentence], system: Sequence[Annotation], task: int) -> Tally: ...
