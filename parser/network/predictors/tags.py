"""The predictors that give each word one class: UPOS and XPOS, and what FEATS and lemmas build on."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from treeshift.parser.kernels.linear import Linear
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.dropout import Dropout
from treeshift.parser.network.protocols import Groups
from treeshift.parser.network.vocabulary import Inventory, Targets, Vocabulary
from treeshift.parser.scoring.columns import COLUMN_OF, Accuracy, accuracy, is_annotated_with, known_values
from treeshift.parser.sentence import Annotation, Sentence

MISSING = -100


class Classifier(nn.Module):
    """A per-word classifier, with a shared hidden layer and an output layer for each task that annotates its column.

    A task without the column is annotated by the head of the first one that has it.
    """

    name: ClassVar[str]

    def __init__(self, width: int, shape: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.shape, self.inventories, self.column = shape, vocabulary.outputs[self.name], COLUMN_OF[self.name]
        self.numbers = [{name: n for n, name in enumerate(each["names"])} for each in self.inventories]
        self.annotated_tasks = [task for task, numbers in enumerate(self.numbers) if numbers]
        layers = len(self.annotated_tasks[:1] if shape.shared_mlp else self.annotated_tasks)
        self.dropout = Dropout(shape.tagger_dropout)
        self.hidden = nn.ModuleList(Linear(width, shape.tagger_dim) for _ in range(layers))
        self.heads = nn.ModuleList(Linear(shape.tagger_dim, len(self.numbers[task])) for task in self.annotated_tasks)

    def optimiser_groups(self) -> Groups:
        """Return no groups, since all its parameters learn at the main rate."""
        return {}

    def layers_of(self, task: int) -> list[nn.Module]:
        """Return the hidden layer and the output layer of a task, if it has the column."""
        if task not in self.annotated_tasks:
            return []
        head = self.annotated_tasks.index(task)
        return [self.hidden[0 if self.shape.shared_mlp else head], self.heads[head]]

    def annotating_task(self, task: int) -> int:
        """Return the task whose output layer predicts this column for a task, which may not annotate it itself."""
        return task if task in self.annotated_tasks else self.annotated_tasks[0]

    def states(self, tokens: Tensor, batch: Batch, task: int) -> Tensor:
        """Map the encoder's [tokens, width] to the hidden layer's [words, tagger_dim]."""
        layer = self.hidden[0 if self.shape.shared_mlp else self.annotated_tasks.index(task)]
        hidden = layer(tokens).index_select(0, batch.word_tokens)
        return self.dropout(functional.leaky_relu(hidden, 0.1))

    def head_of(self, task: int) -> nn.Module:
        """Return a task's output layer."""
        return self.heads[self.annotated_tasks.index(task)]

    def scores(self, tokens: Tensor, batch: Batch, task: int) -> Tensor:
        """Map the encoder's [tokens, width] to one task's [words, classes]."""
        return self.head_of(task)(self.states(tokens, batch, task)).float()

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """Return the weighted cross-entropy, summed over the words whose class is known."""
        if batch.layout.task not in self.annotated_tasks:
            return tokens.new_zeros(())
        scores = self.scores(tokens, batch, batch.layout.task)
        gold = batch.tensor(batch.layout.target(self.name))
        total = functional.cross_entropy(scores, gold, ignore_index=MISSING, reduction="sum")
        return self.shape.tagger_weight * total

    def count(self, gold: Sequence[Sentence], system: Sequence[Annotation], task: int) -> Accuracy:
        """Return the accuracy of its column."""
        return accuracy(self.name, gold, system)


class Tags(Classifier):
    """A classifier whose classes are the column's own values."""

    @classmethod
    def inventory(cls, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Inventory:
        """Return the values that occur, or none if too few sentences have the column."""
        if not is_annotated_with(sentences, cls.name):
            return {"names": []}
        return {"names": sorted({value for s in sentences for value in known_values(s, cls.name) if value})}

    @staticmethod
    def extended(old: Inventory, new: Inventory) -> Inventory:
        """Return both inventories as one, with the old values in their old places."""
        return {"names": list(dict.fromkeys([*old["names"], *new["names"]]))}

    def targets(self, sentence: Sentence, task: int) -> Targets:
        """Return each word's class, or MISSING."""
        find = self.numbers[task].get
        return {self.name: np.array([find(value, MISSING) for value in known_values(sentence, self.column)])}

    def named_scores(self, tokens: Tensor, batch: Batch) -> tuple[np.ndarray, list[str]]:
        """Return the scores [words, classes], and the names of the classes."""
        task = self.annotating_task(batch.layout.task)
        return self.scores(tokens, batch, task).cpu().numpy(), self.inventories[task]["names"]

    def decode(self, tokens: Tensor, batch: Batch) -> list[Annotation]:
        """Return each sentence's best values, or nothing if no task has the column."""
        if not self.annotated_tasks:
            return [{}] * len(batch)
        scores, names = self.named_scores(tokens, batch)
        best = np.array(names, object)[scores.argmax(1)]
        return [{self.column: each.tolist()} for each in batch.layout.by_sentence(best)]


class Upos(Tags):
    """A predictor of universal part-of-speech tags."""

    name = "upos"


class Xpos(Tags):
    """A predictor of a treebank's own part-of-speech tags."""

    name = "xpos"
