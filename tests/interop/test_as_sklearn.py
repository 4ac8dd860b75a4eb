import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import salsify as sf

LINE = sf.workflow("mpg ~ wt + hp", sf.linear_reg())
EXPECTED_FAILURES = {
    "check_do_not_raise_errors_in_init_or_set_params": "The parameters are a workflow's marks, so others are refused.",
}


CHECKS = [
    check
    for spec in (sf.linear_reg(), sf.multinom_reg())
    for check in estimator_checks_generator(
        sf.as_sklearn(sf.workflow("y ~ .", spec)), expected_failed_checks=EXPECTED_FAILURES, mark="xfail"
    )
]


@pytest.mark.filterwarnings("ignore::salsify.SalsifyWarning")
@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_predicts_as_the_workflow_does_and_takes_weights(mtcars):
    x, y = mtcars[["hp", "wt", "qsec"]], mtcars["mpg"]
    estimator = pickle.loads(pickle.dumps(sf.as_sklearn(LINE).fit(x, y, sample_weight=mtcars["carb"])))
    expected = LINE.add_case_weights("carb").fit(mtcars).predict(mtcars)[".pred"]
    for new in (x, x[["wt", "hp"]], x.to_numpy(), pl.from_pandas(x)):
        assert_allclose(estimator.predict(new), expected)


def test_a_grid_search_sets_the_marks_and_agrees_with_tune_grid(mtcars):
    steps = sf.recipe("mpg ~ wt + hp", mtcars).step_poly("wt", degree=sf.tune())
    flow, folds = sf.workflow(steps, sf.linear_reg(penalty=sf.tune())), sf.vfold_cv(mtcars, v=3, seed=1)
    cv = [(split.analysis_rows, split.assessment_rows) for split in folds]
    grid = {"degree": np.array([1, 2]), "penalty": [0.01, 1]}
    search = GridSearchCV(sf.as_sklearn(flow), grid, scoring="neg_mean_absolute_error", cv=cv)
    search.fit(mtcars[["wt", "hp"]], mtcars["mpg"])
    ours = sf.tune_grid(flow, folds, pd.DataFrame(search.cv_results_["params"]), sf.mae)
    assert_allclose(-search.cv_results_["mean_test_score"], ours.collect_metrics()["mean"], 1e-6)
    with pytest.raises(sf.SalsifyError, match="Did you mean 'penalty'"):
        search.estimator.set_params(penality=1)


def test_a_formula_sees_the_variables_where_it_was_written_and_not_scikit_learns(mtcars):
    def make(train):
        return sf.as_sklearn(sf.workflow("mpg ~ I(wt^train)", sf.linear_reg()))

    x, y, cv = mtcars[["wt"]], mtcars["mpg"], PredefinedSplit(np.arange(32) % 2)
    assert_allclose(cross_val_score(make(2), x, y, cv=cv), cross_val_score(LinearRegression(), x**2, y, cv=cv))
    with pytest.raises(sf.SalsifyError, match="names 'test'"):
        cross_val_score(sf.as_sklearn(sf.workflow("mpg ~ wt + test", sf.linear_reg())), x, y, error_score="raise")


def test_a_fitted_one_is_ready_for_inspection(mtcars):
    fitted, x = sf.linear_reg().fit("mpg ~ wt + hp", mtcars), mtcars[["wt", "hp", "qsec"]].astype(float)
    estimator = sf.as_sklearn(fitted)
    found = partial_dependence(estimator, x, ["wt"], grid_resolution=3)
    assert_allclose(np.diff(found["average"][0]) / np.diff(found["grid_values"][0]), fitted.coef()["wt"])
    falls = permutation_importance(estimator, x, mtcars["mpg"], random_state=0).importances_mean
    assert falls[0] > falls[1] > falls[2] == 0
    assert_allclose(clone(estimator).fit(x, mtcars["mpg"]).predict(x), estimator.predict(x))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_shap_values_of_a_linear_model_are_its_centred_terms(mtcars):
    import shap

    fitted, x = LINE.fit(mtcars), mtcars[["wt", "hp"]].astype(float)
    values = shap.Explainer(sf.as_sklearn(fitted).predict, x)(x[:3]).values
    assert_allclose(values, (x[:3] - x.mean()) * fitted.coef()[["wt", "hp"]], atol=1e-8)


def test_probabilities_follow_scikit_learns_order_of_the_classes(mroz):
    mroz["lfp"] = pd.Categorical(mroz["lfp"], ["yes", "no"])
    flow, x = sf.workflow("lfp ~ k5 + age + wc", sf.logistic_reg()), mroz[["k5", "age", "wc"]]
    for estimator in (sf.as_sklearn(flow).fit(x, mroz["lfp"]), sf.as_sklearn(flow.fit(mroz))):
        assert estimator.classes_.tolist() == ["no", "yes"]
        assert_allclose(estimator.predict_proba(x), flow.fit(mroz).predict(mroz, "prob")[[".pred_no", ".pred_yes"]])
        assert estimator.predict(x).tolist() == flow.fit(mroz).predict(mroz)[".pred_class"].tolist()
    calibrated = CalibratedClassifierCV(sf.as_sklearn(flow), cv=2).fit(x, mroz["lfp"])
    assert calibrated.score(x, mroz["lfp"]) > 0.6


def test_a_recipe_is_a_step_of_a_pipeline(mroz):
    steps = sf.recipe("inc ~ age + wc", mroz).step_ns("age", deg_free=2).step_dummy("wc")
    x, y = mroz[["age", "wc"]], mroz["inc"]
    pipeline = make_pipeline(sf.as_sklearn(steps), StandardScaler(), LinearRegression()).set_output(transform="pandas")
    pipeline = clone(pipeline).fit(x, y)
    assert pipeline[-1].feature_names_in_.tolist() == ["age_ns_1", "age_ns_2", "wc_yes"]
    assert_allclose(pipeline.predict(x), sf.workflow(steps, sf.linear_reg()).fit(mroz).predict(mroz)[".pred"])
    assert_allclose(sf.as_sklearn(steps.prep()).transform(x), sf.as_sklearn(steps).fit_transform(x))
    assert_allclose(clone(sf.as_sklearn(steps.prep())).fit_transform(x), sf.as_sklearn(steps).fit_transform(x))


@pytest.mark.parametrize(
    "preprocessor", [lambda data: "log(mpg) ~ wt", lambda data: sf.recipe("mpg ~ wt", data).step_log("mpg")]
)
def test_an_outcome_on_another_scale_is_never_scored_against_y(preprocessor, mtcars):
    flow = sf.workflow(preprocessor(mtcars), sf.linear_reg())
    with pytest.raises(sf.SalsifyError, match="TransformedTargetRegressor"):
        sf.as_sklearn(flow).fit(mtcars[["wt"]], mtcars["mpg"])
    with pytest.raises(sf.SalsifyError, match="another scale"):
        sf.as_sklearn(flow.fit(mtcars)).score(mtcars[["wt"]], mtcars["mpg"])
