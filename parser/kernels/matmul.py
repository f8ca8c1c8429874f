"""A compiled matrix product of float32 matrices, whose factors may be rounded to bfloat16. Sums are in float32.

As in BLIS (Van Zee and van de Geijn 2015), the right factor is packed into panels of a few columns, and a tile of the
result stays in registers. Unlike a BLAS, it can keep the packed weight across an LSTM's steps, rounds while it packs,
and compiles nothing for a new shape. Matrices are handled as 32-bit words: see `tiles`.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numba import njit

from treeshift.parser.kernels.compiling import compiled
from treeshift.parser.kernels.tiles import HAS_BFLOAT16, LANES, PANEL, TILE_ROWS, tile, transpose_block

_compiled = compiled(nogil=True, error_model="numpy")
_DEPTH, _PANELS = 512, 4  # of the block of the right factor that is packed at once, and stays in the L2 cache
_WORK_FOR_A_THREAD = 20_000_000  # multiplications, below which waking a thread costs more than it saves
_U = np.uintp  # numba checks a signed index for wrap-around, which keeps its loop from being vectorised


def words_of(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return a matrix [inner, outer] as contiguous 32-bit elements, and whether its rows follow the inner axis.

    Nothing is copied if the matrix or its transpose is contiguous.
    """
    by_rows = matrix.strides[0] < matrix.strides[1]
    return np.ascontiguousarray(matrix.T if by_rows else matrix).view(np.uint32), by_rows


@njit(inline="always")
def _rounded(bits: np.uint32) -> np.uint32:
    """Return a float32 whose upper half is the nearest bfloat16, with ties to even."""
    return np.uint32(bits + np.uint32(0x7FFF) + np.uint32((bits >> np.uint32(16)) & np.uint32(1)))


@njit(inline="always")
def _pair(low: np.uint32, high: np.uint32) -> np.uint32:
    return np.uint32((_rounded(low) >> np.uint32(16)) | (_rounded(high) & np.uint32(0xFFFF0000)))


@njit(inline="always")
def _address(array: np.ndarray, offset: int) -> np.int64:
    return np.int64(array.ctypes.data) + 4 * offset


@_compiled
def _aligned(rows: int, columns: int) -> np.ndarray:
    """Return an uninitialised array of 32-bit elements that starts on a cache line."""
    memory = np.empty(rows * columns + LANES, np.uint32)
    skip = -_address(memory, 0) // 4 % LANES
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@_compiled
def pack_rows(out: np.ndarray, source: np.ndarray, row: int, rows: int, first: int, depth: int, bfloat16: bool) -> None:
    """Pack some rows of a left operand into `out`: `depth` 32-bit elements of each, from element `first` on."""
    for n in range(rows):
        target, values = out[n], source[row + n, first << bfloat16 :]
        if not bfloat16:
            for k in range(_U(depth)):
                target[k] = values[k]
            continue
        halves, count = target.view(np.uint16), min(2 * depth, len(values))
        halves[2 * depth - 1] = 0  # an odd length leaves half a word
        for k in range(_U(count)):
            halves[k] = _rounded(values[k]) >> np.uint32(16)


