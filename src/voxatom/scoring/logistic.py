"""Calibration and fusion by prior-weighted logistic regression (Brümmer and others, 2007)."""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Indices, Mask
from voxatom.errors import VoxatomError

_TOLERANCE = 1e-8
_LEAST_RIDGE = 1e-12
_ROUGH = 20_000  # trials of each class in the rough fit that starts a large one


@dataclass(frozen=True)
class Logistic:
    """An affine map from k scores and quality measures to a natural-log likelihood ratio."""

    weights: Floats
    offset: float

    def __call__(self, features: Floats) -> Floats:
        """Map features, shape (n, k), to LLRs, shape (n,)."""
        return features @ self.weights + self.offset


def train_logistic(
    features: Floats,
    targets: Mask,
    *,
    prior: float = 0.01,
    weights: Floats | None = None,
    ridge: float = 0.01,
) -> Logistic:
    """Minimise the cross-entropy of the decisions at one prior, with scikit-learn's Newton solver.

    The classes weigh `prior` and `1 - prior` whatever their counts, and the prior's log odds
    are left out of the result, which is therefore a likelihood ratio.

    Args:
        features: One row for each trial, shape (n, k).
        targets: Whether each trial is a target, shape (n,).
        weights: How much each trial counts within its class, shape (n,).
        ridge: Precision of a Gaussian prior on the weights of the standardised features, against
            as many trials as the rarer class has. It keeps separable classes and collinear columns finite.
    """
    from sklearn.linear_model import LogisticRegression  # late, since scoring does not need it

    targets = np.asarray(targets, bool)
    shares, rarer = class_shares(features, targets, weights, prior)
    standardised, centre, scale = standardise(features, shares / 2)
    shares *= np.where(targets, prior, 1 - prior)
    entropy = -prior * np.log(prior) - (1 - prior) * np.log1p(-prior)
    # The weights carry the ridge, since the name of that setting depends on scikit-learn's version.
    shares *= rarer / max(ridge, _LEAST_RIDGE) / entropy
    regression = LogisticRegression(solver="newton-cholesky", tol=_TOLERANCE * entropy, warm_start=True)
    if len(targets) > 4 * _ROUGH:
        rows, thinning = _thin(targets, shares > 0)
        regression.fit(standardised[rows], targets[rows], shares[rows] * thinning)
    regression.fit(standardised, targets, shares)
    slopes = regression.coef_[0] * scale
    return Logistic(slopes, float(regression.intercept_[0] - slopes @ centre - np.log(prior / (1 - prior))))


def class_shares(features: Floats, targets: Mask, weights: Floats | None, prior: float) -> tuple[Floats, int]:
    """Check the trials, and give each one's share of its class, and the size of the rarer class."""
    weights = np.ones(len(targets)) if weights is None else np.asarray(weights, np.float64)
    if features.ndim != 2 or not len(features) == len(targets) == len(weights):
        raise VoxatomError(
            f"Expected a row of features and a weight for each of {len(targets)} trials, "
            f"got shapes {features.shape} and {weights.shape}."
        )
    if not 0 < prior < 1:
        raise VoxatomError(f"The target prior must lie between 0 and 1, got {prior}.")
    if not (np.isfinite(features).all() and np.isfinite(weights).all()) or (weights < 0).any():
        raise VoxatomError("Calibration needs finite scores, and finite weights that are not negative.")
    found = [np.count_nonzero(weights[side]) for side in (targets, ~targets)]
    if not all(found):
        raise VoxatomError(
            f"Calibration needs trials of both kinds, got {found[0]} targets and {found[1]} non-targets."
        )
    return weights / np.where(targets, weights[targets].sum(), weights[~targets].sum()), int(min(found))


def standardise(features: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
    """The features with zero mean and unit variance, their centre and their scale. Constants become zero."""
    values = np.array(features, np.float64, order="C")
    centre = shares @ values
    values -= centre
    deviation = np.sqrt(np.einsum("n,nk,nk->k", shares, values, values))
    scale = np.divide(1, deviation, out=np.zeros_like(centre), where=deviation > 1e-10 * np.abs(centre))
    values *= scale
    return values, centre, scale


def _thin(targets: Mask, counted: Mask) -> tuple[Indices, Indices]:
    """Evenly spaced trials of each class, and how many trials each of them stands for."""
    classes = [np.flatnonzero(side & counted) for side in (targets, ~targets)]
    steps = [-(-len(rows) // _ROUGH) for rows in classes]
    kept = np.concatenate([rows[::step] for rows, step in zip(classes, steps, strict=True)])
    return kept, np.where(targets[kept], *steps)
