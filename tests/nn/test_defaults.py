"""What the user leaves out is chosen from the data, and a run says how it ended."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import logit

from salsify import (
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
        (train_nn("regression", BAYES, hidden_neurons=8, seed=1), "taught by"),
        (train_nn("regression", BAYES, hidden_neurons=8, dropout=0.1, seed=1), "KL weight"),
        (train_nn("regression", hidden_neurons=8, activations=torch.tanh, seed=1), "validation"),
        (bag_mlp("regression", seed=1), "blend"),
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


def test_ctrl_c_while_a_network_learns_from_a_blend(mtcars, monkeypatch):
    interrupt_after(monkeypatch, 1000)
    with pytest.warns(IncompleteWarning, match="best weights"):
        fitted = train_nn("regression", BAYES, 8, seed=1).fit("mpg ~ wt + hp", mtcars)
    assert fitted.augment(mtcars)[".resid"].std() < 3
    assert "taught by" in repr(fitted)


def test_a_bayesian_network_finds_thresholds_with_the_declared_layers(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.lognormal(0, 2, 900), "b": rng.normal(size=900), "g": rng.choice(["u", "v"], 900)})
    truth = (data["a"] > 0.3) + (data["b"].abs() < 0.5) + (data["g"] == "v") * 1.0
    data["y"] = truth + rng.normal(size=900) / 4
    fitted, new = train_nn("regression", BAYES, 8, seed=1).fit("y ~ .", data[:400]), data[400:]
    predicted = fitted.predict(new)[".pred"]
    assert (predicted - truth[400:]).std() < 0.22
    table = fitted.tidy()
    assert table["term"].tolist()[:4] == ["a", "b", "gv", "(Intercept)"]
    assert len(table) == 8 * 4 + 9
    module = fitted.extract_fit_engine()
    assert table["estimate"][0] == module[1].weight_mu[0, 0].item()
    x = torch.tensor(new[["a", "b"]].assign(g=new["g"] == "v").to_numpy(float))
    assert np.abs(module(x).detach().numpy()[:, 0] - predicted).median() < 0.02
    save_fit(fitted, tmp_path / "fit")
    assert load_fit(tmp_path / "fit").predict(new, "conf_int").equals(fitted.predict(new, "conf_int"))


def test_a_blend_teaches_around_an_offset_and_follows_case_weights():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=600), "known": rng.normal(1, 1, 600), "w": np.tile([1, 1e-4], 300)})
    data["y"] = (rng.logistic(size=600) < 2 * data["x"] + data["known"]) ^ (data["w"] < 1)
    spec = train_nn("classification", BAYES, 8, seed=1)
    fitted = spec.fit("y ~ x + offset(known)", data, case_weights="w")
    alone = spec.fit("y ~ x + offset(known)", data[data["w"] == 1])
    new = pd.DataFrame({"x": [-1, 0, 1, 0], "known": [0, 0, 0, 2]})
    chances = fitted.predict(new, "prob")[".pred_TRUE"]
    assert_allclose(chances, alone.predict(new, "prob")[".pred_TRUE"], atol=0.06)
    assert logit(chances[3]) - logit(chances[1]) == pytest.approx(2, abs=0.02)
    assert chances[1] == pytest.approx(0.5, abs=0.15)


def test_a_slow_rate_of_your_own_trains_on_the_real_rows_and_warns(mtcars):
    """A network that learnt from the search's untrained ones would soon look converged."""
    with pytest.warns(ConvergenceWarning):
        fitted = train_nn("regression", BAYES, 4, learn_rate=2e-5, seed=1).fit("mpg ~ wt", mtcars)
    assert "taught by" not in repr(fitted)


def test_beyond_the_data_an_idle_predictor_stays_idle():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(100, 2)), columns=["a", "b"])
    fitted = train_nn("regression", BAYES, 16, seed=1).fit("y ~ .", data.assign(y=data["a"] + rng.normal(size=100) / 2))
    far = pd.DataFrame({"a": [-6, 6, 0, 0], "b": [0, 0, -6, 6]})
    low, high, *idle = fitted.predict(far)[".pred"]
    assert low < -3
    assert high > 3
    assert np.abs(idle).max() < 1
    near_width, far_width = (np.diff(fitted.predict(rows, "conf_int")).mean() for rows in (data, far))
    assert far_width > 3 * near_width
