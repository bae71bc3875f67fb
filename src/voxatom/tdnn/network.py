"""The trained network, with batch normalisation folded into its weights.

Two-dimensional convolutions find patterns wherever they lie in frequency, residual blocks with dilated
context follow them through time, and attentive statistics (Okabe et al., 2018) pool them into an embedding.
Activations have the shape (steps, bands, channels), with one band after the front end.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxatom.arrays import Floats
from voxatom.products.affine import Affine

STRIDE = 4
"""Frames in one step of the network."""

LEAST_VARIANCE = 1e-4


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
        taps, width, inputs, outputs = self.weights.shape
        (steps, bands, channels), (in_time, in_frequency) = layer.shape, self.strides
        if channels != inputs:
            raise ValueError(f"expected a layer of {inputs} channels, got {channels}")
        before, below = taps // 2 * self.dilation, width // 2
        if before or below:
            padded = np.zeros((steps + 2 * before, bands + 2 * below, inputs), np.float32)
            padded[before : before + steps, below : below + bands] = layer
            layer = padded
        grid, step = (-(-steps // in_time), -(-bands // in_frequency)), layer.shape[1] * inputs
        strides = step * in_time, inputs * in_frequency, step * self.dilation
        found = self._affine.of_patches(layer, (*grid, taps), strides, 0.0 if rectified else -np.inf)
        return found.reshape(*grid, outputs)

    @cached_property
    def _affine(self) -> Affine:
        return Affine.of(self.weights.reshape(-1, len(self.bias)), self.bias)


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
