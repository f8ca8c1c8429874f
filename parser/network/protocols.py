"""What a network asks of its parts. Each is also a torch module."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from torch import Tensor, nn

from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.vocabulary import Inventory, Targets, Vocabulary
from treeshift.parser.scoring import Tally
from treeshift.parser.sentence import Annotation, Sentence

Groups = Mapping[str, Sequence[Tensor]]


class NetworkPart(Protocol):
    """A part is an encoder or a predictor."""

    def optimiser_groups(self) -> Groups:
        """Return the parameters that have their own learning rate, by that rate's name. The rest are in "main"."""


class Encoder(NetworkPart, Protocol):
    """An encoder gives each token a vector, which all tasks share."""

    width: int

    def __call__(self, batch: Batch) -> Tensor:
        """Return the tokens' vectors, as [tokens, width]."""


class Predictor(NetworkPart, Protocol):
    """A predictor gives one kind of output, with a head for each task. `tokens` is the encoder's [tokens, width]."""

    def __init__(self, width: int, shape: Architecture, vocabulary: Vocabulary) -> None: ...

    @staticmethod
    def inventory(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Inventory:
        """Return a task's output classes, from its training sentences. They are saved in `vocabulary.outputs`."""

    @staticmethod
    def extended(old: Inventory, new: Inventory) -> Inventory:
        """Return both inventories as one, for a warm start. The old classes keep their places."""

    def layers_of(self, task: int) -> list[nn.Module]:
        """Return the layers that serve a task, for a warm start."""

    def targets(self, sentence: Sentence, task: int) -> Targets:
        """Return the training targets of a sentence."""

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """Return the loss, summed over the batch's words."""

    def decode(self, tokens: Tensor, batch: Batch) -> list[Annotation]:
        """Return the predicted columns of each sentence, in the batch's order."""

    def count(self, gold: Sequence[Sentence], system: Sequence[Annotation], task: int) -> Tally:
        """Return what the predictor got right in these sentences."""
