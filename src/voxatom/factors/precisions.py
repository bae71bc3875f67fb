"""The posterior precisions I + sum_c count_c T_c T_c' of a batch, as one matrix product."""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats
from voxatom.factors import packed
from voxatom.products.compact import Matrix, kept, products

_STRIPS = 16  # of a packed matrix, in each part of the table


@dataclass(frozen=True)
class Grams:
    """Each Gaussian's T_c T_c', packed. A large table is rounded, which moves a factor by 1 part in 10,000.

    Attributes:
        parts: Runs of the table's rows. The whole has shape (r (r + 1) / 2, c).
        traces: What each Gaussian's column was divided by, so that all are rounded alike.
    """

    parts: list[Matrix]
    traces: Floats
    rank: int

    def precisions(self, counts: Floats) -> Floats:
        """Packed precisions, one for each row of `counts`, shape (n, c)."""
        result = products(counts * self.traces, *self.parts)
        result[:, packed.diagonal(self.rank)] += 1
        return result


def tabulate(loadings: Floats) -> Grams:
    """Tabulate loadings of shape (r, c, f)."""
    rank, gaussians, _ = loadings.shape
    traces = np.einsum("rcf,rcf->c", loadings, loadings) + np.float32(1e-20)
    blocks, weights = loadings.astype(np.float32, copy=False).swapaxes(0, 1), (1 / traces).astype(np.float32)
    size, strips = gaussians * rank * (rank + 1) // 2, range(rank - rank // 2)
    runs = (strips[start : start + _STRIPS] for start in strips[::_STRIPS])
    return Grams([kept(packed.gram_strips(blocks, weights, run).T, size=size) for run in runs], traces, rank)
