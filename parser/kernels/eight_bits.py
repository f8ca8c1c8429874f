"""Products in 8 bits on a CPU, by oneDNN's integer kernels."""

import math
from functools import cache

import torch
from torch import Tensor, nn

from treeshift.parser.kernels.products import keep_few_kernels

_BLOCK = 64
_LEVELS = 63  # inputs get 7 bits, since without VNNI the 16-bit partial sums would saturate
_ROW_STEP = 32  # oneDNN compiles a kernel for each number of rows, so that number is rounded up


class QuantisedWeight:
    """This is a matrix [outputs, inputs] in 8 bits, with one symmetric scale for each output."""

    def __init__(self, weight: Tensor) -> None:
        weight = weight.detach()
        self._scales = (weight.abs().amax(1) / 127).clamp(min=1e-12)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        rounded = (weight / self._scales[:, None]).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)

    def multiply(self, inputs: Tensor, bias: Tensor) -> Tensor:
        """Map [..., inputs] to [..., outputs].

        Each row has a scale of its own and the sums are whole numbers, so no row depends on its batch.
        """
        rows = inputs.reshape(-1, inputs.shape[-1])
        count = len(rows)
        scales = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp(min=1e-12)
        levels = torch.empty(_ROW_STEP * math.ceil(count / _ROW_STEP), rows.shape[1], dtype=torch.uint8)
        levels[:count] = (rows * (_LEVELS / scales)).add_(_LEVELS + 1.5)  # the copy drops the fraction
        weight = self._packed, self._scales, self._zeros
        products = torch.ops.onednn.qlinear_pointwise(
            levels, 1 / _LEVELS, _LEVELS + 1, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )[:count]
        return torch.addcmul(bias, products, scales, out=products).view(*inputs.shape[:-1], -1)


@cache
def quantising_gains() -> bool:
    """Return whether this CPU and this torch multiply in 8 bits, quickly and rightly. If not, float32 is used."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    keep_few_kernels()
    square = torch.ones(_BLOCK, _BLOCK)
    try:
        return torch.allclose(QuantisedWeight(square).multiply(square, torch.zeros(_BLOCK)), square @ square, rtol=1e-3)
    except (AttributeError, RuntimeError):
        return False


def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)


class QuantisedLinear(nn.Module):
    """This is a linear layer in 8 bits. It cannot train or be saved."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.rounded = QuantisedWeight(weight)
        self.bias = torch.zeros(len(weight)) if bias is None else bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        """Map [..., inputs] to [..., outputs]."""
        return self.rounded.multiply(inputs, self.bias)


class RotatedLinear(nn.Module):
    """This is a transformer's linear layer in 8 bits, whose inputs are rotated first.

    A few huge units would leave the rest no bits. So a rotation spreads them over their block, and the weights undo
    it (after Ashkboos et al. 2024).
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.rotation = _hadamard(math.gcd(_BLOCK, linear.in_features))
        self.linear = QuantisedLinear(self._rotated(linear.weight.detach()), linear.bias)
        self.weight = torch.zeros(0)  # some models ask for its type

    def _rotated(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, len(self.rotation)) @ self.rotation).view(rows.shape)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map [..., inputs] to [..., outputs]."""
        return self.linear(self._rotated(inputs))


def quantise_transformer(module: nn.Module) -> dict[str, nn.Linear]:
    """Put a transformer's linear layers in 8 bits, in place. Returns the old layers, by their names."""
    replaced = {name: layer for name, layer in module.named_modules() if isinstance(layer, nn.Linear)}
    for name, layer in replaced.items():
        module.set_submodule(name, RotatedLinear(layer))
    return replaced
