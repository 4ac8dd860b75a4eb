import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import ttest_rel

from salsify import (
    ArgumentError,
    ColumnError,
    EngineError,
    MissingRowsWarning,
    SalsifyError,
    boost_tree,
    bootstraps,
    compare_engines,
    fit_resamples,
    initial_split,
    initial_validation_split,
    linear_reg,
    logistic_reg,
    make_splits,
    mlp,
    multinom_reg,
    numeric_metric,
    recipe,
    rmse,
    tune,
    vfold_cv,
    workflow,
)
from tests.test_published import CONFLICT

ENGINES = ["torch", "statsmodels", "sklearn"]
CARS = workflow("mpg ~ wt + hp", linear_reg())


def test_every_engine_runs_and_the_verdict_comes_first(mtcars):
    comparison = compare_engines(CARS, mtcars)
    assert str(comparison).startswith("torch, statsmodels and sklearn agree to 1")
    assert f"{comparison.timings().set_index('engine')['fit'].idxmin()} is fastest" in comparison.verdict()
    assert "training-set figures" in str(comparison)
    assert set(comparison.collect_metrics()["set"]) == {"training"}
    assert comparison.tidy()["engine"].unique().tolist() == ENGINES
    assert_allclose(comparison.tidy("wide").set_index("term")[ENGINES].T, [CARS.fit(mtcars).coef()] * 3)


@pytest.mark.skipif(not (CONFLICT / "conflict_train.csv").exists(), reason="the conflict data is not here")
def test_five_thousand_epochs_have_not_caught_up():
    train, test = (pd.read_csv(CONFLICT / f"conflict_{part}.csv") for part in ("train", "test"))
    sgd = logistic_reg().set_engine("torch", optimizer="sgd", learn_rate=0.00075, epochs=5_000)
    engines = {"sgd": sgd} | {name: name for name in ENGINES}
    comparison = compare_engines(workflow("cv ~ .", logistic_reg()), make_splits(train, assessment=test), engines)
    assert comparison.verdict().startswith("torch, statsmodels and sklearn agree")
    assert "sgd differs from torch because it has not converged" in comparison.verdict()
    accuracy = comparison.collect_metrics().query("`.metric` == 'accuracy'")["mean"]
    assert accuracy.round(4).tolist() == [0.9217, 0.9317, 0.9317, 0.9317]


def test_the_gaps_are_those_between_separate_fits(mroz):
    specs = {"plain": logistic_reg(), "lasso": logistic_reg(penalty=0.05)}
    split = initial_split(mroz, seed=1)
    comparison = compare_engines(workflow("lfp ~ k5 + age + inc"), split, specs)
    plain, lasso = (spec.fit("lfp ~ k5 + age + inc", split.training()) for spec in specs.values())
    ours, theirs = plain.augment(split.testing()), lasso.augment(split.testing())
    row = comparison.agreement().iloc[0]
    assert row["coef_gap"] == pytest.approx((plain.coef() - lasso.coef()).abs().max())
    assert row["pred_gap"] == pytest.approx((ours[".pred_yes"] - theirs[".pred_yes"]).abs().max())
    assert row["same_class"] == pytest.approx((ours[".pred_class"] == theirs[".pred_class"]).mean())
    assert not row["agree"]
    assert "different model: penalty=0.05 against None" in comparison.verdict()


def test_differences_are_paired_by_resample(mtcars):
    folds, specs = bootstraps(mtcars, times=5, apparent=True, seed=1), [linear_reg(), linear_reg(penalty=1)]
    comparison = compare_engines(CARS, folds, dict(zip("ab", specs, strict=True)), metrics=rmse)
    first, second = (
        fit_resamples(CARS.update_model(spec), folds[:5], rmse).collect_metrics(summarize=False)[".estimate"]
        for spec in specs
    )
    row = comparison.collect_metrics(conf_level=0.9).iloc[1]
    assert_allclose([row["mean"], row["diff"]], [second.mean(), (second - first).mean()])
    assert_allclose([row["conf.low"], row["conf.high"]], ttest_rel(second, first).confidence_interval(0.9))
    assert_allclose(comparison.tidy("wide")["a"], CARS.fit(mtcars).coef())


