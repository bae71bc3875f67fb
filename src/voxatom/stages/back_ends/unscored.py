"""Letting a calibration see what some stages measure, but not what they give."""

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.systems.stage import Pairs, Scorer
from voxatom.systems.values import Batch, Kind


class Unscored(Scorer[None], frozen=True, kw_only=True):
    """Score every trial zero. As a side input of `calibrate`, it brings only its input's measures."""

    takes = Kind.VECTORS

    def enrol(self, model: None, recordings: Batch[Floats], owners: Indices) -> Floats:
        return np.zeros((owners.max() + 1, 1), np.float32)

    def score(self, model: None, prints: Floats, tests: Batch[Floats], pairs: Pairs) -> Floats:
        return np.zeros(len(pairs))
