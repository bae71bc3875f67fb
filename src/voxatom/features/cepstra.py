"""Filterbank energies and cepstra that match Kaldi's, with deltas and normalisation."""

from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from voxatom.arrays import Floats
from voxatom.features.spectra import Spectra
from voxatom.jit import kernel
from voxatom.products.affine import Affine

Scale: TypeAlias = Literal["mel", "linear"]

KALDI_FLOOR = float(np.finfo(np.float32).eps)


def filterbank(
    spectra: Spectra,
    *,
    bands: int,
    low: float = 20,
    high: float | None = None,
    scale: Scale = "mel",
    floor: float = KALDI_FLOOR,
) -> Floats:
    """Log energy in triangular bands from `low` to `high` Hz, shape (t, bands).

    Kaldi's values are those of samples scaled to 16-bit integers.
    """
    energies = band_energies(spectra, bands=bands, low=low, high=high or spectra.rate / 2, scale=scale)
    return np.log(np.maximum(energies, floor, out=energies), out=energies)


def band_energies(spectra: Spectra, *, bands: int, low: float, high: float, scale: Scale) -> Floats:
    """The same before the logarithm. A band above the Nyquist frequency is empty."""
    return _triangles(spectra.rate, spectra.power.shape[1], bands, low, high, scale)(spectra.power)


def cepstra(log_energies: Floats, count: int, *, lifter: float = 22) -> Floats:
    """The first `count` coefficients of each frame's orthonormal DCT, the zeroth included."""
    return log_energies @ _cosines(log_energies.shape[1], count, lifter)


def with_deltas(frames: Floats, order: int) -> Floats:
    """Append `order` derivatives, each a regression over five frames with the ends repeated."""
    if not order:
        return frames.astype(np.float32, copy=False)
    count, width = frames.shape
    extended = np.empty((count, width * (order + 1)), np.float32)
    if count:
        levels = np.empty((order + 1, (count + 4 * order) * width), np.float32)
        _differentiate(np.ascontiguousarray(frames, np.float32), levels, extended)
    return extended


def normalised(frames: Floats, *, variance: bool = True) -> Floats:
    """Give each feature zero mean and, if asked, unit variance over the frames (CMVN)."""
    if not len(frames):
        return frames
    average = np.full(len(frames), 1 / len(frames), np.float32)
    centred = frames - average @ frames
    if variance:
        centred *= 1 / np.sqrt(average @ np.square(centred) + 1e-8)
    return centred


@cache
def _triangles(rate: int, bins: int, bands: int, low: float, high: float, scale: Scale) -> Affine:
    def warp(hertz: Floats | float) -> Floats:
        return np.log1p(np.divide(hertz, 700)) if scale == "mel" else np.asarray(hertz)

    edges = np.linspace(warp(low), warp(high), bands + 2)
    places = warp(np.arange(bins) * (rate / 2 / bins))
    return Affine.of(np.maximum(0, 1 - np.abs(places[:, None] - edges[1:-1]) / (edges[1] - edges[0])))


@cache
def _cosines(bands: int, count: int, lifter: float) -> Floats:
    orders = np.arange(count)
    basis = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, orders))
    basis[:, 0] /= np.sqrt(2)
    if lifter:
        basis *= 1 + lifter / 2 * np.sin(np.pi * orders / lifter)
    return basis.astype(np.float32)


@kernel
def _differentiate(frames: Floats, levels: Floats, extended: Floats) -> None:
    """Each level holds one derivative's frames end to end, with room for the repeated ones at both ends."""
    (count, width), reach = frames.shape, 2 * (len(levels) - 1)
    for t in range(count + 2 * reach):
        frame, padded = frames[min(max(t - reach, 0), count - 1)], levels[0, t * width :]
        for i in range(width):
            padded[i] = frame[i]
    for order in range(1, len(levels)):
        level, slopes = levels[order - 1], levels[order]
        earlier, later, latest = level[width:], level[3 * width :], level[4 * width :]
        for i in range(len(level) - 4 * order * width):
            slopes[i] = np.float32(0.1) * (later[i] - earlier[i]) + np.float32(0.2) * (latest[i] - level[i])
    for t in range(count):
        for order in range(len(levels)):
            source, target = levels[order, (t + reach - 2 * order) * width :], extended[t, order * width :]
            for i in range(width):
                target[i] = source[i]
