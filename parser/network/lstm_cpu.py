"""One bidirectional LSTM layer on a CPU, with a hand-written backward pass.

Only the recurrent product stays in the time loop. Input projections and all weight
gradients are single large products, and nothing is computed for padding.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treeshift.parser.network.lstm_kernels import backward_step, forward_step

Step = tuple[int, tuple[int, int, int, int, int, int]]


def _steps(sizes: Sequence[int], direction: int) -> list[Step]:
    """Each position in the order of travel, with the rows of it and of its two neighbours."""
    spans = list(enumerate(zip(accumulate(sizes, initial=0), sizes)))[:: -1 if direction else 1]
    edges = [(0, 0), *(span for _, span in spans), (0, 0)]
    return [(time, (*span, *edges[n], *edges[n + 2])) for n, (time, span) in enumerate(spans)]


def run_direction(
    gates: Tensor,
    add_recurrent: Callable[[Tensor, Tensor], object],
    mask: Tensor,
    output: Tensor,
    sizes: Sequence[int],
    direction: int,
) -> tuple[Tensor, Tensor]:
    """Fill one half of `output` from projected inputs. Returns the cells and each step's incoming state."""
    hidden = mask.shape[1]
    cells, carried = gates.new_empty(len(gates), hidden), gates.new_zeros(len(gates), hidden)
    arrays = [tensor.numpy() for tensor in (gates, cells, carried, output, mask)]
    gate_steps, carried_steps = gates.split(list(sizes)), carried.split(list(sizes))
    for number, (time, rows) in enumerate(_steps(sizes, direction)):
        if number:
            add_recurrent(gate_steps[time], carried_steps[time])
        forward_step(*arrays, direction * hidden, *rows)
    return cells, carried


class CpuLayer(torch.autograd.Function):
    """inputs: [tokens, width], time-major. masks: [2, sentences, hidden]. weights: as in nn.LSTM."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, masks: Tensor, sizes: Sequence[int], *weights: Tensor) -> Tensor:
        output = inputs.new_empty(len(inputs), 2 * masks.shape[2])
        ctx.states = []
        for direction in (0, 1):
            w_input, w_state, b_input, b_state = weights[4 * direction : 4 * direction + 4]
            gates = torch.addmm(b_input + b_state, inputs, w_input.T)
            recurrent = w_state.T.contiguous()  # small products run faster from this layout
            cells, carried = run_direction(
                gates,
                lambda step, state, weight=recurrent: step.addmm_(state, weight),  # type: ignore[misc]
                masks[direction],
                output,
                sizes,
                direction,
            )
            ctx.states.append((gates, cells, carried))
        ctx.sizes = sizes
        ctx.save_for_backward(inputs, masks, *weights)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        inputs, masks, *weights = ctx.saved_tensors
        d_output, d_inputs = d_output.contiguous(), torch.zeros_like(inputs)
        d_weights: list[Tensor] = []
        for direction in (0, 1):
            w_input, w_state = weights[4 * direction : 4 * direction + 2]
            gates, cells, carried = ctx.states.pop(0)  # overwritten below, so good for one pass only
            mask, d_carried = masks[direction], torch.empty_like(carried)
            arrays = [t.numpy() for t in (gates, cells, d_carried, d_output, mask, torch.zeros_like(mask))]
            gate_steps, d_steps = gates.split(ctx.sizes), d_carried.split(ctx.sizes)
            for number, (time, rows) in reversed(list(enumerate(_steps(ctx.sizes, direction)))):
                backward_step(*arrays, direction * mask.shape[1], *rows)
                if number:
                    torch.mm(gate_steps[time], w_state, out=d_steps[time])
            d_inputs.addmm_(gates, w_input)
            d_bias = gates.sum(0)
            d_weights += [gates.T @ inputs, gates.T @ carried, d_bias, d_bias.clone()]
        return d_inputs, None, None, *d_weights
