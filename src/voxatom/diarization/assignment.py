"""Giving each window to one of some voices."""

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.diarization.criteria import Clusters
from voxatom.diarization.windows import directions
from voxatom.jit import kernel

LEAST_WINDOWS = 8
"""A voice has at least this many: 1.6 s of speech, which is about what 2 s of talking holds."""

_POWER_STEPS = 6
_SWITCHING = 1.0  # between two halves


def split(points: Floats, least: int = LEAST_WINDOWS) -> Indices:
    """Label 0 or 1, at least `least` of each, by the best cut across the points' principal axis."""
    centred = points - points.mean(axis=0)
    along = centred @ centred[np.vecdot(centred, centred).argmax()]
    for _ in range(_POWER_STEPS):
        along = centred @ (along / (np.abs(along).max() + 1e-30) @ centred)
    order, sizes = np.argsort(along), np.arange(least, len(points) - least + 1)
    explained = np.square(np.cumsum(along[order])[sizes - 1]) / (sizes * (len(points) - sizes))
    labels = np.ones(len(points), int)
    labels[order[: sizes[explained.argmax()]]] = 0
    return labels


def halves(points: Floats) -> Indices:
    """The two most distinct parts of enough points for two voices.

    The windows' principal axis often parts sounds and not voices. That of longer stretches is tried too.
    """

    def cost(labels: Indices) -> float:
        parts = Clusters.of(points, labels)
        scatter = total - np.vecdot(parts.sums, parts.means).sum()
        return float(scatter * (1 + _SWITCHING * np.count_nonzero(np.diff(labels)) / len(points)))

    total, tried = np.vecdot(points, points).sum(), [split(points), split(directions(points))]
    for _ in range(2):
        tried = [refined(points, labels, _SWITCHING, LEAST_WINDOWS) for labels in tried]
    return min(tried, key=cost)


def reassigned(points: Floats, labels: Indices, switching: float) -> Indices:
    """The sequence of the clusters' means that lies nearest to the windows, with a cost for each change."""
    means = Clusters.of(points, labels).means
    costs = np.vecdot(points, points)[:, None] - 2 * points @ means.T + np.vecdot(means, means)
    usual, path = costs[np.arange(len(costs)), labels].mean(), np.empty(len(points), np.int64)
    _viterbi(costs.astype(np.float64), float(switching * max(usual, 1e-4)), path)
    return (np.cumsum(np.bincount(path) > 0) - 1)[path]  # numbered without gaps


def refined(points: Floats, labels: Indices, switching: float, least: int = 1) -> Indices:
    """The same, unless that leaves a voice with fewer than `least` windows."""
    again = reassigned(points, labels, switching)
    return again if np.bincount(again, minlength=labels.max() + 1).min() >= least else labels


@kernel
def _viterbi(costs: Floats, switching: float, path: Indices) -> None:
    """Turn the costs into those of the cheapest path to each state, and then follow that back.

    NumPy's reductions are avoided, since with them numba imports SciPy on every start.
    """
    changed = 0.0
    for t in range(len(costs)):
        path[t] = 0
        for voice in range(costs.shape[1]):
            costs[t, voice] += min(costs[t - 1, voice], changed) if t else 0.0
            if costs[t, voice] < costs[t, path[t]]:
                path[t] = voice
        changed = costs[t, path[t]] + switching
    for t in range(len(costs) - 2, -1, -1):
        if costs[t, path[t + 1]] <= costs[t, path[t]] + switching:
            path[t] = path[t + 1]
