"""A linear SVM for each speaker, against a background of others (Campbell, Sturim and Reynolds, 2006)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxatom.arrays import Floats, Indices, members
from voxatom.jit import kernel

_TOLERANCE = 1e-5
_MOST_STEPS = 1000  # for each example; a few suffice


@dataclass(frozen=True)
class SvmBackground:
    """The negative examples that every speaker's machine is trained against.

    Attributes:
        impostors: Shape (k, d).
        penalty: The cost of a margin violation, C. The two classes weigh the same in all.
    """

    impostors: Floats
    penalty: float = 1.0

    @cached_property
    def _gram(self) -> Floats:
        return (self.impostors @ self.impostors.T).astype(float)

    def separate(self, enrolments: Floats, owners: Indices) -> tuple[Floats, Floats]:
        """For each of the owners 0, 1, 2..., the plane between their enrolments and the impostors.

        Returns:
            The weights, shape (m, d), and the biases, shape (m,).
        """
        grouped, across, count = members(owners), enrolments @ self.impostors.T, len(self.impostors)
        weights = np.empty((len(grouped), enrolments.shape[1]), np.float32)
        shares, biases = np.empty((len(grouped), count), np.float32), np.empty(len(grouped))
        gram = np.pad(self._gram, (0, max(map(len, grouped))))
        for owner, rows in enumerate(grouped):
            own, size = enrolments[rows], count + len(rows)
            gram[count:size, :count], gram[:count, count:size] = across[rows], across[rows].T
            gram[count:size, count:size] = own @ own.T
            bounds = self.penalty * size / 2 / np.repeat([-count, len(rows)], [count, len(rows)])
            duals = np.zeros(size)
            biases[owner] = _optimise(gram, np.sign(bounds), bounds.clip(max=0), bounds.clip(min=0), duals)
            weights[owner], shares[owner] = duals[count:] @ own, duals[:count]
        return weights + shares @ self.impostors, biases


@kernel
def _optimise(gram: Floats, slopes: Floats, least: Floats, most: Floats, duals: Floats) -> float:
    """Move weight between the most promising pair of duals until none gains (Fan, Chen and Lin, 2005).

    The duals carry their class's sign, and `slopes` start as those signs. Returns the bias.
    """
    size, highest, lowest = len(duals), 0.0, 0.0
    energies, slack = np.empty(size), -1e-12 * least[0]  # a dual this near its bound has reached it
    for i in range(size):
        energies[i] = gram[i, i]
    for _ in range(_MOST_STEPS * size):
        up, down, highest, lowest, gain = 0, 0, -np.inf, np.inf, 0.0
        for i in range(size):
            if duals[i] < most[i] - slack and slopes[i] > highest:
                up, highest = i, slopes[i]
        row, step = gram[up], 0.0
        for i in range(size):
            if duals[i] > least[i] + slack:
                gap, curvature = highest - slopes[i], max(energies[up] + energies[i] - 2 * row[i], 1e-12)
                lowest = min(lowest, slopes[i])
                if gap > 0 and gap * gap > gain * curvature:
                    down, gain, step = i, gap * gap / curvature, gap / curvature
        if not highest - lowest > _TOLERANCE:
            break
        step, other = min(step, most[up] - duals[up], duals[down] - least[down]), gram[down]
        duals[up] += step
        duals[down] -= step
        for i in range(size):
            slopes[i] -= step * (row[i] - other[i])
    return (highest + lowest) / 2
