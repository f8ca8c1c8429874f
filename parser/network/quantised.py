"""Parsing with 8-bit weights on a CPU. It is opt-in, because it may change a few attachments."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from treeshift.parser.kernels.lstm_cpu import run_direction
from treeshift.parser.kernels.rounded import pack, round_transformer, rounding_gains
from treeshift.parser.kernels.small_product import row_products
from treeshift.parser.network.encoders.lstm import Layer
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.predictors.biaffine import Biaffines

_NARROW = 96  # up to this width, rounding a step's states costs more than it saves


def _multiply(inputs: Tensor, packed: Any) -> Tensor:
    # Inputs get 7 bits, since without VNNI the 16-bit partial sums would saturate.
    return torch.ops.quantized.linear_dynamic(inputs, packed, True)


def _row_products(out: Tensor, left: Tensor, packed: Any) -> Callable[[int, int], Any]:
    return lambda at, size: out[at : at + size].add_(_multiply(left[at : at + size], packed))


class _Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = pack(linear.weight, linear.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return _multiply(inputs, self.packed)


class _Layer(nn.Module):
    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.hidden = layer.lstm.hidden_size
        weights = list(layer.lstm.parameters())
        narrow = self.hidden <= _NARROW
        self.products = row_products if narrow else _row_products
        self.packed = [
            (pack(w[0], w[2] + w[3]), w[1].detach().T if narrow else pack(w[1], None))
            for w in (weights[:4], weights[4:])
        ]

    def forward(self, inputs: Tensor, sizes: list[int], masks: None) -> Tensor:
        output, keep = inputs.new_empty(len(inputs), 2 * self.hidden), inputs.new_ones(sizes[0], self.hidden)
        for direction, (w_input, w_state) in enumerate(self.packed):
            run_direction(_multiply(inputs, w_input), w_state, keep, output, sizes, direction, self.products)
        return output


class _Biaffines(Biaffines):
    def __init__(self, head: Biaffines) -> None:
        nn.Module.__init__(self)
        self.dozat, self.arc, self.label_bias = head.dozat, head.arc, head.label_bias
        self.distances = head.distances
        self.packed = (
            pack(head.arc[:-1].T.contiguous(), head.arc[-1]),
            pack(head.label.flatten(1).T.contiguous(), None),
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
        elif isinstance(child, Pretrained) and rounding_gains():
            round_transformer(child)
        elif isinstance(child, nn.Linear):
            setattr(module, name, _Linear(child))
        elif isinstance(child, Biaffines):
            setattr(module, name, _Biaffines(child))
        else:
            quantise(child)
