import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression

from voxatom.errors import VoxatomError
from voxatom.scoring.logistic import train_logistic


def planted(rng, count):
    """Two independent true LLRs, each scaled and shifted."""
    targets = rng.random(count) < 0.3
    llrs = rng.normal(np.where(targets, 2, -2)[:, None], 2, (count, 2))
    return llrs * [1000, -0.01] + [5e4, 3], targets, llrs.sum(axis=1)


@pytest.mark.parametrize("prior", [0.01, 0.5])
def test_recovers_planted_llrs(rng, prior):
    features, targets, llrs = planted(rng, 100_000)
    assert np.abs(train_logistic(features, targets, prior=prior)(features) - llrs).mean() < 0.1


def test_agrees_with_scikit_learn(rng):
    targets, weights = rng.random(2000) < 0.3, rng.random(2000)
    features = rng.normal(targets[:, None] * [1, 2, 0])
    shares = weights * np.where(targets, 0.1 / weights[targets].sum(), 0.9 / weights[~targets].sum())
    peer = LogisticRegression(tol=1e-10).fit(features, targets, 1e12 * shares)
    ours = train_logistic(features, targets, prior=0.1, weights=weights, ridge=0)
    assert ours(features) == approx(peer.decision_function(features) + np.log(9), abs=1e-4)


def test_constant_and_repeated_columns_change_nothing(rng):
    features, targets, _ = planted(rng, 5000)
    padded = np.column_stack([features, features[:, 0] * 2, np.full(5000, 0.1), np.zeros(5000)])
    model = train_logistic(padded, targets)
    assert model(padded) == approx(train_logistic(features, targets)(features), abs=0.01)
    assert not model.weights[-2:].any()


def test_separable_classes_give_modest_llrs():
    features, targets = np.array([[-1.0], [-2], [1], [2]]), np.array([False, False, True, True])
    llrs = train_logistic(features, targets)(features)
    assert ((llrs > 0) == targets).all()
    assert np.abs(llrs).max() < 10


@pytest.mark.parametrize(
    ("scores", "targets", "message"),
    [([0, 1], [1, 1], "0 non-targets"), ([0, np.inf], [0, 1], "finite"), ([0], [0, 1], "each of 2")],
)
def test_bad_input_is_named(scores, targets, message):
    with pytest.raises(VoxatomError, match=message):
        train_logistic(np.array(scores, float)[:, None], np.array(targets, bool))
