"""Whether a recording so surely holds two people that it must not be taken for one."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.diarization.assignment import LEAST_WINDOWS, halves
from voxatom.diarization.clustering import cluster
from voxatom.diarization.criteria import Criteria
from voxatom.diarization.evidence import Windows, repeats, screen_evidence
from voxatom.diarization.projection import PROJECTED
from voxatom.diarization.windows import WINDOWS_PER_SECOND

_OPENING = int(2.6 * WINDOWS_PER_SECOND)
_AFTER_OPENING = 4  # times as much speech
_SECTION = 40 * WINDOWS_PER_SECOND
_BRIEF = 20 * WINDOWS_PER_SECOND


def suspicion(screened: Floats, criteria: Criteria) -> float:
    """The screen: how distinct the two parts of the segmenter's windows are, in one piece of a recording.

    Long speech is also split section by section, since a voice that says little is lost in the whole.
    """
    if len(screened) < 2 * LEAST_WINDOWS:
        return -np.inf
    sections = np.array_split(screened, -(-len(screened) // _SECTION)) if len(screened) > _SECTION else []
    return max(float(screen(own) @ criteria.screening) for own in (screened, *sections))


def pooled_suspicion(pieces: Sequence[float], criteria: Criteria) -> float:
    """A recording's. The screen cannot compare one piece with another, so several are always suspect."""
    return pieces[0] if len(pieces) == 1 else max(max(pieces) - float(np.log(len(pieces))), criteria.suspect)


def screen(screened: Floats) -> Floats:
    return screen_evidence(screened, halves(screened))


def find_voices(windows: Windows, criteria: Criteria) -> Indices:
    """Each window's voice. There are always several if the recording is refused."""
    labels = cluster(windows, criteria)
    if labels.any() or certainty(windows, labels, criteria) <= 0:
        return labels
    return halves(windows.points)


def certainty(windows: Windows, labels: Indices, criteria: Criteria) -> float:
    """Of a second voice, given those that clustering found. A recording is refused if it is positive."""
    odds = (float(pair @ criteria.certainty) for pair in gather_evidence(windows, labels))
    # Long speech has more stretches that can stand out.
    chances = max(len(labels) / repeats(windows.points[:, PROJECTED:]) / _BRIEF, 1)
    return max(odds, default=-np.inf) - float(np.log(chances))


def gather_evidence(windows: Windows, labels: Indices) -> Iterator[Floats]:
    """On the recording's two most distinct parts, and on each pair of the voices that count."""
    for tried in (halves(windows.points), labels) if len(labels) >= 2 * LEAST_WINDOWS else ():
        for first, second in combinations(counted_voices(tried).tolist(), 2):
            yield windows.evidence(tried, first, second)


def counted_voices(labels: Indices) -> Indices:
    """All but an announcement: a voice that is heard only in the first moments of far longer speech."""
    later = labels[_OPENING:] if len(labels) >= _AFTER_OPENING * _OPENING else labels
    return np.intersect1d(np.flatnonzero(np.bincount(labels) >= LEAST_WINDOWS), later)
