"""Matrix products with few rows against one weight, as in an LSTM's time loop.

A BLAS rearranges the weight on every call, which for ten rows costs more than the
arithmetic. Here it is arranged once, in panels of 16 columns, and a register-blocked
kernel runs over it. LLVM lowers the 16-wide vectors to whatever the CPU has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from treeshift.parser.kernels.compiling import compiled

_PANEL = 16
_FEW_ROWS = 64  # beyond this a BLAS is as fast, and can use several threads


def _tile(rows: int) -> Any:
    """Build `out[:rows, :16] += left[:rows, :depth] @ panel`, on raw addresses and strides in floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, panel, out = (builder.inttoptr(a, ir.FloatType().as_pointer()) for a in arguments[:3])
        depth, out_stride = arguments[3:]
        vector = ir.VectorType(ir.FloatType(), _PANEL)
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_PANEL}f32"
        )

        def row_of(base: Any, stride: Any, row: int) -> Any:
            return builder.gep(base, [builder.mul(stride, stride.type(row))])

        targets = [builder.bitcast(row_of(out, out_stride, row), vector.as_pointer()) for row in range(rows)]
        sources = [row_of(left, depth, row) for row in range(rows)]
        sums = [cgutils.alloca_once_value(builder, builder.load(target, align=4)) for target in targets]
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), _PANEL), None)
        with cgutils.for_range(builder, depth) as loop:
            weights = builder.bitcast(row_of(panel, loop.index, _PANEL), vector.as_pointer())
            weights = builder.load(weights, align=4)
            for source, total in zip(sources, sums):
                value = builder.load(builder.gep(source, [loop.index]))
                value = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
                value = builder.shuffle_vector(value, value, everywhere)
                builder.store(builder.call(fused, [value, weights, builder.load(total)]), total)
        for target, total in zip(targets, sums):
            builder.store(builder.load(total), target, align=4)

    @intrinsic
    def tile(context: Any, left: Any, panel: Any, out: Any, depth: Any, out_stride: Any) -> Any:
        return types.void(*[types.int64] * 5), generate

    return tile


_TILE1, _TILE2, _TILE3, _TILE4, _TILE5, _TILE6 = map(_tile, range(1, 7))


@compiled()
def _add_product(out: np.ndarray, left: np.ndarray, panels: np.ndarray, at: int, size: int) -> None:
    depth, width = left.shape[1], out.shape[1]
    for number in range(len(panels)):
        panel, row = np.int64(panels.ctypes.data) + 4 * number * depth * _PANEL, at
        while row < at + size:
            remaining = at + size - row
            rows = 4 if remaining in (7, 8) else min(remaining, 6)  # thin tiles leave the FMA units idle
            source = np.int64(left.ctypes.data) + 4 * row * depth
            target = np.int64(out.ctypes.data) + 4 * (row * width + number * _PANEL)
            if rows == 6:
                _TILE6(source, panel, target, depth, width)
            elif rows == 5:
                _TILE5(source, panel, target, depth, width)
            elif rows == 4:
                _TILE4(source, panel, target, depth, width)
            elif rows == 3:
                _TILE3(source, panel, target, depth, width)
            elif rows == 2:
                _TILE2(source, panel, target, depth, width)
            else:
                _TILE1(source, panel, target, depth, width)
            row += rows


def row_products(out: Tensor, left: Tensor, weight: Tensor) -> Callable[[int, int], None]:
    """Return a function of (at, size) that adds `left @ weight` to those rows of `out`."""
    rows, (depth, width) = len(out), weight.shape
    # The kernel works on raw addresses, so it only ever sees what it was written for.
    suitable = (
        width % _PANEL == 0
        and (left.shape, out.shape) == ((rows, depth), (rows, width))
        and all(tensor.dtype == torch.float32 for tensor in (out, left, weight))
        and out.is_contiguous()
        and left.is_contiguous()
    )
    few = _FEW_ROWS // torch.get_num_threads()  # with more rows, torch's own product is faster
    arrays: list[np.ndarray] = []  # the kernel's arguments, which are laid out at its first use

    def add(at: int, size: int) -> None:
        if not suitable or size > few or not 0 <= at <= rows - size:
            out[at : at + size].addmm_(left[at : at + size], weight)
            return
        if not arrays:
            panels = weight.detach().unflatten(1, (-1, _PANEL)).transpose(0, 1).contiguous()
            arrays.extend(tensor.numpy() for tensor in (out, left, panels))
        _add_product(*arrays, at, size)

    return add
