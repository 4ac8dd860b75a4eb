import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import salsify as sf

rng = np.random.default_rng(0)
DATA = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "c"])
DATA["y"] = DATA["a"] + DATA["b"] + rng.normal(size=200)
DATA["two"] = np.where(DATA["y"] > 0, "up", "down")
DATA["three"] = pd.cut(DATA["y"], [-99, -1, 1, 99], labels=["low", "mid", "high"]).cat.as_unordered()
FOLDS = sf.vfold_cv(DATA, 3, seed=1)
MODELS = {"y": sf.linear_reg, "two": sf.logistic_reg, "three": sf.multinom_reg}


def resampled(preprocessor, model=sf.linear_reg, folds=FOLDS):
    return sf.fit_resamples(sf.workflow(preprocessor, model()), folds, save_pred=True)


def stack_of(results):
    stack = sf.stacks()
    for name, each in results.items():
        stack = stack.add_candidates(each, name)
    return stack


def one_for_each_column(outcome):
    return {name: resampled(f"{outcome} ~ {name}", MODELS[outcome]) for name in "abc"}


@pytest.mark.parametrize("mixture", [1, 0.3])
@pytest.mark.parametrize("outcome", MODELS)
def test_a_blend_of_either_sign_is_the_elastic_net(outcome, mixture):
    def later_columns(predictions):
        tables = [table.filter(regex=r"^\.pred(?!_class|_down|_low)").add_prefix(n) for n, table in predictions.items()]
        return pd.concat(tables, axis=1)

    results, type = one_for_each_column(outcome), "numeric" if outcome == "y" else "prob"
    held_out = later_columns({name: each.collect_predictions(summarize=True) for name, each in results.items()})
    net = MODELS[outcome](penalty=0.01, mixture=mixture).fit_xy(held_out, DATA[outcome])
    expected = net.predict(
        later_columns({name: each.fit_best().predict(DATA, type) for name, each in results.items()}), type
    )
    fitted = stack_of(results).blend_predictions(0.01, mixture, non_negative=False, times=1).fit_members()
    assert_frame_equal(fitted.predict(DATA, type), expected, atol=1e-6)


@pytest.mark.parametrize("outcome", MODELS)
def test_a_stack_beats_its_members_and_has_the_usual_verbs(outcome):
    results = one_for_each_column(outcome)
    fitted = stack_of(results).blend_predictions(times=2, seed=1).fit_members()
    metric = sf.rmse if outcome == "y" else sf.brier_class
    losses = [
        each.metrics(DATA, metric)[".estimate"].item() for each in (fitted, *(r.fit_best() for r in results.values()))
    ]
    assert losses[0] < min(losses[1:])
    assert (fitted.tidy()["weight"] > 0).all()
    assert set(fitted.vi("permute", DATA, seed=1)["Variable"][:2]) == {"a", "b"}
    assert fitted.avg_slopes(variables="a")["estimate"].abs().max() > 0.1
    assert fitted.augment(DATA[:0]).columns.equals(fitted.augment().columns)


def test_members_line_up_when_a_recipe_drops_rows():
    gappy = DATA.assign(b=DATA["b"].where(DATA.index % 7 > 0))
    dropping = sf.recipe("y ~ b", gappy).step_naomit("b", skip=False)
    folds = sf.vfold_cv(gappy, 3, seed=1)
    results = {"a": resampled("y ~ a", folds=folds), "b": resampled(dropping, folds=folds)}
    table = stack_of(results).blend_predictions(0.01, times=1).fit_members().predict(gappy, members=True)
    assert table[".pred"].isna().equals(gappy["b"].isna())
    assert_allclose(table["b"].dropna(), results["b"].fit_best().predict(gappy)[".pred"])


def test_a_set_adds_each_candidate_once_and_a_large_penalty_keeps_none():
    flows = sf.workflow_set({"all": "y ~ a + b + c"}, {"net": sf.linear_reg(penalty=sf.tune()), "lm": sf.linear_reg()})
    grid = pd.DataFrame({"penalty": [0.1, 5, 6]})
    mapped = flows.workflow_map(resamples=FOLDS, grid=grid, metrics=sf.rmse, save_pred=True)
    with pytest.warns(sf.SalsifyWarning, match="exactly as another"):
        stack = sf.stacks().add_candidates(mapped)
    blend = stack.blend_predictions([1e-6, 0.1], times=2, seed=1)
    assert blend.collect_parameters("all_net").columns.tolist() == ["member", "penalty", "coef"]
    assert "of 3 candidates kept" in str(blend)
    assert [len(blend.autoplot(type).draw().axes) for type in ("performance", "weights")] == [3, 1]
    with pytest.raises(sf.DataError, match="no candidate has a weight"):
        stack.blend_predictions(50, metric=sf.rmse, times=1).fit_members()


def test_a_failed_candidate_stays_out():
    flow = sf.workflow("y ~ a + b", sf.linear_reg(penalty=sf.tune()))
    with pytest.warns(sf.SalsifyWarning, match="A fit failed"):
        tuned = sf.tune_grid(flow, FOLDS, pd.DataFrame({"penalty": [-1, 0.1]}), save_pred=True)
    with pytest.warns(sf.SalsifyWarning, match="failed on some resamples"):
        assert sf.stacks().add_candidates(tuned).collect_parameters("linear_reg")["penalty"].tolist() == [0.1]


def test_candidates_must_predict_the_same_thing():
    stack = stack_of({"a": resampled("y ~ a")})
    with pytest.raises(sf.DataError, match="same scale"):
        stack.add_candidates(resampled("exp(y) ~ b"))
    with pytest.raises(sf.ArgumentError, match="is for classification"):
        stack.add_candidates(resampled("two ~ b", sf.logistic_reg))
    with pytest.raises(sf.ArgumentError, match="already has"):
        stack.add_candidates(resampled("y ~ b"), "a")
    with pytest.raises(sf.ArgumentError, match="save_pred"):
        stack.add_candidates(sf.fit_resamples(sf.workflow("y ~ b", sf.linear_reg()), FOLDS))
    with pytest.raises(sf.ArgumentError, match="two candidates"):
        stack.blend_predictions()


@pytest.mark.parametrize("truth", [DATA["y"] > 0, (DATA["y"] > 0) * 1.0, np.where(DATA["y"] > 0, 7, 3)])
def test_classes_keep_the_outcomes_own_values(truth):
    folds = sf.bootstraps(DATA.assign(truth=truth), 2, seed=1)
    results = {name: resampled(f"truth ~ {name}", sf.logistic_reg, folds) for name in "ab"}
    member = results["a"].fit_best().augment(DATA)
    stacked = stack_of(results).blend_predictions(0.01, times=1).fit_members().augment(DATA)
    assert stacked.dtypes.equals(member.dtypes)
    assert (
        sf.cal_estimate_beta(results["a"]).cal_apply(results["a"])[".pred_class"].dtype == member[".pred_class"].dtype
    )
