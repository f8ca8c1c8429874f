"""The whole network: one shared encoder, and a head per task."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from treeshift.parser.kernels.decoding import best_trees
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.dropout import sentence_dropout
from treeshift.parser.network.encoders.lexical import LexicalEncoder
from treeshift.parser.network.predictors.arc_losses import ARC_LOSSES, NO_HEAD
from treeshift.parser.network.predictors.biaffine import Biaffines, RoleMLPs, Roles
from treeshift.parser.sentence import Tree
from treeshift.parser.vocabulary import Example, Vocabulary

_LABEL_WORDS = 256  # labelled at once on a CPU, so that the half-way product stays in its cache
_PARSE_WORDS = {"cpu": 1500, "cuda": 10_000}


class Network(nn.Module):
    """`encoder` maps a Batch to [tokens, encoder.width]; the default is the lexical one."""

    def __init__(self, shape: Architecture, vocabulary: Vocabulary, encoder: Any = None) -> None:
        super().__init__()
        self.shape, self.vocabulary = shape, vocabulary
        self.label_sets = list(vocabulary.labels.values())
        self.encoder: Any = LexicalEncoder(shape, vocabulary) if encoder is None else encoder
        copies = 1 if shape.shared_mlp else len(self.label_sets)
        self.mlps = nn.ModuleList(RoleMLPs(self.encoder.width, shape) for _ in range(copies))
        self.heads: Any = nn.ModuleList(Biaffines(shape, len(labels.names)) for labels in self.label_sets)
        self.mixed_precision = False

    @property
    def device(self) -> torch.device:
        return self.heads[0].arc.device

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed_precision)

    def _roles(self, batch: Batch) -> Roles:
        tokens = self.encoder(batch)
        if self.training:
            tokens = sentence_dropout(tokens, batch.sentence, len(batch.examples), self.shape.dropout)
        return self.mlps[0 if self.shape.shared_mlp else batch.task](tokens, batch)

    def loss(self, examples: Sequence[Example]) -> Tensor:
        """The arc loss plus the label cross-entropy at the gold head, as a mean over one task's words."""
        batch = Batch(examples, self.device)
        gold = np.concatenate([example.heads for example in batch.examples])
        with self._autocast():
            roles, head = self._roles(batch), self.heads[batch.task]
            arcs = head.arc_scores(roles, batch)
            labels = head.label_scores(roles, batch.word_tokens, batch.head_tokens(gold))
        total = functional.cross_entropy(labels.float(), batch.joined("labels"), reduction="sum")
        cells = [scores.shape[:2].numel() for scores in arcs]
        for scores, wanted in zip(arcs, batch.padded_heads(gold, NO_HEAD).split(cells)):
            total = total + ARC_LOSSES[self.shape.arc_loss](scores, wanted.view(scores.shape[:2]))
        return total / batch.words

    @torch.no_grad()
    def parse(self, examples: Sequence[Example]) -> list[Tree]:
        """Parse one task's examples, in batches of similar length."""
        was_training = self.training
        self.eval()
        order = np.argsort([len(example) for example in examples], kind="stable")
        filled = np.cumsum([len(examples[index]) + 1 for index in order])
        groups = filled // _PARSE_WORDS.get(self.device.type, 1500)
        trees: dict[int, Tree] = {}
        for members in np.split(order, np.flatnonzero(np.diff(groups)) + 1) if len(order) else []:
            batch = Batch([examples[index] for index in members], self.device)
            trees.update(zip(members[batch.order].tolist(), self._parse_batch(batch)))
        self.train(was_training)
        return [trees[index] for index in range(len(examples))]

    def _parse_batch(self, batch: Batch) -> list[Tree]:
        lengths, labels = batch.sizes - 1, self.label_sets[batch.task]
        with self._autocast():
            roles, head = self._roles(batch), self.heads[batch.task]
            heads = np.concatenate(
                [
                    best_trees(scores.float().cpu().numpy(), lengths[part.first : part.last])
                    for part, scores in zip(batch.parts, head.arc_scores(roles, batch))
                ]
            )
            step = _LABEL_WORDS if self.device.type == "cpu" else batch.words
            blocks = zip(batch.word_tokens.split(step), batch.head_tokens(heads).split(step))
            scores = torch.cat([head.label_scores(roles, *block) for block in blocks])
        # Unlike in the papers, a label seen only on the root is never put elsewhere, nor the reverse.
        allowed = np.where(heads[:, None] == 0, labels.on_root, labels.on_word)
        best = np.where(allowed, scores.float().cpu().numpy(), -np.inf).argmax(1)
        cuts = np.cumsum(lengths)[:-1]
        return [
            Tree(some_heads.tolist(), [labels.names[number] for number in numbers.tolist()])
            for some_heads, numbers in zip(np.split(heads, cuts), np.split(best, cuts))
        ]
