"""From the voices of windows to turns on the recording's clock."""

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.diarization.segmenter import STEPS_PER_SECOND

LONGEST_PAUSE = 0.58
"""Seconds within a turn."""

_STEP = 1 / STEPS_PER_SECOND
_SHORTEST_TURN = 0.1
_SNAP_STEPS = 10
_SNAP_PAUSE = 0.1


def turns(times: Floats, voices: Indices) -> list[tuple[float, float, int]]:
    """(start, end, voice), from each spoken step's time and voice. A change moves to a pause nearby."""
    pauses, voices = np.diff(times, prepend=times[0]), voices.copy()
    changes = [0, *(np.flatnonzero(np.diff(voices)) + 1), len(voices)]
    for place in range(1, len(changes) - 1):
        before, change, after = changes[place - 1 : place + 2]
        first = max(change - _SNAP_STEPS, before + 1)
        best = first + int(pauses[first : min(change + _SNAP_STEPS, after)].argmax())
        if pauses[best] >= _SNAP_PAUSE:
            voices[best:change], voices[change:best] = voices[change], voices[change - 1]
            changes[place] = best
    firsts = np.union1d(changes[:-1], np.flatnonzero(pauses > LONGEST_PAUSE + _STEP))
    starts, ends = times[firsts], times[np.append(firsts[1:], len(times)) - 1] + _STEP
    found = zip(starts.tolist(), ends.tolist(), voices[firsts].tolist(), strict=True)
    return [(start, end, voice) for start, end, voice in found if end - start >= _SHORTEST_TURN]
