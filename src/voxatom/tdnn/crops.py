"""Training speech, and the random crops that are cut from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import soxr
from numpy.typing import NDArray

from voxatom.arrays import Floats, Indices, Mask
from voxatom.features.spectra import FRAMES_PER_SECOND


class Frames(Protocol):
    def __getitem__(self, rows: Indices, /) -> NDArray[np.generic]: ...


def speech_samples(samples: Floats, rate: int, mask: Mask) -> NDArray[np.float16]:
    """The middle 10 ms of each frame of speech, at unit power. Shape (t, samples)."""
    shift = rate // FRAMES_PER_SECOND
    first = (len(samples) - len(mask) * shift) // 2
    kept = samples[first:][: len(mask) * shift].reshape(len(mask), shift)[mask]
    return (kept / (kept.std() + 1e-30) if kept.size else kept).astype(np.float16)


@dataclass(frozen=True)
class Crops:
    """Recordings end to end. A voice at another speed counts as another speaker.

    Attributes:
        frames: From `speech_samples`. They may lie on disk.
        lengths, speakers: Each recording's frames and its speaker, numbered from 0.
    """

    frames: Frames
    lengths: Indices
    speakers: Indices
    speeds: Sequence[float]

    @property
    def classes(self) -> int:
        return (int(self.speakers.max()) + 1) * len(self.speeds)

    def draw(self, count: int, length: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """Crops of so many frames, shape (count, length, samples), and the class of each."""
        starts, bounds = self._places
        chosen = np.searchsorted(bounds, rng.random(count) * bounds[-1])
        speeds = rng.integers(len(self.speeds), size=count)
        needed = np.ceil(length * np.take(self.speeds, speeds)).astype(int) + 1
        rows = [
            starts[one] + (rng.integers(max(whole - size, 0) + 1) + np.arange(size)) % whole
            for one, whole, size in zip(chosen, self.lengths[chosen], needed, strict=True)
        ]
        cuts = np.split(self.frames[np.concatenate(rows)].astype(np.float32), np.cumsum(needed)[:-1])
        crops = np.empty((count, length, cuts[0].shape[1]), np.float32)
        for crop, cut, speed in zip(crops, cuts, speeds, strict=True):
            crop.ravel()[:] = soxr.resample(cut.ravel(), self.speeds[speed], 1, "LQ")[: crop.size]
        return crops, self.speakers[chosen] * len(self.speeds) + speeds

    @cached_property
    def _places(self) -> tuple[Indices, Floats]:
        """Each recording's start and running chance. A speaker's chance grows as the root of their speech."""
        spoken = np.bincount(self.speakers, self.lengths)[self.speakers]
        return np.cumsum(self.lengths) - self.lengths, np.cumsum(self.lengths / np.sqrt(spoken))
