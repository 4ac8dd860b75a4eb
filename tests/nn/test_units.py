from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn
from torch.nn import functional

from salsify import BayesLinear, nn_arch, poisson_reg, train_nn

EXACT = train_nn("regression", optimizer="lbfgs", learn_rate=1, batch_size=1000, epochs=5, seed=1)
ON_THE_LOG = [nn.PoissonNLLLoss(), functional.poisson_nll_loss, lambda out, y: out.exp() - y * out]
ON_THE_MEAN = [
    nn.PoissonNLLLoss(log_input=False),
    partial(functional.poisson_nll_loss, log_input=False),
    lambda out, y: out - y * out.log(),
]


@pytest.mark.parametrize(
    ("loss", "last"), [*((loss, None) for loss in ON_THE_LOG), *((loss, torch.exp) for loss in ON_THE_MEAN)]
)
def test_a_poisson_loss_gives_the_poisson_regression_however_it_is_written(warpbreaks, loss, last):
    spec = EXACT.set_args(loss=loss, arch=nn_arch(after_output_transform=last))
    got, expected = (each.fit("breaks ~ .", warpbreaks).predict(warpbreaks) for each in (spec, poisson_reg()))
    assert_allclose(got, expected, rtol=3e-3)


@pytest.mark.parametrize("loss", ON_THE_MEAN)
def test_a_linear_output_can_be_the_poisson_mean(warpbreaks, loss):
    spec = train_nn("regression", loss=loss, batch_size=54, epochs=150, learn_rate=0.05, seed=1)
    means = warpbreaks.groupby("tension", observed=True)["breaks"].transform("mean")
    assert_allclose(spec.fit("breaks ~ tension", warpbreaks).predict(warpbreaks)[".pred"], means, rtol=1e-2)


@pytest.mark.parametrize("loss", ON_THE_MEAN)
def test_a_mean_stays_positive_where_the_counts_are_zero(faithful, loss):
    data = faithful.assign(waiting=(faithful["waiting"] - 70).clip(lower=0))
    spec = train_nn("regression", hidden_neurons=8, loss=loss, epochs=30, learn_rate=0.03, seed=1)
    predicted = spec.fit("waiting ~ .", data).predict(data)[".pred"]
    assert 0 < predicted.min() < 0.5
    assert predicted.mean() == pytest.approx(data["waiting"].mean(), rel=0.1)


def test_a_quantile_loss_sees_a_large_outcome_as_it_is_and_reaches_it(faithful):
    data, seen = faithful.assign(waiting=faithful["waiting"] * 1e4), set()

    def pinball(output, target):
        seen.update(target.flatten().tolist())
        return torch.maximum(0.9 * (target - output), 0.1 * (output - target))

    fitted = train_nn("regression", loss=pinball, epochs=30, learn_rate=0.03, seed=1).fit("waiting ~ .", data)
    assert seen == set(data["waiting"])
    assert (fitted.augment(data)[".resid"] < 0).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("last", [None, lambda output: output[:, 0]])
def test_a_hand_written_squared_error_predicts_as_the_named_one(faithful, last):
    spec = train_nn("regression", nn_arch(after_output_transform=last), hidden_neurons=4, epochs=3, seed=1)
    own, named = (each.fit("waiting ~ .", faithful) for each in (spec.set_args(loss=lambda o, y: (o - y) ** 2), spec))
    assert_allclose(own.predict(faithful), named.predict(faithful), rtol=1e-4)
    assert_allclose(own.history()["loss"], named.history()["loss"] * faithful["waiting"].var(ddof=0), rtol=1e-4)


def test_the_users_bounds_on_the_output_hold(faithful):
    arch = nn_arch(after_output_transform=lambda output: 60 + 20 * output.sigmoid())
    fitted = EXACT.set_args(arch=arch, loss=nn.HuberLoss(delta=5)).fit("waiting ~ .", faithful)
    assert_allclose(fitted.predict(faithful)[".pred"].agg(["min", "max"]), [60, 80], atol=0.1)


def test_another_link_is_not_taken_for_the_logarithm(faithful):
    fitted = EXACT.set_args(loss=lambda out, y: (out - y.log1p()) ** 2).fit("eruptions ~ waiting", faithful)
    assert fitted.predict(faithful)[".pred"].mean() == pytest.approx(np.log1p(faithful["eruptions"]).mean(), rel=1e-3)


def test_intervals_are_in_the_outcomes_units(faithful):
    spec = train_nn("regression", nn_arch(BayesLinear), loss=nn.HuberLoss(delta=9), epochs=30, learn_rate=0.03, seed=1)
    bounds = spec.fit("waiting ~ .", faithful).predict(faithful, "pred_int")
    assert 0.92 < faithful["waiting"].between(*bounds.T.to_numpy()).mean() < 0.99
