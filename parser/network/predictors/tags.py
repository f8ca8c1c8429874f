"""The predictors that give each word one class: UPOS, XPOS, and the whole of FEATS."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Arrays, Batch, Layout
from treeshift.parser.network.parts import Groups
from treeshift.parser.network.vocabulary import Inventory, Targets, Vocabulary
from treeshift.parser.scoring.columns import COLUMN_OF, Accuracy, accuracy, is_annotated_with, known_values
from treeshift.parser.sentence import Annotation, Sentence

MISSING = -100


class Classifier(nn.Module):
    """A hidden layer, shared like the trees' MLPs, under an output layer for each task that has the column.

    A task without the column is annotated by the head of the first one that has it.
    """

    name: ClassVar[str]

    def __init__(self, width: int, shape: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.shape, self.inventories, self.column = shape, vocabulary.outputs[self.name], COLUMN_OF[self.name]
        self.numbers = [{name: n for n, name in enumerate(each["names"])} for each in self.inventories]
        self.taught = [task for task, numbers in enumerate(self.numbers) if numbers]
        layers = len(self.taught[:1] if shape.shared_mlp else self.taught)
        self.hidden = nn.ModuleList(nn.Linear(width, shape.tagger_dim) for _ in range(layers))
        self.heads = nn.ModuleList(nn.Linear(shape.tagger_dim, len(self.numbers[task])) for task in self.taught)

    def optimiser_groups(self) -> Groups:
        return {}

    def layers_of(self, task: int) -> list[nn.Module]:
        if task not in self.taught:
            return []
        head = self.taught.index(task)
        return [self.hidden[0 if self.shape.shared_mlp else head], self.heads[head]]

    def annotator(self, task: int) -> int:
        return task if task in self.taught else self.taught[0]

    def scores(self, tokens: Tensor, batch: Batch, task: int) -> Tensor:
        """[words, classes]"""
        head = self.taught.index(task)
        hidden = self.hidden[0 if self.shape.shared_mlp else head](tokens).index_select(0, batch["word_tokens"])
        hidden = functional.dropout(functional.leaky_relu(hidden, 0.1), self.shape.tagger_dropout, self.training)
        return self.heads[head](hidden).float()

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        if batch.layout.task not in self.taught:
            return tokens.new_zeros(())
        scores = self.scores(tokens, batch, batch.layout.task)
        total = functional.cross_entropy(scores, batch[self.name], ignore_index=MISSING, reduction="sum")
        return self.shape.tagger_weight * total

    def count(self, gold: Sequence[Sentence], system: Sequence[Annotation], task: int) -> Accuracy:
        return accuracy(self.name, gold, system)


class Tags(Classifier):
    @classmethod
    def inventory(cls, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Inventory:
        if not is_annotated_with(sentences, cls.name):
            return {"names": []}
        return {"names": sorted({value for s in sentences for value in known_values(s, cls.name) if value})}

    @staticmethod
    def extended(old: Inventory, new: Inventory) -> Inventory:
        return {"names": list(dict.fromkeys([*old["names"], *new["names"]]))}

    def targets(self, sentence: Sentence, task: int) -> Targets:
        find = self.numbers[task].get
        return {self.name: np.array([find(value, MISSING) for value in known_values(sentence, self.column)])}

    def arrays(self, layout: Layout) -> Arrays:
        return layout.targets(self.name)

    def named_scores(self, tokens: Tensor, batch: Batch) -> tuple[np.ndarray, list[str]]:
        task = self.annotator(batch.layout.task)
        return self.scores(tokens, batch, task).cpu().numpy(), self.inventories[task]["names"]

    def decode(self, tokens: Tensor, batch: Batch) -> list[Annotation]:
        if not self.taught:
            return [{}] * len(batch)
        scores, names = self.named_scores(tokens, batch)
        best = np.array(names, object)[scores.argmax(1)]
        return [{self.column: each.tolist()} for each in batch.layout.by_sentence(best)]


class Upos(Tags):
    name = "upos"


class Xpos(Tags):
    name = "xpos"


class Feats(Tags):
    name = "feats"