def test_the_testing_rows_of_a_three_way_split_are_not_used(mtcars):
    split = initial_validation_split(pl.from_pandas(mtcars), seed=1)
    found = compare_engines(CARS, split, ["sklearn"], rmse).collect_metrics()
    assert_allclose(found["mean"], CARS.fit(split.training()).metrics(split.validation(), rmse)[".estimate"])


def test_a_random_step_gives_every_engine_the_same_rows(mtcars):
    noise = np.random.default_rng(1)
    steps = recipe("mpg ~ wt", mtcars).step_mutate(wt=lambda data: data["wt"] + noise.normal(size=len(data)))
    assert compare_engines(workflow(steps, linear_reg()), vfold_cv(mtcars, v=2, seed=1)).agreement()["agree"].all()


def test_an_engine_that_cannot_is_told_of_and_the_rest_go_on(mtcars):
    comparison = compare_engines(workflow("am ~ wt + offset(hp / 100)", logistic_reg()), mtcars)
    assert comparison.timings()["status"].tolist() == ["ok", "ok", "failed"]
    assert "offset" in comparison.timings()["reason"][2]
    assert comparison.verdict().startswith("torch and statsmodels agree")
    assert "sklearn could not run" in comparison.verdict()


def test_a_failure_on_one_resample_leaves_the_others(mtcars):
    @numeric_metric(direction="minimize")
    def fussy(truth, estimate, weights):
        if truth.max() == mtcars["mpg"].max():
            raise RuntimeError("too thrifty")
        return np.average(estimate, weights=weights)

    comparison = compare_engines(CARS, vfold_cv(mtcars, v=4, seed=1), ENGINES[:2], fussy)
    assert comparison.collect_metrics()["n"].tolist() == [3, 3]
    assert "torch and statsmodels failed on 1 of 4 resamples" in comparison.verdict()
    assert set(comparison.collect_notes()["note"]) == {"RuntimeError: too thrifty"}


def test_separation_is_told_even_where_engines_agree(iris):
    assert "separation" in compare_engines(workflow("Species ~ .", logistic_reg()), iris[:100]).verdict()


def test_dropped_rows_are_warned_of_once(penguins):
    with pytest.warns(MissingRowsWarning) as caught:
        compare_engines(workflow("body_mass_g ~ sex", linear_reg()), penguins)
    assert len(caught) == 1


def test_networks_differ_by_chance_and_a_seed_repeats_them(iris):
    flow, folds = (
        workflow("Species ~ .", mlp(mode="classification", epochs=40, learn_rate=0.1)),
        vfold_cv(iris, v=2, seed=1),
    )
    first, again = (compare_engines(flow, folds, seed=3) for _ in range(2))
    assert "random model" in first.verdict()
    pd.testing.assert_frame_equal(first.collect_metrics(), again.collect_metrics())
    with pytest.raises(ArgumentError, match="no coefficients"):
        first.tidy()


def test_workers_change_nothing(mtcars):
    folds = vfold_cv(mtcars, v=3, seed=1)
    alone, shared = (compare_engines(CARS, folds, ["sklearn"], n_jobs=n).collect_metrics() for n in (None, 2))
    pd.testing.assert_frame_equal(alone, shared)


@settings(max_examples=10)
@given(st.integers(-8, 8), st.integers(-8, 8))
def test_units_change_no_verdict(x_power, y_power):
    x, noise = np.random.default_rng(1).normal(size=(2, 30))
    data = pd.DataFrame({"x": x * 10.0**x_power, "y": (5 + x + noise) * 10.0**y_power})
    specs = {"a": linear_reg(), "b": linear_reg(engine="sklearn"), "c": linear_reg(penalty=10.0 ** (y_power - 3))}
    assert compare_engines(workflow("y ~ x"), data, specs).agreement()["agree"].tolist() == [True, False, False]


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x + I(2 * x)", "y ~ 0 + offset(x)"])
def test_exact_aliased_and_empty_fits_agree(formula):
    data = pd.DataFrame({"x": np.arange(9.0), "y": 2 * np.arange(9.0), "z": np.sin(np.arange(9))})
    assert compare_engines(workflow(formula, linear_reg()), data, metrics=rmse).agreement()["agree"].all()


