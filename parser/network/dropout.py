"""Dropout, also with one mask per sentence (Gal and Ghahramani 2016)."""

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.kernels.linear import BFLOAT16


def dropout_mask(like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor:
    """Return a random mask of that shape, scaled so that its mean is 1, with the type and device of `like`."""
    return torch.rand(shape, device=like.device).ge_(rate).to(like.dtype).div_(1 - rate)


class Dropout(nn.Dropout):
    """torch's dropout. A CPU's generator is slow, so in mixed precision each draw of 64 bits serves four units."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Drop units independently."""
        if not (self.training and inputs.is_cpu and BFLOAT16.get() and 0 < self.p < 1):
            return super().forward(inputs)
        draws = torch.empty(-(-inputs.numel() // 4), dtype=torch.int64).random_(-(1 << 63), None).numpy()
        kept = (draws.view(np.uint16)[: inputs.numel()] >= int(self.p * (1 << 16))).astype(np.float32)
        kept *= 1 / (1 - self.p)
        return inputs * torch.from_numpy(kept).view(inputs.shape).to(inputs.dtype)


def sentence_dropout(tokens: Tensor, sentence: Tensor, sentences: int, rate: float) -> Tensor:
    """Drop the same units in all tokens of a sentence.

    tokens: [tokens, width].
    sentence: [tokens], the number of the sentence that each belongs to.
    """
    if not rate:
        return tokens
    return tokens * dropout_mask(tokens, (sentences, tokens.shape[1]), rate).index_select(0, sentence)
