"""Linear maps between vector spaces, which the trainers of this package return."""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats
from voxatom.products.quantised import row_dots, row_sums


@dataclass(frozen=True)
class LinearMap:
    """x -> matrix (x - mean).

    Attributes:
        mean: Shape (d,).
        matrix: One row for each output dimension, shape (r, d).
    """

    mean: Floats
    matrix: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Map rows of shape (n, d) to (n, r), at their own precision."""
        dtype = vectors.dtype
        return (vectors - self.mean.astype(dtype, copy=False)) @ self.matrix.astype(dtype, copy=False).T


@dataclass(frozen=True)
class Attenuation:
    """Shrink a few directions and keep all others: a square map too large to hold as a matrix.

    Attributes:
        directions: Orthonormal rows, shape (r, d).
        gains: What is left of each direction, shape (r,). Zero projects it away.
    """

    directions: Floats
    gains: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Map rows of shape (n, d) to (n, d), at their own precision."""
        directions = self.directions.astype(vectors.dtype, copy=False)
        removed = row_sums(row_dots(vectors, directions) * (1 - self.gains).astype(vectors.dtype), directions)
        return np.subtract(vectors, removed, out=removed)
