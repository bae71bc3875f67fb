"""A layer's product with its weights, read straight from rows that overlap, as a convolution's do.

BLAS would need the rows copied out, and would lay out the weights again in every call. This is its inner
loop (Goto and van de Geijn, 2008) without those two steps: six rows of sums stay in registers.
"""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.jit import kernel
from voxatom.products.lanes import LANES, load, multiply_add, store

_LINE = 16  # floats in a cache line
_CACHED_ROWS = 96  # that meet all the weights before the next are read


@dataclass(frozen=True)
class Affine:
    """x -> x @ weights + bias, in float32.

    Attributes:
        panels: The bias and then the weights, in groups of columns, shape (groups, 1 + inputs, LANES).
        spans: Each group's first input that has any weight, and the end of those, shape (groups, 2).
    """

    panels: Floats
    spans: Indices
    outputs: int

    @classmethod
    def of(cls, weights: Floats, bias: Floats | float = 0) -> "Affine":
        """From weights of shape (inputs, outputs)."""
        inputs, outputs = weights.shape
        padded = np.zeros((1 + inputs, outputs + -outputs % LANES), np.float32)
        padded[0, :outputs], padded[1:, :outputs] = bias, weights
        memory = np.empty(padded.size + _LINE, np.float32)  # A load across two cache lines is slower.
        panels = memory[-memory.ctypes.data // 4 % _LINE :][: padded.size].reshape(-1, 1 + inputs, LANES)
        panels[:] = padded.reshape(1 + inputs, -1, LANES).swapaxes(0, 1)
        used = np.count_nonzero(panels[:, 1:], axis=2) > 0
        return cls(
            panels, np.column_stack([used.argmax(axis=1), inputs - used[:, ::-1].argmax(axis=1)]), outputs
        )

    def __call__(self, rows: Floats, *, least: float = -np.inf) -> Floats:
        """Map each row's first numbers, and raise any result under `least` to that."""
        return self.of_patches(rows, (len(rows), 1, 1), (rows.shape[1], 0, 0), least)

    def of_patches(
        self, source: Floats, shape: tuple[int, int, int], strides: tuple[int, int, int], least: float
    ) -> Floats:
        """The same for rows on a grid, each joined from some runs of neighbouring numbers in `source`.

        Args:
            shape: The grid's two sizes, and the runs in a row.
            strides: How many numbers apart those three lie.
        """
        result = np.empty((shape[0] * shape[1], self.outputs), np.float32)
        source = np.ascontiguousarray(source, np.float32).reshape(-1)
        if not _multiply(source, shape, strides, self.panels, self.spans, least, result):
            raise ValueError(f"{len(source)} numbers hold no {shape} patches of {self.panels.shape[1] - 1}")
        return result


@kernel
def _multiply(
    source: Floats,
    shape: tuple[int, int, int],
    strides: tuple[int, int, int],
    panels: Floats,
    spans: Indices,
    least: float,
    result: Floats,
) -> bool:
    """False if that would read past the source's end."""
    (rows, outputs), length = result.shape, (panels.shape[1] - 1) // shape[2]
    starts = np.empty(rows, np.int64)
    for step in range(shape[0]):
        for band in range(shape[1]):
            starts[step * shape[1] + band] = step * strides[0] + band * strides[1]
    if rows and starts[-1] + (shape[2] - 1) * strides[2] + length > len(source):
        return False
    for first in range(0, rows, _CACHED_ROWS):
        for group in range(len(panels)):
            panel, column = group * panels.shape[1] * LANES, group * LANES
            for row in range(first, min(first + _CACHED_ROWS, rows), 6):
                end = rows - 1  # which stands in for the rows past it
                i, j, k = row, min(row + 1, end), min(row + 2, end)
                m, n, p = min(row + 3, end), min(row + 4, end), min(row + 5, end)
                a = b = c = d = e = f = load(panels, panel)
                for run in range(shape[2]):
                    begin, shift = run * length, run * (strides[2] - length)
                    for place in range(max(begin, spans[group, 0]), min(begin + length, spans[group, 1])):
                        weights, offset = load(panels, panel + (1 + place) * LANES), place + shift
                        a = multiply_add(source, starts[i] + offset, weights, a)
                        b = multiply_add(source, starts[j] + offset, weights, b)
                        c = multiply_add(source, starts[k] + offset, weights, c)
                        d = multiply_add(source, starts[m] + offset, weights, d)
                        e = multiply_add(source, starts[n] + offset, weights, e)
                        f = multiply_add(source, starts[p] + offset, weights, f)
                store(result, i * outputs + column, a, least, outputs - column)
                store(result, j * outputs + column, b, least, outputs - column)
                store(result, k * outputs + column, c, least, outputs - column)
                store(result, m * outputs + column, d, least, outputs - column)
                store(result, n * outputs + column, e, least, outputs - column)
                store(result, p * outputs + column, f, least, outputs - column)
    return True