@_compiled
def _pack_panels(
    out: np.ndarray, source: np.ndarray, by_rows: bool, column: int, stop: int, first: int, depth: int, bfloat16: bool
) -> None:
    """Copy some columns of a right operand into panels. Each row of `out` gets one [depth, PANEL] panel."""
    if by_rows:
        rows = _aligned(LANES, depth + -depth % LANES)  # what lies beyond the edges is never used
        for at in range(0, stop - column, LANES):
            pack_rows(rows, source, column + at, min(LANES, stop - column - at), first, depth, bfloat16)
            for k in range(0, depth, LANES):
                target = _address(out, at // PANEL * out.shape[1] + k * PANEL + at % PANEL)
                transpose_block(target, PANEL, _address(rows, k), rows.shape[1])
        return
    for k in range(depth):
        low = _U((first + k) << bfloat16)
        high = _U(min(low + _U(1), _U(len(source) - 1)))
        keep = np.uint32(0xFFFFFFFF if high > low else 0xFFFF)
        for at in range(column, stop, PANEL):
            panel, place, start = _U((at - column) // PANEL), _U(k * PANEL), _U(at)
            if bfloat16 and at + PANEL <= stop:  # a constant length is vectorised without a remainder
                for n in range(_U(PANEL)):
                    out[panel, place + n] = _pair(source[low, start + n], source[high, start + n]) & keep
                continue
            for n in range(_U(min(PANEL, stop - at))):
                word = source[low, start + n]
                out[panel, place + n] = _pair(word, source[high, start + n]) & keep if bfloat16 else word


@njit(inline="always")
def _empty_panels(columns: int, depth: int) -> np.ndarray:
    return _aligned(-(-columns // PANEL), (depth + -depth % LANES) * PANEL)


@njit(inline="always")
def words_in(length: int, bfloat16: bool) -> int:
    """Return how many 32-bit elements hold this many values. One element holds two bfloat16 values."""
    return (length + 1) // 2 if bfloat16 else length


@_compiled
def packed(source: np.ndarray, by_rows: bool, bfloat16: bool) -> np.ndarray:
    """Return a whole right operand, packed into column panels. The first two arguments come from `words_of`."""
    columns, length = source.shape if by_rows else source.shape[::-1]
    panels = _empty_panels(columns, words_in(length, bfloat16))
    _pack_panels(panels, source, by_rows, 0, columns, 0, words_in(length, bfloat16), bfloat16)
    return panels


@_compiled
def multiply_panels(
    out: np.ndarray,
    column: int,
    stop: int,
    start: np.ndarray,
    left: np.ndarray,
    left_in_panels: bool,
    panels: np.ndarray,
    first: int,
    depth: int,
    bfloat16: bool,
) -> None:
    """Compute `out[:, column:stop] = start[:, column:stop] + left[:, first : first + depth] @ panels`.

    `start` has a row for each row of `out`, or one for all. `left` is packed in rows, or its transpose in panels.
    """
    width, start_stride = out.shape[1], start.shape[1] * (len(start) > 1)
    row = 0
    while row < len(out):
        rows, offset, stride, step = min(TILE_ROWS, len(out) - row), row * left.shape[1] + first, left.shape[1], 1
        if left_in_panels:
            rows = min(rows, PANEL - row % PANEL)
            offset, stride, step = row // PANEL * left.shape[1] + first * PANEL + row % PANEL, 1, PANEL
        for at in range(column, stop, PANEL):
            target, initial = _address(out, row * width + at), _address(start, row * start_stride + at)
            source, panel = _address(left, offset), _address(panels, (at - column) // PANEL * panels.shape[1])
            columns = min(PANEL, stop - at)
            tile(bfloat16, rows, (columns, target, width, initial, start_stride, source, stride, step, panel, depth))
        row += rows


@_compiled
def _packed_left(source: np.ndarray, by_rows: bool, bfloat16: bool) -> np.ndarray:
    if not by_rows:
        return packed(source, by_rows, bfloat16)
    depth = words_in(source.shape[1], bfloat16)
    rows = np.empty((len(source), depth + LANES), np.uint32)  # a stride that is a power of two would thrash the cache
    pack_rows(rows, source, 0, len(source), 0, depth, bfloat16)
    return rows


@_compiled
def _multiply_columns(
    out: np.ndarray,
    start: np.ndarray,
    left: np.ndarray,
    left_in_panels: bool,
    right: np.ndarray,
    by_rows: bool,
    bfloat16: bool,
    column: int,
    stop: int,
) -> None:
    total = words_in(right.shape[1] if by_rows else right.shape[0], bfloat16)
    blocks = -(-total // _DEPTH)
    most = -(-total // blocks)
    panels = _empty_panels(_PANELS * PANEL, most)
    for at in range(column, stop, _PANELS * PANEL):
        end = min(stop, at + _PANELS * PANEL)
        for first in range(0, total, most):
            depth = min(most, total - first)
            _pack_panels(panels, right, by_rows, at, end, first, depth, bfloat16)
            multiply_panels(out, at, end, out if first else start, left, left_in_panels, panels, first, depth, bfloat16)


def matmul(out: np.ndarray, start: np.ndarray, left: np.ndarray, right: np.ndarray, *, bfloat16: bool) -> None:
    """Compute `out = start + left @ right`. `start` is a vector [columns], or a matrix such as `out` itself."""
    (rows, depth), columns = left.shape, right.shape[1]
    # The kernel works on raw addresses, so it must only ever see what it was written for.
    fits = out.shape == (rows, columns) and len(right) == depth and start.shape in (out.shape, (columns,))
    are_floats = out.dtype == start.dtype == left.dtype == right.dtype == np.float32
    if not (fits and are_floats and out.flags.c_contiguous and rows * depth * columns):
        raise ValueError(f"Cannot multiply {left.dtype} {left.shape} by {right.dtype} {right.shape}.")
    bfloat16 = bfloat16 and HAS_BFLOAT16
    words, by_rows = words_of(left.T)
    initial = np.ascontiguousarray(start).reshape(-1, columns)
    shared = (out, initial, _packed_left(words, by_rows, bfloat16), not by_rows, *words_of(right), bfloat16)
    if (threads := thread_count(rows * depth * columns)) == 1:
        _multiply_columns(*shared, 0, columns)
        return
    edges = [min(columns, -(-columns // PANEL) * n // threads * PANEL) for n in range(threads + 1)]
    in_threads(_multiply_columns, [(*shared, *span) for span in pairwise(edges)])


def thread_count(multiplications: int) -> int:
    """Return how many of torch's threads are worth using for this amount of arithmetic."""
    return max(1, min(torch.get_num_threads(), multiplications // _WORK_FOR_A_THREAD))


@cache
def _thread_pool(process: int) -> ThreadPoolExecutor:
    """Return this process's thread pool. Each process needs its own, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), initializer=torch.set_flush_denormal, initargs=(True,))


def in_threads(kernel: Callable[..., None], calls: Sequence[tuple[Any, ...]]) -> None:
    """Make several calls of a compiled kernel at once."""
    others = [_thread_pool(os.getpid()).submit(kernel, *arguments) for arguments in calls[1:]]
    kernel(*calls[0])
    for other in others:
        other.result()
