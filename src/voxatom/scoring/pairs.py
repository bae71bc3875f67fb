"""Inner products of listed pairs of rows, the last step of every scorer over vectors."""

import numpy as np

from voxatom.arrays import Floats, Indices, members
from voxatom.jit import kernel
from voxatom.products.quantised import row_dots

_PRODUCT_CELLS = 1 << 22
_GEMM_ADVANTAGE = 10
"""How many inner products a matrix product computes in the time that a gathered pair takes."""


def pair_dots(left: Floats, right: Floats, rows: Indices, columns: Indices) -> Floats:
    """The inner product of `left[rows[i]]` and `right[columns[i]]`, for each i.

    The right rows are taken in blocks. A block in which many of the possible pairs are wanted is one
    matrix product; in any other the pairs are gathered. Time and memory stay linear in the pairs.

    Args:
        left: Shape (m, d).
        right: Shape (n, d).
    """
    if len(left) * len(right) <= min(_PRODUCT_CELLS, len(rows) * _GEMM_ADVANTAGE):
        return _multiplied(left, right, rows, columns)
    dots = np.empty(len(rows), np.result_type(left, right))
    width = max(_PRODUCT_CELLS // max(len(left), 1), 1)
    blocks = columns // width
    # NumPy sorts small integer types by radix, in linear time.
    for block, pairs in enumerate(members(blocks.astype(np.min_scalar_type(len(right) // width)))):
        start = block * width
        part = right[start : start + width]
        fill = _multiplied if len(pairs) * _GEMM_ADVANTAGE >= len(left) * len(part) else _gathered
        dots[pairs] = fill(left, part, rows[pairs], columns[pairs] - start)
    return dots


def _multiplied(left: Floats, right: Floats, rows: Indices, columns: Indices) -> Floats:
    return row_dots(left, right)[rows, columns]


def _gathered(left: Floats, right: Floats, rows: Indices, columns: Indices) -> Floats:
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"rows of {left.shape[1]} and of {right.shape[1]} numbers have no inner product")
    dots = np.empty(len(rows), np.result_type(left, right))
    _dot_each(
        left, right, np.arange(len(left))[rows], np.arange(len(right))[columns], dots
    )  # checked indices
    return dots


@kernel
def _dot_each(left: Floats, right: Floats, rows: Indices, columns: Indices, dots: Floats) -> None:
    for pair in range(len(dots)):
        one, other, total = left[rows[pair]], right[columns[pair]], dots.dtype.type(0)
        for d in range(len(one)):
            total += one[d] * other[d]
        dots[pair] = total
