"""The module or estimator from `extract_fit_engine` works on the user's columns, units and classes."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

from salsify import load_fit, mlp, model_matrix, save_fit, train_nn

PLAIN = train_nn("regression", hidden_neurons=4, epochs=2, seed=1)


@pytest.mark.parametrize(
    "spec",
    [
        PLAIN,
        PLAIN.set_mode("classification"),
        PLAIN.set_args(loss="poisson"),
        PLAIN.set_args(loss=torch.nn.HuberLoss(delta=2)),
        PLAIN.set_args(loss=torch.nn.PoissonNLLLoss(log_input=False)),
        PLAIN.set_args(hidden_neurons=None),
    ],
)
@pytest.mark.parametrize("right", ["~ I(hp + 1e9) + factor(cyl)", "~ 0 + hp + wt"])
def test_the_module_gives_the_raw_prediction_also_after_saving(mtcars, tmp_path, spec, right):
    fitted = spec.fit(f"gear {right}", mtcars)
    save_fit(fitted, tmp_path / "fit.zip")
    x = model_matrix(right, mtcars).drop(columns="(Intercept)", errors="ignore")
    for each in (fitted, load_fit(tmp_path / "fit.zip")):
        module = each.extract_fit_engine()
        assert module.recoding.names == tuple(x.columns)
        assert module.recoding.classes == ((3, 4, 5) if spec.mode == "classification" else ())
        assert_allclose(module(torch.tensor(x.to_numpy())).detach(), fitted.predict(mtcars, "raw"), atol=1e-5)


@pytest.mark.parametrize("hidden", [None, [4, 3]])
def test_scikit_learns_regressor_predicts_in_the_users_units(mtcars, hidden):
    fitted = PLAIN.set_args(hidden_neurons=hidden).set_engine("sklearn").fit("mpg ~ wt + hp", mtcars)
    model = fitted.extract_fit_engine()
    assert model.feature_names_in_.tolist() == ["wt", "hp"]
    assert model.max_iter == model.n_iter_ == 2
    assert_allclose(model.predict(mtcars[["wt", "hp"]]), fitted.predict(mtcars)[".pred"])


@pytest.mark.parametrize("levels", [["yes", "no"], ["a", "b"], ["mid", "top", "low"], [10, 9, 30], [False, True]])
def test_scikit_learns_classifier_has_the_users_classes(mtcars, levels):
    data = mtcars.assign(y=pd.Categorical.from_codes(np.arange(32) % len(levels), levels))
    fitted = mlp("classification", "sklearn", epochs=3, seed=1).fit("y ~ wt + hp", data)
    model, x = fitted.extract_fit_engine(), data[["wt", "hp"]]
    assert model.predict(x).tolist() == fitted.predict(data)[".pred_class"].tolist()
    places = [levels.index(level) for level in model.classes_]
    assert_allclose(model.predict_proba(x), fitted.predict(data, "prob").iloc[:, places])
