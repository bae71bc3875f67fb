"""MAP adaptation of a UBM's means (Reynolds, Quatieri and Dunn, 2000), and scoring frames against it."""

import numpy as np

from voxatom.arrays import Floats, Indices, Statistics
from voxatom.gmm.mixture import Gmm
from voxatom.jit import kernel


def mean_offsets(statistics: Statistics, *, relevance: float = 16) -> Floats:
    """How far MAP moves each mean, in the UBM's deviations, shape (n, c, f).

    With a relevance of zero this is the maximum-likelihood offset, and zero for an unseen Gaussian.
    """
    return statistics.sums / np.maximum(statistics.counts + np.float32(relevance), 1e-3)[..., None]


def frame_llrs(ubm: Gmm, offsets: Floats, models: Indices, frames: Floats, *, top: int = 5) -> Floats:
    """The mean log-likelihood ratio of some frames, for each listed adapted model against the UBM.

    Only the UBM's `top` Gaussians for each frame are evaluated.

    Args:
        offsets: The adapted models, as `mean_offsets` gives them, shape (m, c, f).
        models: The rows of `offsets` to score.
    """
    totals = np.zeros(len(models))
    top, models = min(top, len(ubm.weights)), models.astype(np.int64)
    for powers, densities in ubm.log_densities(frames):
        best = np.empty((len(powers), top), np.int64)
        log_posteriors = np.empty(best.shape, np.float32)
        residuals = np.empty((*best.shape, frames.shape[1]), np.float32)
        _select(densities, best, log_posteriors)
        _standardise(powers, ubm.means, ubm.deviations, best, residuals)
        _add_llrs(offsets, models, best, log_posteriors, residuals, totals)
    return totals / max(len(frames), 1)


@kernel
def _select(densities: Floats, best: Indices, log_posteriors: Floats) -> None:
    """Each frame's best Gaussians, by insertion, and their posteriors among themselves."""
    last = best.shape[1] - 1
    for t in range(len(best)):
        row, chosen, values = densities[t], best[t], log_posteriors[t]
        chosen[:], values[:], least = 0, -np.inf, np.float32(-np.inf)
        for gaussian in range(len(row)):
            if row[gaussian] > least:
                place = last
                while place and values[place - 1] < row[gaussian]:
                    chosen[place], values[place] = chosen[place - 1], values[place - 1]
                    place -= 1
                chosen[place], values[place] = gaussian, row[gaussian]
                least = values[last]
        first, total = values[0], np.float32(0)
        for j in range(len(values)):
            total += np.exp(values[j] - first)
        for j in range(len(values)):
            values[j] -= first + np.log(total)


@kernel
def _standardise(powers: Floats, means: Floats, deviations: Floats, best: Indices, residuals: Floats) -> None:
    for t in range(len(best)):
        for j in range(best.shape[1]):
            frame, mean, deviation = powers[t, 1:], means[best[t, j]], deviations[best[t, j]]
            for i in range(len(mean)):
                residuals[t, j, i] = (frame[i] - mean[i]) / deviation[i]


@kernel
def _add_llrs(
    offsets: Floats, models: Indices, best: Indices, log_posteriors: Floats, residuals: Floats, totals: Floats
) -> None:
    """Moving a standard normal's mean by m adds m'(z - m / 2) to the log-density at z."""
    frames, top, width = residuals.shape
    for place in range(len(models)):
        model = offsets[models[place]]
        for t in range(frames):
            ratio = 1e-300
            for j in range(top):
                gaussian, gain = best[t, j], log_posteriors[t, j]
                for i in range(width):
                    gain += model[gaussian, i] * (residuals[t, j, i] - np.float32(0.5) * model[gaussian, i])
                ratio += np.exp(min(gain, np.float32(80)))
            totals[place] += np.log(ratio)
