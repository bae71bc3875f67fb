"""Telling a voice from other sounds, by a small network over half a second on either side.

The network sees the spectral envelope, how periodic the sound is, and how fast its fine structure
changes. Noise lacks the harmonics of a voice, and hum, tones and music hold theirs too still.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from voxatom.arrays import Floats, Mask, edge_padded, running_max
from voxatom.features.energy import widened
from voxatom.features.spectra import Spectra
from voxatom.products.affine import Affine

STRIDE = 2
"""Frames in one step of the detector."""

_EDGES = 700 * np.expm1(np.linspace(np.log1p(100 / 700), np.log1p(3800 / 700), 17))
_OFFSETS = np.array([-24, -16, -11, -7, -4, -2, -1, 0, 1, 2, 4, 7, 11, 16, 24])
_DELAYS = (1, 3, 8)
_PITCH_HERTZ = np.geomspace(65, 450, 48)
_FINE_HERTZ = 2500


@dataclass(frozen=True)
class VoiceDetector:
    """A multilayer perceptron with rectified hidden layers, whose output is the log odds of a voice."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def log_odds(self, contexts: Floats) -> Floats:
        *hidden, output = self._layers
        for layer in hidden:
            contexts = layer(contexts, least=0.0)
        return output(contexts)[:, 0]

    @cached_property
    def _layers(self) -> list[Affine]:
        return list(map(Affine.of, self.weights, self.biases))

    def __call__(self, spectra: Spectra) -> tuple[Mask, Floats]:
        """The frames that may be a voice and lie near clear talking, and every frame's log odds."""
        if not len(spectra.power):
            return np.zeros(0, bool), np.zeros(0, np.float32)
        odds = self.log_odds(voice_contexts(spectra))
        clear = _running_sum(odds > 2, 20) >= 4
        voiced = widened(clear, 50) & (odds > -1)
        steps = np.arange(len(spectra.power)) // STRIDE
        return voiced[steps], odds[steps]


def voice_contexts(spectra: Spectra) -> Floats:
    """The network's input for each step. It depends on neither the gain nor the sample rate."""
    bands, whitener, combs = _matrices(spectra.rate, spectra.power.shape[1])
    power = spectra.power[::STRIDE, : len(bands)]
    steps = len(power)
    levels = power @ bands + 1e-20
    loudest = running_max(edge_padded(levels.sum(axis=1), 25), 51)[:, None]
    features = np.empty((steps, bands.shape[1] + 2 + len(_DELAYS)), np.float32)
    features[:, : bands.shape[1]] = np.log(levels / loudest + 1e-6) / 4 + 2

    fine = np.sqrt(np.sqrt(power[:, : len(whitener)] / loudest)) @ whitener
    fine /= np.sqrt(np.vecdot(fine, fine))[:, None] + 1e-6
    harmonics = fine @ combs
    pitch = harmonics.argmax(axis=1)
    strength = harmonics[np.arange(steps), pitch]
    features[:, -2], features[:, -1] = 4 * strength, 4 * strength * (pitch / len(_PITCH_HERTZ) - 0.5)
    padded = edge_padded(fine, _DELAYS[-1])
    for column, delay in enumerate(_DELAYS, bands.shape[1]):
        features[:, column] = 2 * np.vecdot(fine, padded[_DELAYS[-1] + delay :][:steps])
    return features.take(np.arange(steps)[:, None] + _OFFSETS, axis=0, mode="clip").reshape(steps, -1)


def _running_sum(marks: Mask, reach: int) -> Floats:
    return np.convolve(marks, np.ones(2 * reach + 1))[reach:-reach]


@cache
def _matrices(rate: int, bins: int) -> tuple[Floats, Floats, Floats]:
    """Maps to bands and to fine structure, which give every rate one pre-emphasis, and to pitch combs."""
    hertz = np.arange(bins) * (rate / 2 / bins)
    hertz = hertz[hertz < _EDGES[-1]]
    gains = (_emphasis(hertz, 16000) / _emphasis(hertz, rate))[:, None]
    bands = (hertz[:, None] >= _EDGES[:-1]) & (hertz[:, None] < _EDGES[1:])
    low = hertz[hertz < _FINE_HERTZ]
    smoother = np.exp(-0.5 * ((low[:, None] - low) / 120) ** 2)
    combs = np.cos(2 * np.pi * low[:, None] / _PITCH_HERTZ) * np.sqrt(2 / len(low))
    whitener = np.eye(len(low)) - smoother / smoother.sum(axis=0)
    return (
        (gains * bands).astype("f4"),
        (gains[: len(low)] ** 0.25 * whitener).astype("f4"),
        combs.astype("f4"),
    )


def _emphasis(hertz: Floats, rate: int) -> Floats:
    return np.abs(1 - 0.97 * np.exp(-2j * np.pi * hertz / rate)) ** 2
