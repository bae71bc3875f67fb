"""An embedding for each second of speech, five times a second, from one pass of a network."""

import numpy as np

from voxatom.arrays import Floats, unit
from voxatom.diarization.segmenter import STEPS_PER_SECOND
from voxatom.tdnn.network import Network

HOP = 5
"""Steps of speech from one window to the next. The steps of a hop all get its window's speaker."""
WINDOWS_PER_SECOND = STEPS_PER_SECOND // HOP
_REACH = 2  # hops on either side of a window's own


def mean_windows(embeddings: Floats) -> Floats:
    """Each window's direction, from the segmenter's embeddings of a piece's steps of speech."""
    return directions(in_hops(embeddings).sum(axis=1))


def directions(hops: Floats) -> Floats:
    """Each window's, from an embedding of each hop."""
    return unit(_around(hops))


def embed_windows(network: Network, features: Floats, weights: Floats) -> Floats:
    """Each window's embedding, from what `Network.steps` gave for the same steps."""
    features, weights = in_hops(features), in_hops(weights + 1e-12)[:, None]
    totals = _around(weights.sum(axis=2))
    means, squares = (
        _around((weights @ values)[:, 0]) / totals for values in (features, np.square(features))
    )
    return network.embed(means, squares)


def in_hops(steps: Floats) -> Floats:
    """With zeros to fill the last hop."""
    if missing := -len(steps) % HOP:
        steps = np.concatenate([steps, np.zeros((missing, *steps.shape[1:]), steps.dtype)])
    return steps.reshape(len(steps) // HOP, HOP, *steps.shape[1:])


def _around(hops: Floats) -> Floats:
    """The sum of each window's hops."""
    sums = hops.copy()
    for reach in range(1, _REACH + 1):
        sums[reach:] += hops[:-reach]
        sums[:-reach] += hops[reach:]
    return sums
