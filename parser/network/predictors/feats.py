"""The predictor of FEATS: a class for each bundle that training had, and single features for new bundles."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.kernels.linear import Linear
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.predictors.tags import MISSING, Tags
from treeshift.parser.network.vocabulary import Inventory, Vocabulary
from treeshift.parser.scoring.columns import sorted_features
from treeshift.parser.sentence import Annotation, Sentence

_WEIGHT = 0.5  # of the single features' loss
_LEAD = 2.0  # in log-odds, which a new bundle needs over the best class
_SURE = 0.999  # the probability of a class at which no new bundle is looked for


def _pairs(bundle: str) -> dict[str, str]:
    return {} if bundle == "_" else {feature.partition("=")[0]: feature for feature in bundle.split("|")}


class _Features:
    """One task's single features, such as `Case=Nom`. `Case=` stands for having no case."""

    def __init__(self, inventory: Inventory) -> None:
        self.names: list[str] = inventory.get("features", [])
        attributes = [name.partition("=")[0] for name in self.names]
        self.attributes = list(dict.fromkeys(attributes))
        self.groups = [[n for n, own in enumerate(attributes) if own == attribute] for attribute in self.attributes]
        number = {name: n for n, name in enumerate(self.names)}
        rows = [[number[own.get(a, f"{a}=")] for a in self.attributes] for own in map(_pairs, inventory["names"])]
        self.of_class = np.array(rows, int).reshape(len(rows), len(self.attributes))  # [classes, attributes]
        self.apart = np.where(np.array(attributes)[:, None] == np.array(self.attributes), 1, 0).astype(np.float32)

    def bundle(self, chosen: Sequence[int]) -> str:
        """Return the value of FEATS that has these features."""
        present = [self.names[number] for number in chosen if not self.names[number].endswith("=")]
        return sorted_features("|".join(present)) or "_"


class Feats(Tags):
    """A predictor of a word's morphological features."""

    name = "feats"

    def __init__(self, width: int, shape: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__(width, shape, vocabulary)
        self.features = [_Features(inventory) for inventory in self.inventories]
        sizes = {str(task): len(own.names) for task, own in enumerate(self.features) if own.names}
        self.feature_heads = nn.ModuleDict({task: Linear(shape.tagger_dim, size) for task, size in sizes.items()})

    @classmethod
    def inventory(cls, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Inventory:
        """Return the FEATS values (bundles) that occur, and their individual features."""
        names = super().inventory(sentences, vocabulary)["names"]
        return {"names": names, "features": _features_of(names)}

    @staticmethod
    def extended(old: Inventory, new: Inventory) -> Inventory:
        """Return both inventories as one, with the old bundles and features in their old places."""
        names = Tags.extended(old, new)["names"]
        return {"names": names, "features": list(dict.fromkeys([*old.get("features", []), *_features_of(names)]))}

    def layers_of(self, task: int) -> list[nn.Module]:
        """Return a task's layers, with that of its single features last."""
        own = [self.feature_heads[str(task)]] if str(task) in self.feature_heads else []
        return [*super().layers_of(task), *own]

    def _feature_scores(self, hidden: Tensor, batch: Batch, task: int) -> Tensor:
        """Return [words, features] of log probabilities, each among the features of its own attribute."""
        scores = self.feature_heads[str(task)](hidden).float().clamp(-30, 30)
        apart = batch.tensor(self.features[task].apart)  # [features, attributes]
        with torch.autocast(scores.device.type, enabled=False):
            return scores - (scores.exp() @ apart).log() @ apart.T

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """Return the weighted cross-entropy of the bundles and of the single features."""
        task = batch.layout.task
        if str(task) not in self.feature_heads:
            return super().loss(tokens, batch)
        hidden, gold = self.states(tokens, batch, task), batch.layout.target(self.name)
        bundles = self.head_of(task)(hidden).float()
        of_bundles = nn.functional.cross_entropy(bundles, batch.tensor(gold), ignore_index=MISSING, reduction="sum")
        chosen = batch.tensor(self.features[task].of_class[gold.clip(min=0)])
        is_known = batch.tensor((gold != MISSING).astype(np.float32))
        of_features = -(self._feature_scores(hidden, batch, task).gather(1, chosen).sum(1) * is_known).sum()
        return self.shape.tagger_weight * (of_bundles + _WEIGHT * of_features) / (1 + _WEIGHT)

    def decode(self, tokens: Tensor, batch: Batch) -> list[Annotation]:
        """Return each word's best FEATS.

        An unseen combination is chosen only if its features are clearly more probable.
        """
        task = self.annotating_task(batch.layout.task) if self.annotated_tasks else None
        if task is None or str(task) not in self.feature_heads:
            return super().decode(tokens, batch)
        hidden, features = self.states(tokens, batch, task), self.features[task]
        probabilities, classes = (each.cpu().numpy() for each in self.head_of(task)(hidden).float().softmax(1).max(1))
        best = np.array(self.inventories[task]["names"], object)[classes]
        unsure = np.flatnonzero(probabilities < _SURE)
        scores = self._feature_scores(hidden[batch.tensor(unsure)], batch, task).cpu().numpy()
        free = np.stack([np.array(group)[scores[:, group].argmax(1)] for group in features.groups], 1)
        leads = np.take_along_axis(scores, free, 1) - np.take_along_axis(scores, features.of_class[classes[unsure]], 1)
        for row in np.flatnonzero(leads.sum(1) > _LEAD).tolist():
            best[unsure[row]] = features.bundle(free[row].tolist())
        return [{self.column: each.tolist()} for each in batch.layout.by_sentence(best)]


def _features_of(bundles: Sequence[str]) -> list[str]:
    pairs = [_pairs(bundle) for bundle in bundles]
    return sorted({name for own in pairs for attribute, feature in own.items() for name in (feature, f"{attribute}=")})
