"""A very small network that follows a conversation: whether anyone speaks, and in what voice.

A speaker model must know a voice through any channel, and so discards the long-term spectrum. Within one
recording the channel is constant, so this network keeps it. Its embeddings mean nothing in another recording.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, edge_padded
from voxatom.features.cepstra import band_energies
from voxatom.features.energy import widened
from voxatom.features.spectra import FRAMES_PER_SECOND, Spectra
from voxatom.tdnn.network import Convolution

STEP = 4
"""Frames in one step of the network."""
STEPS_PER_SECOND = FRAMES_PER_SECOND // STEP
BANDS = 64
DIMENSIONS = 48
DILATIONS = (1, 2, 4, 8)

_TELEPHONE = slice(8, 46)  # the bands from 300 to 3,400 Hz
_FLOOR = 1e-4
_SMOOTHING = np.full(7, 1 / 7, np.float32)
_LIKELY, _CLEAR = 0.3, 2  # log odds of speech
_NEAR_CLEAR = 40  # steps


@dataclass(frozen=True)
class Segmenter:
    """Two layers on each step, residual blocks with dilated context, and two more layers."""

    front: tuple[Convolution, Convolution]
    blocks: tuple[tuple[Convolution, Convolution], ...]
    top: tuple[Convolution, Convolution]

    @classmethod
    def of(cls, arrays: Iterable[Floats]) -> "Segmenter":
        """From every layer's weights, and then every layer's bias."""
        listed = [array.astype(np.float32) for array in arrays]
        weights, biases = listed[: len(listed) // 2], listed[len(listed) // 2 :]
        dilations = [1, 1, *np.repeat(DILATIONS, 2).tolist(), 1, 1]
        layers = [Convolution(w, b, dilation=d) for w, b, d in zip(weights, biases, dilations, strict=True)]
        front, *blocks, top = zip(layers[::2], layers[1::2], strict=True)
        return cls(front, tuple(blocks), top)

    def __call__(self, spectra: Spectra, mask: Mask) -> tuple[Indices, Floats]:
        """The steps that hold speech, and their embeddings.

        Such a step has a frame in the voice detector's `mask`, is likely speech, and lies near clear speech.
        """
        detected = mask[: len(mask) // STEP * STEP].reshape(-1, STEP).sum(axis=1) > 0
        if not detected.any():
            return np.empty(0, int), np.empty((0, DIMENSIONS), np.float32)
        layer = _through(self.front, compressed(step_powers(spectra))[:, None])
        for block in self.blocks:
            layer += _through(block, layer)
        outputs = _through(self.top, layer)[:, 0]
        odds = np.convolve(edge_padded(outputs[:, 0], len(_SMOOTHING) // 2), _SMOOTHING, "valid")
        steps = np.flatnonzero(detected & (odds > _LIKELY) & widened(detected & (odds > _CLEAR), _NEAR_CLEAR))
        return steps, outputs[steps, 1:]


def step_powers(spectra: Spectra) -> Floats:
    """The mel powers in each half of every whole step, shape (steps, 2, bands)."""
    powers = band_energies(spectra, bands=BANDS, low=60, high=7400, scale="mel")
    powers = powers[: len(powers) // STEP * STEP]
    return (powers[::2] + powers[1::2]).reshape(-1, 2, BANDS)


def compressed(powers: Floats) -> Floats:
    """Logarithms of those, relative to the level of the louder steps, which pauses do not lower."""
    levels = powers[..., _TELEPHONE].mean(axis=(1, 2))
    level = levels[levels >= levels.mean() / 2].mean()
    return (np.log(powers / (level + 1e-30) + _FLOOR) / 3 + 1.3).reshape(-1, 2 * BANDS)


def _through(layers: tuple[Convolution, Convolution], values: Floats) -> Floats:
    return layers[1](layers[0](values, rectified=True))
