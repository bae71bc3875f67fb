"""The compiled steps of a greedy pursuit, which never touches a vector: inner products are enough.

Each chosen atom adds one direction to an orthonormal basis. Row t of `basis` holds direction t's inner
product with every atom, so its columns at the chosen atoms are the Cholesky factor of their Gram matrix.
`projections` holds the vector in that basis, and `correlations` the residual's product with every atom.
"""

from typing import cast

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.jit import kernel

# A gate is a bit mask for a float32 correlation. Masked, larger magnitudes are larger integers,
# and the compiler vectorises a maximum of integers though not one of floats.
OPEN = 0x7FFFFFFF
POSITIVE = -1  # keeps the sign bit, so that a negative correlation never wins
SHUT = 0

NO_STEPS = cast(int, np.int64(0))  # for a literal 0, numba would compile the pursuit once more

DEPENDENT = 1e-5
"""An atom with less than this share of its energy outside the chosen atoms' span adds only rounding."""
EXHAUSTED = 1e-12
"""A step that explains less than this share of the vector's energy explains only rounding."""


@kernel
def strongest(correlations: Floats, gates: Indices) -> int:
    """The first open atom of the largest absolute correlation, or -1 if all are zero."""
    bits = correlations.view(np.int32)
    best = np.int32(0)
    for atom in range(len(bits)):
        best = max(best, np.int32(bits[atom] & gates[atom]))
    first = np.int32(len(bits))
    for atom in range(len(bits)):
        first = min(first, np.int32(atom if np.int32(bits[atom] & gates[atom]) == best else len(bits)))
    return int(first) if best else -1


@kernel
def orthogonalise(row: Floats, basis: Floats, steps: int, atom: int) -> None:
    """Take from an atom's row of the Gram matrix what the first `steps` directions explain."""
    # The loop is bound by loads. It takes four directions to a sweep, and starts where the last step ended.
    for sweep in range(steps // 4):
        t = 4 * (steps // 4 - 1 - sweep if steps % 2 else sweep)
        a, b, c, d = basis[t], basis[t + 1], basis[t + 2], basis[t + 3]
        wa, wb, wc, wd = a[atom], b[atom], c[atom], d[atom]
        for other in range(len(row)):
            row[other] -= wa * a[other] + wb * b[other] + wc * c[other] + wd * d[other]
    for t in range(steps - steps % 4, steps):
        a = basis[t]
        wa = a[atom]
        for other in range(len(row)):
            row[other] -= wa * a[other]


@kernel
def pursue(
    gram: Floats,
    appended: Floats,
    correlations: Floats,
    gates: Indices,
    energy: float,
    tolerance: float,
    basis: Floats,
    support: Indices,
    projections: Floats,
    steps: int,
) -> int:
    """Go on from `steps` chosen atoms to at most len(basis), and return how many there are.

    Every array changes but the first two.

    Args:
        gram: Of the dictionary's k atoms.
        appended: The Gram rows of further atoms k, k + 1..., as wide as `correlations`. There may be none.
        energy: The vector's squared length.
        tolerance: Stop once the residual's squared length is at most this.
    """
    size, remaining = len(gram), energy
    while steps < len(basis) and remaining > tolerance:
        atom = strongest(correlations, gates)
        if atom < 0 or correlations[atom] ** 2 <= EXHAUSTED * energy:
            break
        gates[atom] = SHUT
        row = basis[steps]
        source = gram[atom] if atom < size else appended[atom - size]
        for other in range(len(source)):
            row[other] = source[other]
        for other in range(len(source), len(row)):
            row[other] = appended[other - size, atom] if other - size < len(appended) else 0
        orthogonalise(row, basis, steps, atom)
        if row[atom] <= DEPENDENT:
            continue
        scale = np.float32(1 / np.sqrt(row[atom]))
        projection = correlations[atom] * scale
        for other in range(len(row)):
            row[other] *= scale
            correlations[other] -= projection * row[other]
        support[steps], projections[steps] = atom, projection
        remaining -= projection**2
        steps += 1
    return steps


@kernel
def solve(basis: Floats, support: Indices, projections: Floats, steps: int, coefficients: Floats) -> None:
    """The least-squares coefficients of the chosen atoms, by back substitution."""
    for t in range(steps - 1, -1, -1):
        row, total = basis[t], projections[t]
        for later in range(t + 1, steps):
            total -= row[support[later]] * coefficients[later]
        coefficients[t] = total / row[support[t]]
