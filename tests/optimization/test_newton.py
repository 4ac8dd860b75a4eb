"""The optimiser that every likelihood shares."""

import numpy as np
import pytest
import torch
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess

from salsify.optimization.newton import bfgs_update, maximize
from salsify.optimization.point import Point


def valley(coef):
    """Rosenbrock's function, which is not convex and has its minimum at ones."""
    return Point(coef, 2 * rosen(coef), -rosen_der(coef), rosen_hess(coef))


@given(start=st.tuples(st.floats(-3, 3), st.floats(-3, 3)))
def test_reaches_the_optimum_of_a_likelihood_that_is_not_concave(start):
    found = maximize(valley, np.array(start))
    assert found.status == "converged"
    assert_allclose(found.coef, 1, atol=1e-9)


def test_goes_on_by_bfgs_where_the_objective_gives_no_information():
    found = maximize(lambda coef: evolve(valley(coef), information=None), valley(np.array([0.5, 0.2])))
    assert found.status == "converged"
    assert_allclose(found.coef, 1, atol=1e-6)


@pytest.mark.parametrize("xp", [np, torch])
def test_halves_a_step_that_leaves_the_allowed_coefficients(xp):
    def rate(coef):
        deviance = 2 * float((coef - xp.log(coef))[0]) if coef[0] > 0 else np.inf
        return Point(coef, deviance, 1 / coef - 1, coef[None] ** -2)

    assert float(maximize(rate, xp.asarray([50.0], dtype=xp.float64)).coef[0]) == pytest.approx(1, abs=1e-12)


def test_says_when_there_is_no_optimum_or_too_few_steps():
    def rising(coef):
        return Point(coef, 2 * np.exp(-coef[0]), np.exp(-coef), np.exp(-coef)[None])

    assert maximize(rising, np.zeros(1)).status == "separated"
    assert maximize(valley, np.zeros(2), max_iter=2).status == "not converged"


@given(seed=st.integers(0, 1000))
def test_a_bfgs_update_stays_positive_definite_and_explains_the_fall_in_the_score(seed):
    move, fall = np.random.default_rng(seed).normal(size=(2, 4))
    updated = bfgs_update(np.eye(4), move, fall)
    assert np.linalg.eigvalsh(updated).min() > 0
    assert_allclose(updated @ move, fall if fall @ move > 0 else move, atol=1e-9)
