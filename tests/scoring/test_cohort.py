import numpy as np
import pytest

from voxatom.scoring.cohort import impostor_spread


@pytest.mark.parametrize("top", [0, 100])
def test_a_voice_that_is_in_the_cohort_has_the_spread_of_one_that_is_not(rng, top):
    scores = np.tile(0.02 * rng.standard_normal(500), (2, 1))
    scores[1, scores[1].argmin()] = 0.9
    spread = impostor_spread(scores, top=top)
    assert spread.mean[1] == pytest.approx(spread.mean[0], abs=1e-3)
    assert spread.deviation[1] == pytest.approx(spread.deviation[0], rel=0.02)


def test_near_strangers_and_sparse_scores_all_count(rng):
    scores = np.array([0.02 * rng.standard_normal(500), np.zeros(500)])
    scores[:, 0] = 0.18
    spread = impostor_spread(scores)
    np.testing.assert_allclose([spread.mean, spread.deviation], [scores.mean(axis=1), scores.std(axis=1)])
