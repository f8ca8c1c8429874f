"""An LSTM's time loop, compiled for the forward and the backward pass.

Rows are in time-major order. A step covers rows `at` to `at + size`; `before` and `after`
are the first rows of its neighbours in the direction of travel. Gates are ordered as in torch:
input, forget, candidate, output.
"""

import numpy as np
from numba import njit

from treeshift.parser.kernels.compiling import compiled
from treeshift.parser.kernels.matmul import multiply_panels, pack_rows, words_in
from treeshift.parser.kernels.tiles import LANES

_compiled = compiled(fastmath=True, error_model="numpy", nogil=True)
_HALF, _ONE, _SATURATED = np.float32(0.5), np.float32(1), np.float32(8.5)


def _lambert(depth: int) -> tuple[tuple[np.float32, ...], ...]:
    """tanh(x) / x as a ratio of polynomials in x^2, from Lambert's continued fraction."""
    square = np.polynomial.Polynomial([0, 1])
    top, bottom = square**0, square**0 * (2 * depth + 1)
    for level in range(depth - 1, -1, -1):
        top, bottom = bottom, (2 * level + 1) * bottom + square * top
    return tuple(tuple(np.float32(c / bottom.coef[0]) for c in part.coef[::-1]) for part in (top, bottom))


_TOP, _BOTTOM = _lambert(13)


@njit(fastmath=True, error_model="numpy", inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Return tanh to within 1e-6. Unlike a call to libm, this lets the loops around it vectorise."""
    x = min(max(x, -_SATURATED), _SATURATED)
    s, t, b = x * x, _TOP, _BOTTOM
    top = (((((t[0] * s + t[1]) * s + t[2]) * s + t[3]) * s + t[4]) * s + t[5]) * s + t[6]
    bottom = ((((((b[0] * s + b[1]) * s + b[2]) * s + b[3]) * s + b[4]) * s + b[5]) * s + b[6]) * s + b[7]
    return x * top / bottom


@_compiled
def forward_step(
    gates: np.ndarray,
    cells: np.ndarray,
    carried: np.ndarray,
    output: np.ndarray,
    mask: np.ndarray,
    column: int,
    at: int,
    size: int,
    before: int,
    before_size: int,
    after: int,
    after_size: int,
) -> None:
    """Activate `gates` in place; write the cell, the output, and the masked state that the next step reads."""
    hidden = cells.shape[1]
    for row in range(size):
        gate, cell, out = gates[at + row], cells[at + row], output[at + row, column : column + hidden]
        both, candidate, emit = gate[: 2 * hidden], gate[2 * hidden : 3 * hidden], gate[3 * hidden :]
        for unit in range(2 * hidden):
            both[unit] = _HALF + _HALF * _tanh(_HALF * both[unit])
        for unit in range(hidden):
            candidate[unit] = _tanh(candidate[unit])
        for unit in range(hidden):
            emit[unit] = _HALF + _HALF * _tanh(_HALF * emit[unit])
        for unit in range(hidden):
            cell[unit] = both[unit] * candidate[unit]
        if row < before_size:
            forget, previous = both[hidden:], cells[before + row]
            for unit in range(hidden):
                cell[unit] += forget[unit] * previous[unit]
        for unit in range(hidden):
            out[unit] = emit[unit] * _tanh(cell[unit])
        if row < after_size:
            state, keep = carried[after + row], mask[row]
            for unit in range(hidden):
                state[unit] = out[unit] * keep[unit]


@_compiled
def backward_step(
    gates: np.ndarray,
    cells: np.ndarray,
    d_carried: np.ndarray,
    d_output: np.ndarray,
    mask: np.ndarray,
    d_cells: np.ndarray,
    column: int,
    at: int,
    size: int,
    before: int,
    before_size: int,
    after: int,
    after_size: int,
) -> None:
    """Overwrite the activated `gates` with the gradient of their inputs. `d_cells` is carried along."""
    hidden = cells.shape[1]
    d_state, nothing = np.empty(hidden, np.float32), np.zeros(hidden, np.float32)
    for row in range(size):
        gate, cell, d_cell = gates[at + row], cells[at + row], d_cells[row]
        admit, forget = gate[:hidden], gate[hidden : 2 * hidden]
        candidate, emit = gate[2 * hidden : 3 * hidden], gate[3 * hidden :]
        previous = cells[before + row] if row < before_size else nothing
        d_next = d_carried[after + row] if row < after_size else nothing
        d_out, keep = d_output[at + row, column : column + hidden], mask[row]
        for unit in range(hidden):
            d_state[unit] = d_out[unit] + d_next[unit] * keep[unit]
        for unit in range(hidden):
            squashed, o = _tanh(cell[unit]), emit[unit]
            d_cell[unit] += d_state[unit] * o * (_ONE - squashed * squashed)
            emit[unit] = d_state[unit] * squashed * o * (_ONE - o)
        for unit in range(hidden):
            i, g, d = admit[unit], candidate[unit], d_cell[unit]
            admit[unit] = d * g * i * (_ONE - i)
            candidate[unit] = d * i * (_ONE - g * g)
        for unit in range(hidden):
            f, d = forget[unit], d_cell[unit]
            forget[unit] = d * previous[unit] * f * (_ONE - f)
            d_cell[unit] = d * f


@_compiled
def _add_recurrent(
    out: np.ndarray, left: np.ndarray, panels: np.ndarray, buffer: np.ndarray, at: int, size: int, bfloat16: bool
) -> None:
    """Add the product of `left` and a packed recurrent weight to the corresponding rows of `out`."""
    depth, rows = words_in(left.shape[1], bfloat16), out[at : at + size]
    pack_rows(buffer, left.view(np.uint32), at, size, 0, depth, bfloat16)
    multiply_panels(rows, 0, out.shape[1], rows, buffer, False, panels, 0, depth, bfloat16)


@_compiled
def forward_loop(
    gates: np.ndarray,
    cells: np.ndarray,
    carried: np.ndarray,
    output: np.ndarray,
    column: int,
    panels: np.ndarray,
    bfloat16: bool,
    mask: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Run one direction. `steps` has the last six arguments of `forward_step` for each step."""
    buffer = np.empty((len(mask), carried.shape[1] + LANES), np.uint32)
    for at, size, before, before_size, after, after_size in steps:
        _add_recurrent(gates, carried, panels, buffer, at, min(size, before_size), bfloat16)
        forward_step(gates, cells, carried, output, mask, column, at, size, before, before_size, after, after_size)


@_compiled
def backward_loop(
    gates: np.ndarray,
    cells: np.ndarray,
    d_carried: np.ndarray,
    d_output: np.ndarray,
    column: int,
    panels: np.ndarray,
    bfloat16: bool,
    mask: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Run one direction backwards, and leave in `gates` the gradient of their inputs."""
    buffer, d_cells = np.empty((len(mask), gates.shape[1] + LANES), np.uint32), np.zeros_like(mask)
    for at, size, before, before_size, after, after_size in steps[::-1]:
        backward_step(
            gates, cells, d_carried, d_output, mask, d_cells, column, at, size, before, before_size, after, after_size
        )
        _add_recurrent(d_carried, gates, panels, buffer, at, min(size, before_size), bfloat16)
