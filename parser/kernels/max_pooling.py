"""Max pooling over runs of rows, followed by a ReLU, as in a convolution over each word's characters."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treeshift.parser.kernels.compiling import PLAIN, compiled_twin
from treeshift.parser.system.devices import to_device


def _forward(rows: np.ndarray, owners: np.ndarray, pooled: np.ndarray, winners: np.ndarray) -> None:
    for number in range(len(rows)):
        row, best, winner = rows[number], pooled[owners[number]], winners[owners[number]]
        for unit in range(len(row)):
            is_better = row[unit] > best[unit]
            best[unit] = row[unit] if is_better else best[unit]
            winner[unit] = np.int32(number) if is_better else winner[unit]


def _backward(d_pooled: np.ndarray, owners: np.ndarray, winners: np.ndarray, d_rows: np.ndarray) -> None:
    for number in range(len(d_rows)):
        d_row, d_best, winner = d_rows[number], d_pooled[owners[number]], winners[owners[number]]
        for unit in range(len(d_row)):
            d_row[unit] = d_best[unit] if winner[unit] == np.int32(number) else np.float32(0)


class _MaxPooling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, owners: np.ndarray, count: int) -> Tensor:
        pooled = rows.new_zeros(count, rows.shape[1])
        ctx.owners, ctx.winners = owners, np.full(pooled.shape, -1, np.int32)
        compiled_twin(_forward)(rows.contiguous().numpy(), owners, pooled.numpy(), ctx.winners)
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_pooled: Tensor) -> tuple[Tensor, None, None]:
        d_rows = d_pooled.new_empty(len(ctx.owners), d_pooled.shape[1])
        compiled_twin(_backward)(d_pooled.contiguous().numpy(), ctx.owners, ctx.winners, d_rows.numpy())
        return d_rows, None, None


def max_pooled(rows: Tensor, owners: np.ndarray, count: int) -> Tensor:
    """Map [rows, width] to [count, width]: the largest value among each owner's rows, or 0 if that is larger."""
    if rows.is_cpu and rows.dtype == torch.float32 and not PLAIN.get():
        return _MaxPooling.apply(rows, owners, count)
    index = to_device(owners, rows.device)[:, None].expand_as(rows)
    return rows.new_zeros(count, rows.shape[1]).scatter_reduce(0, index, rows, "amax")
