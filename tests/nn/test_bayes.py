import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm
from torch.distributions import Normal, kl_divergence

from salsify import ArgumentError, BayesLinear, nn_arch, train_nn
from tests.reference.pairs import dataset

BAYES = nn_arch(layer=BayesLinear)


@given(st.floats(-2, 2), st.floats(0.01, 10), st.booleans())
def test_kl_agrees_with_torch_distributions(prior_mu, prior_sigma, bias):
    layer, prior = BayesLinear(3, 2, prior_mu, prior_sigma, bias), Normal(prior_mu, prior_sigma)
    pairs = [(layer.weight_mu, layer.weight_log_sigma), (layer.bias_mu, layer.bias_log_sigma)][: 1 + bias]
    expected = sum(kl_divergence(Normal(mu, log_sigma.exp()), prior).sum() for mu, log_sigma in pairs)
    assert layer.kl().item() == pytest.approx(expected.item(), rel=1e-4)


def test_training_draws_each_row_from_the_distribution_of_its_output():
    torch.manual_seed(0)
    layer, x = BayesLinear(2, 1), torch.tensor([[3.0, -4.0]])
    torch.nn.init.constant_(layer.weight_log_sigma, 0)
    outputs = layer(x.expand(50_000, -1)).detach()
    assert outputs.std().item() == pytest.approx(5, rel=0.02)
    assert outputs.mean().item() == pytest.approx(layer.eval()(x).item(), abs=0.1)


def test_with_no_hidden_layer_it_is_bayesian_linear_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 3))
    data = pd.DataFrame(np.c_[x, x @ [1, -0.5, 0] + rng.normal(size=60)], columns=list("abcy"))
    data = (data - data.mean()) / data.std(ddof=0)
    arch = nn_arch(layer=BayesLinear, layer_args={"prior_sigma": 0.15})
    spec = train_nn("regression", arch, epochs=1200, batch_size=60, learn_rate=0.03, rate_schedule="cosine", seed=1)
    fitted = spec.fit("y ~ .", data)
    x, noise, layer = data.to_numpy()[:, :3], fitted.glance()["sigma"].item(), fitted.extract_fit_engine()[0]
    precision = x.T @ x / noise**2 + np.eye(3) / 0.15**2
    exact = np.linalg.solve(precision, x.T @ data["y"] / noise**2)
    assert np.abs(exact - np.linalg.lstsq(x, data["y"])[0]).max() > 0.1
    assert_allclose(layer.weight_mu.tolist()[0], exact, atol=0.01)
    assert_allclose(layer.weight_log_sigma.exp().tolist()[0], precision.diagonal() ** -0.5, rtol=0.1)


@pytest.fixture(scope="module")
def regression():
    spec = train_nn("regression", BAYES, hidden_neurons=8, epochs=60, learn_rate=0.02, seed=1)
    return spec.fit("waiting ~ eruptions", dataset("datasets::faithful"))


@pytest.mark.parametrize("type", ["numeric", "conf_int", "pred_int", "draws"])
def test_a_prediction_does_not_depend_on_the_call_or_its_other_rows(regression, faithful, type):
    many = regression.predict(pd.concat([faithful] * 16), type, draws=20)
    assert_allclose(regression.predict(faithful.tail(1), type, draws=20), many.tail(1), rtol=0, atol=1e-8)
    assert regression.predict(faithful.head(0), type, draws=20).columns.equals(many.columns)


def test_predictions_and_intervals_summarise_the_draws(regression, faithful):
    draws = regression.predict(faithful, "draws").to_numpy()
    assert_allclose(regression.predict(faithful)[".pred"], draws.mean(axis=1))
    assert_allclose(regression.predict(faithful, "conf_int", 0.8).T, np.quantile(draws, [0.1, 0.9], axis=1))
    low, high = regression.predict(faithful, "pred_int").T.to_numpy()
    assert_allclose(norm.cdf(high[:, None], draws, regression.glance()["sigma"].item()).mean(axis=1), 0.975)
    assert 0.92 < faithful["waiting"].between(low, high).mean() < 0.99


@pytest.mark.parametrize("out_layer", [None, torch.nn.Linear])
@pytest.mark.parametrize("bias", [True, False])
def test_nearly_certain_weights_predict_as_their_means_do(iris, out_layer, bias):
    arch = nn_arch(BayesLinear, out_layer, {"initial_sigma": 1e-9, "bias": bias})
    fitted = train_nn("classification", arch, hidden_neurons=[6, 5], dropout=0.1, epochs=1).fit("Species ~ .", iris)
    means = fitted.extract_fit_engine()(torch.tensor(iris.drop(columns="Species").to_numpy())).detach()
    assert_allclose(fitted.predict(iris, "raw"), means, atol=1e-5)


def test_class_intervals_surround_the_probabilities(iris):
    fitted = train_nn("classification", BAYES, hidden_neurons=8, epochs=10, seed=1).fit("Species ~ .", iris)
    bounds, probability = fitted.predict(iris, "conf_int"), fitted.predict(iris, "prob")[".pred_setosa"]
    assert probability.between(bounds[".pred_lower_setosa"], bounds[".pred_upper_setosa"], "neither").all()
    draws = fitted.predict(iris, "draws").filter(like="setosa")
    assert_allclose(draws.mean(axis=1), probability, rtol=1e-6)
    assert fitted.predict(iris, "draws", draws=2).shape == (150, 6)


def test_a_hand_made_elbo_is_the_built_in_one(iris):
    def elbo(output, target, model):
        return torch.nn.functional.cross_entropy(output, target) + model.kl() / len(iris)

    spec = train_nn("classification", BAYES, hidden_neurons=4, epochs=3, seed=1)
    own, built_in = (each.fit("Species ~ .", iris).history() for each in (spec.set_args(loss=elbo), spec))
    assert_allclose(own, built_in, rtol=1e-5)


def test_another_loss_still_gives_prediction_intervals(faithful):
    spec = train_nn("regression", BAYES, loss="mse", epochs=30, learn_rate=0.05, seed=1)
    bounds = spec.fit("waiting ~ eruptions", faithful).predict(faithful, "pred_int")
    assert 0.92 < faithful["waiting"].between(*bounds.T.to_numpy()).mean() < 0.99


def test_a_plain_network_has_no_draws(faithful):
    fitted = train_nn("regression", epochs=1).fit("waiting ~ eruptions", faithful)
    with pytest.raises(ArgumentError, match="Bayesian"):
        fitted.predict(faithful, draws=10)
    with pytest.raises(ArgumentError, match="'numeric'"):
        fitted.predict(faithful, "pred_int")
