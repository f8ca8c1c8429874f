"""The predictor of heads and relations."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from treeshift.parser.kernels.decoding import best_trees
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch, Layout
from treeshift.parser.network.predictors.arc_losses import ARC_LOSSES, NO_HEAD, PARTIAL_ARC_LOSSES
from treeshift.parser.network.predictors.biaffine import Biaffines, RoleMLPs, Roles
from treeshift.parser.network.protocols import Groups
from treeshift.parser.network.vocabulary import Inventory, Targets, Vocabulary
from treeshift.parser.scoring import Counts, count, universal
from treeshift.parser.sentence import UNKNOWN_HEAD, Annotation, Sentence, Tree

_LABEL_WORDS = 256  # labelled at once on a CPU, so that the half-way product stays in its cache


def _labels(sentence: Sentence, subtypes: bool) -> Sequence[str]:
    return sentence.labels if subtypes else [universal(label) for label in sentence.labels]


def _in_cells(heads: np.ndarray, layout: Layout) -> np.ndarray:
    """Spread the heads [words] over [cells], with NO_HEAD at the roots and the padding."""
    by_token = np.full(len(layout.position), NO_HEAD)
    by_token[layout.position > 0] = heads
    return np.where(layout.cells.padding, NO_HEAD, by_token[layout.cells.tokens])


class TreeScores(NamedTuple):
    """One network's scores for a batch. Labels are scored only once the heads are chosen."""

    arcs: list[np.ndarray]  # [sentences, dependent, head], for each of a batch's stretches
    labels: Callable[[np.ndarray], np.ndarray]  # from each word's head to [words, labels]
    names: Sequence[str]


def best_heads(arcs: Sequence[np.ndarray], layout: Layout) -> np.ndarray:
    """Return each word's head [words] in its sentence's best tree. `arcs` has the scores of each length group."""
    stretches = zip(arcs, layout.stretches)
    return np.concatenate([best_trees(scores, layout.sizes[first:last] - 1) for scores, (first, last, _) in stretches])


def annotations_of(heads: np.ndarray, labels: np.ndarray, layout: Layout) -> list[Annotation]:
    """Return each sentence's columns, from the heads and labels [words] of a batch."""
    pairs = zip(layout.by_sentence(heads), layout.by_sentence(labels))
    return [Tree(some_heads.tolist(), some_labels.tolist()).columns() for some_heads, some_labels in pairs]


