"""The test of whether two clusters are two people.

A window's point is two vectors of length one, end to end: the segmenter's embedding and the built-in
network's. The screen for a second voice has only the first.
"""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Indices, unit
from voxatom.diarization.segmenter import DIMENSIONS
from voxatom.diarization.windows import WINDOWS_PER_SECOND

_LEAST = 1e-4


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
        voices. Their brevity follows, since a few seconds of one voice can lie far from the rest by chance.
        """
        both, features = self.counts[:, None] + self.counts, []
        for sums in np.split(self.sums, range(DIMENSIONS, self.sums.shape[1])[:1], axis=1):
            explained = np.vecdot(sums, sums) / self.counts
            scatter = np.maximum(1 - (explained[:, None] + explained) / both, _LEAST)
            features += [log_distances(unit(sums)), np.log(scatter)]
        shares = WINDOWS_PER_SECOND / self.counts
        brevity = np.sqrt(shares[:, None] + shares), np.sqrt(WINDOWS_PER_SECOND / both)
        return np.stack([*features, *brevity, np.ones_like(both)], axis=-1)


@dataclass(frozen=True)
class Criteria:
    """What `recipes.diarization` fits to the two networks.

    Attributes:
        signature: The bias of the built-in network's last layer, by which it is recognised.
        mean, whitening: For that network's embeddings.
        weights: From two clusters' contrasts to their distinctness: the log odds that they are two people.
        switching: The cost of a change of speaker, in units of a window's mean squared distance.
        apart: The distinctness from which two clusters are kept as two voices.
        screening: From the contrasts of the screen's split to its suspicion of a second voice.
        suspect: The suspicion from which a recording is diarized to find out.
        likely: That from which `score`, which looks no closer, reports a recording.
        certainty: Weights for the evidence on two voices, by which a recording is refused.
    """

    signature: Floats
    mean: Floats
    whitening: Floats
    weights: Floats
    switching: float
    apart: float
    screening: Floats
    suspect: float
    likely: float
    certainty: Floats

    def whitened(self, embeddings: Floats) -> Floats:
        return unit((unit(embeddings) - self.mean) @ self.whitening)

    def points(self, embeddings: Floats) -> Floats:
        """From both networks' embeddings, end to end."""
        return np.hstack([embeddings[:, :DIMENSIONS], self.whitened(embeddings[:, DIMENSIONS:])])

    def distinctness(self, clusters: Clusters) -> Floats:
        return clusters.contrasts() @ self.weights


def log_distances(directions: Floats) -> Floats:
    """The logarithm of the cosine distance between every two vectors of length one."""
    return np.log(np.maximum(1 - directions @ directions.T, _LEAST))
