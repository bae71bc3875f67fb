"""The trained network, with batch normalisation folded into its weights.

Two-dimensional convolutions find patterns wherever they lie in frequency, residual blocks with dilated
context follow them through time, and attentive statistics (Okabe et al., 2018) pool them into an embedding.
Activations have the shape (steps, bands, channels), with one band after the front end.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from voxatom.arrays import Floats
from voxatom.jit import kernel

STRIDE = 4
"""Frames in one step of the network."""

LEAST_VARIANCE = 1e-4

_CACHED_VALUES = 1 << 16  # of the patches that are copied out and multiplied at once


@dataclass(frozen=True)
class Convolution:
    """Padded with zeros so that only the strides shrink its input.

    Attributes:
        weights: Shape (steps, bands, inputs, outputs).
        strides: In time and in frequency.
    """

    weights: Floats
    bias: Floats
    strides: tuple[int, int] = (1, 1)
    dilation: int = 1

    def __call__(self, layer: Floats, *, rectified: bool = False) -> Floats:
        patches, outputs = self._patches(layer), len(self.bias)
        steps, bands = patches.shape[:2]
        weights, bias = self.weights.reshape(-1, outputs), np.tile(self.bias, bands)
        result = np.empty((steps, bands * outputs), np.float32)
        size = max(_CACHED_VALUES // patches[0].size, 1)
        for start in range(0, steps, size):
            block = result[start : start + size]
            rows = patches[start : start + size].reshape(-1, len(weights))
            np.matmul(rows, weights, out=block.reshape(-1, outputs))
            _finish(block, bias, np.float32(0 if rectified else -np.inf))
        return result.reshape(steps, bands, outputs)

    def _patches(self, layer: Floats) -> Floats:
        """A view of what each output sees, shape (steps, bands, ...)."""
        taps, width, inputs, _ = self.weights.shape
        if (taps, width, *self.strides) == (1, 1, 1, 1):
            return layer
        steps, bands = (-(-size // stride) for size, stride in zip(layer.shape, self.strides, strict=False))
        before, below = taps // 2 * self.dilation, width // 2
        padded = np.zeros((len(layer) + 2 * before, layer.shape[1] + 2 * below, inputs), np.float32)
        padded[before:, below:][: len(layer), : layer.shape[1]] = layer
        step, band, channel = padded.strides
        jumps = step * self.strides[0], band * self.strides[1], step * self.dilation, channel
        return as_strided(padded, (steps, bands, taps, width * inputs), jumps)


@dataclass(frozen=True)
class Network:
    """Maps log mel energies to a speaker embedding.

    Attributes:
        front: Convolutions over time and frequency. One that keeps the shape is added to its input.
        blocks: Each residual block's two convolutions.
        attention: The two layers that weigh each step.
        output: From the pooled means and deviations to the embedding.
    """

    front: tuple[Convolution, ...]
    bottleneck: Convolution
    blocks: tuple[tuple[Convolution, Convolution], ...]
    top: Convolution
    attention: tuple[Convolution, Convolution]
    output: Convolution

    @property
    def dimensions(self) -> int:
        return len(self.output.bias)

    def __call__(self, frames: Floats) -> Floats:
        """The embedding of some frames, shape (t, bands), of which there is one at least."""
        return self.pool(*self.steps(frames))

    def pool(self, features: Floats, weights: Floats) -> Floats:
        """The embedding of all the steps together."""
        weights = weights[None] / weights.sum()
        return self.embed(weights @ features, weights @ np.square(features))[0]

    def steps(self, frames: Floats) -> tuple[Floats, Floats]:
        """Each step's features, and its weight in pooling."""
        layer = frames[:, :, None]
        for convolution in self.front:
            found = convolution(layer, rectified=True)
            layer = np.add(found, layer, out=found) if found.shape == layer.shape else found
        layer = self.bottleneck(layer.reshape(len(layer), 1, -1), rectified=True)
        for first, second in self.blocks:
            layer += second(first(layer, rectified=True))
        attention = self.attention[1](np.tanh(self.attention[0](layer))).ravel()
        return self.top(layer, rectified=True)[:, 0], np.exp(attention - attention.max())

    def embed(self, means: Floats, squares: Floats) -> Floats:
        """Embeddings from weighted means of the features and of their squares, a row for each stretch."""
        deviations = np.sqrt(np.maximum(squares - np.square(means), LEAST_VARIANCE))
        return self.output(np.hstack([means, deviations])[:, None])[:, 0]


@kernel
def _finish(block: Floats, bias: Floats, least: np.float32) -> None:
    for step in range(len(block)):
        row = block[step]
        for i in range(len(row)):
            row[i] = max(row[i] + bias[i], least)
