"""A learned map is a function of one row, and is stored as plain arrays."""

import pickle

import numpy as np
import pytest
import scipy.sparse

from tonari._numba import matrix_product
from tonari.encoding.learned import LearnedMap, matmul
from tonari.encoding.learned.layers import Layers
from tonari.encoding.learned.network_inputs import fit_inputs


def random_map(X, rng, hidden=37, width=21):
    inputs = fit_inputs(X, np.ones(X.shape[1], bool))[0]
    count, hidden = len(inputs.sources), 0 if inputs.is_sparse else hidden
    shapes = (count, width), (count, hidden), (hidden,), (hidden, width)
    return LearnedMap(X.shape[1], inputs, *(rng.standard_normal(s, np.float32) for s in shapes))


@pytest.mark.parametrize("columns", [1, 9, 130, 1100])
@pytest.mark.parametrize("hidden", [0, 37])
def test_a_row_has_the_same_bits_in_any_batch_layout_or_thread(columns, hidden, rng):
    X = rng.standard_cauchy((1100, columns)) * (rng.random((1100, columns)) < 0.3)
    learned = random_map(scipy.sparse.csr_matrix(X[:100]), rng, hidden)
    whole = learned.transform(X, n_jobs=3)
    assert whole.dtype == np.float32
    plainly = Layers(learned.linear, learned.first, learned.bias, learned.second)
    np.testing.assert_allclose(whole, plainly.apply(learned.inputs.of(X)), rtol=1e-3, atol=1e-2)
    for size in (0, 1, 2, 17, 300):
        some = rng.permutation(len(X))[:size]
        for form in (
            np.asarray,
            np.asfortranarray,
            scipy.sparse.csr_matrix,
            scipy.sparse.csc_array,
        ):
            assert learned.transform(form(X[some]), n_jobs=1).tobytes() == whole[some].tobytes()


@pytest.mark.parametrize("bits", matrix_product.TILES)
def test_the_product_rounds_each_term_in_order_so_every_host_agrees(bits, monkeypatch, rng):
    address, _engine = matrix_product._compiled.__wrapped__(bits, is_fused=False)
    function = matrix_product._C_SIGNATURE(address)
    monkeypatch.setattr(matmul, "product_function", lambda is_fused: function)
    right = matmul.padded_copy(rng.normal(size=(50, 300)))
    for rows in (0, 1, 3, 8, 23):
        left = rng.normal(size=(rows, 50)).astype(np.float32)
        expected = np.zeros((rows, right.shape[1]), np.float32)
        for column, row in zip(left.T, right[:50], strict=True):
            expected += np.outer(column, row)
        assert np.array_equal(matmul.portable_product(left, right), expected)


def test_arrays_and_pickles_give_the_same_map(rng):
    learned = random_map(X := rng.normal(size=(50, 4)), rng)
    for again in (
        LearnedMap.from_arrays(learned.to_arrays(), 4),
        pickle.loads(pickle.dumps(learned)),
    ):
        assert np.array_equal(again.transform(X), learned.transform(X))
    with pytest.raises(ValueError, match="have 3 features, but the learned distance takes 4"):
        learned.transform(X[:, :3])


DAMAGES = {
    "missing": None,
    "longer": lambda array: np.concatenate([array, array[:1]]),
    "deeper": lambda array: array[None],
    "not finite": lambda array: np.where(array == array.flat[0], np.nan, array),
    "text": lambda array: array.astype(str),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_any_damaged_array_is_refused(damage, rng):
    whole = random_map(rng.normal(size=(50, 4)), rng).to_arrays()
    for name, array in whole.items():
        arrays = {other: whole[other] for other in whole if other != name}
        if DAMAGES[damage]:
            arrays[name] = DAMAGES[damage](array)
        with pytest.raises(ValueError, match="The learned distance's array"):
            LearnedMap.from_arrays(arrays, 4)


@pytest.mark.parametrize(
    ("name", "value"), [("used", 4), ("used", -1), ("binned", 4), ("spread", 0), ("bin_width", -1)]
)
def test_a_value_out_of_range_is_refused(name, value, rng):
    arrays = random_map(rng.normal(size=(50, 4)), rng).to_arrays()
    arrays[name][0] = value
    with pytest.raises(ValueError, match=repr(name)):
        LearnedMap.from_arrays(arrays, 4)
