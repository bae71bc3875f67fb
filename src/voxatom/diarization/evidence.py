"""The closer look at two clusters: what tells two people from one who varies.

A shared channel shrinks the distance between voices, and emotion stretches that within one. So the distance
comes with yardsticks from the same recording, which a regression weighs against it.
"""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, unit
from voxatom.diarization.criteria import LEAST, brevity
from voxatom.diarization.projection import PROJECTED
from voxatom.diarization.windows import WINDOWS_PER_SECOND

_SLIGHT = 0.01  # of drift, under which less proves nothing
_PROBES, _SAME_AUDIO = 16, 0.85  # windows that are looked for again, and the cosine of a match
_MANY_CHANGES = 12  # of speaker, beyond which more prove nothing


@dataclass(frozen=True)
class Windows:
    """What is known of each window.

    Attributes:
        points: The projection's embedding and the built-in network's, end to end and each of length one.
        screened: The segmenter's embedding.
        spectra, energies: The mean log mel energies and the mean energy of its own steps.
    """

    points: Floats
    screened: Floats
    spectra: Floats
    energies: Floats

    def evidence(self, labels: Indices, first: int = 0, second: int = 1) -> Floats:
        """On two of the clusters. Differences in level or in spectral detail can explain a distance."""
        rows = np.flatnonzero((labels == first) | (labels == second))
        sides = _smaller(labels[rows] == first)
        embeddings = self.points[rows, :PROJECTED], self.points[rows, PROJECTED:], self.screened[rows]
        energies, spectra = self.energies[rows] + 1e-12, self.spectra[rows]
        louder = np.log(energies[sides].mean() / energies[~sides].mean())
        detail = np.diff(spectra[sides].mean(axis=0) - spectra[~sides].mean(axis=0)).std()
        sound = louder, abs(louder), np.log(detail + LEAST), np.log(energies).std()
        heard = repeats(embeddings[1])
        return np.hstack(
            [*(_parting(own, sides, heard) for own in embeddings), sound, _turn_taking(sides, heard)]
        )


def screen_evidence(screened: Floats, labels: Indices) -> Floats:
    """The same from the segmenter's embeddings alone, of which there are two clusters."""
    return np.hstack([_parting(screened, labels == 0), _turn_taking(labels == 0)])


def repeats(embeddings: Floats) -> float:
    """How many times a typical window is heard. A loop makes tight clusters, but adds no evidence."""
    same = embeddings[:: -(-len(embeddings) // _PROBES)] @ embeddings.T > _SAME_AUDIO
    runs = same[:, 0] + (same[:, 1:] & ~same[:, :-1]).sum(axis=1)
    return max(float(np.sort(runs)[len(runs) // 2]), 1)


def _smaller(sides: Mask) -> Mask:
    return sides if sides.mean() <= 0.5 else ~sides


def _parting(points: Floats, sides: Mask, heard: float = 1) -> Floats:
    """Logarithms of the distance between the sides, and of three measures of how each varies by itself.

    Those are the scatter, the drift from a side's first half to its second, and the change within a second.
    Audio that is `heard` several times would have drifted more in one of them.
    """
    rows = np.flatnonzero(sides), np.flatnonzero(~sides)
    weights = np.zeros((2, 2, len(points)), points.dtype)
    for own, (mean, drift) in zip(rows, weights, strict=True):
        half = max(len(own) // 2, 1)
        mean[own], drift[own[half:]], drift[own[:half]] = 1 / len(own), -1 / max(len(own) - half, 1), 1 / half
    pooled, shares = weights @ points, np.array([len(own) / len(points) for own in rows])
    explained, drifted = shares @ np.vecdot(pooled, pooled)
    lag = min(WINDOWS_PER_SECOND, len(points) - 1)
    distance, change = 1 - np.vecdot(*unit(pooled[:, 0])), 1 - np.vecdot(points[lag:], points[:-lag]).mean()
    return np.log(np.maximum([distance, 1 - explained, (drifted + _SLIGHT) * heard, change], LEAST))


def _turn_taking(sides: Mask, heard: float = 1) -> Floats:
    """The sides' brevity, how often they alternate, and a constant, if all is `heard` so many times."""
    count, changes = int(sides.sum()), int(np.diff(sides).sum())
    sizes = count / heard, (len(sides) - count) / heard
    return np.array([*brevity(*sizes), np.log(min(max(changes / heard, 1), _MANY_CHANGES)), 1])
