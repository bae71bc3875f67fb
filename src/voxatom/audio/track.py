"""What every decoder offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from voxatom.arrays import Floats

BLOCK_SAMPLES = 1 << 20


class DamageError(Exception):
    """Why a recording cannot be decoded. The caller adds its name."""


@dataclass(frozen=True)
class Track:
    """An open recording.

    Attributes:
        length: Samples in each channel, if the container states it exactly.
        blocks: Given the first sample and the one to stop before (None for the end), yields float32 blocks
            of shape (samples, channels). They stop early if the recording does.
        unscaled: The samples are stored as floats, which may be on any scale.
        bounded: They are stored as integers, so none can be outside [-1, 1] or not a number.
    """

    rate: int
    channels: int
    length: int | None
    blocks: Callable[[int, int | None], Iterator[Floats]]
    unscaled: bool = False
    bounded: bool = False


def spans(first: int, stop: int | None, length: int, channels: int) -> Iterator[tuple[int, int]]:
    """Cut the asked samples of a track of known length into blocks."""
    last = length if stop is None else min(stop, length)
    step = BLOCK_SAMPLES // channels
    return ((start, min(start + step, last)) for start in range(first, last, step))
