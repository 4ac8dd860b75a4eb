import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from attrs import frozen

from salsify import (
    Glm,
    IncompleteWarning,
    LinearFit,
    SalsifyError,
    SalsifyWarning,
    all_predictors,
    finalize_model,
    finalize_recipe,
    finalize_workflow,
    fit_resamples,
    initial_split,
    last_fit,
    linear_reg,
    logistic_reg,
    mlp,
    numeric_metric,
    r_stream,
    recipe,
    register_engine,
    rmse,
    roc_auc,
    step,
    tune,
    tune_grid,
    vfold_cv,
    workflow,
)


@frozen
class Without:
    names: tuple

    def bake(self, data):
        return data.drop(columns=list(self.names))


@step
def step_keep_best(training, *terms, count=5, calls=None, **_):
    """Keeps the columns that go best with the outcome y."""
    if calls is not None:
        calls(count)
    strength = training.numeric(terms).corrwith(training.data["y"]).abs()
    return Without(tuple(strength.index.difference(strength.nlargest(count).index)))


def noise(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x").assign(y=np.arange(n_rows) % 2)


def test_selecting_noise_inside_a_recipe_scores_at_chance():
    def score(preprocessor, data):
        flow = workflow(preprocessor, logistic_reg(penalty=0.01, mixture=0))
        return fit_resamples(flow, vfold_cv(data, v=4, strata="y", seed=1), roc_auc).collect_metrics()["mean"][0]

    inside, before = [], []
    for data in (noise(120, 150, seed) for seed in range(10)):
        steps = recipe("y ~ .", data).pipe(step_keep_best, all_predictors(), count=15)
        inside.append(score(steps, data))
        before.append(score("y ~ .", steps.prep().bake(None)))
    assert np.mean(inside) == pytest.approx(0.5, abs=0.05)
    # The same selection, made before the split, shows that a leak would be seen.
    assert np.mean(before) > 0.75


def test_a_recipe_is_prepared_once_for_each_fold_and_setting():
    data, calls = noise(40, 6), []
    steps = recipe("y ~ .", data).pipe(
        step_keep_best, all_predictors(), count=tune(), calls=lambda count: calls.append(count)
    )
    grid = pd.DataFrame({"count": [1, 2] * 3, "penalty": np.repeat([0.01, 0.1, 1], 2)})
    tune_grid(workflow(steps, linear_reg(penalty=tune())), vfold_cv(data, v=3, seed=1), grid, rmse)
    assert sorted(calls) == [1, 1, 1, 2, 2, 2]


def test_workers_give_the_serial_results_with_a_users_own_parts(mtcars):
    def jittered(design, problem, *, shrink=1):
        warnings.warn("from the engine", stacklevel=1)
        return LinearFit(coef=np.linalg.lstsq(design.dense(), design.outcome)[0] * (1 + 1e-14 * shrink))

    @numeric_metric(direction="minimize")
    def worst(truth, estimate, weights):
        return np.abs(estimate - truth).max(axis=-1)

    register_engine("jittered", Glm, fit=jittered)
    data = mtcars[["wt", "hp", "qsec"]].assign(y=mtcars["mpg"], am=mtcars["am"] == 1)
    steps = recipe("y ~ .", data).step_downsample("am").step_rm("am").pipe(step_keep_best, all_predictors(), count=2)
    flow, tables = workflow(steps, linear_reg().set_engine("jittered", shrink=tune())), []
    for n_jobs in (1, 2):
        with pytest.warns(SalsifyWarning, match=r"from the engine \(8 times\)") as caught:
            tuned = tune_grid(
                flow, vfold_cv(data, v=4, seed=1), pd.DataFrame({"shrink": [1, 2]}), worst, n_jobs=n_jobs, seed=5
            )
        assert len(caught) == 1
        tables.append(tuned.collect_metrics(summarize=False))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_the_seed_decides_a_model_that_has_none(folds):
    flow = workflow("mpg ~ wt", mlp("regression", epochs=3))
    first, again, other = (
        fit_resamples(flow, folds[:1], rmse, seed=seed).collect_metrics()["mean"][0] for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_stream_in_a_spec_gives_a_candidate_one_result_wherever_it_stands(folds):
    flow = workflow("mpg ~ wt", mlp("regression", epochs=tune(), seed=r_stream(1)))
    among, alone = (tune_grid(flow, folds[:1], pd.DataFrame({"epochs": e}), rmse, seed=1) for e in ([2, 3], [3]))
    assert among.collect_metrics()["mean"][1] == pytest.approx(alone.collect_metrics()["mean"][0], rel=1e-4)


def test_a_failing_candidate_is_noted_and_the_rest_go_on(lasso, folds):
    with pytest.warns(SalsifyWarning, match=r"left out \(4 times\).*penalty"):
        tuned = tune_grid(lasso, folds, pd.DataFrame({"penalty": [-1, 0.1]}))
    assert tuned.collect_metrics()["penalty"].tolist() == [0.1, 0.1]
    assert tuned.collect_notes()[["type", ".config"]].drop_duplicates().to_numpy().tolist() == [
        ["error", "pre0_mod1_post0"]
    ]


def test_when_all_fail_the_error_gives_the_first_cause(folds):
    with pytest.raises(SalsifyError, match=r"Every fit failed.*weight"):
        fit_resamples(workflow("mpg ~ weight", linear_reg()), folds)


def test_an_interrupted_run_keeps_what_had_finished(folds):
    seen = []

    def interrupt_the_third(fitted):
        seen.append(fitted)
        if len(seen) == 3:
            raise KeyboardInterrupt

    with pytest.warns(IncompleteWarning):
        results = fit_resamples(workflow("mpg ~ wt", linear_reg()), folds, rmse, extract=interrupt_the_third)
    assert (results.complete, results.collect_metrics()["n"][0]) == (False, 2)
    assert "Incomplete" in str(results)


def test_an_extract_is_the_fit_of_its_own_candidate(splines, folds, both):
    extracts = tune_grid(splines, folds, both, rmse, extract=lambda fitted: fitted.coef()).collect_extracts()
    row = extracts.query("id == 'Fold2' and deg_free == 3 and penalty == 1").iloc[0]
    alone = finalize_workflow(splines, row[["deg_free", "penalty"]]).fit(folds[1].analysis())
    pd.testing.assert_series_equal(row[".extracts"], alone.coef())


def test_polars_gives_the_same_and_augments_to_polars(lasso, mtcars):
    runs = [
        tune_grid(lasso, vfold_cv(d, v=4, seed=1), 3, rmse, save_pred=True) for d in (mtcars, pl.from_pandas(mtcars))
    ]
    assert isinstance(augmented := runs[1].augment(), pl.DataFrame)
    assert augmented[".pred"].to_list() == runs[0].augment()[".pred"].tolist()


def test_the_last_fit_is_a_fit_to_the_training_rows(splines, mtcars):
    split, flow = initial_split(mtcars, seed=1), finalize_workflow(splines, {"deg_free": 2, "penalty": 0.1})
    last = last_fit(flow, split)
    pd.testing.assert_series_equal(last.extract_workflow().coef(), flow.fit(split.training()).coef())
    assert last.augment().index.equals(split.testing().index)


def test_a_model_and_a_recipe_are_finalised_alone(splines):
    best = pd.DataFrame({"deg_free": [2.0], "penalty": [0.1]})
    assert finalize_model(splines.extract_spec_parsnip(), best).args["penalty"] == 0.1
    assert "wt_ns_2" in finalize_recipe(splines.extract_preprocessor(), best).prep().bake(None)


def test_an_outcome_named_like_a_column_of_the_results_is_refused(mtcars):
    folds = vfold_cv(mtcars.rename(columns={"mpg": "id"}), v=2, seed=1)
    with pytest.raises(SalsifyError, match="Rename"):
        fit_resamples(workflow("id ~ wt", linear_reg()), folds, save_pred=True).augment()


def test_results_are_drawn(splines, folds, both):
    plot = tune_grid(splines, folds, both, rmse).autoplot()
    assert len(plot.data) == 4
    assert plot.draw().axes


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda flow, folds: fit_resamples(flow, folds), "tune"),
        (lambda flow, folds: tune("mean"), "no table of results"),
        (lambda flow, folds: flow.fit(folds[0].data), "finalize"),
        (lambda flow, folds: tune_grid(flow, folds[0]), "last_fit"),
        (lambda flow, folds: tune_grid(flow, folds, pd.DataFrame({"penalti": [1]})), "Did you mean 'penalty'"),
        (lambda flow, folds: tune_grid(flow, folds, save_preds=True), "save_pred"),
        (lambda flow, folds: tune_grid(flow, folds, 2, roc_auc), "roc_auc"),
        (lambda flow, folds: tune_grid(flow, folds, 2, n_jobs=0), "n_jobs"),
        (lambda flow, folds: tune_grid(flow, folds, 10**9), "limit"),
        (lambda flow, folds: tune_grid(flow, folds, 2, rmse).collect_predictions(), "save_pred=True"),
        (lambda flow, folds: tune_grid(flow, folds, 2, rmse).select_best("mae"), "rmse"),
    ],
)
def test_bad_input_is_named(lasso, folds, call, message):
    with pytest.raises(SalsifyError, match=message):
        call(lasso, folds)


def test_wide_metrics_have_a_column_for_each(mtcars):
    flow = workflow("mpg ~ wt + hp", linear_reg(penalty=tune()))
    tuned = tune_grid(flow, vfold_cv(mtcars, v=2, seed=1), pd.DataFrame({"penalty": [0.1, 1]}))
    for summarize, value in ((True, "mean"), (False, ".estimate")):
        long, wide = tuned.collect_metrics(summarize), tuned.collect_metrics(summarize, type="wide")
        assert wide.columns[-4:].tolist() == ["penalty", ".config", "rmse", "rsq"]
        assert wide[["rmse", "rsq"]].to_numpy().ravel().tolist() == long[value].tolist()
