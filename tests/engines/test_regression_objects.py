"""`extract_fit_engine()` on a regression speaks of the user's columns, units and classes."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from salsify import (
    DataError,
    Glm,
    LinearFit,
    SeparationWarning,
    linear_reg,
    logistic_reg,
    model_matrix,
    multinom_reg,
    poisson_reg,
    register_engine,
)
from tests.engines.test_contract import MODELS, simulate

RIGHT = "x + z + group"
each_model = pytest.mark.parametrize("model", MODELS)
each_penalty = pytest.mark.parametrize("penalty", [{}, {"penalty": 0.02, "mixture": 0}], ids=["plain", "ridge"])


def extracted(fitted):
    return pickle.loads(pickle.dumps(fitted)).extract_fit_engine()


@each_model
@each_penalty
def test_an_sklearn_estimator_predicts_from_the_model_matrix(model, penalty):
    data = simulate()
    fitted = model(engine="sklearn", **penalty).fit(f"{MODELS[model]} ~ {RIGHT}", data)
    native, x = extracted(fitted), model_matrix(f"~ {RIGHT}", data).iloc[:, 1:]
    assert native.feature_names_in_.tolist() == x.columns.tolist()
    if model in (logistic_reg, multinom_reg):
        assert native.predict(x).tolist() == fitted.predict(data)[".pred_class"].tolist()
        assert_allclose(native.predict_proba(x), fitted.predict(data, "prob"))
    else:
        assert_allclose(native.predict(x), fitted.predict(data)[".pred"])


@each_model
@each_penalty
def test_a_torch_layer_gives_the_linear_predictors(model, penalty):
    data = simulate().assign(twice=lambda d: 2 * d["x"])
    fitted = model(**penalty).fit(f"{MODELS[model]} ~ {RIGHT} + twice", data)
    layer, x = extracted(fitted), model_matrix(f"~ {RIGHT} + twice", data)
    eta = layer(torch.tensor(x[layer.feature_names].to_numpy())).detach()
    if model is multinom_reg:
        assert layer.classes == ["low", "mid", "top"]
        assert_allclose(eta.softmax(1), fitted.predict(data, "prob"))
    else:
        assert_allclose(eta, fitted.predict(data, "raw"))


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [
        *((model(engine="statsmodels"), outcome) for model, outcome in MODELS.items()),
        (poisson_reg().set_engine("statsmodels", family="quasipoisson"), "count"),
        (logistic_reg().set_engine("statsmodels", link="probit"), "flag"),
        (linear_reg().set_engine("statsmodels", family="gamma", link="log"), "exp(amount)"),
    ],
)
def test_statsmodels_results_have_the_coefficient_table(spec, outcome):
    data = simulate().assign(twice=lambda d: 2 * d["x"], z=lambda d: d["z"] * 1e3)
    fitted = spec.fit(f"{outcome} ~ {RIGHT} + twice", data)
    results, table = extracted(fitted), fitted.tidy().dropna()
    assert results.params.index.tolist() == table["term"].unique().tolist()
    assert_allclose(np.ravel(results.params.T), table["estimate"])
    assert_allclose(np.ravel(results.bse.T), table["std.error"], 1e-6)
    assert ("kind=top" if outcome == "kind" else outcome) in str(results.summary())


def test_statsmodels_results_of_a_lasso_and_of_separated_classes():
    data = simulate()
    lasso = logistic_reg(engine="statsmodels", penalty=0.01).fit(f"flag ~ {RIGHT}", data, case_weights="w")
    assert extracted(lasso).params.to_dict() == lasso.coef().to_dict()
    for model, cuts in ((logistic_reg, [0]), (multinom_reg, [0, 1])):
        with pytest.warns(SeparationWarning):
            fitted = model(engine="statsmodels").fit("side ~ x", data.assign(side=np.digitize(data["x"], cuts)))
        assert_allclose(np.ravel(extracted(fitted).params.T), fitted.coef())


def test_statsmodels_results_are_refused_once_the_data_has_changed():
    values = simulate()[["x", "z"]].to_numpy(copy=True).T.copy()
    fitted = linear_reg(engine="statsmodels").fit("z ~ x", type(simulate())(values.T, columns=["x", "z"], copy=False))
    values[0] *= 2
    with pytest.raises(DataError, match="changed in place"):
        fitted.extract_fit_engine()


def test_the_object_of_a_users_engine_is_fitted_to_the_users_columns(forget_engines_that_a_test_registers):
    def least_squares(design, problem):
        coef = np.linalg.lstsq(design.dense(), design.outcome)[0]
        return LinearFit(coef, native=coef)

    register_engine("numpy", Glm, fit=least_squares)
    fitted = linear_reg(engine="numpy").fit(f"amount ~ {RIGHT}", simulate())
    assert_allclose(fitted.extract_fit_engine(), fitted.coef())