def test_a_reference_is_allowed_its_rounding_and_no_more(mtcars, tmp_path):
    rounded = CARS.fit(mtcars).tidy().round(3)
    rounded[::-1].to_csv(tmp_path / "r.csv")
    comparison = compare_engines(CARS, mtcars, ["torch"], reference=tmp_path / "r.csv")
    assert comparison.verdict() == "The coefficients match the reference as far as it was rounded."
    assert comparison.tidy("wide")["reference"].tolist() == rounded["estimate"].tolist()

    rounded.loc[1, "estimate"] += 0.002
    assert "widest in wt: -3.876 against -3.878" in compare_engines(CARS, mtcars, reference=rounded).verdict()


def test_a_reference_with_other_errors_or_terms_differs(mtcars):
    table = CARS.fit(mtcars).tidy()
    wider = table.assign(**{"std.error": 1.05 * table["std.error"]})
    assert "standard errors are up to" in compare_engines(CARS, mtcars, ["torch"], reference=wider).verdict()
    verdict = compare_engines(CARS, mtcars, ["torch"], reference=table.replace({"hp": "power"})).verdict()
    assert "the reference has power. Only torch has hp. The terms that they share match." in verdict


def test_a_multinomial_reference_is_matched_by_class(mtcars):
    flow = workflow("gear ~ qsec", multinom_reg())
    reference = flow.fit(mtcars).tidy().astype({"y.level": int})[::-1]
    assert compare_engines(flow, mtcars, ["torch"], reference=reference).verdict().startswith("The coefficients match")


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"workflow": linear_reg()}, ArgumentError, "workflow"),
        ({"workflow": workflow("mpg ~ wtt", linear_reg())}, ColumnError, "Did you mean 'wt'"),
        ({"workflow": workflow("mpg ~ .", linear_reg(penalty=tune()))}, SalsifyError, "penalty"),
        ({"data": [1, 2]}, ArgumentError, "data"),
        ({"engines": "torch"}, ArgumentError, r"\['torch'\]"),
        ({"engines": []}, ArgumentError, "engines"),
        ({"engines": ["torch", "torch"]}, ArgumentError, "repeats"),
        ({"engines": ["sklern"]}, EngineError, "sklearn"),
        ({"engines": {"a": CARS}}, ArgumentError, "model"),
        ({"engines": {"a": linear_reg(), "b": logistic_reg()}}, ArgumentError, "one mode"),
        ({"reference": pd.DataFrame({"term": ["wt"], "estimat": [1]})}, ColumnError, "estimat"),
        ({"reference": pd.DataFrame({"term": ["wt"], "estimate": ["x"]})}, SalsifyError, "estimate"),
        ({"reference": pd.DataFrame({"term": ["wt", "wt"], "estimate": [1, 2]})}, SalsifyError, "repeats"),
        ({"reference": "absent.csv"}, SalsifyError, "absent.csv"),
        ({"title": 3}, ArgumentError, "title"),
        ({"n_jobs": 0}, ArgumentError, "n_jobs"),
        ({"metric": rmse}, ArgumentError, "metrics"),
    ],
)
def test_bad_calls_are_refused(mtcars, arguments, error, words):
    with pytest.raises(error, match=words):
        compare_engines(**{"workflow": CARS, "data": mtcars} | arguments)


def test_boosting_is_compared_by_its_predictions(mtcars, monkeypatch):
    pytest.importorskip("xgboost")
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    flow = workflow("mpg ~ .", boost_tree(mode="regression"))
    comparison = compare_engines(flow, vfold_cv(mtcars, v=3, seed=1), seed=1)
    assert "chance is not the cause" in comparison.verdict()
    assert "xgboost finds its bins" in comparison.verdict()
    assert comparison.agreement()[["coef_gap", "pred_gap"]].notna().to_numpy().tolist() == [[False, True]]
    with pytest.raises(ArgumentError, match="have none"):
        compare_engines(flow, mtcars, reference=CARS.fit(mtcars).tidy())

    monkeypatch.setitem(sys.modules, "xgboost", None)
    assert compare_engines(flow, mtcars).timings()["engine"].tolist() == ["sklearn"]


def test_every_engine_gets_the_link(mtcars):
    flow = workflow("am ~ wt", logistic_reg().set_engine("torch", link="probit"))
    assert_allclose(compare_engines(flow, mtcars).tidy("wide")["statsmodels"], flow.fit(mtcars).coef(), rtol=1e-6)
