"""The innermost loops of a matrix product, in LLVM's vector instructions.

They work on raw addresses of 32-bit *words*. A word is one float32, or two bfloat16 values that are neighbours along
the summed axis. Strides count words.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic

_FEATURES = set((codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(","))
LANES = 16
# A tile's sums fill the vector registers: 16 of AVX-512's 32, or 12 of AVX2's 16.
TILE_ROWS, PANEL = (8, 2 * LANES) if "+avx512f" in _FEATURES else (6, LANES)
HAS_BFLOAT16 = "+avx512bf16" in _FEATURES

_WORD = ir.IntType(32)
_WORDS, _FLOATS = ir.VectorType(_WORD, LANES), ir.VectorType(ir.FloatType(), LANES)
_PREFETCH_FOR_WRITING = _WORD(1), _WORD(3), _WORD(1)  # as data, into every cache


def _at(builder: Any, address: Any, kind: Any, stride: Any, row: Any, column: int = 0) -> Any:
    """Return a pointer of the given type to the 32-bit element `row * stride + column`."""
    row, stride = (address.type(value) if isinstance(value, int) else value for value in (row, stride))
    offset = builder.add(builder.mul(row, stride), address.type(column))
    return builder.bitcast(builder.gep(builder.inttoptr(address, _WORD.as_pointer()), [offset]), kind.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _broadcast(builder: Any, word: Any) -> Any:
    vector = builder.insert_element(_WORDS(ir.Undefined), word, _WORD(0))
    return builder.shuffle_vector(vector, vector, _WORDS(None))


def _multiply_add(builder: Any, total: Any, left: Any, right: Any, bfloat16: bool) -> Any:
    if bfloat16:
        return _call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS, total, left, right)
    left, right = builder.bitcast(left, _FLOATS), builder.bitcast(right, _FLOATS)
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, left, right, total)


def _build_tile(builder: Any, rows: int, vectors: int, bfloat16: bool, arguments: Any) -> None:
    columns, out, out_stride, start, start_stride, left, left_stride, left_step, panel, depth = arguments
    cells = [(row, vector * LANES) for row in range(rows) for vector in range(vectors)]
    sums = {cell: cgutils.alloca_once_value(builder, _FLOATS(None)) for cell in cells}
    for cell in cells:  # the result's cache lines arrive while the loop runs
        pointer = _at(builder, out, ir.IntType(8), out_stride, *cell)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *_PREFETCH_FOR_WRITING)

    sources = [_at(builder, left, _WORD, left_stride, row) for row in range(rows)]
    with cgutils.for_range(builder, depth) as loop:
        offset = builder.mul(loop.index, left_step)
        for (row, column), total in sums.items():
            word = _broadcast(builder, builder.load(builder.gep(sources[row], [offset])))
            weights = builder.load(_at(builder, panel, _WORDS, PANEL, loop.index, column), align=4)
            builder.store(_multiply_add(builder, builder.load(total), word, weights, bfloat16), total)

    ends = [
        (_at(builder, start, _FLOATS, start_stride, *cell), _at(builder, out, _FLOATS, out_stride, *cell))
        for cell in cells
    ]
    with builder.if_else(builder.icmp_signed("==", columns, columns.type(vectors * LANES))) as (whole, partial):
        with whole:
            for (source, target), total in zip(ends, sums.values()):
                builder.store(builder.fadd(builder.load(source, align=4), builder.load(total)), target, align=4)
        with partial:
            limit, kind = _broadcast(builder, builder.trunc(columns, _WORD)), f"v{LANES}f32.p0"
            for (source, target), ((_, column), total) in zip(ends, sums.items()):
                mask = builder.icmp_signed("<", _WORDS(list(range(column, column + LANES))), limit)
                initial = _call(builder, f"llvm.masked.load.{kind}", _FLOATS, source, _WORD(4), mask, _FLOATS(None))
                value = builder.fadd(initial, builder.load(total))
                _call(builder, f"llvm.masked.store.{kind}", ir.VoidType(), value, target, _WORD(4), mask)


@intrinsic
def tile(context: Any, bfloat16: Any, rows: Any, operands: Any) -> Any:
    """Compute `out[:rows, :columns] = start + left[:rows, :depth] @ panel[:depth, :columns]`, summing in float32.

    operands: columns, out, its stride, start, its stride, left, its strides by row and by column, panel, depth.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        bfloat16, rows, operands = arguments[0], arguments[1], cgutils.unpack_tuple(builder, arguments[2])
        is_wide = builder.zext(builder.icmp_signed(">", operands[0], rows.type(LANES)), rows.type)
        case = builder.add(builder.add(builder.shl(rows, rows.type(2)), builder.shl(is_wide, rows.type(1))), bfloat16)
        end = builder.append_basic_block()
        choice = builder.switch(case, end)
        for count, wide, paired in product(range(1, TILE_ROWS + 1), range(PANEL // LANES), range(1 + HAS_BFLOAT16)):
            choice.add_case(4 * count + 2 * wide + paired, block := builder.append_basic_block())
            builder.position_at_end(block)
            _build_tile(builder, count, 1 + wide, bool(paired), operands)
            builder.branch(end)
        builder.position_at_end(end)

    return types.void(types.int64, types.int64, types.UniTuple(types.int64, 10)), generate


@intrinsic
def transpose_block(context: Any, out: Any, out_stride: Any, source: Any, source_stride: Any) -> Any:
    """Write the transpose of a 16 by 16 block of 32-bit elements."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, out_stride, source, source_stride = arguments
        rows = [builder.load(_at(builder, source, _WORDS, source_stride, row), align=4) for row in range(LANES)]
        half = LANES // 2
        zips = [_WORDS([first + lane // 2 + LANES * (lane % 2) for lane in range(LANES)]) for first in (0, half)]
        for _ in range(4):  # interleaving row i with row i + 8, four times over, is a transposition
            rows = [builder.shuffle_vector(*pair, lanes) for pair in zip(rows[:half], rows[half:]) for lanes in zips]
        for row, value in enumerate(rows):
            builder.store(value, _at(builder, out, _WORDS, out_stride, row), align=4)

    return types.void(*[types.int64] * 4), generate
