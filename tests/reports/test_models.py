"""Comparing different models."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import salsify as sf

MODELS = {"mean": sf.null_model(mode="regression"), "line": sf.linear_reg()}
FLOW = sf.workflow("y ~ x + g")


def simulated(n_rows=200, slope=2.0, seed=1):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=n_rows), "g": rng.choice(["a", "b"], n_rows)})
    return data.assign(y=slope * (data["x"] - (data["g"] == "b") / 2) + rng.normal(size=n_rows))


def test_the_best_model_leads_with_nadeau_and_bengios_interval():
    comparison = sf.compare_engines(FLOW, sf.vfold_cv(simulated(), v=5, seed=1), MODELS, sf.rmse)
    assert str(comparison).startswith("line predicts best, and the gap is real.")
    scores = comparison.collect_metrics(summarize=False).pivot_table(".estimate", "id", "engine")
    gaps = scores["mean"] - scores["line"]
    expected = stats.t.interval(0.95, 4, gaps.mean(), gaps.std() * np.sqrt(1 / 5 + 40 / 160))
    assert_allclose(comparison.rank_results().iloc[1][["conf.low", "conf.high"]].astype(float), expected)
    assert_allclose(-comparison.collect_metrics(corrected=True)["conf.high"][1], expected[0])


def test_a_gap_within_the_noise_is_not_called_real():
    comparison = sf.compare_engines(FLOW, sf.vfold_cv(simulated(slope=0), v=5, seed=1), MODELS, sf.rmse)
    assert "could be chance" in comparison.verdict().splitlines()[0]


def test_training_rows_rank_nothing():
    comparison = sf.compare_engines(FLOW, simulated(), MODELS, sf.rmse)
    assert "cannot say which predicts best" in comparison.verdict()
    with pytest.raises(sf.ArgumentError, match="held-out"):
        comparison.rank_results()


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_the_jackknife_of_a_mean_is_the_paired_t_test(seed):
    data = simulated(60, seed=seed)
    split = sf.make_splits(data[:40], assessment=data[40:])
    row = sf.compare_engines(FLOW, split, MODELS, sf.mae).rank_results().iloc[1]
    errors = {
        name: spec.fit("y ~ x + g", data[:40]).augment(data[40:])[".resid"].abs() for name, spec in MODELS.items()
    }
    worse = errors.pop(row["model"])
    assert_allclose([row["conf.low"], row["conf.high"]], stats.ttest_rel(worse, *errors.values()).confidence_interval())


def test_models_are_ranked_on_the_rows_that_all_predict():
    data = simulated()
    data.loc[190:, ["x", "y"]] = np.nan, 100.0
    split = sf.make_splits(data[:150], assessment=data[150:])
    comparison = sf.compare_engines(FLOW, split, MODELS, sf.mae)
    assert "leaves out 10 held-out rows" in comparison.verdict()
    assert comparison.rank_results()["mean"][1] == pytest.approx(
        (data["y"][150:190] - data["y"][:150].mean()).abs().mean()
    )


def test_effects_are_partial_dependence_through_the_recipe():
    data = simulated()
    steps = sf.recipe("y ~ x + g", data).step_normalize("x").step_dummy("g")
    comparison = sf.compare_engines(sf.workflow(steps), data, MODELS, sf.rmse)
    drawn = comparison.autoplot("effects").data.query("engine == 'line'")
    fitted = sf.linear_reg().fit("y ~ x + g", data)
    for name, part in drawn.groupby("predictor", observed=True):
        values = part["value"].astype(float if name == "x" else str).tolist()
        assert_allclose(part["estimate"], fitted.avg_predictions(variables={name: values})["estimate"])


def test_the_main_predictor_is_found_among_many():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(300, 40))).add_prefix("x")
    data["y"] = 3 * data["x31"] ** 2 + rng.normal(size=300)
    models = {"line": sf.linear_reg(penalty=0.5), "tree": sf.decision_tree(mode="regression")}
    assert "depend most on x31" in sf.compare_engines(sf.workflow("y ~ ."), data, models, sf.rmse).verdict()


def test_calibration_is_of_the_held_out_probabilities(mroz, tmp_path):
    split, models = sf.initial_split(mroz, seed=1), {"$a$": sf.logistic_reg(), "<b>": sf.logistic_reg(penalty=0.08)}
    comparison = sf.compare_engines(sf.workflow("lfp ~ k5 + inc"), split, models)
    held_out = models["$a$"].fit("lfp ~ k5 + inc", split.training()).augment(split.testing())
    tenths = held_out.assign(no=held_out["lfp"] == "no").groupby(pd.qcut(held_out[".pred_no"], 10), observed=True)
    bins = comparison.autoplot("calibration").data.query("model == '$a$'")
    assert_allclose(bins[["predicted", "observed"]], tenths[[".pred_no", "no"]].mean())

    page = comparison.to_html(tmp_path / "models.html", title="<i>Work").read_text(encoding="utf-8")
    assert page.index('id="ranking"') < page.index('id="calibration"') < page.index('id="effects"')
    assert "<b>" not in page
    assert "<h1>&lt;i&gt;Work</h1>" in page


def test_a_tie_is_no_lead(mroz):
    models = {"logit": sf.logistic_reg(), "probit": sf.logistic_reg().set_engine("torch", link="probit")}
    comparison = sf.compare_engines(sf.workflow("lfp ~ age"), sf.initial_split(mroz, seed=1), models)
    assert comparison.verdict().startswith("logit and probit have the same roc_auc.")
