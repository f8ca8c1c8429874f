"""The large products of training, at the speed of oneDNN where that is the faster library.

oneDNN compiles a kernel for each shape of a product, which can take longer than the product itself, and no two batches
have as many tokens. So rows of zeros are added, up to one of a few sizes.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from treeshift.parser.kernels import products

_LEAST_ROWS, _LEAST_WEIGHTS = 64, 10_000  # with fewer, padding costs what oneDNN saves
_LEAST_STEP, _STEPS_TO_DOUBLE = 32, 8


def is_worth_padding(inputs: Tensor, weight: Tensor) -> bool:
    """Return whether this is a product of training, with [rows, width] inputs, that is faster if they are padded."""
    is_plain = inputs.is_cpu and inputs.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_large = inputs.dim() == 2 and len(inputs) >= _LEAST_ROWS and weight.numel() >= _LEAST_WEIGHTS
    return torch.is_grad_enabled() and is_plain and is_large and products.onednn_is_better()


def padded(rows: Tensor) -> Tensor:
    """Return the rows, followed by rows of zeros up to the next of a few sizes."""
    size = products.rounded_up(len(rows), _LEAST_STEP, _STEPS_TO_DOUBLE)
    zeros = rows.new_zeros(size - len(rows), rows.shape[1])
    return torch.cat([rows, zeros])


class _PaddedProduct(torch.autograd.Function):
    """This is `inputs @ weight`, with padded rows in both passes."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        rows = padded(inputs)
        ctx.save_for_backward(rows, weight)
        with products.through_onednn():
            return (rows @ weight)[: len(inputs)]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor, Tensor]:
        rows, weight = ctx.saved_tensors
        d_rows = padded(d_output)
        with products.through_onednn():
            return (d_rows @ weight.T)[: len(d_output)], (d_rows.T @ rows).T


def product(inputs: Tensor, weight: Tensor) -> Tensor:
    """Return `inputs @ weight`."""
    return _PaddedProduct.apply(inputs, weight) if is_worth_padding(inputs, weight) else inputs @ weight


class Linear(nn.Linear):
    """This is torch's linear layer, which trains through padded products where those are faster."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Map [rows, in_features] to [rows, out_features]."""
        if not is_worth_padding(inputs, self.weight):
            return functional.linear(inputs, self.weight, self.bias)
        outputs = _PaddedProduct.apply(inputs, self.weight.T)
        return outputs if self.bias is None else outputs + self.bias
