import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxatom.arrays import unit
from voxatom.products.quantised import dequantised, is_quantised, row_dots, row_sums, unit_rows


def quantised(rng, rows, columns):
    steps = rng.integers(-127, 128, (rows, columns), np.int8)
    return dequantised(steps, rng.random((rows, 1), np.float32) / 127)


@given(st.integers(0, 40), st.integers(1, 11), st.integers(1, 150), st.sampled_from(["f4", "f8"]))
def test_products_equal_those_of_the_floats(count, rows, columns, dtype):
    rng = np.random.default_rng(0)
    matrix = quantised(rng, rows, columns)
    vectors, weights = (rng.standard_normal((count, size)).astype(dtype) for size in (columns, rows))
    plain = np.array(matrix, float)
    np.testing.assert_allclose(row_dots(vectors, matrix), vectors @ plain.T, atol=1e-4)
    np.testing.assert_allclose(row_dots(matrix, vectors), plain @ vectors.T, atol=1e-4)
    np.testing.assert_allclose(row_sums(weights, matrix), weights @ plain, atol=1e-4)


def test_a_product_that_was_kept_serves_only_the_same_vectors_and_matrix(rng):
    matrix, other, vectors = quantised(rng, 9, 50), quantised(rng, 9, 50), rng.random((3, 50), np.float32)
    row_dots(vectors, matrix)[:] = 0
    vectors[2, -1] += 1
    for rows in (vectors[1:2], vectors[:2], vectors[2:], vectors):
        for one in (matrix, other):
            np.testing.assert_allclose(row_dots(rows, one), rows @ np.array(one).T, atol=1e-4)


def test_vectors_of_another_length_are_refused(rng):
    for product in (row_dots, row_sums):
        with pytest.raises(ValueError, match="mismatch"):
            product(np.ones((1, 7), np.float32), quantised(rng, 9, 50))


def test_nothing_made_from_the_matrix_keeps_its_steps(rng):
    matrix = quantised(rng, 4, 4)
    made = matrix.T, matrix[::-1], matrix.copy(), 2 * matrix, pickle.loads(pickle.dumps(matrix))
    assert is_quantised(matrix) and not any(map(is_quantised, made))
    assert type(matrix.sum()) is np.float32


def test_matrices_of_the_same_steps_share_their_unit_rows(rng):
    steps = rng.integers(-127, 128, (5, 30), np.int8)
    steps[2] = 0
    one, other = (dequantised(steps, rng.random((5, 1), np.float32)) for _ in range(2))
    directions = unit_rows(one)
    assert is_quantised(directions) and unit_rows(other) is directions
    np.testing.assert_allclose(directions, unit(np.array(one)), atol=1e-6)
