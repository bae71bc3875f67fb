"""Fitting the criteria of diarization to simulated recordings."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression

from recipes.diarization.examples import LONG, TWO_DAYS
from voxatom.arrays import group_sums, unit
from voxatom.diarization.assignment import LEAST_WINDOWS
from voxatom.diarization.clustering import candidates, cluster, merges, seeds
from voxatom.diarization.criteria import Clusters, Criteria
from voxatom.diarization.projection import PROJECTED
from voxatom.diarization.second_voice import certainty, gather_evidence, screen, suspicion

FALSE_FLAGS = 0.009
"""Of development recordings of one reader, and of one actor. On others, 1 % is allowed."""
SCREENED = 0.22
"""Of those of one piece, the share that may get the closer look."""

_SWITCHING = 0.4
_THRESHOLDS = np.arange(-3, 3.1, 0.25)
_MOST_CLUSTERS = 6  # from which on a recording's merges teach the test
_CAUTION = 4  # how much more a recording of one speaker weighs than a mixture


def fitted(network, singles, mixtures, talks):
    distances_alone = np.array([1.0, 0, 1, 0, 0, 0, 0])
    criteria = Criteria(
        network.output.bias, *_whitening(singles), distances_alone, _SWITCHING, 0, None, None, 0, 0, None
    )
    singles, mixtures, talks = (
        [replace(example, speech=example.speech.whitened(criteria)) for example in kind]
        for kind in (singles, mixtures, talks)
    )
    criteria = _with_distinctness(criteria, talks + singles[::12])
    criteria = _with_stopping(criteria, talks + singles[::30])
    criteria = _with_screen(criteria, singles, mixtures)
    criteria = _with_certainty(criteria, singles, mixtures)
    print({name: np.round(value, 2).tolist() for name, value in list(vars(criteria).items())[3:]})
    return criteria


def _whitening(examples):
    """Shrunk halfway to the identity, since there are few speakers."""
    embeddings = unit(np.vstack([example.windows.points[::5, PROJECTED:] for example in examples]))
    variances, axes = np.linalg.eigh(np.cov(embeddings.T))
    return embeddings.mean(axis=0), (axes / np.sqrt(variances + variances.mean())).astype(np.float32)


def _with_distinctness(criteria, examples):
    """It learns from the clusters that merging meets, and `apart` is where stopping errs the least."""

    def path(example):
        return list(merges(example.windows.points, seeds(example.windows.points), criteria))

    contrasts, different = [], []
    for example in examples:
        for labels, _, _ in path(example)[-_MOST_CLUSTERS:]:
            clusters, speakers = Clusters.of(example.windows.points, labels), _speakers(labels, example)
            large = clusters.counts >= LEAST_WINDOWS
            first, second = np.nonzero(np.triu(large[:, None] & large, 1))
            contrasts.append(clusters.contrasts()[first, second])
            different.append(speakers[first] != speakers[second])
    criteria = replace(
        criteria, weights=_regression(np.vstack(contrasts), np.concatenate(different), "balanced")
    )
    paths = [[(labels, odds) for labels, _, odds in path(example)] for example in examples]
    return replace(criteria, apart=_best_stop(paths, examples)[0])


def _with_stopping(criteria, examples):
    """It learns whether the next merge leaves a speaker without a cluster."""
    paths = [list(candidates(example.windows, criteria)) for example in examples]
    evidence, harmful = [], []
    for path, example in zip(paths, examples, strict=True):
        evidence += [own for _, own in path[:-1]]
        harmful += (np.diff([len(set(_speakers(labels, example))) for labels, _ in path]) < 0).tolist()
    weights = _regression(evidence, harmful)
    odds = [[(labels, np.inf if own is None else own @ weights) for labels, own in path] for path in paths]
    threshold, errors = _best_stop(odds, examples)
    weights[-2] -= threshold  # the constant's
    for title, values in zip(("Confused", "Miscounted"), errors.T, strict=True):
        _report(title, examples, values)
    return replace(criteria, stopping=weights)


def _with_screen(criteria, singles, mixtures):
    mixtures = [one for one in mixtures if not one.group.startswith(LONG)]
    singles = [one for one in singles if not one.group.startswith(LONG)]
    criteria = replace(
        criteria, screening=_test(lambda windows: [screen(windows.screened)], singles, mixtures)
    )
    suspicions = [suspicion(one.windows.screened, criteria) for one in singles if one.group != TWO_DAYS]
    suspect, likely = np.quantile(suspicions, [1 - SCREENED, 1 - FALSE_FLAGS], method="higher").tolist()
    return replace(criteria, suspect=suspect, likely=likely)


def _with_certainty(criteria, singles, mixtures):
    """The weights learn from every recording's two parts, and the threshold from the check as it runs."""

    def halves_alone(windows):
        return gather_evidence(windows, np.zeros(len(windows.points), int))

    def checked(example):
        windows = example.windows
        if not example.group.startswith(LONG) and suspicion(windows.screened, criteria) < criteria.suspect:
            return -np.inf
        return certainty(windows, cluster(windows, criteria), criteria)

    criteria = replace(criteria, certainty=_test(halves_alone, singles, mixtures))
    false, true = (np.array([checked(example) for example in kind]) for kind in (singles, mixtures))
    groups = np.array([example.group for example in singles])
    acted = np.char.startswith(groups, "acted")
    kinds = acted, ~acted & (groups != TWO_DAYS)
    threshold = max(np.quantile(false[kind], 1 - FALSE_FLAGS, method="higher") for kind in kinds)
    criteria.certainty[-1] -= threshold
    _report("One speaker, flagged", singles, false > threshold)
    _report("Two, past the screen", mixtures, np.isfinite(true))
    _report("Two, caught", mixtures, true > threshold)
    return criteria


def _test(evidence, singles, mixtures):
    same, different = (
        [row for one in kind if len(one.shares) >= 2 * LEAST_WINDOWS for row in evidence(one.windows)]
        for kind in (singles, mixtures)
    )
    return _regression(same + different, [0] * len(same) + [1] * len(different), {0: _CAUTION, 1: 1})


def _regression(evidence, different, class_weight=None):
    regression = LogisticRegression(
        C=10, fit_intercept=False, class_weight=class_weight, solver="newton-cholesky"
    )
    return regression.fit(np.array(evidence, float), different).coef_[0]


def _best_stop(paths, examples):
    """The log odds at which merging had best stop, and then each recording's errors."""

    def errors(threshold):
        chosen = (next(labels for labels, odds in path if odds > threshold) for path in paths)
        return np.array(list(map(_errors, chosen, examples)))

    outcomes = ((threshold, errors(threshold)) for threshold in _THRESHOLDS.tolist())
    return min(outcomes, key=lambda outcome: outcome[1].mean(axis=0) @ [1, 0.1])


def _speakers(labels, example):
    return group_sums(example.shares, labels).argmax(axis=1)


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