class Trees(nn.Module):
    """A predictor of heads and relations, by biaffine scorers for each task."""

    def __init__(self, width: int, shape: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.shape, self.subtypes, self.labels = shape, vocabulary.subtypes, vocabulary.outputs["trees"]
        self._numbers = [{name: n for n, name in enumerate(labels["names"])} for labels in self.labels]
        self.mlps = nn.ModuleList(RoleMLPs(width, shape) for _ in range(1 if shape.shared_mlp else len(self.labels)))
        self.heads = nn.ModuleList(Biaffines(shape, len(labels["names"])) for labels in self.labels)

    @staticmethod
    def inventory(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Inventory:
        """Return the relations, and whether each was seen on the root and on other words."""
        arcs = (arc for s in sentences for arc in zip(s.heads, _labels(s, vocabulary.subtypes)))
        seen = {(label, head == 0) for head, label in arcs if head != UNKNOWN_HEAD and label != "_"}
        names = sorted({label for label, _ in seen})
        on_root, on_word = ([(name, root) in seen for name in names] for root in (True, False))
        return {"names": names, "on_root": on_root, "on_word": on_word}

    def optimiser_groups(self) -> Groups:
        """Return no groups, since all its parameters learn at the main rate."""
        return {}

    def targets(self, sentence: Sentence, task: int) -> Targets:
        """Return each word's head and the class of its relation, with NO_HEAD where they are unknown."""
        numbers = self._numbers[task]
        heads = np.array(sentence.heads)
        labels = [numbers.get(label, NO_HEAD) for label in _labels(sentence, self.subtypes)]
        known = heads != UNKNOWN_HEAD  # a label is scored at its head, so it is of no use without one
        return {"head": np.where(known, heads, NO_HEAD), "deprel": np.where(known, labels, NO_HEAD)}

    def _scorers(self, tokens: Tensor, batch: Batch) -> tuple[Roles, Biaffines]:
        task = batch.layout.task
        return self.mlps[0 if self.shape.shared_mlp else task](tokens, batch), cast(Biaffines, self.heads[task])

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """Return the arc loss plus the labels' cross-entropy at the gold heads, summed over the words."""
        layout = batch.layout
        roles, scorer = self._scorers(tokens, batch)
        gold_heads = layout.target("head")
        arcs = scorer.arc_scores(roles, batch)

        head_tokens = batch.tensor(layout.head_tokens(gold_heads.clip(min=0)))
        labels = scorer.label_scores(roles, batch.word_tokens, head_tokens)
        gold_labels = batch.tensor(layout.target("deprel"))
        total = functional.cross_entropy(labels.float(), gold_labels, ignore_index=NO_HEAD, reduction="sum")

        arc_losses = PARTIAL_ARC_LOSSES if NO_HEAD in gold_heads else ARC_LOSSES
        gold_cells = batch.tensor(_in_cells(gold_heads, layout)).split([scores.shape[:2].numel() for scores in arcs])
        for scores, gold in zip(arcs, gold_cells):
            total = total + arc_losses[self.shape.arc_loss](scores, gold.view(scores.shape[:2]))
        return total

    def scores(self, tokens: Tensor, batch: Batch) -> TreeScores:
        """Score all the arcs of a batch, from the encoder's [tokens, width]."""
        layout, (roles, head) = batch.layout, self._scorers(tokens, batch)
        labels = self.labels[layout.task]

        def label_scores(heads: np.ndarray) -> np.ndarray:
            step = _LABEL_WORDS if tokens.device.type == "cpu" else layout.words
            head_tokens = batch.tensor(layout.head_tokens(heads))
            blocks = zip(batch.word_tokens.split(step), head_tokens.split(step))
            scores = torch.cat([head.label_scores(roles, *block) for block in blocks])
            # Unlike in the papers, a label seen only on the root is never put elsewhere, nor the reverse.
            allowed = np.where(heads[:, None] == 0, labels["on_root"], labels["on_word"])
            return np.where(allowed, scores.float().cpu().numpy(), -np.inf)

        arcs = [scores.float().cpu().numpy() for scores in head.arc_scores(roles, batch)]
        return TreeScores(arcs, label_scores, labels["names"])

    def decode(self, tokens: Tensor, batch: Batch) -> list[Annotation]:
        """Return each sentence's best tree."""
        scores = self.scores(tokens, batch)
        heads = best_heads(scores.arcs, batch.layout)
        return annotations_of(heads, np.array(scores.names, object)[scores.labels(heads).argmax(1)], batch.layout)

    @staticmethod
    def extended(old: Inventory, new: Inventory) -> Inventory:
        """Return both inventories as one, with the old relations in their old places."""
        names = list(dict.fromkeys([*old["names"], *new["names"]]))
        seen = {
            place: {name for each in (old, new) for name, there in zip(each["names"], each[place]) if there}
            for place in ("on_root", "on_word")
        }
        return {"names": names} | {place: [name in found for name in names] for place, found in seen.items()}

    def layers_of(self, task: int) -> list[nn.Module]:
        """Return a task's MLPs and its scorers."""
        return [self.mlps[0 if self.shape.shared_mlp else task], self.heads[task]]

    def count(self, gold: Sequence[Sentence], system: Sequence[Annotation], task: int) -> Counts:
        """Return the attachment counts."""
        return count(gold, [Tree.of(annotation) for annotation in system])
