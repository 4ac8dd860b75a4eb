"""The mode "quantile regression", through the public names."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import salsify as sf


def at(levels, spec=None):
    return (spec or sf.linear_reg()).set_mode("quantile regression", quantile_levels=levels)


def simulated(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    x, group = rng.uniform(0, 2, n_rows), rng.choice(["a", "b", "c"], n_rows, p=[0.6, 0.399, 0.001])
    outcomes = {
        "y": 100 + 5 * x + (1 + x) * rng.normal(size=n_rows),
        "heavy": x + rng.standard_cauchy(n_rows),
        "tied": rng.poisson(x),
    }
    return pd.DataFrame(outcomes | {"x": x, "group": group, "w": rng.lognormal(0, 1.5, n_rows)})


def assert_optimal(outcome, level, data):
    """The dual linear programme has the same value as the least loss."""
    fitted = at([level]).fit(f"{outcome} ~ x + group", data, case_weights="w")
    x, w = fitted.model_matrix().to_numpy(), data["w"].to_numpy()
    dual = linprog(-data[outcome], A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=np.outer(w, [level - 1, level]))
    loss = sf.pinball_loss(fitted.augment(data), outcome, case_weights="w")[".estimate"].item() * w.sum()
    assert loss == pytest.approx(-dual.fun, rel=1e-9)
    assert (fitted.residuals().abs() < 1e-9).sum() >= x.shape[1]


@settings(max_examples=25)
@given(st.sampled_from(["y", "heavy", "tied"]), st.floats(0.001, 0.999), st.integers(20, 200), st.integers(0, 999))
def test_the_fit_is_an_optimal_vertex(outcome, level, n_rows, seed):
    assert_optimal(outcome, level, simulated(n_rows, seed))


@pytest.mark.parametrize(("outcome", "level"), [("y", 0.02), ("heavy", 0.9), ("tied", 0.5)])
def test_it_stays_exact_when_most_rows_are_set_aside(outcome, level):
    assert_optimal(outcome, level, simulated(6000))


@pytest.mark.parametrize("engine", ["torch", "statsmodels", "sklearn"])
def test_units_and_an_offset_change_nothing(engine):
    data, spec = simulated(150), at([0.3, 0.7], sf.linear_reg(engine=engine))
    table = spec.fit("y ~ x", data).tidy()[["estimate", "std.error"]]
    for unit in (1e-9, 1e9):
        fitted = spec.fit("y ~ x + offset(w)", data.assign(y=(data["y"] + data["w"]) * unit, w=data["w"] * unit))
        np.testing.assert_allclose(fitted.tidy()[table.columns] / unit, table, rtol=1e-6)


def test_an_outlier_moves_nothing():
    data = simulated(300)
    further = data.assign(y=data["y"].mask(data["y"] == data["y"].max(), 1e14))
    np.testing.assert_allclose(at([0.4]).fit("y ~ x", further).coef(), at([0.4]).fit("y ~ x", data).coef())


def test_of_equally_good_fits_every_engine_gives_the_same():
    data = pd.DataFrame({"y": [1.0, 2.0, 4.0, 8.0]})
    fits = [at([0.5], sf.linear_reg(engine=e)).fit("y ~ 1", data) for e in ("torch", "statsmodels", "sklearn")]
    assert {round(fitted.coef().item(), 9) for fitted in fits} in ({2}, {4})
    assert "not unique" in str(fits[0])
    assert "not unique" not in str(at([0.6]).fit("y ~ 1", data))


def test_errors_do_not_follow_later_changes_to_the_frame():
    data = simulated(100)
    expected, fitted = at([0.5]).fit("y ~ x", data, "w").tidy(), at([0.5]).fit("y ~ x", data, "w")
    data.loc[:50, ["y", "x", "w"]] = 1.0
    pd.testing.assert_frame_equal(fitted.tidy(), expected)


def test_ties_that_leave_no_density_are_reported():
    fitted = at([0.1]).fit("tied ~ 1", simulated(300))
    with pytest.warns(sf.SalsifyWarning, match="no standard errors"):
        assert fitted.tidy()["std.error"].isna().all()


def test_a_linear_fit_is_a_whole_model():
    data, spec = simulated(200).eval("twice = 2 * x"), at([0.9, 0.1])
    fitted = spec.fit("y ~ x + twice", data)
    assert fitted.coef().isna().tolist() == [False, False, True] * 2
    assert fitted.glance()["tau"].tolist() == [0.1, 0.9]
    assert "tau = 0.9" in fitted.summary()
    assert fitted.autoplot().data["tau"].nunique() == 2
    flow = sf.workflow(sf.recipe("y ~ x", data).step_normalize("x"), spec)
    slopes = flow.fit(data).avg_slopes()
    np.testing.assert_allclose(slopes[["estimate", "std.error"]], fitted.tidy().query("term == 'x'").iloc[:, 1:3], 1e-4)
    assert "0.9" in sf.model_table({"fit": fitted}).to_markdown()
    assert "agree" in str(sf.compare_engines(flow, sf.vfold_cv(data, v=2, seed=1)))


def test_the_libraries_objects_predict_in_the_users_units():
    data = simulated(100)
    for engine, columns in (("sklearn", data[["x"]]), ("statsmodels", np.column_stack([np.ones(100), data["x"]]))):
        fitted = at([0.25], sf.linear_reg(engine=engine)).fit("y ~ x", data)
        np.testing.assert_allclose(fitted.extract_fit_engine()[0.25].predict(columns), fitted.predict(data).iloc[:, 0])


@pytest.mark.parametrize(
    "spec",
    [
        sf.boost_tree(trees=30, tree_depth=2, min_n=30, seed=1),
        sf.boost_tree(engine="xgboost", trees=30, tree_depth=2, min_n=30, seed=1),
        sf.boost_tree(engine="lightgbm", trees=60, tree_depth=2, min_n=30, seed=1),
        sf.train_nn(hidden_neurons=8, epochs=30, batch_size=200, learn_rate=0.03, seed=1),
    ],
    ids=["sklearn", "xgboost", "lightgbm", "network"],
)
def test_flexible_models_find_the_weighted_quantiles(spec):
    # The rows with almost no weight are far away.
    decoys = simulated(300, 2).assign(y=120, w=1e-6)
    fitted = at([0.1, 0.9], spec).fit("y ~ x", pd.concat([simulated(1500).assign(w=1), decoys]), case_weights="w")
    new = simulated(2000, 1)
    below = fitted.predict(new).gt(new["y"], axis=0).mean()
    assert below.to_dict() == pytest.approx({".pred_quantile_0.1": 0.1, ".pred_quantile_0.9": 0.9}, abs=0.04)
    exact = at([0.1, 0.9]).fit("y ~ x", new)
    assert fitted.metrics(new)[".estimate"].item() < 1.15 * exact.metrics(new)[".estimate"].item()
    assert fitted.predict(new[:0]).shape == (0, 2)


@pytest.mark.parametrize("engine", ["sklearn", "xgboost", "lightgbm"])
def test_boosted_quantiles_follow_the_outcomes_origin(engine):
    data, spec = simulated(200), at([0.8], sf.boost_tree(engine=engine, trees=3, seed=1))
    np.testing.assert_allclose(
        spec.fit("I(y + 1e9) ~ x", data).predict(data) - 1e9, spec.fit("y ~ x", data).predict(data), 1e-5
    )


def test_tuning_goes_by_the_pinball_loss():
    data, spec = simulated(200), at([0.2, 0.8], sf.boost_tree(trees=sf.tune(), tree_depth=1, seed=1))
    folds, grid = sf.vfold_cv(data, v=2, seed=1), pd.DataFrame({"trees": [1, 12]})
    tuned = sf.tune_grid(sf.workflow("y ~ x", spec), folds, grid=grid, save_pred=True)
    best = tuned.show_best().iloc[0]
    assert (best[".metric"], best["trees"]) == ("pinball_loss", 12)
    by_fold = sf.pinball_loss(tuned.collect_predictions().query("trees == 12").groupby("id"), "y")
    assert by_fold[".estimate"].mean() == pytest.approx(best["mean"])


def test_the_metric_reads_levels_from_names():
    data = pd.DataFrame({"y": [0, 10, np.nan], ".pred_quantile_0.1": [2, 2, 2], ".pred_quantile_0.5": [4, 4, 4]})
    assert sf.pinball_loss(data, "y")[".estimate"].item() == pytest.approx((1.8 + 0.8 + 2 + 3) / 4)
    assert sf.metric_set(sf.pinball_loss)(data, "y", ".pred_quantile_0.5")[".estimate"].item() == 2.5
    with pytest.raises(sf.SalsifyError, match="named for their levels"):
        sf.pinball_loss(data, "y", "y")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: at(None), "needs `quantile_levels`"),
        (lambda: at([0, 0.5]), "above 0 and below 1"),
        (lambda: at([0.5], sf.linear_reg(penalty=0.1)), "no penalty"),
        (lambda: at([0.5], sf.train_nn(loss="mae")), "Leave out `loss`"),
        (lambda: at([0.5], sf.boost_tree().set_engine("sklearn", loss="poisson")).translate(), "mode sets 'loss'"),
        (lambda: at([0.5]).fit("y ~ x", simulated(50)).tidy(vcov="HC1"), "nid"),
        (lambda: at([0.5]).fit("y ~ x", simulated(50)).anova(), "type=2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sf.SalsifyError, match=message):
        call()
