"""Products in 8 bits on a CPU, by oneDNN's integer kernels."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.kernels.compiling import PLAIN, compiled_twin, plain_kernels
from treeshift.parser.kernels.linear import product
from treeshift.parser.kernels.onednn import keep_few_kernels, rounded_up

_BLOCK = 64
_LEVELS = 63  # inputs get 7 bits, since without VNNI the 16-bit partial sums would saturate
_LEAST_SCALE = 1e-12
_LEAST_STEP, _STEPS_TO_DOUBLE = 16, 4  # of the number of rows


def _quantise_plainly(rows: np.ndarray, levels: np.ndarray, scales: np.ndarray) -> None:
    """Quantise each row to int8, with torch.

    Its largest magnitude goes into `scales` [rows, 1], and its values into `levels`.
    """
    scales[:] = np.maximum(np.abs(rows).max(1, keepdims=True), np.float32(_LEAST_SCALE))
    levels[: len(rows)] = rows * (np.float32(_LEVELS) / scales) + np.float32(_LEVELS + 1.5)  # this drops the fraction


def _quantise_in_one_pass(rows: np.ndarray, levels: np.ndarray, scales: np.ndarray) -> None:
    """Quantise each row to int8, in loops for numba. Magnitudes are compared by their bits, which it can vectorise."""
    bits, scale_bits = rows.view(np.int32), scales.view(np.int32)
    for row in range(len(rows)):
        largest = np.int32(0)
        for column in range(rows.shape[1]):
            largest = max(largest, np.int32(bits[row, column] & 0x7FFFFFFF))
        scale_bits[row, 0] = largest
        scales[row, 0] = max(scales[row, 0], np.float32(_LEAST_SCALE))
        factor = np.float32(_LEVELS) / scales[row, 0]
        for column in range(rows.shape[1]):
            levels[row, column] = np.int32(rows[row, column] * factor + np.float32(_LEVELS + 1.5))


class QuantisedWeight:
    """A matrix [outputs, inputs] in 8 bits, with one symmetric scale for each output."""

    def __init__(self, weight: Tensor) -> None:
        weight = weight.detach()
        self._scales = (weight.abs().amax(1) / 127).clamp(min=_LEAST_SCALE)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        rounded = (weight / self._scales[:, None]).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)

    def multiply(self, inputs: Tensor, bias: Tensor) -> Tensor:
        """Map [..., inputs] to [..., outputs]."""
        products, scales = self._scaled_products(inputs.detach().reshape(-1, inputs.shape[-1]).contiguous().numpy())
        return torch.addcmul(bias, products, scales, out=products).view(*inputs.shape[:-1], len(self._scales))

    def add_products(self, out: Tensor, rows: np.ndarray) -> None:
        """Add the products of [rows, inputs] to `out`, which is [rows, outputs]."""
        out.addcmul_(*self._scaled_products(rows))

    def _scaled_products(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return the products [rows, outputs] of the rows brought to one scale, and each row's own scale [rows, 1].

        The sums are whole numbers, so no row depends on its batch.
        """
        levels = np.empty((rounded_up(len(rows), _LEAST_STEP, _STEPS_TO_DOUBLE), rows.shape[1]), np.uint8)
        scales = np.empty((len(rows), 1), np.float32)
        quantise = _quantise_plainly if PLAIN.get() else compiled_twin(_quantise_in_one_pass)
        quantise(rows, levels, scales)
        weight = self._packed, self._scales, self._zeros
        products = torch.ops.onednn.qlinear_pointwise.default(
            torch.from_numpy(levels), 1 / _LEVELS, _LEVELS + 1, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return products[: len(rows)], torch.from_numpy(scales)


@cache
def quantising_gains() -> bool:
    """Return whether int8 products are fast and correct with this CPU and torch. If not, float32 is used."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    keep_few_kernels()
    square = torch.ones(_BLOCK, _BLOCK)
    try:
        with plain_kernels():
            found = QuantisedWeight(square).multiply(square, torch.zeros(_BLOCK))
        return torch.allclose(found, square @ square, rtol=1e-3)
    except (AttributeError, RuntimeError):
        return False


def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)


class QuantisedLinear(nn.Module):
    """A linear layer in 8 bits. It cannot train or be saved."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.rounded = QuantisedWeight(weight)
        self.bias = torch.zeros(len(weight)) if bias is None else bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        """Map [..., inputs] to [..., outputs]."""
        return self.rounded.multiply(inputs, self.bias)


class RotatedLinear(nn.Module):
    """A transformer's linear layer in 8 bits, whose inputs are rotated first.

    A few huge units would leave the rest no bits. So a rotation spreads them over their block, and the weights undo
    it (after Ashkboos et al. 2024).
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.rotation = _hadamard(math.gcd(_BLOCK, linear.in_features))
        self.linear = QuantisedLinear(self._rotated(linear.weight.detach()), linear.bias)
        self.weight = torch.zeros(0)  # some models ask for its type

    def _rotated(self, rows: Tensor) -> Tensor:
        return product(rows.reshape(-1, len(self.rotation)), self.rotation).view(rows.shape)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map [..., inputs] to [..., outputs]."""
        return self.linear(self._rotated(inputs))


def quantise_transformer(module: nn.Module) -> dict[str, nn.Linear]:
    """Put a transformer's linear layers in 8 bits, in place. Returns the old layers, by their names."""
    replaced = {name: layer for name, layer in module.named_modules() if isinstance(layer, nn.Linear)}
    for name, layer in replaced.items():
        module.set_submodule(name, RotatedLinear(layer))
    return replaced
