"""Whether a recording so surely holds two people that it must not be taken for one."""

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.diarization.assignment import LEAST_WINDOWS, refined, split
from voxatom.diarization.clustering import cluster
from voxatom.diarization.criteria import Clusters, Criteria, log_distances
from voxatom.diarization.windows import WINDOWS_PER_SECOND
from voxatom.tdnn.network import Network

_OPENING = int(2.6 * WINDOWS_PER_SECOND)
_AFTER_OPENING = 4  # times as much speech
_ENOUGH_STEPS = 750
_SECTION = 40 * WINDOWS_PER_SECOND
_BRIEF = 20 * WINDOWS_PER_SECOND


def suspicion(windows: Floats, criteria: Criteria) -> float:
    """The screen: how distinct the two parts of the segmenter's windows are.

    Long speech is also split section by section, since a voice that says little is lost in the whole.
    """
    if len(windows) < 2 * LEAST_WINDOWS:
        return -np.inf
    sections = np.array_split(windows, -(-len(windows) // _SECTION)) if len(windows) > _SECTION else []
    odds = max(float(split_contrasts(one, criteria) @ criteria.screening) for one in (windows, *sections))
    return odds - chances(len(windows))


def chances(windows: int) -> float:
    """What the log odds of a second voice lose because long speech has more stretches that can stand out."""
    return float(np.log(max(windows / _BRIEF, 1)))


def split_contrasts(windows: Floats, criteria: Criteria) -> Floats:
    return Clusters.of(windows, halves(windows, criteria)).contrasts()[0, 1]


def halves(points: Floats, criteria: Criteria) -> Indices:
    return refined(points, split(points), criteria.switching, LEAST_WINDOWS)


def find_voices(
    network: Network, criteria: Criteria, frames: Floats, windows: Indices, points: Floats
) -> tuple[Indices, float]:
    """Each window's voice, and the certainty of a second one, which is positive if a recording is refused.

    Where clustering finds one voice, its two most distinct parts get the closer look too.
    """
    labels = tried = cluster(points, criteria)
    if not labels.any() and len(points) >= 2 * LEAST_WINDOWS:
        tried = halves(points, criteria)
    evidence = gather_evidence(network, criteria, frames, windows, points, tried)
    certainty = max((float(pair @ criteria.certainty) for pair in evidence), default=-np.inf)
    certainty -= chances(len(points))
    return tried if certainty > 0 else labels, certainty


def gather_evidence(
    network: Network, criteria: Criteria, frames: Floats, windows: Indices, points: Floats, labels: Indices
) -> Floats:
    """For each pair of voices that count, their distance when embedded alone, and then their contrasts.

    Clustering picks the windows that differ most, so its own distances flatter it. Each voice's speech is
    therefore embedded again by itself, as a recording of it would be.

    Args:
        frames, windows: Each step's log mel energies, and its window.
        points, labels: Each window's point and voice.
    """
    if len(voices := counted_voices(labels)) < 2:
        return np.empty(0)
    steps = (np.flatnonzero(labels[windows] == voice)[:_ENOUGH_STEPS] for voice in voices)
    alone = (frames[own].reshape(-1, frames.shape[-1]).astype(np.float32) for own in steps)
    distances = log_distances(criteria.whitened(np.array([network(own - own.mean(axis=0)) for own in alone])))
    first, second = np.triu_indices(len(voices), 1)
    contrasts = Clusters.of(points, labels).contrasts()[voices[first], voices[second]]
    return np.column_stack([distances[first, second], contrasts])


def counted_voices(labels: Indices) -> Indices:
    """All but an announcement: a voice that is heard only in the first moments of far longer speech."""
    later = labels[_OPENING:] if len(labels) >= _AFTER_OPENING * _OPENING else labels
    return np.intersect1d(np.flatnonzero(np.bincount(labels) >= LEAST_WINDOWS), later)
