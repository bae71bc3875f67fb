"""Batches of symmetric positive definite matrices, each stored as one triangle in a float32 row.

The order is LAPACK's rectangular full packed format (Gustavson, Wasniewski, Dongarra and Langou,
2010), which takes half the memory and is still factored at the speed of matrix products. With
h = r // 2, it lists for each j the column A[:h + j + 1, h + j] and then the row A[j, j:h].
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from voxatom.arrays import Floats, Indices, Mask
from voxatom.errors import VoxatomError
from voxatom.jit import kernel

_TOLERANCE = 1e-6
_MOST_STEPS = 200


@cache
def layout(size: int) -> tuple[Indices, Indices]:
    """The row and the column of each packed entry."""
    half = size // 2
    strip, place = np.indices((size - half, 2 * half + 1)).reshape(2, -1)
    in_column = place <= half + strip
    return np.where(in_column, place, strip), np.where(in_column, half + strip, place - half - 1)


@cache
def diagonal(size: int) -> Indices:
    """Where A[0, 0], A[1, 1]... lie."""
    rows, columns = layout(size)
    places = np.flatnonzero(rows == columns)
    return places[np.argsort(rows[places])]


def unpack(packed: Floats, size: int) -> Floats:
    rows, columns = layout(size)
    matrix = np.empty((size, size), packed.dtype)
    matrix[rows, columns] = matrix[columns, rows] = packed
    return matrix


def gram_strips(blocks: Floats, weights: Floats, strips: range) -> Floats:
    """The packed entries for a run of j, of each weight times B B'. The blocks B are (n, r, f)."""
    half, first, last = blocks.shape[1] // 2, strips.start, strips.stop
    weights = weights[:, None, None]
    columns = (weights * blocks[:, half + first : half + last]) @ blocks[:, : half + last].mT
    rows = (weights * blocks[:, first:last]) @ blocks[:, first:half].mT
    entries = np.empty((len(blocks), len(strips), 2 * half + 1), blocks.dtype)
    for place, j in enumerate(strips):
        entries[:, place, : half + j + 1] = columns[:, place, : half + j + 1]
        entries[:, place, half + j + 1 :] = rows[:, place, place:]
    return entries.reshape(len(blocks), -1)


@kernel
def add_outer(packed: Floats, vectors: Floats) -> None:
    """Add to each matrix the outer product of its vector."""
    size = vectors.shape[1]
    half = size // 2
    for n in range(len(packed)):
        vector = vectors[n]
        for j in range(size - half):
            column = packed[n, j * (2 * half + 1) :]
            row, tail = column[half + j + 1 :], vector[j:half]
            for i in range(half + j + 1):
                column[i] += vector[i] * vector[half + j]
            for i in range(len(tail)):
                row[i] += tail[i] * vector[j]


@kernel
def _add_strip(strip: Floats, vector: Floats, product: Floats, at: int) -> None:
    """Multiply by a stretch of one row and by its mirror image. They cross the diagonal at `at`."""
    factor, total = vector[at], np.float32(0)
    for i in range(len(strip)):
        total += strip[i] * vector[i]
        product[i] += strip[i] * factor
    product[at] += total - strip[at] * factor


@kernel
def _multiply(packed: Floats, vector: Floats, product: Floats) -> None:
    half = len(vector) // 2
    product[:] = 0
    for j in range(len(vector) - half):
        start = j * (2 * half + 1)
        turn = start + half + j + 1
        _add_strip(packed[start:turn], vector, product, half + j)
        if j < half:
            _add_strip(packed[turn : turn + half - j], vector[j:], product[j:], 0)


def solve_iteratively(packed: Floats, targets: Floats) -> tuple[Floats, Mask]:
    """Solve each system by conjugate gradients, preconditioned by the diagonal.

    A nearly diagonal matrix takes some twenty products with a vector, far less than factoring it.

    Returns:
        The solutions, shape (n, r), and which of them converged.
    """
    solutions = np.zeros_like(targets)
    scales = 1 / packed[:, diagonal(targets.shape[1])]
    converged = [
        _conjugate_gradients(matrix, scale.copy(), target.copy(), solution)
        for matrix, scale, target, solution in zip(packed, scales, targets, solutions, strict=True)
    ]
    return solutions, np.array(converged, bool)


@kernel
def _conjugate_gradients(packed: Floats, scale: Floats, residual: Floats, solution: Floats) -> bool:
    direction, product = np.zeros_like(residual), np.zeros_like(residual)
    first = previous = 0.0
    for step in range(_MOST_STEPS):
        error = curvature = 0.0
        for i in range(len(residual)):
            error += residual[i] * scale[i] * np.float64(residual[i])
        first = first if step else error
        if error <= _TOLERANCE**2 * first:
            return True
        keep, previous = error / previous if step else 0.0, error
        for i in range(len(residual)):
            direction[i] = residual[i] * scale[i] + keep * direction[i]
        _multiply(packed, direction, product)
        for i in range(len(residual)):
            curvature += direction[i] * np.float64(product[i])
        if not curvature > 0:
            return False
        for i in range(len(residual)):
            solution[i] += error / curvature * direction[i]
            residual[i] -= error / curvature * product[i]
    return False


def solve_and_invert(packed: Floats, targets: Floats) -> tuple[Floats, float]:
    """Solve each system, and overwrite each matrix with its inverse.

    Returns:
        The solutions, shape (n, r), and the sum of the matrices' log-determinants.
    """
    size, log_determinant = targets.shape[1], 0.0
    solutions = np.array(targets, np.float32, order="C")
    for matrix, solution in zip(packed, solutions, strict=True):
        _lapack("spftrf", size, matrix)
        log_determinant += 2 * float(np.log(matrix[diagonal(size)]).sum())
        _lapack("spftrs", size, 1, matrix, solution, size)
        _lapack("spftri", size, matrix)
    return solutions, log_determinant


def solve_several(packed: Floats, targets: Floats) -> Floats:
    """Solve one system for each row of `targets`, shape (k, r)."""
    size, factor = targets.shape[1], packed.astype(np.float32)
    solutions = np.array(targets, np.float32, order="C")
    _lapack("spftrf", size, factor)
    _lapack("spftrs", size, len(targets), factor, solutions, size)
    return solutions


def _lapack(name: str, *arguments: int | Floats) -> None:
    status = ctypes.c_int()
    pointers = [
        ctypes.byref(ctypes.c_int(value)) if isinstance(value, int) else ctypes.c_void_p(value.ctypes.data)
        for value in arguments
    ]
    _routine(name)(b"N", b"U", *pointers, ctypes.byref(status))
    if status.value:
        raise VoxatomError(
            "The statistics are too ill-conditioned for a factor model: "
            "lower the rank, or cut long recordings into segments."
        )


@cache
def _routine(name: str) -> Callable[..., None]:
    """SciPy's LAPACK through ctypes, which releases the GIL where SciPy's own wrappers hold it."""
    from numba.extending import get_cython_function_address

    return ctypes.CFUNCTYPE(None)(get_cython_function_address("scipy.linalg.cython_lapack", name))
