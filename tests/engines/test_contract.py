"""What every engine promises, a user's own included."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import root
from scipy.special import expit, softmax

from salsify import (
    ArgumentError,
    ConvergenceWarning,
    EngineError,
    Glm,
    LinearFit,
    SeparationWarning,
    linear_reg,
    logistic_reg,
    model_matrix,
    multinom_reg,
    poisson_reg,
    register_engine,
    show_engines,
)


def fit_toy(design, problem, *, max_iter=5000):
    """Solves the score equations with SciPy."""
    x, y = design.dense(), design.outcome
    weights = np.ones(len(y)) if design.weights is None else design.weights
    mean = {"gaussian": lambda eta: eta, "binomial": expit, "poisson": np.exp}.get(problem.family)
    if problem.family == "multinomial":
        y, mean = np.eye(problem.n_classes)[y.astype(int), 1:].T, lambda eta: softmax(np.r_[0 * eta[:1], eta], 0)[1:]

    def score(coef):
        return ((weights * (y - mean(coef.reshape(-1, x.shape[1]) @ x.T))) @ x).ravel()

    found = root(score, np.zeros((problem.n_classes - 1) * x.shape[1]), method="lm", options={"maxiter": max_iter})
    return LinearFit(coef=found.x, converged=found.success, native=found)


@pytest.fixture(autouse=True)
def toy_engine(forget_engines_that_a_test_registers):
    register_engine("toy", Glm, fit=fit_toy, supports={"case_weights"})


ENGINES = [*show_engines("linear_reg")["engine"], "toy"]
MODELS = {linear_reg: "amount", logistic_reg: "flag", poisson_reg: "count", multinom_reg: "kind"}
pytestmark = pytest.mark.parametrize("engine", ENGINES)
each_model = pytest.mark.parametrize("model", MODELS)


def simulate(seed=0, n_rows=300):
    rng = np.random.default_rng(seed)
    x, group = rng.normal(size=n_rows), rng.choice(list("abc"), n_rows)
    eta = 0.5 * x + 0.4 * (group == "b")
    return pd.DataFrame(
        {
            "x": x,
            "z": rng.normal(1e4, 50, n_rows),
            "group": group,
            "w": rng.integers(0, 4, n_rows),
            "amount": eta + rng.normal(size=n_rows),
            "flag": rng.random(n_rows) < expit(eta),
            "count": rng.poisson(np.exp(eta)),
            "kind": np.array(["low", "mid", "top"])[np.digitize(eta + rng.logistic(size=n_rows), [-0.5, 1])],
        }
    )


@each_model
@settings(max_examples=4)
@given(seed=st.integers(0, 1000), right=st.sampled_from(["x * group + z", "0 + group + x", "poly(z, 2) + group / x"]))
def test_gives_the_default_engines_tables(engine, model, seed, right):
    data, formula = simulate(seed), f"{MODELS[model]} ~ {right}"
    fitted, expected = model(engine=engine).fit(formula, data), model().fit(formula, data)
    for verb in (lambda f: f.tidy(), lambda f: f.glance(), lambda f: f.augment(data), lambda f: f.metrics(data)):
        assert_frame_equal(verb(fitted), verb(expected), rtol=1e-5, atol=1e-7)


@each_model
def test_whole_weights_repeat_rows_or_are_refused(engine, model):
    data, formula = simulate(), f"{MODELS[model]} ~ x + group"
    if (engine, model) == ("statsmodels", multinom_reg):
        with pytest.raises(EngineError, match=r"(?s)case weights.*'torch'"):
            model(engine=engine).fit(formula, data, case_weights="w")
        return
    weighted = model(engine=engine).fit(formula, data, case_weights="w")
    assert_allclose(
        weighted.coef(), model(engine=engine).fit(formula, data.loc[data.index.repeat(data["w"])]).coef(), 1e-6
    )


@pytest.mark.parametrize("model", [linear_reg, logistic_reg, poisson_reg])
def test_an_offset_shifts_its_coefficient_or_is_refused(engine, model):
    data, formula = simulate(), f"{MODELS[model]} ~ x"
    if engine == "toy" or (engine, model) == ("sklearn", logistic_reg):
        with pytest.raises(EngineError, match=r"(?s)offset.*'torch'"):
            model(engine=engine).fit(formula + " + offset(x / 2)", data)
        return
    shifted = model(engine=engine).fit(formula + " + offset(x / 2)", data)
    assert_allclose(shifted.coef() + np.array([0, 0.5]), model(engine=engine).fit(formula, data).coef(), 1e-6)


@each_model
def test_the_later_of_two_aliased_columns_is_missing(engine, model):
    data = simulate().assign(twice=lambda d: 2 * d["x"] + 1)
    coef = model(engine=engine).fit(f"{MODELS[model]} ~ x + twice + group", data).coef()
    assert coef.isna().tolist() == [term.endswith("twice") for term in coef.index]
    assert_allclose(coef.dropna(), model().fit(f"{MODELS[model]} ~ x + group", data).coef(), 1e-6)


@pytest.mark.parametrize("model", [logistic_reg, multinom_reg])
def test_separation_warns_and_still_classifies(engine, model):
    data = simulate().assign(side=lambda d: np.digitize(d["x"], [0] if model is logistic_reg else [0, 1]))
    with pytest.warns(SeparationWarning, match="of x mean"):
        fitted = model(engine=engine).fit("side ~ x", data)
    assert fitted.predict(data)[".pred_class"].tolist() == data["side"].tolist()


def test_stopping_early_warns_and_gives_no_standard_errors(engine):
    spec = logistic_reg().set_engine(engine, **{"maxiter" if engine == "statsmodels" else "max_iter": 1})
    with pytest.warns(ConvergenceWarning, match=f"The {engine} engine did not converge"):
        fitted = spec.fit("flag ~ x + group", simulate())
    assert fitted.tidy(conf_int=True)[["std.error", "conf.low"]].isna().all(axis=None)


def test_an_unknown_engine_argument_is_refused(engine):
    with pytest.raises(ArgumentError, match=r"(?s)max_iters.*Did you mean"):
        linear_reg().set_engine(engine, max_iters=3).fit("amount ~ x", simulate())


@each_model
def test_fits_with_its_own_library_and_says_how(engine, model):
    fitted = model(engine=engine).fit(f"{MODELS[model]} ~ x", simulate())
    assert type(fitted.extract_fit_engine()).__module__.startswith("scipy" if engine == "toy" else engine)
    assert engine in model(engine=engine).translate().splitlines()[-1]


@each_model
def test_leaves_the_data_alone_and_survives_pickling(engine, model):
    data = simulate()
    fitted = model(engine=engine).fit(f"{MODELS[model]} ~ x + group", data)
    assert_frame_equal(pickle.loads(pickle.dumps(fitted)).augment(data), fitted.augment(data))
    assert_frame_equal(data, simulate())


def test_many_levels_agree_with_least_squares_on_the_dense_matrix(engine):
    data = simulate(n_rows=1500).assign(site=lambda d: (d.index % 60).astype(str))
    expected = np.linalg.lstsq(model_matrix("~ site + group * x", data), data["amount"])[0]
    assert_allclose(linear_reg(engine=engine).fit("amount ~ site + group * x", data).coef(), expected, 1e-6)


@pytest.mark.parametrize("formula", ["Y ~ 0 + X.1 + X.2 + X.3", "Y ~ X.1 + X.2 + X.3 - 1"])
def test_published_logistic_regression_with_no_intercept(engine, formula):
    data = pd.read_csv(Path(__file__).parents[1] / "data" / "no_intercept.csv")
    spec = logistic_reg(engine=engine)
    assert_allclose(spec.fit(formula, data).coef(), [1.7914697, -1.0379660, -0.9728552], rtol=0, atol=1e-6)
    assert_allclose(spec.fit_xy(data.iloc[:, 1:].to_numpy(), data["Y"]).coef(), spec.fit("Y ~ .", data).coef())
