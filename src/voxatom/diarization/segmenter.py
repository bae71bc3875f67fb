"""A very small network that follows a conversation: whether anyone speaks, and in what voice.

It is cheap enough to run on every recording. Its embeddings mean nothing in another one.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, edge_padded
from voxatom.features.energy import widened
from voxatom.features.spectra import FRAMES_PER_SECOND
from voxatom.tdnn.inputs import BANDS
from voxatom.tdnn.network import Convolution

STEP = 4
"""Frames in one step of the network."""
STEPS_PER_SECOND = FRAMES_PER_SECOND // STEP
DIMENSIONS = 48
DILATIONS = (1, 2, 4, 8)

_TELEPHONE = slice(8, 46)  # the bands from 300 to 3,400 Hz
_FLOOR = 3e-4
_LIKELY, _CLEAR = -0.3, 2  # log odds of speech
_AUDIBLE = 0.003  # of the mean power of speech
_MUSICAL = -0.5  # log odds of music
_SMOOTHING, _NEAR_CLEAR, _PHRASE = 3, 40, 100  # steps on either side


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

    def __call__(self, powers: Floats, mask: Mask) -> tuple[Indices, Floats]:
        """The steps that hold speech, and their embeddings, from each frame's mel powers.

        Such a step is likely speech, and lies near clear speech outside music. It also has a frame in the
        voice detector's `mask`, or else is clear, audible and near one, since that detector fails in noise.
        """
        whole = len(mask) // STEP * STEP
        if not (detected := mask[:whole].reshape(-1, STEP).sum(axis=1) > 0).any():
            return np.empty(0, int), np.empty((0, DIMENSIONS), np.float32)
        outputs, levels = self.outputs(powers), powers[:whole].reshape(len(detected), -1).sum(axis=1)
        odds = _sums(outputs[:, 0], _SMOOTHING) / (2 * _SMOOTHING + 1)
        clear, audible = odds > _CLEAR, levels > _AUDIBLE * levels[detected].mean()
        detected |= clear & audible & widened(detected, STEPS_PER_SECOND)
        musical = _sums(detected * (outputs[:, 1] - _MUSICAL), _PHRASE) > 0
        steps = np.flatnonzero(
            detected & (odds > _LIKELY) & widened(detected & clear & ~musical, _NEAR_CLEAR)
        )
        return steps, outputs[steps, 2:]

    def outputs(self, powers: Floats) -> Floats:
        """For each step, the log odds of speech, those of music against speech, and then its embedding."""
        layer = _through(self.front, compressed(in_halves(powers))[:, None])
        for block in self.blocks:
            layer += _through(block, layer)
        return _through(self.top, layer)[:, 0]


def in_halves(powers: Floats) -> Floats:
    """From each frame's mel powers to those in each half of every whole step, shape (steps, 2, bands)."""
    powers = powers[: len(powers) // STEP * STEP]
    return (powers[::2] + powers[1::2]).reshape(-1, 2, BANDS)


def compressed(halves: Floats, among: Mask | bool = True) -> Floats:
    """Logarithms of those, less the mean spectrum of the louder steps, which pauses do not change."""
    levels = halves[..., _TELEPHONE].mean(axis=(1, 2))
    loud = among & (levels >= levels.mean(where=among) / 2)
    logs = np.log(halves / (levels[loud].mean() + 1e-30) + _FLOOR)
    return ((logs - logs[loud].mean(axis=(0, 1))) / 2.5 + 0.3).reshape(-1, 2 * BANDS)


def _sums(values: Floats, reach: int) -> Floats:
    return np.convolve(edge_padded(values, reach), np.ones(2 * reach + 1, values.dtype), "valid")


def _through(layers: tuple[Convolution, Convolution], values: Floats) -> Floats:
    return layers[1](layers[0](values, rectified=True))
