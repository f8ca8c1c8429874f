"""One bidirectional LSTM layer with recurrent dropout, for GPUs.

A step is a dozen tiny kernels, so launching them costs more than running them. Steps are
therefore taken in chunks of a fixed shape, and each shape is recorded once as a CUDA graph.
On other devices the same chunks run eagerly.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treeshift.parser.errors import TreeshiftError
from treeshift.parser.system.devices import to_device

_CHUNK = 8
Tensors = tuple[Tensor, ...]
_recordings: dict[tuple[Any, ...], tuple[Any, Tensors, Tensors]] = {}


def _forward_chunk(projected: Tensor, weight: Tensor, masks: Tensor, state: Tensor, cell: Tensor) -> Tensors:
    """Return the gates, cells, incoming states and outputs for projected inputs [steps, 2, sentences, 4 * hidden]."""
    steps = []
    for step in projected:
        carried = (state * masks).to(weight.dtype)
        admit, forget, candidate, emit = (step + carried @ weight.mT).float().chunk(4, -1)
        gates = admit.sigmoid(), forget.sigmoid(), candidate.tanh(), emit.sigmoid()
        cell = gates[1] * cell + gates[0] * gates[2]
        state = gates[3] * cell.tanh()
        steps.append((torch.cat(gates, -1), cell, carried, state))
    return tuple(torch.stack(column) for column in zip(*steps))


def _backward_chunk(
    gates: Tensor,
    cells: Tensor,
    d_out: Tensor,
    weight: Tensor,
    masks: Tensor,
    d_state: Tensor,
    d_cell: Tensor,
) -> Tensors:
    """Return the gates' gradient and what is carried back. `cells` starts with the one before the chunk."""
    d_gates = []
    for time in reversed(range(len(gates))):
        i, f, g, o = gates[time].chunk(4, -1)
        squashed, d_state = cells[time + 1].tanh(), d_state + d_out[time]
        d_cell = d_cell + d_state * o * (1 - squashed**2)
        parts = g * i * (1 - i), cells[time] * f * (1 - f), i * (1 - g**2)
        d_gate = torch.cat([*(d_cell * part for part in parts), d_state * squashed * o * (1 - o)], -1)
        d_gates.append(d_gate.to(weight.dtype))
        d_state, d_cell = (d_gates[-1] @ weight).float() * masks, d_cell * f
    return torch.stack(d_gates[::-1]), d_state, d_cell


def _replay(function: Callable[..., Tensors], *arguments: Tensor) -> Tensors:
    if arguments[0].device.type == "cpu":
        return function(*arguments)
    key = (function, *((tensor.shape, tensor.dtype, tensor.device) for tensor in arguments))
    if key not in _recordings:
        _recordings[key] = _record(function, tuple(tensor.detach().clone() for tensor in arguments))
    graph, inputs, outputs = _recordings[key]
    for static, tensor in zip(inputs, arguments):
        static.copy_(tensor)
    graph.replay()
    return tuple(output.clone() for output in outputs)


def _record(function: Callable[..., Tensors], inputs: Tensors) -> tuple[Any, Tensors, Tensors]:
    function(*inputs)  # cuBLAS sets itself up on first use, which a recording does not allow
    graph, device = torch.cuda.CUDAGraph(), inputs[0].device
    options: dict[str, Any] = {"stream": torch.cuda.Stream(device), "capture_error_mode": "thread_local"}
    try:
        with torch.cuda.device(device), torch.cuda.graph(graph, **options):
            return graph, inputs, function(*inputs)
    except RuntimeError as error:
        # torch is now left on the side stream, with its random generator in capture mode, so nothing can go on.
        raise TreeshiftError(
            f"Recording the LSTM as a CUDA graph failed ({str(error).partition(chr(10))[0]}). Train with "
            "recipe.recurrent_dropout=0, which uses cuDNN, or with device=cpu."
        ) from None


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, masks: Tensor) -> Tensor:
        state = cell = torch.zeros_like(masks)
        chunks = []
        for chunk in projected.split(_CHUNK):
            chunks.append(_replay(_forward_chunk, chunk, weight, masks, state, cell))
            cell, state = chunks[-1][1][-1], chunks[-1][3][-1]
        gates, cells, carried, outputs = (torch.cat(column) for column in zip(*chunks))
        ctx.save_for_backward(gates, torch.cat([torch.zeros_like(cells[:1]), cells]), carried, weight, masks)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor, Tensor, None]:
        gates, cells, carried, weight, masks = ctx.saved_tensors
        d_state = d_cell = torch.zeros_like(masks)
        chunks = []
        for start in reversed(range(0, len(gates), _CHUNK)):
            stop = start + _CHUNK
            here = gates[start:stop], cells[start : stop + 1], d_outputs[start:stop]
            d_chunk, d_state, d_cell = _replay(_backward_chunk, *here, weight, masks, d_state, d_cell)
            chunks.append(d_chunk)
        d_gates = torch.cat(chunks[::-1])
        return d_gates, torch.einsum("tdsg,tdsh->dgh", d_gates, carried), None


def chunked_layer(inputs: Tensor, masks: Tensor, sizes: Sequence[int], weights: Sequence[Tensor]) -> Tensor:
    """Compute what `CpuLayer.forward` does, on any device."""
    steps = -(-len(sizes) // _CHUNK) * _CHUNK
    rows = 1 << (sizes[0] - 1).bit_length()  # few distinct shapes, so few recordings
    time = np.repeat(np.arange(len(sizes)), sizes)
    row = np.concatenate([np.arange(size) for size in sizes])
    # The backward direction reads each sentence reversed, so that padding always comes last.
    times = np.stack([time, np.bincount(row)[row] - 1 - time], 1)
    places = to_device(((2 * times + [0, 1]) * rows + row[:, None]).ravel(), inputs.device)

    bias = torch.cat([weights[2] + weights[3], weights[6] + weights[7]])
    projected = torch.nn.functional.linear(inputs, torch.cat([weights[0], weights[4]]), bias)
    projected = projected.view(len(places), -1)
    padded = projected.new_zeros(steps * 2 * rows, projected.shape[1]).index_copy(0, places, projected)
    masks = torch.nn.functional.pad(masks.float(), (0, 0, 0, rows - sizes[0]))
    recurrent = torch.stack([weights[1], weights[5]]).to(projected.dtype)
    with torch.autocast(inputs.device.type, enabled=False):
        outputs = _Recurrence.apply(padded.view(steps, 2, rows, -1), recurrent, masks)
    return outputs.flatten(0, 2).index_select(0, places).view(len(inputs), -1)
