import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from voxatom.scoring.alternatives import against_all, train_alternatives
from voxatom.scoring.calibration import train_calibration


def planted(rng, count):
    """Targets score (3, 3) on average. Impostors score (0, 0), or (0, 5) if they share a channel."""
    kinds = rng.choice(3, count, p=[0.3, 0.63, 0.07])
    means = np.array([[3.0, 3], [0, 0], [0, 5]])
    scores = means[kinds] + rng.standard_normal((count, 2))
    densities = np.exp(-np.square(scores[:, None] - means).sum(axis=2) / 2)
    return scores, kinds == 0, np.log(densities[:, 0] / (densities[:, 1:] @ [0.9, 0.1]))


def test_it_finds_the_true_llr_against_two_kinds_of_impostor():
    scores, targets, _ = planted(np.random.default_rng(0), 60_000)
    features = np.column_stack([scores, np.random.default_rng(2).standard_normal(len(scores))])
    seen = np.array([[True, True, True], [True, True, False]])  # Maps that see the same would never part.
    maps = train_alternatives(features, seen, targets, prior=0.1)
    fresh, _, true = planted(np.random.default_rng(1), 500)
    found = against_all([one(np.column_stack([fresh, np.zeros(500)])) for one in maps])
    assert found[abs(true) < 6] == approx(true[abs(true) < 6], abs=0.5)


def test_the_steady_fusion_uses_only_its_own_scores_and_cannot_be_outvoted():
    rng = np.random.default_rng(0)
    scores, targets, _ = planted(rng, 20_000)
    own = np.array([True, False]), np.array([False])
    fitted = train_calibration(scores, rng.random((len(scores), 1)), targets, prior=0.1, steady=own)
    assert np.flatnonzero(fitted.steady.weights).tolist() == [0]
    assert fitted(np.array([[3.0, 3], [0, 50]]), np.full((2, 1), 0.5)) == approx([5, -3], abs=3)


@given(st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=4))
def test_the_joint_llr_is_just_under_the_least(llrs):
    [joint] = against_all(np.array(llrs)[:, None])
    assert min(llrs) - np.log(len(llrs)) - 1e-9 <= joint <= min(llrs)
