"""Parsing with 8-bit weights on a CPU. It is opt-in, because it may change a few attachments."""

from torch import Tensor, nn

from treeshift.parser.kernels.eight_bits import QuantisedLinear, quantising_gains
from treeshift.parser.kernels.lstm_cpu import run_direction
from treeshift.parser.kernels.small_product import row_products
from treeshift.parser.network.encoders.lstm import Layer
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.predictors.biaffine import Biaffines


class _Layer(nn.Module):
    """This LSTM layer has its input products in 8 bits. A step's own products are too small to gain by it."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.hidden = layer.lstm.hidden_size
        weights = list(layer.lstm.parameters())
        self.directions = [
            (QuantisedLinear(of_input, input_bias + state_bias), of_state.detach().T)
            for of_input, of_state, input_bias, state_bias in (weights[:4], weights[4:])
        ]

    def forward(self, inputs: Tensor, sizes: list[int], masks: None) -> Tensor:
        output, keep = inputs.new_empty(len(inputs), 2 * self.hidden), inputs.new_ones(sizes[0], self.hidden)
        for direction, (of_input, of_state) in enumerate(self.directions):
            run_direction(of_input(inputs), of_state, keep, output, sizes, direction, row_products)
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
        elif isinstance(child, nn.Linear):
            setattr(module, name, QuantisedLinear(child.weight, child.bias))
        elif isinstance(child, Biaffines):
            setattr(module, name, _Biaffines(child))
        else:
            quantise(child, layers)
