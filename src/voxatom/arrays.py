"""Array types, and the few operations on labelled rows that every package needs.

Examples are always rows. Shapes in docstrings use these letters:

    n  recordings    t  frames       c  Gaussians     f  features in a frame
    d  dimensions    r  rank         k  atoms         m  enrolled models
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[Any]
"""Text or integers, one for each row: equal labels mean the same speaker, session or class."""


@dataclass(frozen=True)
class Statistics:
    """Baum-Welch statistics of n recordings, centred on the UBM's means and scaled by its deviations.

    In these units every Gaussian is standard normal, so no later model needs the UBM.

    Attributes:
        counts: Frames that each Gaussian explains, shape (n, c).
        sums: Sum of (frame - mean) / deviation over those frames, shape (n, c, f).
    """

    counts: Floats
    sums: Floats

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice | Indices | Mask) -> "Statistics":
        return Statistics(self.counts[rows], self.sums[rows])


def number(labels: Labels) -> Indices:
    """Replace labels by 0, 1, 2... in their sorted order."""
    return np.unique(labels, return_inverse=True)[1]


def unit(vectors: Floats) -> Floats:
    """Scale each row to length one. A zero row stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, np.finfo(vectors.dtype).tiny)


def edge_padded(values: Floats, reach: int) -> Floats:
    """With the first and last rows repeated. `np.pad` takes ten times as long for a few seconds' frames."""
    return values.take(np.arange(-reach, len(values) + reach), axis=0, mode="clip")


def running_max(values: Floats, width: int) -> Floats:
    """The greatest of every `width` neighbours. NumPy is fastest along a few long rows."""
    return sliding_window_view(values, len(values) - width + 1).max(axis=0)


def members(groups: Indices, count: int | None = None) -> list[Indices]:
    """The rows of each of the groups 0, 1, 2..."""
    sizes = np.bincount(groups, minlength=count or 0)
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1]) if len(sizes) else []


def is_one_each(groups: Indices) -> bool:
    """Whether every row is a group of its own, in order."""
    return bool((groups == np.arange(len(groups))).all())


def group_sums(values: Floats, groups: Indices, count: int | None = None) -> Floats:
    """Add up the rows of each of the groups 0, 1, 2..."""
    if values.ndim == 1:
        return np.bincount(groups, values, minlength=count or 0).astype(float, copy=False)
    grouped = members(groups, count)
    sums = np.empty((len(grouped), *values.shape[1:]), values.dtype)
    for total, rows in zip(sums, grouped, strict=True):
        np.add.reduce(values[rows], out=total)
    return sums


def group_means(values: Floats, groups: Indices, weights: Floats | None = None) -> Floats:
    """Average the rows of each of the groups 0, 1, 2..., none of which may be empty."""
    column = (-1,) + (1,) * (values.ndim - 1)
    weighted = values if weights is None else values * weights.astype(values.dtype).reshape(column)
    return group_sums(weighted, groups) / np.bincount(groups, weights).astype(values.dtype).reshape(column)
