"""Parsing with 8-bit weights on a CPU. It is opt-in, because it may change a few attachments."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from treeshift.parser.kernels.lstm_cpu import run_direction
from treeshift.parser.network.encoders.lstm import Layer
from treeshift.parser.network.predictors.biaffine import Biaffines


def _pack(weight: Tensor, bias: Tensor | None) -> Any:
    """One symmetric scale per output unit."""
    weight = weight.detach()
    scales = (weight.abs().amax(1) / 127).clamp(min=1e-12).double()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch means to move its quantised tensors to another package
        rounded = torch.quantize_per_channel(weight, scales, torch.zeros(len(weight)).long(), 0, torch.qint8)
        return torch.ops.quantized.linear_prepack(rounded, None if bias is None else bias.detach())


def _multiply(inputs: Tensor, packed: Any) -> Tensor:
    # Inputs get 7 bits, since without VNNI the 16-bit partial sums would saturate.
    return torch.ops.quantized.linear_dynamic(inputs, packed, True)


def _row_products(out: Tensor, left: Tensor, packed: Any) -> Callable[[int, int], Any]:
    return lambda at, size: out[at : at + size].add_(_multiply(left[at : at + size], packed))


class _Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = _pack(linear.weight, linear.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return _multiply(inputs, self.packed)


class _Layer(nn.Module):
    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.hidden = layer.lstm.hidden_size
        weights = list(layer.lstm.parameters())
        self.packed = [(_pack(w[0], w[2] + w[3]), _pack(w[1], None)) for w in (weights[:4], weights[4:])]

    def forward(self, inputs: Tensor, sizes: list[int], masks: None) -> Tensor:
        output, keep = inputs.new_empty(len(inputs), 2 * self.hidden), inputs.new_ones(sizes[0], self.hidden)
        for direction, (w_input, w_state) in enumerate(self.packed):
            run_direction(_multiply(inputs, w_input), w_state, keep, output, sizes, direction, _row_products)
        return output


class _Biaffines(Biaffines):
    def __init__(self, head: Biaffines) -> None:
        nn.Module.__init__(self)
        self.dozat, self.arc, self.label_bias = head.dozat, head.arc, head.label_bias
        self.distances = head.distances
        self.packed = (
            _pack(head.arc[:-1].T.contiguous(), head.arc[-1]),
            _pack(head.label.flatten(1).T.contiguous(), None),
        )

    def arc_halfway(self, dependents: Tensor) -> Tensor:
        return _multiply(dependents, self.packed[0])

    def label_halfway(self, dependents: Tensor) -> Tensor:
        return _multiply(dependents, self.packed[1])


def quantise(module: nn.Module) -> None:
    """Replace the LSTM layers, linear maps and biaffines in place. The result can parse but not train or be saved."""
    for name, child in module.named_children():
        if isinstance(child, Layer):
            setattr(module, name, _Layer(child))
        elif isinstance(child, nn.Linear):
            setattr(module, name, _Linear(child))
        elif isinstance(child, Biaffines):
            setattr(module, name, _Biaffines(child))
        else:
            quantise(child)
