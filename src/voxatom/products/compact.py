"""Inner products of rows that are rounded to 16 bits, in half the memory and 1.5 times as fast as floats.

Rounding moves a row by 1.4 parts in 10,000 of its length, in a random direction. Over d dimensions that moves
a cosine by 2e-4 / sqrt(d), which for a supervector is about float32's own rounding.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

from voxatom.arrays import Floats, Indices
from voxatom.products import panels
from voxatom.products.panels import DEPTH, SPAN, WIDTH

LARGE = 1 << 24
"""Numbers in a matrix from which it is rounded. Smaller ones go to BLAS as they are."""

_LEAST_WORK, _LEAST_ROWS = 1 << 33, 256  # multiplications, and rows on each side, that repay the rounding


@dataclass(frozen=True)
class Compact:
    """A matrix of `shape` (n, d), laid out as `panels` describes."""

    pairs: Indices
    scales: Floats
    shape: tuple[int, ...]

    @classmethod
    def of(cls, rows: Floats) -> "Compact":
        blocks, count = -(-rows.shape[1] // DEPTH), -(-len(rows) // WIDTH)
        pairs = np.zeros((blocks, count, DEPTH // 2, WIDTH), np.int32)
        scales = np.zeros((blocks, count, WIDTH), np.float32)
        transposed = rows.strides[0] < rows.strides[1]
        source = np.require(rows.T if transposed else rows, np.float32, ["C", "W"])
        _spread(
            partial(panels.round_columns if transposed else panels.round_rows, source, pairs, scales), count
        )
        return cls(pairs, scales, rows.shape)


Matrix: TypeAlias = Floats | Compact


def kept(rows: Floats, *, size: int | None = None) -> Matrix:
    """The form in which to keep a matrix for many products. Of a part, `size` is that of the whole."""
    return Compact.of(rows) if panels.IS_FAST and (size or rows.size) >= LARGE else rows


def products(left: Floats, *parts: Matrix) -> Floats:
    """left @ right.T in float32, shape (m, n), where the rows of right come in one or more kept parts."""
    ends = np.cumsum([part.shape[0] for part in parts]).tolist()
    result = np.empty((len(left), ends[-1]), np.float32)
    rounded = cache(lambda: Compact.of(left))
    for part, (start, end) in zip(parts, pairwise([0, *ends]), strict=True):
        if isinstance(part, Compact):
            _multiply(rounded(), part, result, start)
        else:
            np.matmul(left.astype(np.float32, copy=False), part.T, out=result[:, start:end])
    return result


def large_products(left: Floats, right: Floats) -> Floats:
    """left @ right.T of two matrices that meet once. Both are rounded if that saves time."""
    if not panels.IS_FAST or left.size * len(right) < _LEAST_WORK or min(len(left), len(right)) < _LEAST_ROWS:
        return left @ right.T
    if left is not right:
        return products(left, Compact.of(right))
    rounded, gram = Compact.of(left), np.empty((len(left), len(left)), np.float32)
    _multiply(rounded, rounded, gram, 0)
    return np.where(np.tri(len(gram), dtype=bool), gram, gram.T)


def _multiply(left: Compact, right: Compact, result: Floats, offset: int) -> None:
    """Of a matrix with itself, only the lower triangle is written."""
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"rows of {left.shape[1]} and of {right.shape[1]} numbers have no inner product")
    sides = left.pairs, left.scales, right.pairs, right.scales
    work = partial(panels.multiply, *sides, result, offset, right.shape[0], left is right)
    _spread(work, right.pairs.shape[1])


def _spread(work: Callable[[int, int], None], count: int) -> None:
    """Work through `count` panels on as many threads as BLAS may use, so that one limit governs both."""
    threads = min((library.num_threads for library in _blas()), default=1)
    if threads == 1 or count <= SPAN:
        return work(0, count)
    step = max(count // (4 * threads), SPAN // 2)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda first: work(first, min(first + step, count)), range(0, count, step)))


@cache
def _blas() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
