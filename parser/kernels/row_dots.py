"""Each word's own matrix times its own vector: the second half of a bilinear label score."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treeshift.parser.kernels.compiling import PLAIN, compiled_twin


def _forward(matrices: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    for word in range(len(out)):
        vector = vectors[word]
        for label in range(out.shape[1]):
            row, total = matrices[word, label], np.float32(0)
            for unit in range(len(vector)):
                total += row[unit] * vector[unit]
            out[word, label] = total


def _backward(matrices: np.ndarray, vectors: np.ndarray, d_out: np.ndarray, d_vectors: np.ndarray) -> None:
    """Compute the backward pass of `row_dots`, overwriting `matrices` with their gradient."""
    for word in range(len(d_out)):
        vector, d_vector = vectors[word], d_vectors[word]
        for label in range(d_out.shape[1]):
            row, d = matrices[word, label], d_out[word, label]
            for unit in range(len(vector)):
                d_vector[unit] += d * row[unit]
                row[unit] = d * vector[unit]


class _RowDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrices: Tensor, vectors: Tensor) -> Tensor:
        out = matrices.new_empty(matrices.shape[:2])
        ctx.held = [(matrices.detach().contiguous(), vectors.detach().contiguous())]
        compiled_twin(_forward, fastmath=True)(*(tensor.numpy() for tensor in (*ctx.held[0], out)))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, Tensor]:
        matrices, vectors = ctx.held.pop()
        d_vectors = torch.zeros_like(vectors)
        compiled_twin(_backward, fastmath=True)(
            *(tensor.numpy() for tensor in (matrices, vectors, d_out.contiguous(), d_vectors))
        )
        return matrices, d_vectors


def row_dots(matrices: Tensor, vectors: Tensor) -> Tensor:
    """Multiply [words, labels, width] by [words, width], giving [words, labels].

    The backward pass reuses `matrices`.
    """
    if matrices.device.type == "cpu" and matrices.dtype == vectors.dtype == torch.float32 and not PLAIN.get():
        return _RowDots.apply(matrices, vectors)  # a CPU's bmm is slow on many tiny matrices
    return (matrices @ vectors[:, :, None])[:, :, 0]
