"""One bidirectional LSTM layer on a CPU, with a hand-written backward pass.

Only the recurrent product stays in the time loop. Input projections and all weight
gradients are single large products, and no sentence is padded to the length of another.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treeshift.parser.kernels.linear import padded
from treeshift.parser.kernels.lstm_kernels import backward_step, forward_step
from treeshift.parser.kernels.products import through_onednn
from treeshift.parser.kernels.small_product import row_products

Products = Callable[[Tensor, Tensor, Any], Callable[[int, int], None]]


def _steps(sizes: Sequence[int], direction: int) -> list[tuple[int, ...]]:
    """Return the first row and the size of each step, of the one before it, and of the next, in the order of travel."""
    spans = list(zip(accumulate(sizes, initial=0), sizes))[:: -1 if direction else 1]
    edges = [(0, 0), *spans, (0, 0)]
    return [(*span, *edges[n], *edges[n + 2]) for n, span in enumerate(spans)]


def run_direction(
    gates: Tensor,
    weight: Any,
    mask: Tensor,
    output: Tensor,
    sizes: Sequence[int],
    direction: int,
    products: Products = row_products,
) -> tuple[Tensor, Tensor]:
    """Fill one half of `output` from projected inputs. Returns the cells and each step's incoming state."""
    hidden = mask.shape[1]
    cells, carried = gates.new_empty(len(gates), hidden), gates.new_zeros(len(gates), hidden)
    arrays = [tensor.numpy() for tensor in (gates, cells, carried, output, mask)]
    add_recurrent = products(gates, carried, weight)
    for step in _steps(sizes, direction):
        at, size, _, size_before = step[:4]
        if size_before:
            add_recurrent(at, min(size, size_before))
        forward_step(*arrays, direction * hidden, *step)
    return cells, carried


class CpuLayer(torch.autograd.Function):
    """This is one layer, with its own backward pass."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, masks: Tensor, sizes: Sequence[int], pads: bool, *weights: Tensor) -> Tensor:
        """Return the states of both directions, as [tokens, 2 * hidden].

        inputs: [tokens, width], with all first tokens before all second ones.
        masks: [2, sentences, hidden], the dropout on the recurrent state.
        sizes: how many sentences reach each position.
        pads: whether the large products have padded rows, and go to oneDNN.
        weights: the parameters of an `nn.LSTM`, in their order.
        """
        output = inputs.new_empty(len(inputs), 2 * masks.shape[2])
        inputs = padded(inputs) if pads else inputs
        ctx.library = through_onednn if pads else nullcontext
        ctx.states = []
        for direction in (0, 1):
            w_input, w_state, b_input, b_state = weights[4 * direction : 4 * direction + 4]
            with ctx.library():
                gates = torch.addmm(b_input + b_state, inputs, w_input.T)
            cells, carried = run_direction(gates, w_state.T, masks[direction], output, sizes, direction)
            ctx.states.append((gates, cells, carried))
        ctx.sizes = sizes
        ctx.save_for_backward(inputs, masks, *weights)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients of the inputs and the weights."""
        inputs, masks, *weights = ctx.saved_tensors
        d_output, d_inputs = d_output.contiguous(), torch.zeros_like(inputs)
        d_weights: list[Tensor] = []
        for direction in (0, 1):
            w_input, w_state = weights[4 * direction : 4 * direction + 2]
            gates, cells, carried = ctx.states.pop(0)  # overwritten below, so good for one pass only
            mask, d_carried = masks[direction], torch.zeros_like(carried)
            arrays = [t.numpy() for t in (gates, cells, d_carried, d_output, mask, torch.zeros_like(mask))]
            add_recurrent = row_products(d_carried, gates, w_state)
            for step in reversed(_steps(ctx.sizes, direction)):
                backward_step(*arrays, direction * mask.shape[1], *step)
                at, size, _, size_before = step[:4]
                if size_before:
                    add_recurrent(at, min(size, size_before))
            gates[len(d_output) :] = 0  # padding has no gradient
            d_bias = gates.sum(0)
            with ctx.library():
                d_inputs.addmm_(gates, w_input)
                d_weights += [gates.T @ inputs, gates.T @ carried, d_bias, d_bias.clone()]
        return d_inputs[: len(d_output)], None, None, None, *d_weights
