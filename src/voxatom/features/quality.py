"""Measuring what a recording lets through: its noise, band, clipping, echo and marks of processing."""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Mask, edge_padded
from voxatom.features.energy import widened
from voxatom.features.fingerprint import fingerprint
from voxatom.features.spectra import FRAMES_PER_SECOND, Spectra

MOST_SNR = 40.0

_PAUSE_FRAMES = 30  # noise is measured no further than this from speech
_QUIET_SHARE = 0.1
_NEIGHBOURS = np.full(9, 1 / 9)
_FAINTEST = 10**-3.5  # of the mean power in the telephone band, after pre-emphasis


@dataclass(frozen=True)
class Quality:
    """See `Rows` for the meaning of each measure. None depends on the gain or on leading silence."""

    seconds: float = 0.0
    snr: float = np.nan
    low_edge: float = np.nan
    bandwidth: float = np.nan
    clipping: float = np.nan
    clarity: float = np.nan
    ripple: float = np.nan
    holes: float = np.nan
    gating: float = np.nan
    tone: float = np.nan
    fingerprint: bytes = b""


def measure_quality(
    samples: Floats, spectra: Spectra, speech: Mask, odds: Floats | None = None, tone: float = 0
) -> Quality:
    """Measure the frames of `speech`. `odds` are each frame's log odds of a voice, if they are known."""
    if not speech.any():
        return Quality()
    quiet = _quietest(spectra.energy, speech)
    noise, level = float(spectra.energy[quiet].mean()), float(spectra.energy[speech].mean())
    snr = 10 * np.log10(np.clip(level / (noise + 1e-30) - 1, 0.1, 10 ** (MOST_SNR / 10)))
    spoken, paused = (np.array([speech / speech.sum(), quiet / quiet.sum()], np.float32)) @ spectra.power
    low_edge, bandwidth = _band(spoken, paused, spectra.hertz)
    clarity = np.nan if odds is None else float(odds[speech].mean())
    seconds, ripple = speech.sum() / FRAMES_PER_SECOND, _ripple(spectra, speech, bandwidth)
    marks = _holes(spectra, speech, bandwidth), _gating(spectra.energy, speech, level), tone
    return Quality(
        seconds,
        snr,
        low_edge,
        bandwidth,
        _clipping(samples),
        clarity,
        ripple,
        *marks,
        fingerprint(spectra, speech),
    )


def _quietest(energy: Floats, speech: Mask) -> Mask:
    """The quietest frames between the words."""
    first, last = np.flatnonzero(speech)[[0, -1]]
    between = widened(speech, _PAUSE_FRAMES)
    between[:first] = between[last + 1 :] = False
    rank = int(_QUIET_SHARE * between.sum())
    return between & (energy <= np.partition(energy[between], rank)[rank])


def _band(spoken: Floats, paused: Floats, hertz: Floats) -> tuple[float, float]:
    """Where the spectrum rises with the voice. Hiss that was added above a telephone's band does not."""
    floor = _FAINTEST * spoken[(hertz > 300) & (hertz < 3400)].mean()
    carried = hertz[_smoothed(spoken) > np.maximum(floor, 1.5 * _smoothed(paused))]
    passed = hertz[spoken > 3 * floor]
    return float(passed.min(initial=hertz[-1])), float(carried.max(initial=0))


def _smoothed(power: Floats) -> Floats:
    """A geometric mean of neighbours, so that a steep edge stays in place."""
    return np.exp(np.convolve(np.log(edge_padded(power, 4) + 1e-30), _NEIGHBOURS, "valid"))


def _ripple(spectra: Spectra, speech: Mask, bandwidth: float) -> float:
    """The fine peaks and dips, in decibels, that both halves of the speech have above its first harmonics."""
    band = slice(*np.searchsorted(spectra.hertz, [1000, min(bandwidth - 400, 6500)]))
    levels: Floats = np.log(spectra.power[np.flatnonzero(speech)[::2], band] + 1e-30)
    if min(levels.shape) < 2 * len(_NEIGHBOURS):
        return 0.0
    halves = (half.mean(axis=0) for half in np.array_split(levels, 2))
    first, second = (half[4:-4] - np.convolve(half, _NEIGHBOURS, "valid") for half in halves)
    return float(10 / np.log(10) * np.sqrt(np.mean(first * second).clip(0)))


def _holes(spectra: Spectra, speech: Mask, bandwidth: float) -> float:
    """The share of neighbouring bands of 250 Hz whose levels differ by over 20 dB."""
    width = round(250 / spectra.hertz[1])
    bands = int(min(bandwidth, 7000) / spectra.hertz[width]) - 3
    if bands < 2:
        return 0.0
    power = spectra.power[np.flatnonzero(speech)[::2], 2 * width : (2 + bands) * width]
    levels = (power.reshape(-1, width) @ np.ones(width, np.float32)).reshape(-1, bands)
    cliffs = ((levels[:, 1:] > 100 * levels[:, :-1]) | (levels[:, :-1] > 100 * levels[:, 1:])).mean(axis=0)
    return float(np.mean(cliffs * (cliffs < 0.4)))  # One that is mostly there is the edge of a filter.


def _gating(energy: Floats, speech: Mask, level: float) -> float:
    """How often, for each second of speech, the sound falls 60 dB under the speech's level."""
    first, last = np.flatnonzero(speech)[[0, -1]]
    silent = energy[first:last] < 1e-6 * level
    return float(np.count_nonzero(silent[1:] > silent[:-1]) * FRAMES_PER_SECOND / speech.sum())


def _clipping(samples: Floats) -> float:
    """The share of samples at the recording's own extremes, which a later change of gain does not hide."""
    top, bottom = samples.max(), samples.min()
    margin = 0.002 * (top - bottom)
    flat = np.count_nonzero(samples > top - margin) + np.count_nonzero(samples < bottom + margin)
    return max(int(flat) - 8, 0) / len(samples)
