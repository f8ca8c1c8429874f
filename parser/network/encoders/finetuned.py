"""The encoder that fine-tunes a transformer."""

import torch
from torch import Tensor, nn

from treeshift.parser.network.batch import Batch
from treeshift.parser.network.encoders.pretrained import Pretrained


class FineTunedEncoder(nn.Module):
    """The last layer, averaged over each word's pieces, with a learned vector for the root."""

    def __init__(self, pretrained: Pretrained, domains: int = 0) -> None:
        super().__init__()
        self.pretrained, self.width = pretrained, pretrained.width
        self.root = nn.Parameter(torch.randn(self.width))
        self.domains = nn.Parameter(torch.zeros(domains, self.width)) if domains else None

    def forward(self, batch: Batch) -> Tensor:
        tokens = self.pretrained([example.forms for example in batch.examples])[0]
        tokens = tokens.index_copy(0, batch.tensor(batch.starts), self.root.expand(len(batch.starts), -1))
        return tokens if self.domains is None else tokens + self.domains.index_select(0, batch.domains)
