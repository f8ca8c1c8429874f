"""The encoder that fine-tunes a transformer."""

import torch
from torch import Tensor, nn

from treeshift.parser.network.batch import Batch
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.protocols import Groups


class FineTunedEncoder(nn.Module):
    """An encoder that pools a transformer's last layer over each word's subwords. The root has a learned vector."""

    def __init__(self, pretrained: Pretrained, domains: int = 0) -> None:
        super().__init__()
        self.pretrained, self.width = pretrained, pretrained.width
        self.root = nn.Parameter(torch.randn(self.width))
        self.domains = nn.Parameter(torch.zeros(domains, self.width)) if domains else None

    def optimiser_groups(self) -> Groups:
        """Return the transformer's parameters, which have their own learning rate."""
        return {"encoder": list(self.pretrained.parameters())}

    def forward(self, batch: Batch) -> Tensor:
        """Return the tokens' vectors, as [tokens, width]."""
        tokens = self.pretrained.vectors([example.forms for example in batch.layout.examples])[0]
        tokens = tokens.index_copy(0, batch.tensor(batch.layout.starts), self.root.expand(len(batch), -1))
        return tokens if self.domains is None else tokens + self.domains.index_select(0, batch.domains)
