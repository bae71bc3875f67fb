import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxatom.products.affine import Affine


@given(st.integers(0, 200), st.integers(1, 40), st.integers(1, 70), st.sampled_from([0.0, -np.inf]))
def test_it_equals_the_plain_product_at_any_size(count, inputs, outputs, least):
    rng = np.random.default_rng(0)
    rows, weights = rng.standard_normal((count, inputs + 3)), rng.standard_normal((inputs, outputs))
    bias = rng.standard_normal(outputs)
    expected = np.maximum(rows[:, :inputs] @ weights + bias, least)
    np.testing.assert_allclose(Affine.of(weights, bias)(rows, least=least), expected, atol=1e-4)


def test_weights_in_a_band_give_the_plain_product_in_every_run(rng):
    inputs, outputs = np.indices((90, 70))
    weights, source = (
        rng.standard_normal((90, 70)) * (abs(inputs - outputs) < 4),
        rng.standard_normal((7, 3, 40)),
    )
    found = Affine.of(weights).of_patches(source, (7, 1, 3), (120, 0, 40), -np.inf)
    np.testing.assert_allclose(found, source[..., :30].reshape(7, 90) @ weights, atol=1e-4)


def test_nan_is_not_hidden():
    assert np.isnan(Affine.of(np.ones((2, 3)))(np.array([[1, np.nan]]), least=0.0)).all()


def test_rows_that_are_too_short_are_refused():
    with pytest.raises(ValueError, match=r"no .* patches of 4"):
        Affine.of(np.ones((4, 3)))(np.ones((5, 3)))
