import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from salsify import (
    ArgumentError,
    ConvergenceWarning,
    TrainingError,
    linear_reg,
    logistic_reg,
    model_matrix,
    multinom_reg,
    poisson_reg,
)


@pytest.mark.parametrize(
    ("model", "formula"),
    [
        (linear_reg, "mpg ~ wt + factor(cyl) + I(2 * wt)"),
        (logistic_reg, "cbind(gear, carb) ~ wt + offset(drat)"),
        (poisson_reg, "carb ~ wt + factor(cyl)"),
        (multinom_reg, "cyl ~ drat"),
    ],
)
def test_a_run_that_arrives_has_newtons_table(mtcars, model, formula):
    descended = model().set_engine("torch", optimizer="lbfgs", epochs=10).fit(formula, mtcars, case_weights="gear")
    assert_frame_equal(descended.tidy(), model().fit(formula, mtcars, "gear").tidy(), rtol=1e-4, atol=1e-6)
    assert descended.coef(epoch=10).equals(descended.coef())


def test_a_step_is_on_the_mean_squared_error_of_the_predictors_as_given(mtcars):
    mtcars.loc[0, "wt"] = np.nan
    spec = linear_reg().set_engine("torch", optimizer="sgd", learn_rate=0.01, epochs=2)
    with pytest.warns(match="missing values"), pytest.warns(ConvergenceWarning, match="epochs"):
        fitted = spec.fit("mpg ~ wt", mtcars)
    x, y = model_matrix("~ wt", mtcars), mtcars["mpg"][1:]
    assert fitted.coef(epoch=0).tolist() == [0, 0]
    assert_allclose(fitted.coef(epoch=1), 0.01 * 2 * x.T @ y / 31)
    assert_allclose(fitted.history()["loss"], [((y - x @ fitted.coef(epoch=k)) ** 2).mean() for k in range(3)])
    assert fitted.tidy(conf_int=True)[["std.error", "p.value", "conf.low"]].isna().all(axis=None)


@pytest.mark.filterwarnings("ignore::salsify.ConvergenceWarning")
def test_the_seed_decides_the_batches(mroz):
    spec = logistic_reg().set_engine("torch", optimizer="adam", epochs=2, batch_size=47, seed=1)
    first, again, other = (spec.set_args(seed=seed).fit("lfp ~ k5 + wc", mroz).coef() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        ({"epochs": 10}, ArgumentError, "optimizer="),
        ({"optimizer": "sgd", "max_iter": 5}, ArgumentError, "epochs"),
        ({"optimizer": "adam", "momentum": 0.9}, ArgumentError, "momentum"),
        ({"optimizer": "SGD"}, ArgumentError, "Did you mean 'sgd'"),
        ({"optimizer": "sgd"}, TrainingError, r"(?s)not finite.*learn_rate"),
    ],
)
def test_mistakes_are_named(mtcars, args, error, message):
    with pytest.raises(error, match=message):
        linear_reg().set_engine("torch", **args).fit("mpg ~ hp", mtcars)


def test_a_newton_fit_has_no_epochs(mtcars):
    with pytest.raises(ArgumentError, match="optimizer"):
        linear_reg().fit("mpg ~ hp", mtcars).coef(epoch=1)
