"""A transformer's last layers as one more input of the BiLSTM."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.kernels.linear import Linear
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.dropout import sentence_dropout
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.vocabulary import Example

_SAMPLE = 200  # sentences
_FARTHEST = 5.0  # spreads from the mean; special tokens lie hundreds away


class LayerMix(nn.Module):
    """A learned softmax mix of layers, scaled and projected.

    Without `pretrained`, the examples bring their features.
    """

    centre: Tensor
    precision: Tensor

    def __init__(self, shape: Architecture, pretrained: Pretrained | None) -> None:
        super().__init__()
        self.shape, self.pretrained = shape, pretrained
        self.mix = nn.Parameter(torch.zeros(shape.frozen_layers))
        self.scale = nn.Parameter(torch.ones(()))
        self.projection = Linear(shape.frozen_width, shape.frozen_dim, bias=False)
        if shape.standardise:
            self.register_buffer("centre", torch.zeros(shape.frozen_layers, shape.frozen_width))
            self.register_buffer("precision", torch.ones(shape.frozen_layers, shape.frozen_width))

    @torch.no_grad()
    def measure(self, examples: Sequence[Example]) -> None:
        """Compute each layer's mean and standard deviation, for standardising the features."""
        sample = examples[:: 1 + len(examples) // _SAMPLE]
        if self.pretrained is None:
            words = torch.from_numpy(np.concatenate([np.asarray(example.features)[1:] for example in sample])).float()
        else:
            found = (self.pretrained.vectors([e.forms], len(self.mix), self.shape.frozen_pieces) for e in sample)
            words = torch.cat([vectors.transpose(0, 1)[1:] for vectors in found])
        self.centre.copy_(words.mean(0))
        self.precision.copy_(1 / words.std(0, correction=0).clamp(min=1e-3))

    def forward(self, batch: Batch) -> Tensor:
        """Return the mixed and projected layers, as [tokens, frozen_dim]."""
        examples = batch.layout.examples
        if self.pretrained is None:
            layers = batch.tensor(np.concatenate([np.asarray(example.features) for example in examples])).float()
        else:
            sentences = [example.forms for example in examples]
            layers = self.pretrained.vectors(sentences, len(self.mix), self.shape.frozen_pieces).transpose(0, 1)
        if self.shape.standardise:
            layers = layers.sub_(self.centre).mul_(self.precision).clamp_(-_FARTHEST, _FARTHEST)
        mixed = (self.scale * self.mix.softmax(0)) @ layers
        if self.training:
            mixed = sentence_dropout(mixed, batch.sentence, len(batch), self.shape.frozen_dropout)
        return self.projection(mixed)
