"""The compiled loops that round rows to 16 bits and multiply them.

Each row is cut into blocks of `DEPTH` numbers, and each block is scaled to a length of 32,767. No inner
product of two blocks can then overflow 32 bits. `WIDTH` rows make a panel, in which their numbers lie pair by
pair, as a vector instruction takes them:

    pairs   (blocks, panels, DEPTH / 2, WIDTH), two 16-bit numbers in each entry
    scales  (blocks, panels, WIDTH)
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from voxatom.arrays import Floats, Indices
from voxatom.jit import kernel

_FEATURES = binding.get_host_cpu_features() if binding.get_process_triple().startswith("x86_64") else {}
IS_FAST = bool(_FEATURES.get("avx2"))
"""Whether the processor multiplies and adds pairs in one instruction. The loops are right on any."""

DEPTH, WIDTH = 256, 16
"""The same on every processor, since rounded matrices travel between the machines of a cluster."""

SPAN = 256 // WIDTH
"""Panels of each side that are multiplied together, while their products stay in the cache."""

_LANES, _TILE_ROWS = (16, 8) if _FEATURES.get("avx512bw") else (8, 4)  # eight registers of sums
_LENGTH = 32_767
_AHEAD = DEPTH // 8 * WIDTH  # pairs by which fetching from memory leads


@kernel
def round_rows(rows: Floats, pairs: Indices, scales: Floats, first: int, last: int) -> None:
    """Fill the panels first..last from rows of shape (n, d)."""
    rounded = np.zeros((WIDTH, DEPTH), np.int16)
    paired = rounded.view(np.int32)
    for panel in range(first, last):
        for block in range(len(pairs)):
            rounded[:] = 0
            for lane in range(min(WIDTH, len(rows) - panel * WIDTH)):
                numbers, energy = rows[panel * WIDTH + lane, block * DEPTH : (block + 1) * DEPTH], 0.0
                for i in range(len(numbers)):
                    energy += np.float64(numbers[i]) * numbers[i]
                scales[block, panel, lane], gain = _scale_and_gain(energy)
                for i in range(len(numbers)):
                    rounded[lane, i] = np.int32(np.rint(numbers[i] * gain))
            filled = pairs[block, panel]
            for pair in range(DEPTH // 2):
                for lane in range(WIDTH):
                    filled[pair, lane] = paired[lane, pair]


@kernel
def round_columns(columns: Floats, pairs: Indices, scales: Floats, first: int, last: int) -> None:
    """The same from the rows' transpose, shape (d, n)."""
    energies, gains = np.zeros(SPAN * WIDTH), np.zeros(SPAN * WIDTH, np.float32)
    paired, nothing = np.zeros(SPAN * WIDTH, np.int32), np.zeros(SPAN * WIDTH, np.float32)
    for block in range(len(pairs)):
        part = columns[block * DEPTH : (block + 1) * DEPTH]
        for panel in range(first, last, SPAN):
            start, stop = panel * WIDTH, min(panel + SPAN, last) * WIDTH
            energies[:], paired[:] = 0, 0
            for depth in range(len(part)):
                numbers = part[depth, start:stop]
                for i in range(len(numbers)):
                    energies[i] += np.float64(numbers[i]) * numbers[i]
            for i in range(stop - start):
                scales[block, panel + i // WIDTH, i % WIDTH], gains[i] = _scale_and_gain(energies[i])
            for depth in range(0, len(part), 2):
                even = part[depth, start:stop]
                odd = part[depth + 1, start:stop] if depth + 1 < len(part) else nothing
                for i in range(len(even)):
                    low, high = np.int32(np.rint(even[i] * gains[i])), np.int32(np.rint(odd[i] * gains[i]))
                    paired[i] = (low & 0xFFFF) | (high << 16)
                for offset in range((stop - start) // WIDTH):
                    filled, source = pairs[block, panel + offset, depth // 2], paired[offset * WIDTH :]
                    for lane in range(WIDTH):
                        filled[lane] = source[lane]


@kernel
def _scale_and_gain(energy: float) -> tuple[np.float32, np.float32]:
    scale = np.sqrt(energy) / _LENGTH
    return np.float32(scale), np.float32(1 / max(scale, 1e-38))


@kernel
def multiply(
    left: Indices,
    left_scales: Floats,
    right: Indices,
    right_scales: Floats,
    result: Floats,
    offset: int,
    count: int,
    triangle: bool,
    first: int,
    last: int,
) -> None:
    """Write the products of all left rows with the right panels first..last.

    Args:
        offset, count: The column of `result` that takes the first right row, and how many there are.
        triangle: Skip the panels above the diagonal.
    """
    sums = np.empty((SPAN, SPAN * WIDTH, WIDTH), np.float32)
    for column in range(first, last, SPAN):
        columns = min(SPAN, last - column)
        for top in range(column * WIDTH * triangle, len(result), SPAN * WIDTH):
            rows = min(SPAN * WIDTH, len(result) - top)
            sums[:, : rows + _TILE_ROWS] = 0
            for block in range(len(left)):
                for j in range(columns):
                    other = block * right.shape[1] + column + j
                    for i in range(max((column + j) * WIDTH * triangle - top, 0), rows, _TILE_ROWS):
                        one, place = block * left.shape[1] * WIDTH + top + i, j * SPAN * WIDTH + i
                        _add_tile(left, left_scales, one, right, right_scales, other * WIDTH, sums, place)  # type: ignore[call-arg]
            for i in range(rows):
                for j in range(columns):
                    start = (column + j) * WIDTH
                    source, target = sums[j, i], result[top + i, offset + start : offset + count]
                    for lane in range(min(WIDTH, len(target))):
                        target[lane] = source[lane]


@intrinsic
def _add_tile(
    _: Any,
    left: Any,
    left_scales: Any,
    one: Any,
    right: Any,
    right_scales: Any,
    other: Any,
    sums: Any,
    at: Any,
) -> Any:
    """Add the products of a few left rows with one right panel to `sums`. Rows count through all blocks.

    The loop is spelled out in vectors, as the compiler does not keep a tile of sums in registers by itself.
    """
    signature = types.void(left, left_scales, one, right, right_scales, other, sums, at)
    return signature, _tile_code


def _tile_code(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    left, left_scales, one, right, right_scales, other, sums, at = (
        context.make_array(kind)(context, code, value).data if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    index, integer = ir.IntType(64), ir.IntType(32)
    integers, floats = ir.VectorType(integer, _LANES), ir.VectorType(ir.FloatType(), _LANES)

    def shift(pointer: Any, rows: Any, stride: int = 1) -> Any:
        return code.gep(pointer, [code.mul(rows, index(stride))])

    def vector_at(pointer: Any, place: int, kind: Any) -> Any:
        return code.bitcast(shift(pointer, index(place)), kind.as_pointer())

    def spread(pointer: Any, place: int, kind: Any) -> Any:
        first = code.insert_element(kind(None), code.load(shift(pointer, index(place))), integer(0))
        return code.shuffle_vector(first, first, integers(None))

    def unpair(pairs: Any) -> Any:
        numbers = code.bitcast(pairs, ir.VectorType(ir.IntType(16), 2 * _LANES))
        return code.sext(numbers, ir.VectorType(integer, 2 * _LANES))

    def panel_of(pairs: Any, row: Any) -> Any:
        return shift(
            shift(pairs, code.and_(row, index(-WIDTH)), DEPTH // 2), code.and_(row, index(WIDTH - 1))
        )

    hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, integer, integer, integer])
    prefetch = code.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], hint)
    cells = list(product(range(_TILE_ROWS), range(0, WIDTH, _LANES)))
    totals = {cell: cgutils.alloca_once_value(code, integers(None)) for cell in cells}
    with cgutils.for_range(code, index(DEPTH // 2)) as loop:
        ours, theirs = (shift(panel_of(*side), loop.index, WIDTH) for side in ((left, one), (right, other)))
        code.call(
            prefetch,
            [code.bitcast(shift(theirs, index(_AHEAD)), cgutils.voidptr_t), *map(integer, (0, 3, 1))],
        )
        for (row, lane), total in totals.items():
            terms = code.mul(
                unpair(spread(ours, row, integers)),
                unpair(code.load(vector_at(theirs, lane, integers), align=4)),
            )
            halves = (
                code.shuffle_vector(terms, terms, integers(list(range(k, 2 * _LANES, 2)))) for k in (0, 1)
            )
            code.store(code.add(code.load(total), code.add(*halves)), total)
    for (row, lane), total in totals.items():
        scales = code.load(vector_at(shift(right_scales, other), lane, floats), align=4)
        scaled = code.fmul(
            code.sitofp(code.load(total), floats), spread(shift(left_scales, one), row, floats)
        )
        place = vector_at(shift(sums, at, WIDTH), row * WIDTH + lane, floats)
        code.store(code.fadd(code.load(place, align=4), code.fmul(scaled, scales)), place, align=4)
