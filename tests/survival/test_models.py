"""Survival models as whole models: boosting and networks, tuning, saving, printing and plots."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import salsify as sf

MODE, FORMULA = "censored regression", "Surv(time, status) ~ karno + celltype"
COX = sf.proportional_hazards()


def curved(n_rows, seed):
    """A risk that is high at both ends of x, which a linear model cannot see."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, n_rows)
    ends, leaves = rng.exponential(np.exp(-(x**2))), rng.exponential(2, n_rows)
    return pd.DataFrame({"x": x, "time": np.minimum(ends, leaves), "status": ends < leaves})


@pytest.mark.parametrize(
    "spec",
    [
        sf.boost_tree(MODE, trees=40, tree_depth=2, learn_rate=0.2).set_engine("xgboost"),
        sf.train_nn(mode=MODE, hidden_neurons=[16], epochs=25, batch_size=250, learn_rate=0.03, seed=1),
    ],
    ids=["boosting", "network"],
)
def test_a_flexible_model_comes_close_to_the_true_one(spec):
    training, new = curved(1_000, 1), curved(1_000, 2)
    scores = sf.metric_set(sf.brier_survival, sf.concordance_survival)
    found, true = (
        model.fit(f"Surv(time, status) ~ {terms}", training).metrics(new, scores, eval_time=[0.1, 0.5])[".estimate"]
        for model, terms in ((spec, "x"), (COX, "I(x^2)"))
    )
    np.testing.assert_allclose(found, true, atol=0.012)


def test_a_network_with_no_hidden_layer_is_the_cox_model(heart):
    formula, data = "Surv(start, stop, event) ~ age + year + strata(surgery)", heart.assign(w=1 + heart["id"] % 3)
    network = sf.train_nn(mode=MODE, epochs=15, batch_size=len(data), optimizer="lbfgs", learn_rate=1, seed=1)
    found, expected = (spec.fit(formula, data, "w").predict(data, "survival", eval_time=100) for spec in (network, COX))
    pd.testing.assert_frame_equal(found, expected, atol=1e-3)


@pytest.mark.parametrize("engine", ["torch", "statsmodels"])
@pytest.mark.parametrize("term", ["I(status == 0)", "I(-time)"])
def test_a_coefficient_that_runs_to_infinity_is_named(veteran, engine, term):
    with pytest.warns(sf.SeparationWarning, match=r"estimates of I\("):
        sf.proportional_hazards(engine=engine).fit(f"Surv(time, status) ~ {term}", veteran)


def test_a_fit_that_is_cut_short_warns_and_has_no_errors(veteran):
    for spec in (COX.set_engine("statsmodels", maxiter=1), sf.survival_reg().set_engine("torch", max_iter=1)):
        with pytest.warns(sf.ConvergenceWarning):
            assert spec.fit(FORMULA, veteran).tidy()["std.error"].isna().all()


def test_a_new_stratum_has_a_linear_predictor_and_no_curve(veteran):
    fitted = COX.fit("Surv(time, status) ~ age + strata(celltype)", veteran)
    new = veteran[:3].assign(celltype=["other", None, "adeno"])
    with pytest.warns(sf.NewLevelWarning, match="other"):
        assert fitted.predict(new)[".pred_time"].isna().tolist() == [True, True, False]
    assert fitted.predict(new, type="linear_pred").notna().all(axis=None)


def test_polars_and_empty_frames(veteran):
    fitted = COX.fit(FORMULA, pl.from_pandas(veteran))
    scored = fitted.augment(pl.from_pandas(veteran), eval_time=[30])
    expected = fitted.metrics(veteran, sf.brier_survival, eval_time=30)
    pd.testing.assert_frame_equal(sf.brier_survival(scored, "Surv(time, status)"), expected)
    assert fitted.augment(veteran[:0], eval_time=[30]).columns.tolist() == scored.columns


def test_the_engines_own_object_is_on_the_users_columns(veteran):
    fitted = sf.proportional_hazards(engine="statsmodels").fit(FORMULA, veteran)
    results, table = fitted.extract_fit_engine(), fitted.tidy()
    assert results.model.exog_names == table["term"].tolist()
    np.testing.assert_allclose([results.params, results.bse], table[["estimate", "std.error"]].T, rtol=1e-6)
    layer = COX.fit(FORMULA, veteran).extract_fit_engine()
    np.testing.assert_allclose(layer.weight.detach()[0], table["estimate"], rtol=1e-6)


