"""A small network on top of the built-in one, which parts the voices of one recording.

A speaker model must know a voice through any channel, and so discards the long-term spectrum and whatever
else a channel can change. Within one recording the channel is constant, so this network keeps all that.
Its embeddings mean nothing in another recording.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats
from voxatom.diarization.segmenter import STEP
from voxatom.diarization.windows import HOP, directions, in_hops
from voxatom.tdnn.network import Convolution

PROJECTED = 64
"""The dimensions of its embeddings."""


@dataclass(frozen=True)
class Projection:
    """Two layers on each hop."""

    hidden: Convolution
    output: Convolution

    @classmethod
    def of(cls, arrays: Iterable[Floats]) -> "Projection":
        """From both layers' weights, and then their biases."""
        listed = [array.astype(np.float32) for array in arrays]
        return cls(*map(Convolution, listed[:2], listed[2:]))

    def __call__(self, hops: Floats) -> Floats:
        """Each window's direction, from `hop_features`."""
        return directions(self.output(self.hidden(hops[:, None], rectified=True))[:, 0])


def hop_features(frames: Floats, features: Floats) -> Floats:
    """Each hop's mean log mel energies, at about the scale of its mean features, and then those."""
    spectra = in_hops(frames.reshape(len(features), -1)).reshape(-1, HOP * STEP, frames.shape[1])
    return np.hstack([spectra.mean(axis=1) / 2, in_hops(features).mean(axis=1)])
