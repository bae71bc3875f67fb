"""The test of whether two clusters are two people.

A window's point is two vectors of length one, end to end: the projection's embedding and the built-in
network's.
"""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Indices, unit
from voxatom.diarization.projection import PROJECTED
from voxatom.diarization.windows import WINDOWS_PER_SECOND

LEAST = 1e-4
"""Distances are kept above this, so that they have logarithms."""


@dataclass(frozen=True)
class Clusters:
    """The sizes and the sums of the clusters 0, 1, 2... of some points."""

    counts: Floats
    sums: Floats

    @classmethod
    def of(cls, points: Floats, labels: Indices) -> "Clusters":
        chosen = (labels == np.arange(labels.max() + 1)[:, None]).astype(points.dtype)
        return cls(chosen.sum(axis=1), chosen @ points)

    @property
    def means(self) -> Floats:
        return self.sums / self.counts[:, None]

    def contrasts(self) -> Floats:
        """What tells whether two clusters are two people, shape (clusters, clusters, features).

        Each embedding gives their distance and their own scatter, which shows how far the channel blurs
        voices. Their brevity follows.
        """
        both, features = self.counts[:, None] + self.counts, []
        for sums in self.sums[:, :PROJECTED], self.sums[:, PROJECTED:]:
            explained = np.vecdot(sums, sums) / self.counts
            scatter = np.maximum(1 - (explained[:, None] + explained) / both, LEAST)
            features += [_log_distances(unit(sums)), np.log(scatter)]
        return np.stack([*features, *brevity(self.counts[:, None], self.counts), np.ones_like(both)], axis=-1)


@dataclass(frozen=True)
class Criteria:
    """What `recipes.diarization` fits to the networks.

    Attributes:
        signature: The bias of the built-in network's last layer, by which it is recognised.
        mean, whitening: For that network's embeddings.
        weights: From two clusters' contrasts to their distinctness: the log odds that they are two people.
        switching: The cost of a change of speaker, in units of a window's mean squared distance.
        apart: The distinctness from which two clusters are likely to be two voices.
        stopping: Weights for the evidence on the next two clusters to merge, and for their being the last.
            Merging stops when the sum is positive.
        screening: From the evidence on the screen's split to its suspicion of a second voice.
        suspect: The suspicion from which a recording gets the closer look.
        likely: That from which `score`, which looks no closer, reports a recording.
        certainty: Weights for the evidence on two voices, by which a recording is refused.
    """

    signature: Floats
    mean: Floats
    whitening: Floats
    weights: Floats
    switching: float
    apart: float
    stopping: Floats
    screening: Floats
    suspect: float
    likely: float
    certainty: Floats

    def whitened(self, embeddings: Floats) -> Floats:
        return unit((unit(embeddings) - self.mean) @ self.whitening)

    def points(self, embeddings: Floats) -> Floats:
        """From both embeddings, end to end."""
        return np.hstack([embeddings[:, :PROJECTED], self.whitened(embeddings[:, PROJECTED:])])

    def distinctness(self, clusters: Clusters) -> Floats:
        return clusters.contrasts() @ self.weights


def brevity(first: Floats | float, second: Floats | float) -> tuple[Floats, Floats]:
    """From two clusters' sizes. A few seconds of one voice can lie far from the rest by chance."""
    return np.sqrt(WINDOWS_PER_SECOND * (1 / first + 1 / second)), np.sqrt(
        WINDOWS_PER_SECOND / (first + second)
    )


def _log_distances(directions: Floats) -> Floats:
    """The logarithm of the cosine distance between every two vectors of length one."""
    return np.log(np.maximum(1 - directions @ directions.T, LEAST))
