"""Detecting speech by energy alone."""

import numpy as np

from voxatom.arrays import Floats, Mask


def loud_frames(energy: Floats, *, ratio: float, among: Mask | None = None) -> Mask:
    """The frames whose energy is above `ratio` times the mean (thesis 3.4.1), among those given."""
    among = np.ones(len(energy), bool) if among is None else among
    return among & (energy > ratio * energy[among].mean()) if among.any() else among


def widened(mask: Mask, frames: int) -> Mask:
    """Also mark every frame within `frames` of a marked one."""
    totals = np.concatenate([np.zeros(frames + 1, bool), mask, np.zeros(frames, bool)]).cumsum()
    return totals[2 * frames + 1 :] > totals[: len(mask)]
