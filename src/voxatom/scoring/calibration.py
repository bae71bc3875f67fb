"""Fusing and calibrating scores with weights that depend on each trial's quality measure functions (QMFs).

    LLR = offset(q) + sum over scorers of weight(q) * score,  with offset and weights linear in q

This is logistic regression (Brummer and du Preez, 2006) with quality measures (Mandasari et al., 2013).
"""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Mask
from voxatom.scoring.alternatives import against_all, train_alternatives
from voxatom.scoring.logistic import Logistic, train_logistic

_THINNING = 11


@dataclass(frozen=True)
class Calibration:
    """A trained fusion.

    Attributes:
        least, most: The QMFs are held within those seen in training, so that nothing is extrapolated.
        linear_up_to: No list of trials can vouch for larger LLRs, which grow only by their logarithm.
        highest: If given, scores are held under these. Weights that offset each other among the usual
            scores can turn an exceptionally high one into a rejection.
        steady: A fusion of only some scores, which a trial must pass as well. See `alternatives.py`.
    """

    logistic: Logistic
    least: Floats
    most: Floats
    linear_up_to: float = 25
    highest: Floats | None = None
    steady: Logistic | None = None

    def __call__(self, scores: Floats, qmfs: Floats) -> Floats:
        """LLRs from scores of shape (trials, scorers) and QMFs of shape (trials, any)."""
        scores = scores if self.highest is None else np.minimum(scores, self.highest)
        features = _features(scores, np.clip(qmfs, self.least, self.most))
        llrs = against_all([fusion(features) for fusion in (self.logistic, self.steady) if fusion])
        beyond = np.maximum(np.abs(llrs) - self.linear_up_to, 0)
        return llrs - np.sign(llrs) * (beyond - 3 * np.log1p(beyond / 3))


def train_calibration(
    scores: Floats,
    qmfs: Floats,
    targets: Mask,
    *,
    prior: float,
    weights: Floats | None = None,
    ridge: float = 0.01,
    hold_scores: bool = False,
    steady: tuple[Mask, Mask] | None = None,
) -> Calibration:
    """See `train_logistic`.

    Args:
        steady: The scorers and the QMFs that a second fusion sees, if there is to be one.
    """
    least, most = np.quantile(qmfs, [0.002, 0.998], axis=0)
    highest = np.quantile(scores[targets], 0.99, axis=0) if hold_scores else None
    scores, qmfs = scores if highest is None else np.minimum(scores, highest), np.clip(qmfs, least, most)
    if steady is None:
        logistic = train_logistic(_features(scores, qmfs), targets, prior=prior, weights=weights, ridge=ridge)
        return Calibration(logistic, least, most, highest=highest)
    shares = _thinned(scores, targets) * (1 if weights is None else weights)
    kept, some = shares > 0, _features(*(used[None].astype(float) for used in steady))[0] > 0
    features, seen = _features(scores[kept], qmfs[kept]), (np.ones_like(some), some)
    both = train_alternatives(features, seen, targets[kept], prior=prior, weights=shares[kept], ridge=ridge)
    return Calibration(both[0], least, most, highest=highest, steady=both[1])


def _thinned(scores: Floats, targets: Mask) -> Floats:
    """How many trials each stands for. Most impostors are easy on every score, and a few of those suffice."""
    easy = ~targets & (scores < np.quantile(scores[~targets], 0.93, axis=0)).all(axis=1)
    return np.where(easy, _THINNING * (np.cumsum(easy) % _THINNING == 0), 1.0)


def _features(scores: Floats, qmfs: Floats) -> Floats:
    products = scores[:, :, None] * qmfs[:, None, :]
    return np.hstack([scores, qmfs, products.reshape(len(scores), -1)])