def test_a_loaded_fit_scores_and_summarises(veteran, tmp_path):
    fitted = COX.fit(FORMULA, veteran)
    sf.save_fit(fitted, tmp_path / "cox")
    loaded = sf.load_fit(tmp_path / "cox")
    pd.testing.assert_frame_equal(loaded.metrics(veteran, eval_time=90), fitted.metrics(veteran, eval_time=90))
    assert loaded.summary() == fitted.summary()
    with pytest.raises(sf.DataError, match="training rows"):
        loaded.cox_zph()


def test_saved_predictions_score_as_the_resamples_did(veteran):
    folds = sf.vfold_cv(veteran, v=3, seed=1)
    results = sf.fit_resamples(sf.workflow(FORMULA, COX), folds, eval_time=[30, 90], save_pred=True)
    again = sf.brier_survival(results.collect_predictions().groupby("id"), "Surv(time, status)")
    np.testing.assert_allclose(again.groupby(".eval_time")[".estimate"].mean(), results.collect_metrics()["mean"])


def test_sets_grids_and_comparisons_take_eval_time(veteran):
    folds = sf.vfold_cv(veteran, v=2, seed=1)
    flows = sf.workflow_set({"few": FORMULA}, {"cox": COX, "aft": sf.survival_reg(dist=sf.tune())})
    ranked = flows.workflow_map(resamples=folds, eval_time=[30, 90]).rank_results()
    assert ranked.groupby("wflow_id").size().to_dict() == {"few_aft": 8, "few_cox": 2}
    comparison = sf.compare_engines(sf.workflow(FORMULA, COX), folds, eval_time=[30, 90])
    assert "torch and statsmodels agree" in str(comparison)
    assert set(comparison.autoplot("predictions").data["level"]) == {"event: by 30", "event: by 90"}


def test_importance_needs_no_eval_time(veteran):
    fitted = sf.survival_reg().fit(FORMULA, veteran)
    assert fitted.vi("permute", veteran, seed=1)["Variable"].tolist() == ["karno", "celltype"]
    assert "Log(scale)" not in fitted.vi()["Variable"].tolist()


def test_printouts_have_rs_figures(veteran):
    assert "Likelihood ratio test = 59.37 on 4 df" in COX.fit(FORMULA, veteran).summary()
    assert "Weibull distribution. Scale = 0.9378" in str(sf.survival_reg().fit(FORMULA, veteran))
    assert "Chisq = 25.4 on 3 df" in str(sf.survdiff("Surv(time, status) ~ celltype", veteran))
    assert str(sf.survfit("Surv(time, status) ~ 1", veteran)).split()[-5:] == ["137", "128", "80.0", "52.0", "105"]


def test_the_curves_plot_counts_those_at_risk(veteran):
    plot = sf.survfit("Surv(time, status) ~ trt", veteran).autoplot(times=[0, 100, 800])
    texts = [text.get_text() for text in plot.draw().axes[0].texts]
    expected = [(veteran["time"][veteran["trt"] == arm] >= time).sum() for arm in (1, 2) for time in (0, 100, 800)]
    assert texts == ["Number at risk", *map(str, expected)]


def test_the_models_plots_draw(veteran):
    fitted = COX.fit("Surv(time, status) ~ karno + age", veteran)
    assert "hazard ratio" in fitted.autoplot().labels.y
    assert len(fitted.autoplot(type="cox_zph").draw().axes) == 2
    assert set(sf.proportional_hazards(penalty=0.1).fit(FORMULA, veteran).autoplot().data["term"]) > {"karno"}


@pytest.mark.parametrize("verb", ["predictions", "comparisons", "slopes", "avg_slopes"])
def test_every_effect_on_survival_warns_once_that_the_baseline_is_taken_as_known(veteran, verb):
    effects = getattr(COX.fit("Surv(time, status) ~ karno", veteran), verb)
    with pytest.warns(sf.SalsifyWarning, match="baseline hazard as known") as caught:
        effects(type="survival", eval_time=100)
    assert len(caught) == 1
    assert len(effects(type="risk"))
