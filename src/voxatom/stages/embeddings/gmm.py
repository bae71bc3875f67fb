"""Stages built on the universal background model."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from voxatom.arrays import Floats, Indices, Statistics, members, unit
from voxatom.errors import VoxatomError
from voxatom.gmm.adaptation import frame_llrs, mean_offsets
from voxatom.gmm.mixture import Gmm
from voxatom.gmm.training import grow, improve
from voxatom.gmm.variety import variety
from voxatom.systems.rows import Rows
from voxatom.systems.stage import Count, NonNegativeFloat, Pairs, Proportion, Scorer, Transform
from voxatom.systems.training.job import Job
from voxatom.systems.values import Batch, Kind

_LEAST_FRAMES = 200  # for each Gaussian
_FAINT = 0.3  # of the mean energy of a supervector's parts. Fainter ones are not raised to the others' level.


class BaumWelch(Transform[Gmm], frozen=True, kw_only=True):
    """Compute Baum-Welch statistics against the UBM of the stage that `uses` names."""

    takes, gives = Kind.FRAMES, Kind.STATISTICS

    def train(self, job: Job) -> Gmm:
        return job.model_of(Gmm)

    def apply(self, model: Gmm, value: list[Floats]) -> Statistics:
        return model.statistics(value)

    def measure(self, rows: Rows, result: Statistics) -> Rows:
        return replace(rows, variety=variety(result))


class Ubm(BaumWelch, frozen=True, kw_only=True):
    """Train a diagonal-covariance UBM by EM on a sample of the frames, and give Baum-Welch statistics.

    Attributes:
        gaussians: The number of mixture components.
        passes: EM iterations at the full size.
        frames_per_gaussian: About how many frames are sampled for each Gaussian.
        seed: Seeds the random choices of training.
    """

    gaussians: Count = 256
    passes: Count = 6
    frames_per_gaussian: Count = 3000
    seed: int = 0

    def train(self, job: Job) -> Gmm:
        available = int(100 * job.data.rows.seconds.sum())
        if available < _LEAST_FRAMES:
            raise VoxatomError(f"the corpus has only {available / 100:.1f} s of speech.")
        gaussians = job.reduced("gaussians", available // _LEAST_FRAMES, f"there are {available} frames")
        step = max(1, available // (gaussians * self.frames_per_gaussian))
        frames = np.concatenate(
            list(job.data.map(lambda batch: np.concatenate([f[::step] for f in batch.value])))
        )
        spread = partial(job.workers.map_here, doing=f"Training {job.node.name}")
        start = partial(grow, frames, gaussians, seed=self.seed, spread=spread)
        return job.iterate(Gmm, start, partial(improve, frames=frames, spread=spread), self.passes)


@dataclass(frozen=True)
class Scaling:
    """What multiplies the MAP offsets, shape (c, f), and the mean that is then taken off, shape (c * f,)."""

    scales: Floats
    mean: Floats


class Supervector(Transform[Scaling], frozen=True, kw_only=True):
    """Give the GMM mean supervector: the MAP-adapted means minus the UBM's, as one long vector.

    Attributes:
        form: "scaled" multiplies by sqrt(weight) / deviation, subtracts the training mean and normalises the
            length, which short speech needs. "plain" leaves the offsets as they are, as in the thesis.
        relevance: The MAP relevance factor, in frames. With 0, the offsets are F / N.
        evenness: Divide each Gaussian's part by this power of its length (intra-normalisation), so that the
            few sounds that a recording happens to be full of count for less.
    """

    takes, gives = Kind.STATISTICS, Kind.VECTORS

    form: Literal["scaled", "plain"] = "scaled"
    relevance: NonNegativeFloat = 4
    evenness: Proportion = 0

    def train(self, job: Job) -> Scaling:
        ubm = job.model_of(Gmm)
        if self.form == "plain":
            return Scaling(ubm.deviations, np.zeros(ubm.means.size, np.float32))
        scales = np.repeat(np.sqrt(ubm.weights)[:, None], ubm.means.shape[1], axis=1)
        total = job.data.sum(lambda batch: mean_offsets(batch.value, relevance=self.relevance).sum(0))
        return Scaling(scales, (scales * total).ravel() / len(job.data))

    def apply(self, model: Scaling, value: Statistics) -> Floats:
        vectors = mean_offsets(value, relevance=self.relevance).reshape(len(value), -1)
        vectors *= model.scales.ravel()
        vectors -= model.mean
        if self.evenness:
            parts = vectors.reshape(value.sums.shape)
            energies = np.vecdot(parts, parts)[..., None]
            parts /= (energies + _FAINT * energies.mean(axis=1, keepdims=True) + 1e-30) ** (self.evenness / 2)
        return unit(vectors) if self.form == "scaled" else vectors


class Occupancy(Transform[Floats], frozen=True, kw_only=True):
    """Which of the UBM's sounds a recording holds more of than speech at large does, at unit length.

    Recordings of the same words have a high cosine, whoever speaks them, and a fusion can allow for that.
    """

    takes, gives = Kind.STATISTICS, Kind.VECTORS

    def train(self, job: Job) -> Floats:
        return job.model_of(Gmm).weights

    def apply(self, model: Floats, value: Statistics) -> Floats:
        return unit(unit(np.sqrt(value.counts)) - np.sqrt(model))


class GmmLlr(Scorer[Gmm], frozen=True, kw_only=True):
    """Score by the test frames' mean log-likelihood ratio between a MAP-adapted GMM and the UBM.

    Attributes:
        relevance: The MAP relevance factor, in frames.
        top: How many of the UBM's best Gaussians are evaluated for each frame.
    """

    takes = Kind.FRAMES

    relevance: NonNegativeFloat = 16
    top: Count = 5

    def train(self, job: Job) -> Gmm:
        return job.model_of(Gmm)

    def enrol(self, model: Gmm, recordings: Batch[list[Floats]], owners: Indices) -> Floats:
        return mean_offsets(model.statistics(recordings.pooled(owners).value), relevance=self.relevance)

    def score(self, model: Gmm, prints: Floats, tests: Batch[list[Floats]], pairs: Pairs) -> Floats:
        scores = np.empty(len(pairs))
        for frames, trials in zip(tests.value, members(pairs.tests, len(tests)), strict=True):
            if len(trials):
                scores[trials] = frame_llrs(model, prints, pairs.models[trials], frames, top=self.top)
        return scores
