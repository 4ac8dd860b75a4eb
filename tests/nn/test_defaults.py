"""What the user leaves out is chosen from the data, and a run says how it ended."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

from salsify import (
    ArgumentError,
    BayesLinear,
    ConvergenceWarning,
    FormulaError,
    IncompleteWarning,
    bag_mlp,
    fit_resamples,
    linear_reg,
    load_fit,
    logistic_reg,
    mlp,
    nn_arch,
    poisson_reg,
    save_fit,
    train_nn,
    vfold_cv,
    workflow,
)
from salsify.nn.stack import Stack

BAYES = nn_arch(layer=BayesLinear)
EXACT = train_nn("regression", optimizer="lbfgs", learn_rate=1, batch_size=1000, epochs=5, seed=1)


@pytest.mark.parametrize(
    ("spec", "chosen"),
    [
        (mlp("regression", seed=1), "penalty"),
        (mlp("regression", "sklearn", seed=1), "penalty"),
        (train_nn("regression", BAYES, hidden_neurons=8, seed=1), "KL weight"),
        (train_nn("regression", hidden_neurons=8, activations=torch.tanh, seed=1), "validation"),
        (bag_mlp("regression", seed=1), "stop_iter"),
    ],
)
def test_with_no_settings_heavier_cars_use_more_fuel(mtcars, spec, chosen):
    with warnings.catch_warnings(action="error"):
        fitted = spec.fit("mpg ~ wt + hp", mtcars)
    light, heavy = fitted.predict(pd.DataFrame({"wt": [2, 4], "hp": 150}))[".pred"]
    assert 3 < light - heavy < 12
    assert chosen in repr(fitted).partition("Chosen: ")[2].partition("\nStopped ")[0]


def test_given_epochs_are_run_in_full_and_warn_if_too_few(mtcars):
    spec = train_nn("regression", BAYES, epochs=100, learn_rate=0.001, seed=1)
    with pytest.warns(ConvergenceWarning, match="still falling after 100 epochs"):
        fitted = spec.fit("mpg ~ wt + hp", mtcars)
    assert fitted.history()["epoch"].tolist() == list(range(101))
    assert "Chosen" not in repr(fitted)
    with warnings.catch_warnings(action="error"):
        spec.set_args(learn_rate=0.1).fit("mpg ~ wt + hp", mtcars)


def test_a_given_penalty_and_rate_are_kept_while_the_run_converges(mtcars):
    spec = train_nn("regression", penalty=0.6, mixture=0, learn_rate=0.05, seed=1)
    fitted, exact = (each.fit("mpg ~ wt + hp", mtcars) for each in (spec, EXACT.set_args(penalty=0.6, mixture=0)))
    assert_allclose(fitted.predict(mtcars), exact.predict(mtcars), atol=0.02)
    assert "Stopped when it had converged" in repr(fitted)
    assert list(fitted.estimate.fit.settings) == ["batch_size", "final rate"]


def interrupt_after(monkeypatch, n_steps):
    find, steps = Stack.find_gradients, iter(range(n_steps))

    def interrupting(self, index):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        find(self, index)

    monkeypatch.setattr(Stack, "find_gradients", interrupting)


@pytest.mark.parametrize(
    "spec", [mlp("regression", epochs=1000, seed=1), mlp("regression", seed=1), bag_mlp("regression", seed=1)]
)
def test_ctrl_c_gives_the_best_weights_so_far(mtcars, monkeypatch, spec):
    interrupt_after(monkeypatch, 100)
    with pytest.warns(IncompleteWarning, match="best weights"):
        fitted = spec.fit("mpg ~ wt + hp", mtcars)
    assert fitted.augment(mtcars)[".resid"].std() < 3
    assert "interruption" in repr(fitted)
    with pytest.raises(KeyboardInterrupt):
        fit_resamples(workflow("mpg ~ wt", spec), vfold_cv(mtcars, v=2, seed=1))


@pytest.mark.parametrize(
    ("network", "regression", "formula"),
    [
        (EXACT, linear_reg(), "mpg ~ wt + offset(qsec)"),
        (EXACT.set_args(loss=lambda output, y: (output - y) ** 2), linear_reg(), "mpg ~ wt + offset(qsec)"),
        (EXACT.set_args(loss="poisson"), poisson_reg(), "carb ~ wt + offset(log(cyl))"),
        (train_nn("regression", loss="poisson", seed=1), poisson_reg(), "carb ~ wt + offset(log(cyl))"),
        (EXACT.set_mode("classification"), logistic_reg(), "am ~ hp + offset(drat)"),
    ],
)
def test_an_offset_enters_as_in_a_regression(mtcars, network, regression, formula):
    type = "prob" if formula.startswith("am") else "numeric"
    assert_allclose(*(each.fit(formula, mtcars).predict(mtcars, type) for each in (network, regression)), rtol=5e-3)


def test_an_offset_needs_one_linear_predictor(mtcars):
    with pytest.raises(FormulaError, match="two classes"):
        mlp("classification").fit("gear ~ wt + offset(hp)", mtcars)


@pytest.mark.parametrize("spec", [train_nn("regression", hidden_neurons=8), train_nn("regression", BAYES, 8)])
def test_a_factor_of_many_levels_is_embedded(spec, tmp_path):
    rng = np.random.default_rng(0)
    codes, effects = np.arange(8000) % 2000, rng.normal(size=2000)
    data = pd.DataFrame({"shop": codes.astype(str), "x": rng.normal(size=8000)})
    truth = data["x"] + effects[codes]
    data["y"] = truth + rng.normal(size=8000) / 4
    fitted = spec.set_args(epochs=15, batch_size=200, learn_rate=0.02, seed=1).fit("y ~ shop + x", data)
    assert (fitted.predict(data)[".pred"] - truth).std() < 0.4
    assert fitted.extract_fit_engine().recoding.names == ("x", "shop")
    save_fit(fitted, tmp_path / "fit")
    assert_allclose(load_fit(tmp_path / "fit").predict(data[:5]), fitted.predict(data)[:5])


def test_a_bag_averages_members_that_differ(iris, tmp_path):
    spec = bag_mlp("classification", hidden_units=8, epochs=20, seed=1).set_engine("torch", times=3)
    fitted = spec.fit("Species ~ .", iris)
    module = fitted.extract_fit_engine()
    x = (iris.drop(columns="Species").to_numpy() - module.recoding.center) / module.recoding.scale
    members = torch.stack([member(torch.tensor(x).float()).softmax(dim=1) for member in module[0]]).detach()
    assert len(members) == 3
    assert members.std(dim=0).max() > 0.01
    assert_allclose(fitted.predict(iris, "prob"), members.mean(dim=0), atol=1e-5)
    assert fitted.history()["epoch"].max() == 20
    save_fit(fitted, tmp_path / "fit")
    assert load_fit(tmp_path / "fit").predict(iris, "prob").equals(spec.fit("Species ~ .", iris).predict(iris, "prob"))
    with pytest.raises(ArgumentError, match="times"):
        spec.set_engine("torch", times=0).fit("Species ~ .", iris)
