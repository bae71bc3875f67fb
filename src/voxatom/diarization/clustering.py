"""Finding the voices among a recording's windows.

Too many clusters are seeded, and the least distinct two are merged until all are distinct. After each merge,
the windows are assigned again by a hidden Markov model of turn-taking. That follows the outline of VBx
(Landini et al., 2022), with hard assignments, and with a learned test where VBx lets speakers' priors vanish.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from voxatom.arrays import Floats, Indices, group_sums, members, number
from voxatom.diarization.assignment import LEAST_WINDOWS, reassigned, refined, split
from voxatom.diarization.criteria import Clusters, Criteria
from voxatom.diarization.evidence import Windows

_SECTION = 900  # windows that are seeded together: three minutes of speech
_WINDOWS_PER_SEED = 20
_MOST_SEEDS = 30
_FINER = 4  # how much less distinct clusters may be until all sections are joined
_DOUBTFUL = 6  # how much less distinct they may be and still get the closer look
_TOO_SMALL = -100.0  # added to the distinctness of a cluster that is too small for a voice


def cluster(windows: Windows, criteria: Criteria) -> Indices:
    """Each window's voice."""
    tried = candidates(windows, criteria)
    return next(labels for labels, evidence in tried if evidence is None or evidence @ criteria.stopping > 0)


def candidates(windows: Windows, criteria: Criteria) -> Iterator[tuple[Indices, Floats | None]]:
    """Where merging may stop: the clusters, and the evidence on the next two. The last has one cluster."""
    for labels, pair, distinctness in merges(windows.points, _start(windows.points, criteria), criteria):
        if not labels.any():
            yield labels, None
        elif distinctness >= criteria.apart - _DOUBTFUL:
            yield labels, np.append(windows.evidence(labels, *pair), labels.max() == 1)


def with_fewer(points: Floats, labels: Indices, criteria: Criteria) -> Indices:
    """With the two least distinct voices as one."""
    kept, gone, _ = _likest(Clusters.of(points, labels), criteria)
    return refined(points, number(np.where(labels == gone, kept, labels)), criteria.switching)


def with_more(points: Floats, labels: Indices, criteria: Criteria) -> Indices:
    """With the most mixed voice as two. There must be more windows than voices."""
    halves = []
    for rows in (rows for rows in members(labels) if len(rows) > 1):
        parts = split(points[rows], min(LEAST_WINDOWS, len(rows) // 2))
        halves.append((_likest(Clusters.of(points[rows], parts), criteria)[2], rows[parts == 1]))
    parted = labels.copy()
    parted[max(halves, key=lambda half: half[0])[1]] = labels.max() + 1
    return refined(points, parted, criteria.switching)


def linked(odds: Floats, sizes: Floats, fewest: int, most: int) -> list[list[int]]:
    """Average linkage of voices, while the log odds of two people are negative or there are too many."""
    groups = [[row] for row in range(len(odds))]
    odds, sizes = odds.copy(), sizes.copy()
    np.fill_diagonal(odds, np.inf)
    while len(groups) > fewest and odds.min() < (np.inf if len(groups) > most else 0):
        kept, gone = sorted(divmod(int(odds.argmin()), len(odds)))
        odds[kept] = odds[:, kept] = np.average(odds[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        odds, sizes = np.delete(np.delete(odds, gone, 0), gone, 1), np.delete(sizes, gone)
        groups[kept] += groups.pop(gone)
    return groups


def seeds(points: Floats) -> Indices:
    """Too many clusters, by parting the most scattered again and again."""

    def scatter(rows: Indices) -> float:
        total = np.ones(len(rows), points.dtype) @ points[rows]
        return max(float(squares[rows].sum() - total @ total / len(rows)), 0) * (
            len(rows) >= 2 * LEAST_WINDOWS
        )

    squares = np.vecdot(points, points)
    labels, scatters = np.zeros(len(points), int), [scatter(np.arange(len(points)))]
    while max(scatters) and len(scatters) < min(len(points) // _WINDOWS_PER_SEED + 2, _MOST_SEEDS):
        rows = np.flatnonzero(labels == (widest := int(np.argmax(scatters))))
        moved = split(points[rows], LEAST_WINDOWS // 2) == 1
        labels[rows[moved]], scatters[widest] = len(scatters), scatter(rows[~moved])
        scatters.append(scatter(rows[moved]))
    return labels


def merges(
    points: Floats, labels: Indices, criteria: Criteria
) -> Iterator[tuple[Indices, tuple[int, int], float]]:
    """Ever fewer clusters, down to one, each time with the next two to merge and their distinctness."""
    distinctness = 0.0
    while distinctness < np.inf:
        for _ in range(2):
            labels = reassigned(points, labels, criteria.switching)
        kept, gone, distinctness = _likest(Clusters.of(points, labels), criteria)
        yield labels, (kept, gone), distinctness
        labels = number(np.where(labels == gone, kept, labels))


def _start(points: Floats, criteria: Criteria) -> Indices:
    """Seeds or, in long speech, the joined clusters of its sections, so that time grows with the length.

    Those stop short of whole voices, since two people who say little in a section are told apart only by
    all that they say.
    """
    if len(points) <= _SECTION:
        return seeds(points)
    labels, finer = np.empty(0, int), replace(criteria, apart=criteria.apart - _FINER)
    for section in np.array_split(points, -(-len(points) // _SECTION)):
        found = next(own for own, _, least in merges(section, seeds(section), finer) if least >= finer.apart)
        labels = np.append(labels, labels.max(initial=-1) + 1 + found)
    return _joined(points, labels, finer)


def _joined(points: Floats, labels: Indices, criteria: Criteria) -> Indices:
    """Merge the clusters of all sections by their sums alone, taking them in one at a time."""
    counts, sums = np.bincount(labels).astype(float), group_sums(points, labels)
    owners = np.arange(len(counts))
    live: list[int] = []
    for newcomer in range(len(counts)):
        live.append(newcomer)
        while True:
            kept, gone, distinctness = _likest(Clusters(counts[live], sums[live]), criteria)
            if distinctness >= criteria.apart:
                break
            counts[live[kept]] += counts[live[gone]]
            sums[live[kept]] += sums[live[gone]]
            owners[owners == live[gone]] = live[kept]
            del live[gone]
    return number(owners)[labels]


def _likest(clusters: Clusters, criteria: Criteria) -> tuple[int, int, float]:
    """The next two clusters to merge, and their distinctness, which is infinite if there is only one."""
    distinctness = criteria.distinctness(clusters)
    distinctness[clusters.counts < LEAST_WINDOWS] += _TOO_SMALL
    np.fill_diagonal(distinctness, np.inf)
    gone, kept = divmod(int(distinctness.argmin()), len(distinctness))
    return kept, gone, float(distinctness[gone, kept])
