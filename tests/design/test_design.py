"""A Design's operations, as an engine sees them, against the dense matrix."""

import numpy as np
import scipy.sparse
import torch
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from salsify import Design
from salsify.design.block import FactorTerm
from salsify.optimization.factorization import factorize


@given(seed=st.integers(0, 10_000), n_rows=st.sampled_from([30, 2048, 9000]), n_numeric=st.integers(0, 5))
def test_operations_agree_with_the_dense_matrix(seed, n_rows, n_numeric):
    rng = np.random.default_rng(seed)
    numeric, by, contrast = rng.normal(size=(n_numeric, n_rows)), rng.normal(size=n_rows), rng.normal(size=(3, 2))
    many, few = rng.integers(0, 90, n_rows), rng.integers(0, 3, n_rows)
    stored = np.column_stack([numeric.T, np.eye(90)[many, 1:] * by[:, None], contrast[few]])
    layout = rng.permutation(stored.shape[1])[:-1]
    terms = (FactorTerm(many, 89, multiplier=by), FactorTerm(few, 2, contrast))
    design, x = Design(n_rows, tuple(map(str, layout)), numeric, terms, layout), stored[:, layout]
    coef, weights = rng.normal(size=(2, x.shape[1])), rng.random(n_rows)

    assert_allclose(design.dense(), x)
    assert_allclose(scipy.sparse.csr_array(design.compact()).toarray(), x)
    assert_allclose(design.rows(np.array([4, 1])).dense(), x[[4, 1]])
    assert_allclose(evolve(design, numeric=tuple(numeric)).dot(coef[:1]), coef[:1] @ x.T, atol=1e-9)
    assert_allclose(design.sums_by(few, 3, weights), x.T * weights @ np.eye(3)[few], atol=1e-9)
    upper = design.triangular_factor(weights)
    assert_allclose(upper.T @ upper, x.T * weights @ x, atol=1e-9)
    for convert in (np.asarray, torch.from_numpy):
        converted = design.converted(convert)
        assert_allclose(converted.dot(convert(coef)).tolist(), coef @ x.T, atol=1e-9)
        assert_allclose(converted.t_dot(convert(weights[None])).tolist(), [weights @ x], atol=1e-9)
        assert_allclose(converted.gram(convert(weights)).tolist(), x.T * weights @ x, atol=1e-9)


@given(seed=st.integers(0, 10_000), n_levels=st.sampled_from([2, 5, 150]), n_numeric=st.integers(0, 2))
def test_eliminating_the_largest_factor_solves_as_the_dense_matrix_does(seed, n_levels, n_numeric):
    rng, n_rows = np.random.default_rng(seed), 2500
    large = FactorTerm(rng.permutation(n_rows) % 251, 250, multiplier=rng.uniform(1, 2, n_rows))
    terms = (FactorTerm(rng.permutation(n_rows) % n_levels, n_levels - 1), large)
    layout = rng.permutation(n_numeric + n_levels + 249)[:-1]
    design = Design(n_rows, tuple(map(str, layout)), rng.normal(size=(n_numeric, n_rows)), terms, layout)
    weights, vector = rng.uniform(1, 2, n_rows), rng.normal(size=len(layout))
    gram = design.gram(weights)
    for convert in (np.asarray, torch.from_numpy):
        bordered = design.converted(convert).bordered_gram(convert(weights))
        assert len(bordered.levels) >= 249
        assert_allclose(bordered.dense(), gram, atol=1e-9)
    assert_allclose(bordered @ vector, gram @ vector, atol=1e-9)
    assert_allclose(factorize(bordered).solve(vector), np.linalg.solve(gram, vector), atol=1e-9)
    assert_allclose(factorize(bordered).inverse_root().covariance(), np.linalg.inv(gram), atol=1e-9)
