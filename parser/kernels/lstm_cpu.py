"""One bidirectional LSTM layer on a CPU, with a hand-written backward pass.

Only the recurrent product stays in the time loop. Input projections and all weight
gradients are single large products, and no sentence is padded to the length of another.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treeshift.parser.kernels import processor
from treeshift.parser.kernels.linear import BFLOAT16, multiply
from treeshift.parser.kernels.lstm_kernels import backward_loop, forward_loop
from treeshift.parser.kernels.matmul import in_threads, packed, thread_count, words_of
from treeshift.parser.kernels.tiles import HAS_BFLOAT16


@lru_cache(maxsize=2)  # a batch's layers and passes share them
def steps_of(sizes: tuple[int, ...], direction: int) -> np.ndarray:
    """Return [steps, 6]: the first row and the size of each step, of the one before it, and of the next one."""
    spans = np.zeros((len(sizes) + 2, 2), np.int64)
    spans[1:-1, 1] = sizes
    spans[2:-1, 0] = np.cumsum(sizes)[:-1]
    spans = spans[:: -1 if direction else 1]
    return np.hstack([spans[1:-1], spans[:-2], spans[2:]])


def _run(
    loop: Callable[..., None],
    tensors: Sequence[Tensor],
    weight: Tensor,
    mask: Tensor,
    sizes: Sequence[int],
    direction: int,
    bfloat16: bool,
) -> None:
    """Run a time loop. Sentences are independent, so each thread takes some, with about as many tokens."""
    bfloat16 = bfloat16 and HAS_BFLOAT16 and processor.suits_kernel(bfloat16=True)
    panels = packed(*words_of(weight.detach().numpy()), bfloat16)
    shared = (*(tensor.numpy() for tensor in tensors), direction * mask.shape[1], panels, bfloat16)
    steps, threads = steps_of(tuple(sizes), direction), thread_count(len(tensors[0]) * weight.numel())
    if threads == 1:
        loop(*shared, mask.numpy(), steps)
        return
    tokens = np.cumsum((np.array(sizes) > np.arange(sizes[0])[:, None]).sum(1))  # up to each sentence
    edges = np.unique([0, *np.searchsorted(tokens, np.arange(1, threads) * tokens[-1] / threads), sizes[0]])
    calls = []
    for first, last in pairwise(edges.tolist()):
        own = steps.copy()
        own[:, 0::2] += first
        own[:, 1::2] = (steps[:, 1::2] - first).clip(0, last - first)
        calls.append((*shared, mask[first:last].numpy(), own[own[:, 1] > 0]))
    in_threads(loop, calls)


def run_direction(
    gates: Tensor, weight: Tensor, mask: Tensor, output: Tensor, sizes: Sequence[int], direction: int
) -> tuple[Tensor, Tensor]:
    """Fill one half of `output` from projected inputs. Returns the cells and each step's incoming state."""
    cells, carried = gates.new_empty(len(gates), mask.shape[1]), gates.new_zeros(len(gates), mask.shape[1])
    _run(forward_loop, (gates, cells, carried, output), weight, mask, sizes, direction, BFLOAT16.get())
    return cells, carried


class CpuLayer(torch.autograd.Function):
    """One bidirectional layer, with its own backward pass."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, masks: Tensor, sizes: Sequence[int], *weights: Tensor) -> Tensor:
        """Return the states of both directions, as [tokens, 2 * hidden].

        inputs: [tokens, width], with all first tokens before all second ones.
        masks: [2, sentences, hidden], the dropout on the recurrent state.
        sizes: how many sentences reach each position.
        weights: the parameters of an `nn.LSTM`, in their order.
        """
        output = inputs.new_empty(len(inputs), 2 * masks.shape[2])
        ctx.states, ctx.sizes, ctx.bfloat16 = [], sizes, BFLOAT16.get()
        for direction in (0, 1):
            w_input, w_state, b_input, b_state = weights[4 * direction : 4 * direction + 4]
            gates = multiply(inputs, w_input.T, b_input + b_state, bfloat16=ctx.bfloat16)
            ctx.states.append((gates, *run_direction(gates, w_state.T, masks[direction], output, sizes, direction)))
        ctx.save_for_backward(inputs, masks, *weights)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients of the inputs and the weights."""
        inputs, masks, *weights = ctx.saved_tensors
        d_output, d_inputs, d_weights = d_output.contiguous(), None, []
        for direction in (0, 1):
            w_input, w_state = weights[4 * direction : 4 * direction + 2]
            gates, cells, carried = ctx.states.pop(0)  # overwritten below, so good for one pass only
            tensors = gates, cells, torch.zeros_like(carried), d_output
            _run(backward_loop, tensors, w_state, masks[direction], ctx.sizes, direction, ctx.bfloat16)
            d_inputs, d_bias = multiply(gates, w_input, d_inputs, bfloat16=ctx.bfloat16), gates.sum(0)
            d_weights += [multiply(gates.T, each, bfloat16=ctx.bfloat16) for each in (inputs, carried)]
            d_weights += [d_bias, d_bias.clone()]
        return d_inputs, None, None, *d_weights
