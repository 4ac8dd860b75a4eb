"""A Bayesian network's intervals and its table of weights."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch import nn

from salsify import (
    ArgumentError,
    BayesLinear,
    SalsifyWarning,
    linear_reg,
    load_fit,
    logistic_reg,
    nn_arch,
    save_fit,
    train_nn,
)
from salsify.nn.curvature import WeightPrecision
from salsify.nn.jacobian import is_right, jacobian

BAYES = nn_arch(layer=BayesLinear)
SHORT = train_nn("regression", BAYES, hidden_neurons=8, epochs=3, seed=1)


def widths(fitted, data, type="conf_int"):
    return np.diff(fitted.predict(data, type).to_numpy()[:, -2:])[:, 0]


@pytest.mark.parametrize(("regression", "formula"), [(linear_reg(), "mpg ~ wt + hp"), (logistic_reg(), "am ~ mpg")])
def test_with_no_hidden_layer_the_posterior_is_the_regressions(mtcars, regression, formula):
    network, exact = (each.fit(formula, mtcars) for each in (train_nn(regression.mode, BAYES, seed=1), regression))
    got, expected = network.tidy(conf_int=True), exact.tidy()
    assert got["term"].tolist() == expected["term"].tolist()
    assert_allclose(got["estimate"], expected["estimate"], rtol=0.02)
    assert_allclose(got["std.error"], expected["std.error"], rtol=0.06)
    assert_allclose(got["conf.high"] - got["estimate"], 1.96 * got["std.error"], rtol=1e-3)
    assert network.coef().to_dict() == dict(zip(got["term"], got["estimate"], strict=True))
    assert widths(network, mtcars).mean() == pytest.approx(widths(exact, mtcars).mean(), rel=0.1)


def test_intervals_cover_a_curve_and_follow_its_noise(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1400)
    data = pd.DataFrame({"x": x, "mean": np.sin(2 * x), "y": np.sin(2 * x) + rng.normal(size=1400) * (x + 2.5) / 10})
    fitted, new = train_nn("regression", BAYES, hidden_neurons=16, seed=1).fit("y ~ x", data[:400]), data[400:]
    assert new["mean"].between(*fitted.predict(new, "conf_int").T.to_numpy()).mean() > 0.85
    covered = new["y"].between(*fitted.predict(new, "pred_int").T.to_numpy())
    assert covered.groupby(new["x"] > 0).mean().between(0.92, 0.985).all()
    quiet, noisy = widths(fitted, pd.DataFrame({"x": [-1.5, 1.5]}), "pred_int")
    assert 2.5 < noisy / quiet < 5
    save_fit(fitted, tmp_path / "fit")
    for copy in (load_fit(tmp_path / "fit"), pickle.loads(pickle.dumps(fitted))):
        assert copy.predict(new[:9], "pred_int").equals(fitted.predict(new[:9], "pred_int"))
        assert copy.tidy().equals(fitted.tidy())


def test_the_table_has_each_weight(iris):
    fitted = SHORT.set_mode("classification").fit("Species ~ .", iris)
    table = fitted.tidy().set_index(["layer", "unit", "term"])
    assert len(table) == 8 * 5 + 3 * 9
    assert table.loc[(1, 2, "Sepal.Width"), "estimate"] == fitted.extract_fit_engine()[0].weight_mu[1, 1].item()
    assert (table["std.error"] > 0).all()
    with pytest.raises(ArgumentError, match="no hidden layer"):
        fitted.tidy(exponentiate=True)


class Residual(nn.Module):
    def __init__(self, n_in, n_out):
        super().__init__()
        self.first, self.second = BayesLinear(n_in, n_out), BayesLinear(n_out, n_out)

    def forward(self, x):
        hidden = self.first(x).relu_()
        return hidden + self.second(self.second(hidden).tanh())


STEPS = {"input_transform": lambda x: x[:, :, None], "before_output_transform": nn.Flatten()}


@pytest.mark.parametrize("arch", [nn_arch(Residual, nn.Linear), nn_arch(BayesLinear, **STEPS)])
def test_own_layers_around_bayesian_ones_have_intervals(mtcars, arch):
    fitted = SHORT.set_args(arch=arch).fit("mpg ~ wt + hp", mtcars)
    near, far = widths(fitted, pd.DataFrame({"wt": [3.2, 9], "hp": [140, 20]}))
    assert 0 < 3 * near < far
    assert_allclose(widths(fitted, mtcars)[-1], widths(fitted, mtcars.tail(1)), rtol=1e-4)


def test_layers_that_mix_rows_have_no_intervals(mtcars):
    arch = nn_arch(BayesLinear, before_output_transform=lambda hidden: hidden - hidden.mean(dim=0))
    fitted = SHORT.set_args(arch=arch).fit("mpg ~ wt + hp", mtcars)
    assert fitted.predict(mtcars).notna().all(axis=None)
    with pytest.raises(ArgumentError, match="no intervals"):
        fitted.predict(mtcars, "conf_int")
    with pytest.warns(SalsifyWarning, match="understate"):
        fitted.predict(mtcars, "draws")


@settings(max_examples=10)
@given(st.sampled_from([(5, 20), (300, 250), (30, 250)]), st.floats(0.1, 10))
def test_each_way_to_solve_gives_the_covariance(shape, variance):
    generator = torch.Generator().manual_seed(0)
    rows = torch.randn(shape, dtype=torch.float64, generator=generator)
    precision = torch.eye(shape[1]) + rows.T @ rows / variance
    curvature = WeightPrecision(iter(rows.clone().split(7)), *shape, generator)
    directions = curvature.directions(variance, exact=False)
    assert (directions @ precision * directions).sum().item() == pytest.approx(shape[1], rel=0.03)
    assert curvature.effective_weights(variance) == pytest.approx(shape[1] - precision.inverse().trace().item())


def test_the_slopes_reach_through_the_bends(iris):
    """Intervals that took the bends as known would be too narrow."""
    spec = train_nn("classification", BAYES, hidden_neurons=4, activations=torch.tanh, seed=1)
    net = spec.fit("Species ~ .", iris).estimate.fit.posterior.net
    x = torch.randn(9, 4, generator=torch.Generator().manual_seed(0))
    assert net[0].heights.abs().max() > 0.01
    assert jacobian(net, x).shape == (9, 2, 4 * 12 + 4 * 5 + 3 * 5)
    assert is_right(net, x)
