import pickle

import pandas as pd
import polars as pl
import pytest

import salsify as sf


def test_a_fairness_metric_finds_its_column_through_a_recipe_that_drops_it(mroz):
    fitted = sf.workflow(sf.recipe("lfp ~ k5 + wc", mroz).step_dummy("wc"), sf.logistic_reg()).fit(mroz)
    fair = sf.metric_set(sf.demographic_parity("wc"), sf.demographic_parity("hc"))
    shares = fitted.augment(mroz).assign(no=lambda rows: rows[".pred_class"] == "no")
    expected = [abs(shares.groupby(by)["no"].mean().diff().iloc[1]) for by in ("wc", "hc")]
    table = fitted.metrics(pl.from_pandas(mroz), fair)
    assert table[".by"].tolist() == ["wc", "hc"]
    assert table[".estimate"].tolist() == pytest.approx(expected)


def test_frequency_weights_score_as_repeated_rows_do_also_after_saving(mtcars, tmp_path):
    flow = sf.workflow("mpg ~ wt", sf.linear_reg()).add_case_weights(sf.frequency_weights("carb"))
    sf.save_fit(fitted := flow.fit(mtcars), tmp_path / "fit.zip")
    repeated = mtcars.loc[mtcars.index.repeat(mtcars["carb"])].drop(columns="carb")
    for fit in (fitted, sf.load_fit(tmp_path / "fit.zip")):
        assert fit.metrics(mtcars)[".estimate"].tolist() == pytest.approx(fit.metrics(repeated)[".estimate"].tolist())


def test_a_tweak_leaves_the_original_alone():
    wide = sf.metric_tweak("wide", sf.huber_loss, delta=10)
    rows = pl.DataFrame({"y": [0.0], "guess": [4.0]})
    assert sf.metric_set(sf.huber_loss, wide)(rows, "y", "guess")[".estimate"].tolist() == [3.5, 8]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.rmse_vec([1, 2], [1]), "`truth` has 2 values"),
        (lambda: sf.rmse_vec([1, 2], [[1, 2], [3, 4]]), "must be a vector"),
        (lambda: sf.metric_tweak("f2", sf.f_meas, betta=2), "Did you mean 'beta'"),
        (lambda: sf.equalized_odds(sf.sens), "column of groups"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sf.SalsifyError, match=message):
        call()


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"truth": ["a"], "estimate": ["c"], "cost": [1]}, "has 'c'"),
        ({"truth": ["a", "a"], "estimate": ["b", "b"], "cost": [1, 2]}, "repeats"),
        ({"truth": ["a"], "estimate": ["b"], "cost": [float("nan")]}, "lacks a cost"),
    ],
)
def test_a_table_of_costs_must_speak_of_the_classes(costs, message):
    with pytest.raises(sf.ArgumentError, match=message):
        sf.classification_cost_vec(["a", "b"], [0.8, 0.3], costs=pd.DataFrame(costs))


def test_metrics_with_a_table_or_a_fixed_average_can_be_tuned_for(mtcars):
    costs = pd.DataFrame({"truth": [1], "estimate": [0], "cost": [2.0]})
    chosen = sf.metric_set(sf.metric_tweak("missed", sf.classification_cost, costs=costs), sf.roc_aunp)
    flow, folds = sf.workflow("am ~ mpg", sf.logistic_reg()), sf.vfold_cv(mtcars, v=2, seed=1)
    results = sf.fit_resamples(flow, folds, metrics=pickle.loads(pickle.dumps(chosen)), save_pred=True)
    held_out = results.collect_predictions()
    expected = (2 * held_out["am"] * held_out[".pred_0"]).mean()
    assert results.show_best("missed")["mean"].item() == pytest.approx(expected)
