"""Biaffine scoring of arcs and labels (Dozat and Manning 2017)."""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from treeshift.parser.kernels.linear import Linear, product
from treeshift.parser.kernels.row_dots import row_dots
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.dropout import sentence_dropout

_LENGTHS = (1, 2, 3, 4, 5, 7, 10, 15, 25)  # where each class of arc lengths starts


@lru_cache(maxsize=256)
def _distance_classes(width: int, device: torch.device) -> Tensor:
    """Return the class of each arc's length and direction, as [dependent, head]. Arcs from the root have class 0."""
    places = torch.arange(width, device=device)
    offsets = places - places[:, None]
    lengths = torch.bucketize(offsets.abs(), torch.tensor(_LENGTHS, device=device), right=True)
    classes = torch.where(offsets > 0, lengths + len(_LENGTHS), lengths)
    return torch.where(places > 0, classes, 0).to(torch.uint8)


class Roles(NamedTuple):
    """Each token's vectors as arc dependent, arc head, label dependent and label head, all [tokens, width]."""

    arc_dependent: Tensor
    arc_head: Tensor
    label_dependent: Tensor
    label_head: Tensor


def _with_one(vectors: Tensor) -> Tensor:
    return functional.pad(vectors, (0, 1), value=1.0)


def _with_distances(scores: Tensor, by_dependent: Tensor, by_head: Tensor) -> Tensor:
    classes = _distance_classes(scores.shape[1], scores.device).long().expand_as(scores)
    by_dependent, by_head = (each.view(*scores.shape[:2], -1) for each in (by_dependent, by_head))
    return scores + by_dependent.gather(2, classes) + by_head.mT.gather(1, classes)


class RoleMLPs(nn.Module):
    """The four one-layer MLPs for arc and label dependents and heads, computed as one product."""

    def __init__(self, width: int, shape: Architecture) -> None:
        super().__init__()
        self.widths = [shape.arc_dim, shape.arc_dim, shape.label_dim, shape.label_dim]
        self.linear = Linear(width, sum(self.widths))
        self.dropout = shape.mlp_dropout
        self.activation = nn.LeakyReLU(0.1) if shape.head == "dozat" else nn.ELU()
        if shape.init == "orthogonal":
            nn.init.zeros_(self.linear.bias)
            for block in self.linear.weight.detach().split(self.widths):
                nn.init.orthogonal_(block)

    def forward(self, tokens: Tensor, batch: Batch) -> Roles:
        """Map the encoder's [tokens, width] to the four roles."""
        roles = self.activation(self.linear(tokens))
        if self.training:
            roles = sentence_dropout(roles, batch.sentence, len(batch), self.dropout)
        return Roles(*roles.split(self.widths, 1))


class Biaffines(nn.Module):
    """One task's scorers of arcs and labels.

    dozat: zero weights; a bias input on the arc's dependent and on both sides of the label.
    machamp: random weights; bias inputs on both sides of the arc, and a plain bias per label.
    """

    def __init__(self, shape: Architecture, labels: int) -> None:
        super().__init__()
        self.dozat = shape.head == "dozat"
        side = shape.label_dim + 1 if self.dozat else shape.label_dim
        head_width = shape.arc_dim if self.dozat else shape.arc_dim + 1
        self.arc = nn.Parameter(torch.zeros(shape.arc_dim + 1, head_width))
        self.label = nn.Parameter(torch.zeros(side, labels, side))  # [dependent, label, head]
        self.label_bias = None if self.dozat else nn.Parameter(torch.zeros(labels))
        classes = 2 * len(_LENGTHS) + 1
        self.distances = nn.Parameter(torch.zeros(2, shape.arc_dim, classes)) if shape.distances else None
        if self.label_bias is not None:
            nn.init.xavier_uniform_(self.arc)
            for parameter in (self.label, self.label_bias):
                nn.init.uniform_(parameter, -(side**-0.5), side**-0.5)

    def arc_halfway(self, dependents: Tensor) -> Tensor:
        """Multiply the dependents [tokens, width] by the arcs' matrix. Only the product with a head is then left."""
        return product(dependents, self.arc[:-1], self.arc[-1])

    def label_halfway(self, dependents: Tensor) -> Tensor:
        """Multiply the dependents [words, width] by each label's matrix, giving [words, labels * width]."""
        return product(dependents, self.label.flatten(1))

    def arc_scores(self, roles: Roles, batch: Batch) -> list[Tensor]:
        """Return arc scores [sentences, dependent, head] for each length group of the batch.

        Padded heads score -inf.
        """
        tokens = batch.tensor(batch.layout.cells.tokens)
        padding = batch.tensor(batch.layout.cells.padding)
        stretches = batch.layout.stretches
        dependents = self.arc_halfway(roles.arc_dependent)
        heads = roles.arc_head if self.dozat else _with_one(roles.arc_head)
        penalty = dependents.new_zeros(len(padding)).masked_fill(padding, -torch.inf)
        cells = [(last - first) * width for first, last, width in stretches]
        pieces = dependents.index_select(0, tokens), heads.index_select(0, tokens), penalty
        scores = []
        for (first, last, width), left, right, bias in zip(stretches, *(p.split(cells) for p in pieces)):
            shape = last - first, width, -1
            scores.append(torch.baddbmm(bias.view(-1, 1, width), left.view(shape), right.view(shape).mT))
        if self.distances is None:
            return scores
        ends = (roles.arc_dependent, roles.arc_head)
        liked = ((end @ weight).index_select(0, tokens).split(cells) for end, weight in zip(ends, self.distances))
        return list(map(_with_distances, scores, *liked))

    def label_scores(self, roles: Roles, words: Tensor, heads: Tensor) -> Tensor:
        """Return [words, labels], at one head for each word. `words` and `heads` are token numbers."""
        left, right = roles.label_dependent.index_select(0, words), roles.label_head.index_select(0, heads)
        if self.dozat:
            left, right = _with_one(left), _with_one(right)
        halfway = self.label_halfway(left).view(len(words), -1, right.shape[1])
        scores = row_dots(halfway, right)
        return scores if self.label_bias is None else scores + self.label_bias
