import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from salsify import (
    ConvergenceWarning,
    Glm,
    LinearFit,
    SalsifyError,
    finalize_workflow,
    fit_resamples,
    linear_reg,
    logistic_reg,
    multinom_reg,
    poisson_reg,
    register_engine,
    rmse,
    tune,
    tune_grid,
    vfold_cv,
    workflow,
)

SPECS = {"gaussian": (linear_reg, lambda eta: eta), "binomial": (logistic_reg, expit), "poisson": (poisson_reg, np.exp)}


def simulated(family, n_rows, n_columns, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    mean = SPECS[family][1]((z[:, 0] - z[:, 1]) / 2)
    y = {"gaussian": rng.normal, "binomial": lambda p: rng.binomial(1, p), "poisson": rng.poisson}[family](mean)
    return pd.DataFrame(z * 10 ** rng.uniform(-3, 3, n_columns)).add_prefix("x"), y


@settings(max_examples=25)
@given(
    st.sampled_from(list(SPECS)),
    st.sampled_from([(200, 5), (40, 120)]),
    st.floats(-3, 0),
    st.sampled_from([0, 0.3, 1]),
    st.integers(0, 100),
)
def test_the_optimality_conditions_hold_also_with_more_columns_than_rows(family, shape, exponent, mixture, seed):
    (x, y), (model, mean), penalty = simulated(family, *shape, seed), SPECS[family], 10**exponent
    coef = model(penalty=penalty, mixture=mixture).fit_xy(x, y).coef().to_numpy()
    residuals, spreads = y - mean(coef[0] + x.to_numpy() @ coef[1:]), x.std(ddof=0).to_numpy()
    slopes, ridge = coef[1:] * spreads, penalty * (1 - mixture) / (y.std() if family == "gaussian" else 1)
    pull = residuals @ x.to_numpy() / spreads / len(y) - ridge * slopes
    assert abs(residuals.mean()) < 1e-7
    assert np.abs(pull).max() <= penalty * mixture + 1e-6
    assert pull[slopes != 0] == pytest.approx(penalty * mixture * np.sign(slopes[slopes != 0]), abs=1e-6)


@pytest.mark.parametrize("engine", ["statsmodels", "sklearn"])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(("penalty", "mixture"), [(0.02, 1), (0.1, 0.5), (0.1, 0), (5, 1)])
def test_engines_agree(engine, family, penalty, mixture):
    (x, y), spec = simulated(family, 150, 6, 1), SPECS[family][0](penalty=penalty, mixture=mixture)
    weights = np.arange(150) % 3 + 0.5
    expected = spec.fit_xy(x, y, weights).coef().to_numpy()
    assert spec.set_engine(engine).fit_xy(x, y, weights).coef().to_numpy() == pytest.approx(
        expected, rel=1e-4, abs=1e-9
    )


@pytest.mark.parametrize("mixture", [0, 0.5, 1])
def test_engines_agree_on_many_classes(mtcars, mixture):
    fits = [
        multinom_reg(engine=e, penalty=0.03, mixture=mixture).fit("factor(gear) ~ wt + qsec + hp", mtcars)
        for e in ("torch", "sklearn")
    ]
    assert fits[1].coef().to_numpy() == pytest.approx(fits[0].coef().to_numpy(), rel=1e-4, abs=1e-7)


def test_a_path_gives_each_penalty_the_fit_it_has_alone(mtcars):
    folds, penalties = vfold_cv(mtcars, v=3, seed=1), [0.001, 0.3, 10]
    flow = lambda penalty: workflow("mpg ~ wt + hp + factor(cyl)", linear_reg(penalty=penalty, mixture=0.8))  # noqa: E731
    together = tune_grid(flow(tune()), folds, pd.DataFrame({"penalty": penalties}), rmse).collect_metrics()["mean"]
    alone = [fit_resamples(flow(penalty), folds, rmse).collect_metrics()["mean"][0] for penalty in penalties]
    assert together.tolist() == pytest.approx(alone, rel=1e-8)


@pytest.mark.parametrize(("family", "is_separable"), [("binomial", False), ("binomial", True), ("poisson", False)])
def test_a_long_path_on_many_rows_gives_each_penalty_the_fit_it_has_alone(family, is_separable):
    x, y = simulated(family, 3000, 35, 2)
    data = x.assign(
        y=(x["x0"] > 0) * 1 if is_separable else y, w=np.arange(3000) % 4 + 0.5, shift=np.sin(np.arange(3000))
    )
    flow = workflow("y ~ . - shift + offset(shift)", SPECS[family][0](penalty=tune(), mixture=0.9)).add_case_weights(
        "w"
    )
    folds, grid = vfold_cv(data, v=5, seed=1)[:1], pd.DataFrame({"penalty": np.geomspace(1e-5, 1, 12)})
    for _, row in tune_grid(flow, folds, grid, extract=lambda fitted: fitted).collect_extracts()[::3].iterrows():
        alone = finalize_workflow(flow, row[["penalty"]]).fit(folds[0].analysis())
        assert row[".extracts"].coef().to_numpy() == pytest.approx(alone.coef().to_numpy(), rel=1e-5, abs=1e-5)
        assert row[".extracts"].glance()["deviance"][0] == pytest.approx(alone.glance()["deviance"][0], rel=1e-6)


def test_an_engine_that_stops_short_is_caught(mtcars):
    register_engine(
        "idle",
        Glm,
        fit=lambda design, problem: LinearFit(coef=np.zeros(design.n_columns)),
        supports={"penalty", "lasso"},
    )
    with pytest.warns(ConvergenceWarning, match="not at the optimum"):
        linear_reg(engine="idle", penalty=0.1).fit("mpg ~ wt", mtcars)


def test_an_engine_that_cannot_names_one_that_can(mtcars):
    with pytest.raises(SalsifyError, match="torch"):
        poisson_reg(engine="sklearn", penalty=0.1, mixture=1).fit("carb ~ wt", mtcars)


def test_the_path_is_drawn_and_there_are_no_intervals(mtcars):
    fitted = linear_reg(penalty=0.5).fit("mpg ~ wt + hp + qsec", mtcars)
    assert set(fitted.autoplot().data["term"]) == {"wt", "hp", "qsec"}
    with pytest.raises(SalsifyError, match="int_pctl"):
        fitted.tidy(conf_int=True)
