import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from voxatom.products import compact, panels
from voxatom.products.compact import Compact, kept, large_products, products

SIZES = st.sampled_from([1, 2, 3, 5, 16, 17, 33, 255, 256, 257, 600])


def cosine_errors(found, left, right):
    left, right = left.astype(float), right.astype(float)
    return np.abs(found - left @ right.T) / np.outer(*(np.linalg.norm(m, axis=1) for m in (left, right)))


@pytest.fixture
def all_rounded(monkeypatch):
    monkeypatch.setattr(panels, "IS_FAST", True)
    for limit in ("LARGE", "_LEAST_WORK", "_LEAST_ROWS"):
        monkeypatch.setattr(compact, limit, 0)


@given(SIZES, SIZES, SIZES, st.sampled_from("CF"), st.sampled_from("CF"))
def test_products_of_any_shape_layout_and_scale_are_near_exact(m, n, d, left_order, right_order):
    rng = np.random.default_rng([m, n, d])
    left, right = (
        np.asarray(rng.normal(size=(rows, d)) * 10 ** rng.uniform(-12, 12, (rows, 1)), np.float32, order)
        for rows, order in ((m, left_order), (n, right_order))
    )
    assert cosine_errors(products(left, Compact.of(right)), left, right).max() < 1e-4


def test_a_supervector_loses_about_as_much_as_in_float32(rng):
    left, right = rng.standard_normal((2, 20, 39_936), np.float32)
    assert cosine_errors(products(left, Compact.of(right)), left, right).max() < 5e-6


def test_the_largest_sums_do_not_overflow():
    rows = np.vstack([np.ones(700), -np.ones(700), np.eye(700)[3], -np.eye(700)[3]]).astype(np.float32)
    np.testing.assert_allclose(products(rows, Compact.of(rows)), rows @ rows.T, rtol=5e-4)


def test_zeros_stay_zero_and_nan_stays_in_its_row(rng):
    left, right = rng.standard_normal((2, 4, 300), np.float32)
    left[0], left[1, 7], left[2, 299] = 0, np.nan, np.inf
    found = products(left, Compact.of(right))
    assert not found[0].any()
    assert np.isfinite(found).sum(axis=1).tolist() == [4, 0, 0, 4]


def test_a_row_gets_the_same_bits_alone_in_a_batch_and_on_threads(rng):
    left, right = rng.standard_normal((2, 700, 520), np.float32)
    with threadpool_limits(1):
        alone = products(left[301:302], Compact.of(right))
    with threadpool_limits(2):
        np.testing.assert_array_equal(products(left, Compact.of(right))[301:302], alone)


def test_parts_of_either_form_are_joined_in_order(rng):
    left, right = rng.standard_normal((2, 50, 30), np.float32)
    found = products(left, Compact.of(right[:7]), right[7:20], Compact.of(right[20:]))
    assert cosine_errors(found, left, right).max() < 1e-4


@pytest.mark.parametrize("count", [1, 19, 530])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_gram_matrix_is_whole_and_symmetric(rng, all_rounded, count, threads):
    rows = rng.standard_normal((count, 300), np.float32)
    with threadpool_limits(threads):
        gram = large_products(rows, rows)
    np.testing.assert_array_equal(gram, gram.T)
    assert 0 < cosine_errors(gram, rows, rows).max() < 1e-4


def test_rows_of_other_lengths_are_refused():
    with pytest.raises(ValueError, match="rows of 3 and of 4 numbers"):
        products(np.ones((1, 3), np.float32), Compact.of(np.ones((1, 4), np.float32)))


def test_other_processors_keep_floats(all_rounded, monkeypatch):
    rows = np.ones((2, 3), np.float32)
    assert isinstance(kept(rows), Compact)
    monkeypatch.setattr(panels, "IS_FAST", False)
    assert kept(rows) is rows
