"""What a workflow learns from its recipe, besides the columns."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import salsify as sf


@pytest.fixture
def trials(mtcars):
    return mtcars.assign(n=8)[["carb", "n", "wt", "hp"]]


def test_a_recipes_outcome_of_several_columns_is_the_models(trials):
    formula = "cbind(carb, n - carb) ~ ."
    flow = sf.workflow(sf.recipe(formula, trials).step_rename(tries="n").step_center("wt"), sf.logistic_reg())
    plain, fitted = sf.workflow(formula, sf.logistic_reg()), flow.fit(trials)
    assert_frame_equal(fitted.tidy()[1:], plain.fit(trials).tidy()[1:])
    assert_frame_equal(fitted.predict(trials[["wt", "hp"]], "prob"), plain.fit(trials).predict(trials, "prob"))
    folds = sf.vfold_cv(trials, v=2, seed=1)
    assert_frame_equal(*(sf.fit_resamples(each, folds).collect_metrics() for each in (flow, plain)))


def test_an_outcome_that_the_left_side_lacks_never_becomes_a_predictor(trials):
    steps = sf.recipe("cbind(carb, n) ~ .", trials).update_role("hp", new_role="outcome")
    with pytest.raises(sf.WorkflowError, match="needs one outcome"):
        sf.workflow(steps, sf.logistic_reg()).fit(trials)


def test_the_summary_names_the_polynomial_contrasts_that_steps_made(mtcars):
    data = mtcars.assign(size=pd.Categorical(mtcars["cyl"], ordered=True))
    steps = sf.recipe("mpg ~ size + wt", data).step_dummy("size")

    def summary(steps):
        return str(sf.workflow(steps, sf.linear_reg()).fit(data).summary())

    assert "higher trends" in summary(steps)
    assert "higher trends" not in summary(steps.step_rm(sf.starts_with("size")))
    assert "higher trends" in summary(sf.recipe("mpg ~ size + wt", data).step_interact("~ size:wt").step_rm("size"))


def test_a_placeholder_for_the_outcome_stops_a_prediction_only_if_a_predictor_is_made_of_it(mtcars):
    steps, unknown = sf.recipe("mpg ~ wt", mtcars).step_log("mpg"), mtcars.assign(mpg="?")
    fitted = sf.workflow(steps, sf.linear_reg()).fit(mtcars)
    assert_frame_equal(fitted.predict(unknown), fitted.predict(mtcars))
    with pytest.raises(sf.ColumnError, match="'mpg' must hold numbers"):
        sf.workflow(steps.step_lag("mpg", default=3), sf.linear_reg()).fit(mtcars).predict(unknown)
