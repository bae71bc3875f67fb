"""Learned linear maps of vectors, which take out what differs between a speaker's sessions."""

from dataclasses import replace

import numpy as np

from voxatom.arrays import Floats, Labels, unit
from voxatom.systems.rows import Rows
from voxatom.systems.stage import NonNegativeInt, Proportion, Transform
from voxatom.systems.training.job import Job
from voxatom.systems.values import Kind
from voxatom.transforms.lda import train_direct_lda, train_lda
from voxatom.transforms.linear import Attenuation, LinearMap
from voxatom.transforms.whitening import train_low_rank_wccn, train_nap, train_wccn, train_whitening

_UNFILLED = "the recordings, speakers and dimensions fill no more"


class Lda(Transform[LinearMap | None], frozen=True, kw_only=True):
    """Linear discriminant analysis (LDA): keep the directions that best separate the training speakers.

    Attributes:
        rank: The output dimension. With 0, the vectors pass unchanged.
        direct: Use direct LDA, which searches only the span of the speakers' means. Supervectors need it.
        conditioned: Count the differences between conditions as within-speaker variation.
        shrinkage: How far the within-speaker covariance is moved toward a multiple of the identity, from 0 to
            1.
    """

    takes = gives = Kind.VECTORS

    rank: NonNegativeInt = 200
    direct: bool = False
    conditioned: bool = False
    shrinkage: Proportion = 0.3

    def train(self, job: Job) -> LinearMap | None:
        if not self.rank:
            return None
        data = job.data.spilled()
        lda = (train_direct_lda if self.direct else train_lda)(
            data.value,
            data.rows.speaker,
            rank=self.rank,
            shrinkage=self.shrinkage,
            conditions=data.rows.condition if self.conditioned else None,
        )
        job.reduced("rank", len(lda.matrix), _UNFILLED)
        return lda

    def apply(self, model: LinearMap | None, value: Floats) -> Floats:
        return model(value) if model else value


class Wccn(Transform[LinearMap], frozen=True, kw_only=True):
    """Within-class covariance normalisation (WCCN): centre, and whiten the variation within speakers.

    Attributes:
        shrinkage: How far the within-speaker covariance is moved toward a multiple of the identity, from 0 to
            1. With 1, the stage only centres.
    """

    takes = gives = Kind.VECTORS

    shrinkage: Proportion = 0.3

    def train(self, job: Job) -> LinearMap:
        data = job.data.spilled()
        return train_wccn(data.value, data.rows.speaker, shrinkage=self.shrinkage)

    def apply(self, model: LinearMap, value: Floats) -> Floats:
        return model(value)


class Whiten(Transform[LinearMap], frozen=True, kw_only=True):
    """Centre, whiten and length-normalise the vectors, as PLDA needs.

    Attributes:
        shrinkage: How far the covariance is moved toward a multiple of the identity. With 1, nothing is
            whitened.
    """

    takes = gives = Kind.VECTORS

    shrinkage: Proportion = 0.5

    def train(self, job: Job) -> LinearMap:
        return train_whitening(job.data.spilled().value, shrinkage=self.shrinkage)

    def apply(self, model: LinearMap, value: Floats) -> Floats:
        return unit(model(value))


class Nap(Transform[Attenuation | None], frozen=True, kw_only=True):
    """Nuisance attribute projection (NAP): remove the strongest directions of within-speaker variation.

    Attributes:
        rank: The number of those directions. With 0, the vectors pass unchanged.
        seed: Seeds the random choices of training.
    """

    takes = gives = Kind.VECTORS

    rank: NonNegativeInt = 100
    seed: int = 0

    def train(self, job: Job) -> Attenuation | None:
        if not self.rank:
            return None
        data = job.data.spilled()
        nuisance = self._learn(data.value, data.rows.speaker)
        job.reduced("rank", len(nuisance.gains), _UNFILLED)
        return nuisance

    def apply(self, model: Attenuation | None, value: Floats) -> Floats:
        return model(value) if model else value

    def measure(self, rows: Rows, result: Floats) -> Rows:
        return replace(rows, retained=np.sqrt(np.vecdot(result, result)).astype(float))

    def _learn(self, vectors: Floats, speakers: Labels) -> Attenuation:
        return train_nap(vectors, speakers, rank=self.rank, seed=self.seed)


class CommonNap(Nap, frozen=True, kw_only=True):
    """NAP for training vectors that each average many voices in one channel: remove their main directions.

    Attributes:
        rank: The number of those directions. With 0, the vectors pass unchanged.
    """

    rank: NonNegativeInt = 8

    def _learn(self, vectors: Floats, speakers: Labels) -> Attenuation:
        directions = np.linalg.svd(vectors[:], full_matrices=False).Vh[: min(self.rank, vectors.shape[1] - 1)]
        return Attenuation(directions, np.zeros(len(directions)))


class LowRankWccn(Nap, frozen=True, kw_only=True):
    """WCCN for supervectors: scale down the strongest directions of within-speaker variation.

    Attributes:
        shrinkage: How far the within-speaker covariance is moved toward a multiple of the identity, from 0 to
            1.
    """

    rank: NonNegativeInt = 300
    shrinkage: Proportion = 0.5

    def _learn(self, vectors: Floats, speakers: Labels) -> Attenuation:
        return train_low_rank_wccn(
            vectors, speakers, rank=self.rank, shrinkage=self.shrinkage, seed=self.seed
        )
