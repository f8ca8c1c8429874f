"""A network's large matrix products on a CPU, by the fastest means that it has.

Weights, inputs and results are float32. In mixed precision, only the two factors of a product are rounded to bfloat16.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from treeshift.parser.kernels import processor
from treeshift.parser.kernels.compiling import PLAIN
from treeshift.parser.kernels.onednn import rounded_up

BFLOAT16 = ContextVar("bfloat16", default=False)
_LEAST_ROWS = 16  # with fewer, packing the weight costs more than the kernel saves
_LEAST_STEP, _STEPS_TO_DOUBLE = 32, 8


@contextmanager
def bfloat16_products(wanted: bool = True) -> Iterator[None]:
    """Compute matrix products with bfloat16 operands inside the block, and in its backward pass."""
    token = BFLOAT16.set(wanted)
    try:
        yield
    finally:
        BFLOAT16.reset(token)


@cache
def _kernel() -> Callable[..., None]:
    from treeshift.parser.kernels.matmul import matmul  # loads the compiler

    return matmul


def multiply(left: Tensor, right: Tensor, bias: Tensor | None = None, *, bfloat16: bool) -> Tensor:
    """Return `left @ right + bias`, while gradients are off. A bias that is a whole matrix may be overwritten."""
    if processor.suits_kernel(bfloat16=bfloat16):
        out = bias if bias is not None and bias.dim() == 2 else torch.empty(left.shape[0], right.shape[1])
        start = np.zeros(right.shape[1], np.float32) if bias is None else bias.numpy()
        _kernel()(out.numpy(), start, left.numpy(), right.numpy(), bfloat16=bfloat16)
        return out
    if bfloat16:
        rows, depth = (rounded_up(size, _LEAST_STEP, _STEPS_TO_DOUBLE) for size in left.shape)
        out = (_padded(left, rows, depth) @ _padded(right, depth, right.shape[1]))[: len(left)].float()
        return out if bias is None else out.add_(bias)
    return left @ right if bias is None else torch.addmm(bias, left, right)


def _padded(matrix: Tensor, rows: int, columns: int) -> Tensor:
    """Return a matrix in bfloat16, zero-padded to a standard size so that oneDNN can reuse its kernels."""
    return functional.pad(matrix.bfloat16(), (0, columns - matrix.shape[1], 0, rows - len(matrix)))


class _Product(torch.autograd.Function):
    """`inputs @ weight + bias`, with both passes through `multiply`."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.bfloat16 = BFLOAT16.get()
        return multiply(inputs, weight, bias, bfloat16=ctx.bfloat16)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), d_output = ctx.saved_tensors, d_output.contiguous()
        d_inputs = d_weight = None
        if ctx.needs_input_grad[0]:
            d_inputs = multiply(d_output, weight.T, bfloat16=ctx.bfloat16)
        if ctx.needs_input_grad[1] and weight.is_contiguous():  # a gradient in another layout would be copied
            d_weight = multiply(inputs.T, d_output, bfloat16=ctx.bfloat16)
        elif ctx.needs_input_grad[1]:
            d_weight = multiply(d_output.T, inputs, bfloat16=ctx.bfloat16).T
        return d_inputs, d_weight, d_output.sum(0) if ctx.needs_input_grad[2] else None


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `inputs @ weight + bias`, for inputs [..., width]."""
    is_plain = inputs.is_cpu and inputs.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    gains = BFLOAT16.get() or (processor.suits_kernel(bfloat16=False) and not PLAIN.get())
    if not (is_plain and gains and inputs.numel() >= _LEAST_ROWS * weight.shape[0]):
        return functional.linear(inputs, weight.T, bias)
    if inputs.dim() == 2:
        return _Product.apply(inputs, weight, bias)
    return _Product.apply(inputs.flatten(0, -2), weight, bias).view(*inputs.shape[:-1], -1)


class Linear(nn.Linear):
    """torch's linear layer, computed by `product`."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Map [..., in_features] to [..., out_features]."""
        return product(inputs, self.weight.T, self.bias)
