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
    MissingRowsWarning,
    SalsifyError,
    finalize_workflow,
    fit_resamples,
    linear_reg,
    load_fit,
    logistic_reg,
    multinom_reg,
    poisson_reg,
    register_engine,
    rmse,
    save_fit,
    tune,
    tune_grid,
    vfold_cv,
    workflow,
)
from salsify.glm import full_matrix
from salsify.glm.polish import polished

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


def test_a_fit_is_solved_again_at_another_penalty(mtcars, tmp_path):
    data = mtcars.assign(hp=mtcars["hp"].mask(mtcars["hp"] > 300))
    flow = lambda penalty: workflow("mpg ~ wt + hp + qsec", linear_reg(penalty=penalty, mixture=0.5))  # noqa: E731
    with pytest.warns(MissingRowsWarning):
        fitted, wanted = flow(2).fit(data), flow(0.1).fit(data)
    pd.testing.assert_frame_equal(fitted.tidy(penalty=0.1), wanted.tidy())
    pd.testing.assert_frame_equal(fitted.augment(mtcars, penalty=0.1), wanted.augment(mtcars))
    pd.testing.assert_frame_equal(fitted.metrics(mtcars, penalty=0.1), wanted.metrics(mtcars))
    with pytest.raises(SalsifyError, match="penalty"):
        fitted.predict(mtcars, penalty=[0.1, 1])
    with pytest.raises(SalsifyError, match="penalty"):
        linear_reg().fit("mpg ~ wt", mtcars).predict(mtcars, penalty=1)
    save_fit(fitted, tmp_path / "fit")
    with pytest.raises(SalsifyError, match="Fit the model at that penalty"):
        load_fit(tmp_path / "fit").tidy(penalty=0.1)


def test_engines_agree_on_penalty_factors_or_refuse_them(mtcars):
    def coef(engine):
        spec = linear_reg(penalty=0.5, mixture=0.7).set_engine(engine, penalty_factor=[0, np.inf, 2, 1])
        return spec.fit("mpg ~ qsec + hp + wt + drat", mtcars).coef().to_numpy()

    assert coef("torch")[2] == 0
    assert coef("statsmodels") == pytest.approx(coef("torch"), rel=1e-5)
    with pytest.raises(SalsifyError, match=r"(?s)penalty_factor.*torch"):
        coef("sklearn")


@pytest.mark.parametrize(
    ("penalty", "factor"),
    [(1, [1, -1]), (1, [0, 0]), (1, 2), (1, [1, np.nan]), (1, ["1", "2"]), (1, [1]), (None, [1, 1])],
)
def test_a_bad_penalty_factor_is_named(mtcars, penalty, factor):
    with pytest.raises(SalsifyError, match="penalty_factor"):
        linear_reg(penalty=penalty).set_engine("torch", penalty_factor=factor).fit("mpg ~ wt + hp", mtcars)


def test_a_long_path_on_many_rows_is_finished_by_shared_sweeps(monkeypatch):
    finished = []
    monkeypatch.setattr(full_matrix, "polished", lambda *args: finished.extend(polished(*args)) or finished)
    x, y = simulated("binomial", 3000, 35, 2)
    flow, grid = workflow("y ~ .", logistic_reg(penalty=tune())), pd.DataFrame({"penalty": np.geomspace(1e-4, 0.1, 12)})
    tune_grid(flow, vfold_cv(x.assign(y=y), v=5, seed=1)[:1], grid)
    assert len(finished) == 12
    assert None not in finished
