"""The spectral images that crude resampling leaves: a high band that is nobody's, but can pass for a voice.

Holding, interpolating or padding samples mirrors the spectrum about the old Nyquist frequency, so each
frame's fine structure above that frequency repeats the one below it.
"""

from functools import cache

import numpy as np
import soxr

from voxatom.arrays import Floats, running_max
from voxatom.features.spectra import Spectra
from voxatom.jit import kernel

_FRAMES = 200  # taken evenly from the loud ones
_FLOOR = 0.01  # of the mean power. Fainter images do no harm.
_LOBE = 3  # bins from a spectral peak to its foot
_LOWEST, _HIGHEST = 1900, 6200  # Hz at which a mirror is looked for
_GAP = 600  # Hz on each side of a mirror in which even a fair resampler leaves images
_PITCH = 500  # Hz, at most
_PROMINENCE = 0.09  # Speech alone stays under 0.075.


def mirror(spectra: Spectra) -> float | None:
    """The frequency above which the spectrum is an image of what lies below, if there is one."""
    found = _prominences(spectra)
    if found.max(initial=0) < _PROMINENCE:
        return None
    # The multiples of a mirror are mirrors too, and rates in an uneven ratio add weaker ones.
    first = np.argmax(found >= max(_PROMINENCE, 2 / 3 * found.max()))
    place = first + found[first : first + _LOBE].argmax()
    return float(place * spectra.hertz[1] / (4 if found[place // 2] >= _PROMINENCE else 2))


def below(samples: Floats, rate: int, hertz: float) -> Floats:
    """The audio as a good resampler would have given it from twice that frequency."""
    filtered = soxr.resample(soxr.resample(samples, rate, 2 * hertz), 2 * hertz, rate)
    return np.pad(filtered, (0, len(samples)))[: len(samples)]


def _prominences(spectra: Spectra) -> Floats:
    """For each half of a bin, how much better the spectrum mirrors there than anywhere near.

    Harmonics mirror about every half of the pitch, where an image does so about one frequency.
    """
    loud = np.flatnonzero(spectra.energy * len(spectra.energy) > 0.1 * spectra.energy.sum())
    if len(loud) < _FRAMES // 8:
        return np.zeros(0, np.float32)
    step = spectra.hertz[1]
    frames = loud[np.linspace(0, len(loud) - 1, min(len(loud), _FRAMES)).astype(int)]
    fine = _fine_structure(spectra.power[frames, : round(8000 / step)])
    mirrored = _about_middles(fine.T @ fine, round(2 * _GAP / step)) * _weights(fine.shape[1], step)
    reach = round(_PITCH / step)
    rivals = running_max(np.concatenate([np.zeros(reach), mirrored, np.zeros(reach)]), reach - _LOBE)
    found = mirrored - np.maximum(rivals[: len(mirrored)], rivals[-len(mirrored) :])
    hertz = np.arange(len(found)) * step / 2
    # Chance does more with fewer frames.
    return found * ((hertz >= _LOWEST) & (hertz <= _HIGHEST)) * np.sqrt(len(frames) / _FRAMES)


def _fine_structure(power: Floats) -> Floats:
    """Each bin's level over its neighbours', scaled so that the product of two columns is a correlation."""
    levels = np.log(power + np.float32(_FLOOR * power.mean() + 1e-30))
    fine = np.zeros_like(levels)
    fine[:, _LOBE:-_LOBE] = 2 * levels[:, _LOBE:-_LOBE] - levels[:, : -2 * _LOBE] - levels[:, 2 * _LOBE :]
    fine -= fine.mean(axis=0)  # Tones and echoes are the same in every frame.
    return fine / np.sqrt(np.einsum("tb,tb->b", fine, fine) + np.float32(0.1 * len(fine)))


@cache
def _weights(bins: int, step: float) -> Floats:
    """For each half bin. They give a mean over 3 kHz, and let chance count the same over any other width."""
    counts = _about_middles(np.ones((bins, bins), np.float32), round(2 * _GAP / step))
    return 1 / np.sqrt(np.maximum(counts, _GAP / step) * 3000 / step)


@kernel
def _about_middles(products: Floats, apart: int) -> Floats:
    """For each half bin, the sum over the pairs of bins that have it midway and are at least so far apart."""
    sums = np.zeros(2 * len(products))
    for lower in range(len(products) - apart):
        row, middles = products[lower, lower + apart :], sums[2 * lower + apart :]
        for upper in range(len(row)):
            middles[upper] += row[upper]
    return sums
