"""Coding windows over the voices' atoms, against the nearest voice: `python -m recipes.diarization.coding`.

Both get the voices that clustering finds in talks that are simulated from `dev`. Errors are shares of the
speech, without a collar.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment, nnls

from recipes.diarization.examples import segmented, talks
from recipes.diarization.talks import speakers
from voxatom.arrays import group_sums, unit
from voxatom.diarization.clustering import cluster
from voxatom.diarization.criteria import Clusters
from voxatom.tasks.segmentation import built_in_criteria

_SECOND_SHARES = (0.3, 0.4, 0.45)


def report(examples):
    criteria, totals = built_in_criteria(), {}
    for example in examples:
        windows = example.speech.whitened(criteria).windows
        points, labels = windows.points, cluster(windows, criteria)
        atoms = unit(Clusters.of(points, labels).sums)
        codes = np.array([nnls(atoms.T, point)[0] for point in points])
        said = np.zeros((len(points), len(atoms)))  # the steps in which each voice's own speaker speaks
        voices, owners = linear_sum_assignment(group_sums(example.shares, labels), maximize=True)
        said[:, voices] = example.shares[:, owners]
        rows, speech = np.arange(len(points)), example.shares.max(axis=1)
        choices = {
            "nearest": (points @ atoms.T).argmax(1),
            "coded": codes.argmax(1),
            "with turn-taking": labels,
        }
        errors = {f"wrong voice, {how}": speech - said[rows, own] for how, own in choices.items()}
        shares = codes / (codes.sum(axis=1, keepdims=True) + 1e-9)
        shares[rows, labels] = 0
        overlap = (example.shares.sum(axis=1) - np.bincount(example.speech.owners)).clip(0)
        for least in _SECOND_SHARES:
            claimed = np.bincount(example.speech.owners) * (shares.max(axis=1) > least)
            right = np.minimum(np.minimum(claimed, overlap), said[rows, shares.argmax(axis=1)])
            errors |= {
                f"second voice over {least}, right": right,
                f"second voice over {least}, wrong": claimed - right,
            }
        for name, steps in (errors | {"overlap": overlap, "speech": speech}).items():
            totals[name] = totals.get(name, 0) + steps.sum()
    for name, steps in totals.items():
        print(f"{name}: {steps / totals['speech']:.1%}")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    report(segmented(talks(speakers("dev", 120), speakers("acted-dev", 120), rng), rng))
