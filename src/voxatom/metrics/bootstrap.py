"""Confidence intervals from a bootstrap over speakers (Poh and Bengio, 2007).

Trials that share a voice are not independent, so speakers are drawn, with replacement. A trial then
counts as often as its speaker was drawn, or, between two speakers, as the product of their counts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxatom.arrays import Floats, Indices, Mask
from voxatom.jit import kernel
from voxatom.metrics.costs import Cost
from voxatom.metrics.detection import Truth
from voxatom.metrics.roc import Curve, log_loss

REPLICATES = 1000
FEWEST_SPEAKERS = 5
_MOST_SPEAKERS = 4096  # more are drawn in fixed groups, so that the counts stay in the cache
_STEPS = 512  # quantiles of the target scores at which a replicate's errors are counted


@dataclass(frozen=True)
class Speakers:
    """Who speaks on each side of n trials, numbered from 0."""

    models: Indices
    tests: Indices

    @classmethod
    def infer(cls, models: Indices, tests: Indices, targets: Mask) -> "Speakers":
        """Take whatever a chain of target trials joins as one speaker. The sides share one numbering."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        count = max(models.max(), tests.max()) + 1
        links = coo_array((np.ones(targets.sum(), bool), (models[targets], tests[targets])), (count, count))
        speakers = connected_components(links, directed=False)[1]
        return cls(speakers[models], speakers[tests])

    def __getitem__(self, rows: slice | Indices | Mask) -> "Speakers":
        return Speakers(self.models[rows], self.tests[rows])

    @property
    def count(self) -> int:
        return int(self._present.sum())

    @property
    def pairs(self) -> int:
        """How many different pairs of speakers meet, on either side. A speaker may meet themself."""
        low, high = np.minimum(self.models, self.tests), np.maximum(self.models, self.tests)
        return len(np.unique(low.astype(np.int64) * len(self._present) + high))

    @cached_property
    def _present(self) -> Mask:
        present = np.zeros(max(self.models.max(), self.tests.max()) + 1, bool)
        present[self.models] = present[self.tests] = True
        return present

    @cached_property
    def _draws(self) -> tuple[Indices, Indices, Indices]:
        """Each side's row in a table of how often each speaker is drawn, shape (speakers, replicates)."""
        count = min(self.count, _MOST_SPEAKERS)
        rows = ((np.cumsum(self._present) - 1) % count).astype(np.uint16)
        counts = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), REPLICATES)
        return rows[self.models], rows[self.tests], np.ascontiguousarray(counts.T, np.uint8)

    def totals(self, values: Floats, bins: Indices | Mask, count: int) -> Floats:
        """Add the trials' values into `count` bins under every draw, shape (count, replicates)."""
        totals = np.zeros((count, REPLICATES))
        _add_drawn(*self._draws, np.asarray(values, np.float64), bins.astype(np.uint16), totals)
        return totals


@kernel
def _add_drawn(
    models: Indices, tests: Indices, counts: Indices, values: Floats, bins: Indices, totals: Floats
) -> None:
    for trial in range(len(values)):
        model, test, total = counts[models[trial]], counts[tests[trial]], totals[bins[trial]]
        value = values[trial]
        if models[trial] == tests[trial]:
            for draw in range(len(total)):
                total[draw] += value * model[draw]
        else:
            for draw in range(len(total)):
                total[draw] += value * np.uint16(model[draw] * test[draw])


def resample(scores: Floats, truth: Truth, speakers: Speakers, cost: Cost) -> dict[str, Floats]:
    """The figures of `Metrics` that need no hull, under each draw, or nothing if the speakers are too few.

    The draws depend on the speakers alone, so two systems' results subtract to paired differences. A Cllr
    that an infinite score makes infinite is left out.
    """
    if len(np.unique(speakers.models[truth.targets])) < FEWEST_SPEAKERS:
        return {}
    steps = np.quantile(scores[truth.targets], np.linspace(0, 1, _STEPS), method="nearest").astype(float)
    thresholds = np.unique(
        [*steps, *np.nextafter(steps, np.inf), *(t for p in cost.parts for t in p.thresholds)]
    )
    count = len(thresholds) + 1
    bins = np.searchsorted(thresholds, scores, "right") + count * truth.targets

    def accumulate(weights: Floats) -> Floats:
        below = np.zeros((2, count + 1, REPLICATES))
        np.cumsum(speakers.totals(weights, bins, 2 * count).reshape(2, count, -1), axis=1, out=below[:, 1:])
        return below

    weights = np.ones(len(scores)) if truth.weights is None else truth.weights
    plain = accumulate(weights)
    parts = [
        (part, plain if own is None or own is weights else accumulate(own))
        for part, own in truth.costed(cost)
    ]
    losses = speakers.totals(weights * log_loss(np.where(truth.targets, scores, -scores)), truth.targets, 2)

    usable = np.all([below[:, -1] for _, below in parts], axis=(0, 1))  # a draw may lack one of the classes
    plain, losses = plain[..., usable], losses[:, usable]
    nontargets, targets = plain / plain[:, -1:]
    eer = [Curve(miss, 1 - rejected).eer for miss, rejected in zip(targets.T, nontargets.T, strict=True)]
    least, actual, misses, false_alarms = zip(
        *(_costs(below[..., usable], part, thresholds) for part, below in parts), strict=True
    )
    figures = {
        "eer": np.array(eer),
        "min_dcf": np.mean(least, axis=0),
        "act_dcf": np.mean(actual, axis=0),
        "cllr": (losses / plain[:, -1]).mean(axis=0),
        "miss_rate": misses[0],
        "false_alarm_rate": false_alarms[0],
    }
    return {name: values for name, values in figures.items() if np.isfinite(values).all()}


def _costs(below: Floats, cost: Cost, thresholds: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Under each draw: the least and the actual cost, and the two error rates at the first threshold."""
    nontargets, targets = below / below[:, -1:]
    costs = np.array([miss * targets + false_alarm * (1 - nontargets) for miss, false_alarm in cost.prices])
    bayes = np.searchsorted(thresholds, cost.thresholds) + 1
    least, actual = costs.min(axis=1).mean(axis=0), costs[np.arange(len(bayes)), bayes].mean(axis=0)
    return least, actual, targets[bayes[0]], 1 - nontargets[bayes[0]]


def interval(replicates: Floats) -> tuple[float, float]:
    """The middle 95 % of a figure's replicates."""
    low, high = np.quantile(replicates, [0.025, 0.975])
    return float(low), float(high)
