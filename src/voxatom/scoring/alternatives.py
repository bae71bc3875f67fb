"""Logistic regression against several kinds of impostor at once.

If an impostor is of one kind or another, the likelihood ratios against the kinds combine as

    1 / LR = 1 / LR1 + 1 / LR2 + ...

with each kind's prior folded into its ratio. The LLR is therefore a soft minimum: a trial passes only if no
kind explains it. No trial says which kind it is of, so the ratios are fitted together, by Gauss-Newton steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Mask
from voxatom.scoring.logistic import Logistic, class_shares, standardise

_SPREAD = np.log([10, 1, 0.1])  # of the prior odds, so that both the threshold and the high LLRs are fitted
_MOST_STEPS = 40
_TOLERANCE = 2e-5
_DAMPING = 1e-5
_NEGLIGIBLE = 1e-3  # of the mean curvature. Most impostors lie so far under any threshold.


def against_all(llrs: Sequence[Floats]) -> Floats:
    return -np.logaddexp.reduce(np.negative(llrs))


def train_alternatives(
    features: Floats,
    seen: Sequence[Mask],
    targets: Mask,
    *,
    prior: float = 0.01,
    weights: Floats | None = None,
    ridge: float = 0.01,
) -> list[Logistic]:
    """An affine map for each kind, to be joined by `against_all`. The rest is as for `train_logistic`.

    Args:
        seen: For each kind, the features that its map may use.
    """
    shares, rarer = class_shares(features, targets, weights, prior)
    values, centre, scale = standardise(features, shares / 2)
    blocks = [np.column_stack([values[:, columns], np.ones(len(values))]) for columns in seen]
    del values
    log_odds = np.log(prior / (1 - prior)) + _SPREAD[:, None]
    priors = 1 / (1 + np.exp(-log_odds))
    entropies = -priors * np.log(priors) - (1 - priors) * np.log1p(-priors)
    costs = shares * np.where(targets, priors, 1 - priors) / entropies / len(priors)
    ridges = np.concatenate([np.r_[np.full(columns.sum(), ridge / rarer), 0] for columns in seen])
    loss = _Loss(blocks, targets, log_odds, costs, ridges)
    maps = []
    for columns, found in zip(seen, loss.split(loss.minimum()), strict=True):
        slopes = np.zeros(len(columns))
        slopes[columns] = found[:-1] * scale[columns]
        maps.append(Logistic(slopes, float(found[-1] - slopes @ centre)))
    return maps


@dataclass(frozen=True)
class _Loss:
    """Cross-entropy at several priors, as a function of all the maps' coefficients end to end.

    Attributes:
        blocks: Each map's features, with a last column of ones.
        log_odds, costs: A row for each prior. The costs weigh each trial.
    """

    blocks: list[Floats]
    targets: Mask
    log_odds: Floats
    costs: Floats
    ridges: Floats

    def minimum(self) -> Floats:
        point = np.zeros(len(self.ridges))
        value = self._at(point)
        for _ in range(_MOST_STEPS):
            step = self._step(point)
            while (lower := self._at(point - step)) > value:
                step /= 2
            point, gain, value = point - step, value - lower, lower
            if gain < _TOLERANCE:
                break
        return point

    def split(self, point: Floats) -> list[Floats]:
        return np.split(point, np.cumsum([block.shape[1] for block in self.blocks])[:-1])

    def _llrs(self, point: Floats) -> list[Floats]:
        return [block @ part for block, part in zip(self.blocks, self.split(point), strict=True)]

    def _at(self, point: Floats) -> float:
        posteriors = against_all(self._llrs(point)) + self.log_odds
        errors = np.logaddexp(0, np.where(self.targets, -posteriors, posteriors))
        return float(np.vdot(self.costs, errors) + self.ridges @ point**2 / 2)

    def _step(self, point: Floats) -> Floats:
        llrs = self._llrs(point)
        joined = against_all(llrs)
        chances = (1 + np.tanh((joined + self.log_odds) / 2)) / 2
        slopes = (self.costs * (chances - self.targets)).sum(axis=0)
        curvatures = (self.costs * chances * (1 - chances)).sum(axis=0)
        sways = list(zip(self.blocks, np.exp(joined - np.array(llrs)), strict=True))
        gradient = np.concatenate([(slopes * sway) @ block for block, sway in sways]) + self.ridges * point
        rows = curvatures >= _NEGLIGIBLE * curvatures.mean()
        roots = np.hstack([block[rows] * (sway * np.sqrt(curvatures))[rows, None] for block, sway in sways])
        return np.linalg.solve(roots.T @ roots + np.diag(self.ridges + _DAMPING), gradient)
