"""Products of a few vectors with a large matrix that was stored in 8 bits.

Such a product waits for memory more than for arithmetic, so it reads the bytes and not the floats.
"""

from collections import deque
from typing import Any, TypeAlias, TypeGuard
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from voxatom.arrays import Floats, unit
from voxatom.jit import kernel

Steps: TypeAlias = NDArray[np.int8]

_FEW = 32  # vectors. With more, BLAS is as fast.
_SINGLY = 3  # vectors that BLAS is faster at one by one, as a matrix product first copies the whole matrix

_UNIT: WeakValueDictionary[int, Floats] = WeakValueDictionary()
_RECENT: deque[tuple[Steps, Floats, Floats]] = deque(maxlen=4)


class Quantised(np.ndarray):
    """A float32 matrix that also knows itself as `steps * scales[:, None]`. It must not be changed.

    It serves wherever an array does. Its views, its copies and the results of arithmetic have no steps.
    """

    steps: Steps
    scales: Floats

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)


def is_quantised(matrix: Floats) -> TypeGuard[Quantised]:
    return hasattr(matrix, "steps")


def dequantised(steps: NDArray[Any], scales: Floats) -> Floats:
    """Integers times each row's scale, which has as many axes as they do."""
    matrix = steps * scales
    if (
        steps.dtype != np.int8
        or matrix.dtype != np.float32
        or (steps.ndim, *scales.shape) != (2, len(steps), 1)
    ):
        return matrix
    known = matrix.view(Quantised)
    known.steps, known.scales = steps, scales[:, 0]
    return known


def unit_rows(matrix: Floats) -> Floats:
    """`unit`, keeping any steps. Matrices of the same steps, such as atoms and their cohort, share it."""
    if not is_quantised(matrix):
        return unit(matrix)
    if (found := _UNIT.get(id(matrix.steps))) is None:
        scales = matrix.scales / np.maximum(np.sqrt(np.vecdot(matrix, matrix)), 1e-30)
        found = _UNIT[id(matrix.steps)] = dequantised(matrix.steps, scales[:, None])
    return found


def row_dots(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix.T, where either may be quantised."""
    if is_quantised(matrix) and _are_few(vectors, matrix.shape[1]):
        return _step_dots(vectors, matrix.steps) * matrix.scales
    if is_quantised(vectors) and _are_few(matrix, vectors.shape[1]):
        return (_step_dots(matrix, vectors.steps) * vectors.scales).T
    return _product(vectors, matrix.T)


def row_sums(weights: Floats, matrix: Floats) -> Floats:
    """weights @ matrix."""
    if not (is_quantised(matrix) and _are_few(weights, len(matrix))):
        return _product(weights, matrix)
    sums = np.zeros((len(weights), matrix.shape[1]), np.float32)
    _sums(np.ascontiguousarray(weights * matrix.scales), matrix.steps, sums)
    return sums


def _are_few(vectors: Floats, length: int) -> bool:
    return vectors.shape[1:] == (length,) and 0 < len(vectors) <= _FEW and vectors.dtype == np.float32


def _product(rows: Floats, matrix: Floats) -> Floats:
    if rows.ndim == 2 and len(rows) <= _SINGLY:
        return (rows[:, None] @ matrix)[:, 0]
    return rows @ matrix


def _step_dots(vectors: Floats, steps: Steps) -> Floats:
    """The latest are kept, since atoms and their cohort meet the same vectors, as models and as tests."""
    for their_steps, theirs, dots in tuple(_RECENT):
        if their_steps is steps:
            for start in range(len(theirs) - len(vectors) + 1):
                rows = slice(start, start + len(vectors))
                if theirs[start, 0] == vectors[0, 0] and (theirs[rows] == vectors).all():
                    return dots[rows]
    vectors, dots = np.array(vectors, order="C"), np.empty((len(vectors), len(steps)), np.float32)
    _dots(vectors, steps, dots)
    _RECENT.append((steps, vectors, dots))
    return dots


@kernel
def _dots(vectors: Floats, steps: Steps, dots: Floats) -> None:
    """Four rows meet two vectors at a time. The last of each stands in for any past it."""
    last = len(steps) - 1
    for i in range(0, len(steps), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for first in range(0, len(vectors), 2):
            second = min(first + 1, len(vectors) - 1)
            ax = bx = cx = dx = ay = by = cy = dy = np.float32(0)
            for place in range(steps.shape[1]):
                a, b = np.float32(steps[i, place]), np.float32(steps[j, place])
                c, d = np.float32(steps[k, place]), np.float32(steps[m, place])
                x, y = vectors[first, place], vectors[second, place]
                ax, bx, cx, dx = ax + a * x, bx + b * x, cx + c * x, dx + d * x
                ay, by, cy, dy = ay + a * y, by + b * y, cy + c * y, dy + d * y
            dots[first, i], dots[first, j], dots[first, k], dots[first, m] = ax, bx, cx, dx
            dots[second, i], dots[second, j], dots[second, k], dots[second, m] = ay, by, cy, dy


@kernel
def _sums(weights: Floats, steps: Steps, sums: Floats) -> None:
    """Four rows at a time, where any past the last weigh nothing."""
    last = len(steps) - 1
    for i in range(0, len(steps), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b, c, d = steps[i], steps[j], steps[k], steps[m]
        for row in range(len(weights)):
            own, total = weights[row], sums[row]
            p, q, r, s = own[i], own[j] * (j > i), own[k] * (k > j), own[m] * (m > k)
            for place in range(len(total)):
                total[place] += (
                    p * np.float32(a[place])
                    + q * np.float32(b[place])
                    + r * np.float32(c[place])
                    + s * np.float32(d[place])
                )
