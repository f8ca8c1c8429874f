"""Products in 8 bits on a CPU."""

import math
import warnings
from typing import Any

import torch
from torch import Tensor, nn

_BLOCK = 64
_LEVELS = 63  # inputs get 7 bits, since without VNNI the 16-bit partial sums would saturate


def pack(weight: Tensor, bias: Tensor | None) -> Any:
    """One symmetric scale per output unit."""
    weight = weight.detach()
    scales = (weight.abs().amax(1) / 127).clamp(min=1e-12).double()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch means to move its quantised tensors to another package
        rounded = torch.quantize_per_channel(weight, scales, torch.zeros(len(weight)).long(), 0, torch.qint8)
        return torch.ops.quantized.linear_prepack(rounded, None if bias is None else bias.detach())


def rounding_gains() -> bool:
    engine, instructions = torch.backends.quantized.engine, torch.backends.cpu.get_cpu_capability()
    return engine in ("x86", "fbgemm") and instructions.startswith("AVX")


def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)


class RotatedLinear(nn.Module):
    """For transformers, in which a few huge units would leave the rest no bits.

    A rotation spreads those units over their block, and the weights undo it (after Ashkboos et al. 2024).
    Each row has a scale of its own and the sums are whole numbers, so no row depends on its batch.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.rotation = _hadamard(math.gcd(_BLOCK, linear.in_features))
        self.packed = pack(self._rotated(linear.weight.detach()), None)
        self.bias = torch.zeros(linear.out_features) if linear.bias is None else linear.bias.detach()
        self.weight = torch.zeros(0)  # some models ask for its type

    def _rotated(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, len(self.rotation)) @ self.rotation).view(rows.shape)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = self._rotated(inputs)
        scales = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp(min=1e-12)
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        products = multiply(rows.div_(scales), 1 / _LEVELS, _LEVELS + 1, self.packed)
        return torch.addcmul(self.bias, products, scales, out=products)


def round_transformer(module: nn.Module) -> None:
    """In place. The result can no longer train or be saved."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, RotatedLinear(child))
        else:
            round_transformer(child)
