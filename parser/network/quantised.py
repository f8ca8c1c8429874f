"""Parsing with 8-bit weights on a CPU. It is opt-in, because it may change a few attachments."""

from torch import Tensor, nn

from treeshift.parser.kernels.eight_bits import QuantisedLinear, QuantisedWeight, quantising_gains
from treeshift.parser.kernels.linear import bfloat16_products
from treeshift.parser.kernels.lstm_cpu import run_direction, steps_of
from treeshift.parser.kernels.lstm_kernels import forward_step
from treeshift.parser.network.encoders.custom import OwnEncoder, built_in_encoder
from treeshift.parser.network.encoders.lstm import Layer
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.predictors.biaffine import Biaffines

_WIDE = 256  # below this width, quantising a step's states costs more than it saves


def _run_quantised(
    gates: Tensor, weight: QuantisedWeight, mask: Tensor, output: Tensor, sizes: list[int], direction: int
) -> None:
    """Do what `run_direction` does, with a weight in 8 bits. That product is torch's, so this loop is in Python."""
    cells, carried = gates.new_empty(len(gates), mask.shape[1]), gates.new_zeros(len(gates), mask.shape[1])
    arrays = [tensor.numpy() for tensor in (gates, cells, carried, output, mask)]
    for step in steps_of(tuple(sizes), direction).tolist():
        rows = slice(step[0], step[0] + min(step[1], step[3]))
        if step[3]:
            weight.add_products(gates[rows], arrays[2][rows])
        forward_step(*arrays, direction * mask.shape[1], *step)


class _Layer(nn.Module):
    """An LSTM layer with 8-bit input products. A wide layer also has 8-bit recurrent products."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.hidden = layer.lstm.hidden_size
        wide = self.hidden >= _WIDE
        weights = list(layer.lstm.parameters())
        self.directions = []
        for of_input, of_state, input_bias, state_bias in (weights[:4], weights[4:]):
            recurrent = QuantisedWeight(of_state) if wide else of_state.detach().T
            self.directions.append((QuantisedLinear(of_input, input_bias + state_bias), recurrent))

    def forward(self, inputs: Tensor, sizes: list[int], masks: None) -> Tensor:
        output = inputs.new_empty(len(inputs), 2 * self.hidden)
        keep = inputs.new_ones(sizes[0], self.hidden)
        for direction, (of_input, of_state) in enumerate(self.directions):
            if isinstance(of_state, QuantisedWeight):
                _run_quantised(of_input(inputs), of_state, keep, output, sizes, direction)
            else:
                with bfloat16_products():  # where the CPU has them
                    run_direction(of_input(inputs), of_state, keep, output, sizes, direction)
        return output


class _Biaffines(Biaffines):
    def __init__(self, head: Biaffines) -> None:
        nn.Module.__init__(self)
        self.dozat, self.arc, self.label_bias = head.dozat, head.arc, head.label_bias
        self.distances = head.distances
        self.quantised_arc = QuantisedLinear(head.arc[:-1].T, head.arc[-1])
        self.quantised_label = QuantisedLinear(head.label.flatten(1).T, None)

    def arc_halfway(self, dependents: Tensor) -> Tensor:
        return self.quantised_arc(dependents)

    def label_halfway(self, dependents: Tensor) -> Tensor:
        return self.quantised_label(dependents)


def quantise(module: nn.Module, layers: int = 1) -> None:
    """Replace the LSTM layers, linear maps and biaffines in place, on a CPU that gains by it.

    The result can parse but not train or be saved. `layers` is how many of a transformer's last layers are read.
    """
    if not quantising_gains():
        return
    for name, child in module.named_children():
        if isinstance(child, Layer):
            setattr(module, name, _Layer(child))
        elif isinstance(child, Pretrained):
            child.quantise(layers)
        elif isinstance(child, OwnEncoder):  # a user's layers may read their weights in any way
            quantise(built_in_encoder(child) or nn.Module(), layers)
        elif isinstance(child, nn.Linear):
            setattr(module, name, QuantisedLinear(child.weight, child.bias))
        elif isinstance(child, Biaffines):
            setattr(module, name, _Biaffines(child))
        else:
            quantise(child, layers)
