"""Cosine scoring of vectors."""

from typing import Annotated

import msgspec

from voxatom.arrays import Floats, Indices, is_one_each, unit
from voxatom.scoring.pairs import pair_dots
from voxatom.stages.back_ends.conditions import condition_means, conditions_of, matching_means
from voxatom.systems.stage import Pairs, Scorer
from voxatom.systems.training.job import Job
from voxatom.systems.values import Batch, Kind


class Cosine(Scorer[tuple[str, ...] | None], frozen=True, kw_only=True):
    """Score by the cosine between a test and the mean direction of a speaker's recordings.

    Attributes:
        conditioned: Keep one model of a speaker for each condition, and score a test against the one for its
            own.
        own_weight: In such a model, the weight of a recording of its condition. Others weigh 1 minus this.
    """

    takes = Kind.VECTORS

    conditioned: bool = False
    own_weight: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0

    @property
    def learns(self) -> bool:
        return self.conditioned

    def train(self, job: Job) -> tuple[str, ...]:
        return conditions_of(job.data.rows)

    def enrol(self, model: tuple[str, ...] | None, recordings: Batch[Floats], owners: Indices) -> Floats:
        if not model and is_one_each(owners):  # as a cohort is, at every start
            return recordings.directions
        directions = Batch(recordings.rows, recordings.directions)
        means, _ = condition_means(directions, owners, model or (), self.own_weight)
        return unit(means).reshape(len(means), -1)

    def score(
        self, model: tuple[str, ...] | None, prints: Floats, tests: Batch[Floats], pairs: Pairs
    ) -> Floats:
        rows = matching_means(tests.rows, pairs, model or ())
        means = prints.reshape(-1, tests.value.shape[1]) if model else prints
        return pair_dots(means, tests.directions, rows, pairs.tests)
