"""Dictionaries of unit atoms, and the sparse codes that refer to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.errors import VoxatomError
from voxatom.products.quantised import is_quantised, row_dots, unit_rows


@dataclass(frozen=True)
class Codes:
    """Sparse codes of n vectors, each with its atoms in the order that they were chosen.

    Attributes:
        support: The chosen atoms, shape (n, sparsity). A code that stopped early is padded with -1.
        coefficients: Their coefficients, padded with 0.
        size: The number of atoms in the dictionary.
    """

    support: Indices
    coefficients: Floats
    size: int

    def dense(self) -> Floats:
        """One coefficient for each atom, shape (n, k)."""
        codes = np.zeros((len(self.support), self.size), np.float32)
        rows, steps = np.nonzero(self.support >= 0)
        codes[rows, self.support[rows, steps]] = self.coefficients[rows, steps]
        return codes


@dataclass(frozen=True)
class Dictionary:
    """Atoms that are scaled to length one on the way in.

    Attributes:
        atoms: Shape (k, d).
        channel_atoms: How many atoms, at the end, stand for channels rather than speakers.
    """

    atoms: Floats
    channel_atoms: int = 0

    def __post_init__(self) -> None:
        atoms = np.ascontiguousarray(self.atoms, np.float32)
        if atoms.ndim != 2 or not 0 <= self.channel_atoms <= len(atoms):
            raise VoxatomError(
                f"A dictionary needs one row for each atom, {self.channel_atoms} of them for channels, "
                f"not an array of shape {atoms.shape}."
            )
        lengths = np.sqrt(np.vecdot(atoms, atoms))
        unusable = np.flatnonzero(~(np.isfinite(lengths) & (lengths > 0)))
        if len(unusable):
            raise VoxatomError(f"Atom {unusable[0]} of {len(atoms)} is zero or not finite: leave it out.")
        if is_quantised(self.atoms):
            atoms = unit_rows(self.atoms)
        elif np.abs(lengths - 1).max(initial=0) > 1e-6:
            atoms = atoms / lengths[:, None]
        object.__setattr__(self, "atoms", atoms)

    def __len__(self) -> int:
        return len(self.atoms)

    @property
    def speaker_atoms(self) -> int:
        return len(self) - self.channel_atoms

    @cached_property
    def gram(self) -> Floats:
        """The cosine of each pair of atoms, shape (k, k)."""
        return self.atoms @ self.atoms.T

    def correlate(self, vectors: Floats) -> Floats:
        """The inner product of each vector with each atom, shape (n, k)."""
        if vectors.ndim != 2 or vectors.shape[1] != self.atoms.shape[1]:
            raise VoxatomError(
                f"The dictionary codes rows of {self.atoms.shape[1]} numbers, not shape {vectors.shape}."
            )
        correlations = row_dots(vectors.astype(np.float32, copy=False), self.atoms)
        if not np.isfinite(correlations).all():
            raise VoxatomError("A vector that holds NaN or infinity cannot be coded.")
        return correlations

    def rebuild(self, codes: Codes) -> Floats:
        """The vectors that the codes stand for, shape (n, d)."""
        from scipy.sparse import csr_array

        return csr_array(codes.dense()) @ self.atoms
