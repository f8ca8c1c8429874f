"""Dropout with one mask per sentence (Gal and Ghahramani 2016)."""

import torch
from torch import Tensor


def dropout_mask(like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor:
    """Return a random mask of that shape, scaled so that its mean is 1, with the type and device of `like`."""
    return (torch.rand(shape, device=like.device) >= rate).to(like.dtype) / (1 - rate)


def sentence_dropout(tokens: Tensor, sentence: Tensor, sentences: int, rate: float) -> Tensor:
    """Drop the same units in all tokens of a sentence.

    tokens: [tokens, width].
    sentence: [tokens], the number of the sentence that each belongs to.
    """
    if not rate:
        return tokens
    return tokens * dropout_mask(tokens, (sentences, tokens.shape[1]), rate).index_select(0, sentence)
