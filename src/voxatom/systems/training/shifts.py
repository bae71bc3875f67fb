"""Simulating shared words and unfamiliar populations, which move all vectors one way."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxatom.arrays import unit
from voxatom.systems.training.trial_sets import TrialSet
from voxatom.systems.values import Batch, ScorerInputs

HALVED_AT_SECONDS = 20
"""Of the longer side. Words average out as that grows, but a population or a channel does not."""


def shifted(recordings: ScorerInputs, drawn: TrialSet, shifts: Sequence[float]) -> ScorerInputs:
    """The recordings as one trial set meets them.

    Args:
        shifts: One is drawn: the cosine that two unrelated vectors then have, if their speech is very short.
    """
    rng = np.random.default_rng(drawn.tests)
    shift = rng.choice(shifts)

    def moved(batch: Batch[Any]) -> Batch[Any]:
        if not isinstance(batch.value, np.ndarray):
            return batch
        enrolments = np.bincount(drawn.owners, batch.rows.seconds[drawn.enrolled])
        longer = max(np.median(enrolments), np.median(batch.rows.seconds[drawn.tests]))
        share = np.float32(shift / (1 + longer / HALVED_AT_SECONDS))
        common = batch.lengths[:, None] * unit(rng.standard_normal(batch.value.shape[1], np.float32))
        return Batch(batch.rows, np.sqrt(1 - share) * batch.value + np.sqrt(share) * common)

    return {name: moved(batch) for name, batch in recordings.items()} if shift else recordings
