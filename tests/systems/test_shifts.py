import numpy as np
import pytest

from voxatom.arrays import unit
from voxatom.systems.rows import Rows
from voxatom.systems.training.shifts import HALVED_AT_SECONDS, shifted
from voxatom.systems.training.trial_sets import TrialSet
from voxatom.systems.values import Batch


@pytest.mark.parametrize(("shift", "size"), [(0, 1), (0.3, 1), (0.8, 1), (0.8, 3)])
def test_unrelated_vectors_grow_alike_and_less_so_with_a_long_enrolment(shift, size, rng):
    rows = Rows.of(60, seconds=float(HALVED_AT_SECONDS))
    vectors, frames = Batch(rows, rng.standard_normal((60, 2000), np.float32)), Batch(rows, [[]] * 60)
    drawn = TrialSet(np.arange(30), np.arange(30) // size, np.arange(30, 60), None, None)
    moved = shifted({"vectors": vectors, "frames": frames}, drawn, [shift])
    cosines = [(side @ side.T)[np.triu_indices(30, 1)] for side in np.split(unit(moved["vectors"].value), 2)]
    assert np.mean(cosines, axis=1) == pytest.approx([shift / (1 + size)] * 2, abs=0.01)
    assert moved["vectors"].lengths == pytest.approx(vectors.lengths, rel=0.05) and moved["frames"] is frames
