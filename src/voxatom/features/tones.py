"""Steady tones, such as the whine of a power supply, which two recordings can share as if it were a voice."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxatom.arrays import Floats, Indices, Mask
from voxatom.features.energy import widened
from voxatom.features.spectra import Spectra

_FRAMES = 100  # taken evenly from the recording
_REACH = 8  # bins on either side that a tone is compared with
_PROMINENCE = 10


@dataclass(frozen=True)
class Tones:
    """The bins that tones fill, and their power there."""

    bins: Indices
    power: Floats

    @classmethod
    def find(cls, spectra: Spectra) -> "Tones":
        """A tone keeps its bins well above their neighbours in nine frames of ten."""
        sounding = np.flatnonzero(spectra.energy)
        if len(sounding) < _FRAMES // 2:
            return cls(np.empty(0, int), np.empty(0, np.float32))
        sample = spectra.power[sounding[:: max(len(sounding) // _FRAMES, 1)]]
        floor = np.sort(np.ascontiguousarray(sample.T))[:, len(sample) // 10]
        around = np.sort(floor.take(_neighbours(len(floor))))[:, _REACH]
        bins = np.flatnonzero(widened(floor > _PROMINENCE * around, 1))
        return cls(bins, floor[bins])

    def removed(self, spectra: Spectra) -> Spectra:
        """Subtract the tones, but go no lower than the neighbouring bins suggest."""
        if not len(self.bins):
            return spectra
        power, held = spectra.power.copy(), spectra.power[:, self.bins]
        power[:, self.bins] = np.clip(held - 4 * self.power, self._beside(spectra.power), held)
        return replace(spectra, power=power)

    def decibels(self, spectra: Spectra, speech: Mask) -> float:
        """How far the strongest tone above 500 Hz lifts its bin during speech."""
        counted = spectra.hertz[self.bins] > 500
        if not counted.any() or not speech.any():
            return 0.0
        beside = np.exp(np.log(self._beside(spectra.power)[speech] + 1e-30).mean(axis=0))
        return float(10 * np.log10(1 + (self.power / beside)[counted].max()))

    def _beside(self, power: Floats) -> Floats:
        """For each of the bins, the geometric mean of the nearest free ones below and above it."""
        free = np.setdiff1d(np.arange(power.shape[1]), self.bins, assume_unique=True)
        above = np.searchsorted(free, self.bins)
        lower, upper = (np.sqrt(power[:, free.take(side, mode="clip")]) for side in (above - 1, above))
        return lower * upper


@cache
def _neighbours(bins: int) -> Indices:
    """Each bin and those within reach of it, reflected at the ends."""
    return sliding_window_view(np.pad(np.arange(bins), _REACH, "reflect"), 2 * _REACH + 1).copy()
