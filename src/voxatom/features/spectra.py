"""Short-time power spectra, framed exactly as Kaldi frames them (no dither, whole frames only)."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, TypeAlias

import numpy as np

from voxatom.arrays import Floats
from voxatom.jit import kernel

Window: TypeAlias = Literal["povey", "hamming"]

FRAMES_PER_SECOND = 100
_BLOCK = 256  # frames transformed at once, so that they stay in the cache


@dataclass(frozen=True)
class Spectra:
    """The frames of one stretch of audio.

    Attributes:
        power: Power in each bin below the Nyquist frequency, after pre-emphasis, shape (t, bins).
        energy: Sum of squares of each frame, less its mean and before pre-emphasis, shape (t,).
        rate: Samples in a second.
    """

    power: Floats
    energy: Floats
    rate: int

    @cached_property
    def hertz(self) -> Floats:
        """The frequency of each bin."""
        bins = self.power.shape[1]
        return np.arange(bins) * (self.rate / 2 / bins)


def power_spectra(
    samples: Floats, rate: int, *, frame_ms: float = 25, window: Window = "povey", preemphasis: float = 0.97
) -> Spectra:
    """Take a spectrum every 10 ms. Audio shorter than one frame gives no frames."""
    samples = np.ascontiguousarray(samples, np.float32)
    length, shift = int(rate * frame_ms / 1000), rate // FRAMES_PER_SECOND
    size = 1 << (length - 1).bit_length()
    count = max(0, (len(samples) - length) // shift + 1)
    power, energy = np.empty((count, size // 2), np.float32), np.empty(count, np.float32)
    # NumPy's FFT stays in float32 only when it divides by the size, so the taper is that much larger.
    taper, frames = _taper(window, length) * size, np.zeros((min(count, _BLOCK), size), np.float32)
    transformed = np.empty((len(frames), size // 2 + 1), np.complex64)
    for start in range(0, count, _BLOCK):
        block = slice(start, start + _BLOCK)
        _cut(samples[start * shift :], shift, np.float32(preemphasis), taper, frames, energy[block])
        np.fft.rfft(frames[: count - start], norm="forward", out=transformed[: count - start])  # type: ignore[arg-type]
        _square(transformed.view(np.float32), power[block])
    return Spectra(power, energy, rate)


@cache
def _taper(window: Window, length: int) -> Floats:
    return (np.hamming(length) if window == "hamming" else np.hanning(length) ** 0.85).astype(np.float32)


@kernel
def _cut(
    samples: Floats, shift: int, preemphasis: np.float32, taper: Floats, frames: Floats, energy: Floats
) -> None:
    """Centre, pre-emphasise and taper one frame for each entry of `energy`."""
    length = len(taper)
    for t in range(len(energy)):
        raw, frame = samples[t * shift : t * shift + length], frames[t]
        total = squares = np.float32(0)
        for i in range(length):
            total += raw[i]
        mean = total / np.float32(length)
        for i in range(length):
            squares += (raw[i] - mean) * (raw[i] - mean)
        energy[t] = squares
        offset = mean - preemphasis * mean
        frame[0] = (raw[0] - preemphasis * raw[0] - offset) * taper[0]
        for i in range(length - 1):
            frame[i + 1] = (raw[i + 1] - preemphasis * raw[i] - offset) * taper[i + 1]


@kernel
def _square(parts: Floats, power: Floats) -> None:
    """Squared magnitudes, from rows of interleaved real and imaginary parts."""
    for t in range(len(power)):
        row, out = parts[t], power[t]
        for i in range(len(out)):
            out[i] = row[2 * i] * row[2 * i] + row[2 * i + 1] * row[2 * i + 1]
