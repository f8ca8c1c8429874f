"""Dropout with one mask per sentence (Gal and Ghahramani 2016)."""

import torch
from torch import Tensor


def dropout_mask(like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor:
    return (torch.rand(shape, device=like.device) >= rate).to(like.dtype) / (1 - rate)


def sentence_dropout(tokens: Tensor, sentence: Tensor, sentences: int, rate: float) -> Tensor:
    """tokens: [tokens, width]; sentence: [tokens], the sentence that each belongs to."""
    if not rate:
        return tokens
    return tokens * dropout_mask(tokens, (sentences, tokens.shape[1]), rate).index_select(0, sentence)
