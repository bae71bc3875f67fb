"""Fitting the criteria of diarization to simulated recordings."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression

from recipes.diarization.examples import TWO_DAYS
from voxatom.arrays import group_sums, unit
from voxatom.diarization.assignment import LEAST_WINDOWS
from voxatom.diarization.clustering import merges, seeds
from voxatom.diarization.criteria import Clusters, Criteria
from voxatom.diarization.second_voice import find_voices, gather_evidence, halves, split_contrasts, suspicion
from voxatom.diarization.segmenter import DIMENSIONS

FALSE_FLAGS = 0.007
"""Of development recordings of one speaker. On others, 1 % is allowed."""
SCREENED = 0.15
"""Of the same, the share that may be diarized."""

_SWITCHING = (0.5, 1.0)
_APART = np.arange(-3, 3.1, 0.25)
_MOST_CLUSTERS = 6  # from which on a recording's merges teach the test


def fitted(network, singles, mixtures, talks):
    distances_alone = np.array([1.0, 0, 1, 0, 0, 0, 0])
    criteria = Criteria(network.output.bias, *_whitening(singles), distances_alone, 0.5, 0, None, 0, 0, None)
    criteria = _with_clustering(criteria, talks, singles[::8])
    criteria = _with_screen(criteria, singles, mixtures)
    criteria = _with_certainty(criteria, network, singles, mixtures)
    print({name: np.round(value, 2).tolist() for name, value in list(vars(criteria).items())[3:]})
    return criteria


def _whitening(examples):
    """Shrunk halfway to the identity, since there are few speakers."""
    embeddings = unit(np.vstack([example.speech.embeddings[::5, DIMENSIONS:] for example in examples]))
    variances, axes = np.linalg.eigh(np.cov(embeddings.T))
    return embeddings.mean(axis=0), (axes / np.sqrt(variances + variances.mean())).astype(np.float32)


def _with_clustering(criteria, talks, singles):
    """The test learns from the clusters that merging meets, and the rest is chosen for the fewest errors."""
    examples = talks + singles
    points = [criteria.points(example.speech.embeddings) for example in examples]
    seeded = [seeds(own) for own in points]

    def paths(criteria):
        return [list(merges(*both, criteria)) for both in zip(points, seeded, strict=True)]

    contrasts, different = [], []
    for example, own, path in zip(examples, points, paths(criteria), strict=True):
        for labels, _ in path[-_MOST_CLUSTERS:]:
            clusters, speakers = Clusters.of(own, labels), group_sums(example.shares, labels).argmax(axis=1)
            large = clusters.counts >= LEAST_WINDOWS
            first, second = np.nonzero(np.triu(large[:, None] & large, 1))
            contrasts.append(clusters.contrasts()[first, second])
            different.append(speakers[first] != speakers[second])
    contrasts, different = np.vstack(contrasts), np.concatenate(different)
    criteria = replace(criteria, weights=_regression(contrasts[~different], contrasts[different]))

    outcomes = {}
    for switching in _SWITCHING:
        found = paths(replace(criteria, switching=switching))
        for apart in _APART.tolist():
            chosen = (next(labels for labels, least in path if least >= apart) for path in found)
            outcomes[switching, apart] = np.array(list(map(_errors, chosen, examples)))
    switching, apart = min(outcomes, key=lambda key: outcomes[key].mean(axis=0) @ [1, 0.1])
    for title, values in zip(("confused", "miscounted"), outcomes[switching, apart].T, strict=True):
        _report(f"Talks, {title}", talks, values[: len(talks)])
    return replace(criteria, switching=switching, apart=apart)


def _with_screen(criteria, singles, mixtures):
    same, different = (
        np.array([split_contrasts(_windows(example), criteria) for example in _long_enough(kind)])
        for kind in (singles, mixtures)
    )
    criteria = replace(criteria, screening=_regression(same, different))
    suspicions = [suspicion(_windows(example), criteria) for example in singles if example.group != TWO_DAYS]
    suspect, likely = np.quantile(suspicions, [1 - SCREENED, 1 - FALSE_FLAGS], method="higher").tolist()
    return replace(criteria, suspect=suspect, likely=likely)


def _with_certainty(criteria, network, singles, mixtures):
    """The weights learn from every recording's two parts, and the threshold from the check as it runs."""

    def arguments(example):
        speech = example.speech
        return network, criteria, speech.frames, speech.windows, criteria.points(speech.embeddings)

    def evidence(example):
        *others, points = arguments(example)
        return gather_evidence(*others, points, halves(points, criteria))

    def checked(example):
        suspected = suspicion(_windows(example), criteria) >= criteria.suspect
        return find_voices(*arguments(example))[1] if suspected else -np.inf

    same, different = (
        np.array([pair for example in _long_enough(kind) for pair in evidence(example)])
        for kind in (singles, mixtures)
    )
    criteria = replace(criteria, certainty=_regression(same, different))
    false, true = (np.array([checked(example) for example in kind]) for kind in (singles, mixtures))
    same_day = [example.group != TWO_DAYS for example in singles]
    threshold = np.quantile(false[same_day], 1 - FALSE_FLAGS, method="higher")
    criteria.certainty[-1] -= threshold
    _report("One speaker, flagged", singles, false > threshold)
    _report("Two, past the screen", mixtures, np.isfinite(true))
    _report("Two, caught", mixtures, true > threshold)
    return criteria


def _windows(example):
    return example.speech.embeddings[:, :DIMENSIONS]


def _long_enough(examples):
    return (example for example in examples if len(example.shares) >= 2 * LEAST_WINDOWS)


def _regression(same, different):
    regression = LogisticRegression(C=30, fit_intercept=False, class_weight="balanced", max_iter=1000)
    regression.fit(np.vstack([same, different]), [0] * len(same) + [1] * len(different))
    return regression.coef_[0].astype(float)


def _errors(labels, example):
    """The share of the speech that goes to the wrong voice, and whether the count is wrong."""
    table = group_sums(example.shares, labels)
    right = table[linear_sum_assignment(table, maximize=True)].sum()
    return 1 - right / max(example.shares.max(axis=1).sum(), 1), len(table) != table.any(axis=0).sum()


def _report(title, examples, values):
    groups = defaultdict(list)
    for example, value in zip(examples, values, strict=True):
        groups[example.group].append(value)
    shares = ", ".join(f"{group} {np.mean(own):.1%}" for group, own in groups.items())
    print(f"{title}: {np.mean(values):.1%} of {len(values)} ({shares})", flush=True)
