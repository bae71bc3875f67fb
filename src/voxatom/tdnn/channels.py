"""What a group of training crops goes through: one channel for the waveform, and one for the mel powers.

The second only imitates its effects, which is so cheap that nearly every group can have several.
"""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np

from voxatom.arrays import Floats
from voxatom.features.spectra import FRAMES_PER_SECOND, power_spectra
from voxatom.tdnn.inputs import BANDS, HERTZ, mel_powers

Augment: TypeAlias = Callable[[Floats, int, np.random.Generator], Floats]
"""Passes samples at some rate through a channel that it draws, and keeps their number."""

_OCTAVES = np.log2(HERTZ / 1000)
_TEMPO = 0.15
_PITCH = 0.06


def recorded(crops: Floats, augment: Augment, rng: np.random.Generator) -> Floats:
    """The mel powers of crops of shape (n, t, samples), once all have passed through one drawn channel."""
    count, length, shift = crops.shape
    rate = shift * FRAMES_PER_SECOND
    samples = augment(crops.ravel(), rate, rng)
    powers = mel_powers(power_spectra(samples, rate))
    return np.resize(powers, (count, length, BANDS))


def varied(powers: Floats, rng: np.random.Generator) -> Floats:
    """Give each crop its own tempo, pitch and microphone, and a mean power of one."""
    count, length, _ = powers.shape
    tempos = np.exp(rng.uniform(-_TEMPO, _TEMPO, (count, 1)))
    frames = (np.arange(length) * tempos).astype(int) % (length - 2)  # The last two reach into the next crop.
    logs = np.log(powers / (powers.mean() + 1e-30) + 1e-8)[np.arange(count)[:, None], frames]
    powers = np.exp(logs @ rng.choice(_pitch_shifts(), count)) * _responses(count, rng, tilt=2, peaks=6)
    return powers / powers.mean(axis=(1, 2), keepdims=True)


def degraded(crops: Floats, rng: np.random.Generator) -> Floats:
    """Put mel powers of shape (n, t, bands) through one random channel, partly in place."""
    if rng.random() < 0.1:  # babble
        babble = sum(np.roll(crops, (shift, 40 * shift), (0, 1)) for shift in range(1, rng.integers(2, 6)))
        crops += babble * (_gain(rng, -25, -10) / np.mean(babble))
    if rng.random() < 0.3:
        crops = _noisy(crops, rng)
    if rng.random() < 0.1:  # steady tones
        for band in rng.uniform(0, BANDS - 1, rng.integers(1, 4)):
            crops += _gain(rng, -15, 8) * np.maximum(1 - np.abs(np.arange(BANDS) - band), 0)
    if rng.random() < 0.1:  # noise that follows the signal, as a codec's does
        crops += crops * _flicker(crops, rng) ** 2 * _gain(rng, -12, 0)
    if rng.random() < 0.15:
        crops = _contrasted(crops, rng)
    if rng.random() < 0.08:  # a noise gate
        crops *= np.minimum(crops.mean(axis=2, keepdims=True) / _gain(rng, -20, -6), 1) ** rng.uniform(1, 3)
    if rng.random() < 0.1:  # the holes that a codec leaves
        crops *= crops > crops.mean(axis=2, keepdims=True) * _gain(rng, -30, -14)
    if rng.random() < 0.3:
        crops *= _band_limit(rng)
    return crops


def _gain(rng: np.random.Generator, low: float, high: float) -> float:
    return 10 ** (rng.uniform(low, high) / 10)


def _responses(count: int, rng: np.random.Generator, *, tilt: float, peaks: float) -> Floats:
    """Each has up to `tilt` decibels an octave, and four peaks or dips. Shape (count, 1, bands)."""
    centres, widths, heights = rng.uniform([-2.7, 0.1, -peaks], [2.8, 0.8, peaks], (1, 4, count, 3)).T
    bumps = (heights * np.exp(-0.5 * ((_OCTAVES - centres) / widths) ** 2)).sum(axis=1)
    return (10 ** ((rng.uniform(-tilt, tilt, (count, 1)) * _OCTAVES + bumps) / 10)).astype("f4")[:, None]


def _contrasted(crops: Floats, rng: np.random.Generator) -> Floats:
    """Compressed or expanded, by the power within a neighbourhood of bands that may be narrow or wide."""
    near = np.exp(-0.5 * (np.subtract.outer(_OCTAVES, _OCTAVES) / np.exp(rng.uniform(-2, 2))) ** 2)
    envelope = crops @ near.astype("f4")
    envelope /= envelope.mean(axis=1, keepdims=True)
    crops *= (envelope + _gain(rng, -35, -10)) ** rng.uniform(-0.6, 0.4)
    return crops / crops.mean()


def _noisy(crops: Floats, rng: np.random.Generator) -> Floats:
    """With coloured noise, which may come and go, and may be followed by spectral subtraction."""
    colour = _responses(1, rng, tilt=5, peaks=10)
    colour *= _gain(rng, -32, -8) / colour.mean()
    noise = colour * _flicker(crops, rng)
    if rng.random() < 0.3:
        levels = rng.lognormal(-0.5, 1, (*crops.shape[:2], 1)).astype("f4")
        noise *= levels[:, np.arange(crops.shape[1]) // 12]
    crops = crops + noise
    if rng.random() < 0.3:
        crops *= np.maximum(1 - rng.uniform(1, 3) * colour / crops, _gain(rng, -12, -4)) ** 2
    return crops


def _band_limit(rng: np.random.Generator) -> Floats:
    """Mostly a telephone's."""
    edges = ([150, 3100], [420, 4000]) if rng.random() < 0.75 else ([20, 4000], [250, 7000])
    low, high = rng.uniform(*edges)
    return 1 / (1 + (low / HERTZ) ** rng.uniform(4, 20)) / (1 + (HERTZ / high) ** rng.uniform(12, 60))


def _flicker(crops: Floats, rng: np.random.Generator) -> Floats:
    """How the power of steady noise varies about one, for each frame of the crops."""
    table, (count, length, _) = _white_noise(), crops.shape
    return table[(rng.integers(len(table), size=(count, 1)) + np.arange(length)) % len(table)]


@cache
def _white_noise() -> Floats:
    """Wider bands average more bins, and neighbouring frames overlap."""
    draws = np.random.default_rng(0).gamma(np.linspace(0.7, 3, BANDS), size=(20_001, BANDS))
    power = draws[1:] + draws[:-1]
    return (power / power.mean(axis=0)).astype("f4")


@cache
def _pitch_shifts() -> Floats:
    """Maps of log energies that move the harmonics under 2 kHz and leave the formants where they are."""
    envelope = np.exp(-0.5 * (np.subtract.outer(HERTZ, HERTZ) / 130) ** 2) * np.gradient(HERTZ)[:, None]
    envelope /= envelope.sum(axis=0)
    bands, resolved = np.arange(BANDS), np.clip((2200 - HERTZ) / 800, 0, 1)
    maps = []
    for ratio in np.exp(np.linspace(-_PITCH, _PITCH, 21)):
        moved = np.maximum(1 - np.abs(bands[:, None] - np.interp(HERTZ / ratio, HERTZ, bands)), 0)
        moved /= np.linalg.norm(moved, axis=0) ** 0.5  # since interpolation flattens the harmonics
        maps.append(envelope + (np.eye(BANDS) - envelope) @ (moved * resolved + np.diag(1 - resolved)))
    return np.array(maps, np.float32)
