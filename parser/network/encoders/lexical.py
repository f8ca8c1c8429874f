"""The encoder that is trained from scratch: embeddings, then a BiLSTM."""

import torch
from torch import Tensor, nn

from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.encoders.layer_mix import LayerMix
from treeshift.parser.network.encoders.lstm import BiLSTM
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.encoders.spelling import Spelling
from treeshift.parser.network.protocols import Groups
from treeshift.parser.network.vocabulary import Vocabulary


def _table(rows: int, width: int, std: float, *, sparse: bool = False) -> nn.Embedding:
    table = nn.Embedding(rows, width, sparse=sparse)
    nn.init.normal_(table.weight, std=std)
    return table


class LexicalEncoder(nn.Module):
    """An encoder that runs a BiLSTM over words. It may add tags, spelling, a transformer's layers and domains."""

    def __init__(self, shape: Architecture, vocabulary: Vocabulary, pretrained: Pretrained | None = None) -> None:
        super().__init__()
        self.shape, std = shape, shape.embedding_std
        self.words = _table(len(vocabulary.word_index), shape.word_dim, std, sparse=shape.sparse_words)
        self.tags = _table(len(vocabulary.tag_index), shape.tag_dim, std) if shape.tag_dim else None
        self.spelling = Spelling(vocabulary, shape) if shape.char_dim else None
        self.frozen = LayerMix(shape, pretrained) if shape.frozen_model or pretrained else None
        self.domains = _table(len(vocabulary.domains), shape.domain_dim, std) if shape.domain_dim else None
        spelled = self.spelling.width if self.spelling else 0
        width = shape.word_dim + shape.tag_dim + spelled + shape.frozen_dim + shape.domain_dim
        self.lstm = BiLSTM(width, shape)
        self.width = self.lstm.width + width if shape.skip else self.lstm.width

    def optimiser_groups(self) -> Groups:
        """Return the word vectors and any transformer's parameters, which have their own learning rates."""
        thawed = self.frozen and self.frozen.pretrained
        return {"words": [self.words.weight], "encoder": list(thawed.parameters()) if thawed else []}

    def embed(self, batch: Batch) -> Tensor:
        """Return the BiLSTM's input [tokens, width]: the word, then its other features, then its domain."""
        groups = [self.words(batch.words)]
        features = [module(batch) for module in (self.spelling, self.frozen) if module is not None]
        if self.tags is not None:
            features.insert(0, self.tags(batch.tags))
        if features:
            groups.append(torch.cat(features, 1))
        if self.training and self.shape.embedding_dropout:
            # Whole vectors are dropped, independently; a lone survivor is doubled.
            noise = torch.rand(len(groups), len(groups[0]), 1, device=groups[0].device)
            kept = (noise >= self.shape.embedding_dropout).float()
            scales = kept * len(groups) / kept.sum(0).clamp(min=1)
            groups = [group * scale for group, scale in zip(groups, scales)]
        if self.domains is not None:
            groups.append(self.domains(batch.domains))
        return torch.cat(groups, 1)

    def forward(self, batch: Batch) -> Tensor:
        """Return the tokens' vectors, as [tokens, width]."""
        inputs = self.embed(batch)
        states = self.lstm(inputs, batch)
        return torch.cat([states, inputs], 1) if self.shape.skip else states
