import tracemalloc
from typing import Unpack

import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from salsify import (
    ArgumentError,
    ColumnError,
    DataError,
    NewLevelWarning,
    Selection,
    StepOptions,
    Training,
    WorkflowError,
    all_nominal_predictors,
    all_numeric,
    all_predictors,
    has_role,
    has_type,
    linear_reg,
    logistic_reg,
    recipe,
    step,
    workflow,
)


@frozen
class Capped:
    limits: dict

    def bake(self, data):
        return data[(data[list(self.limits)] <= pd.Series(self.limits)).all(axis=1)].assign(capped=1.0)

    def tidy(self):
        return pd.DataFrame(self.limits.items(), columns=["terms", "value"])


@step
def step_cap(training: Training, *terms: Selection, share: float = 0.9, **_: Unpack[StepOptions]) -> Capped:
    return Capped(training.numeric(terms).quantile(share).to_dict())


def test_an_own_step_works_like_ours(mtcars):
    mtcars.index = mtcars["cyl"].to_numpy()
    rec = recipe("mpg ~ wt", mtcars).pipe(step_cap, "wt", share=0.5, id="cap", role="note")
    fitted, light = workflow(rec, linear_reg()).fit(mtcars), mtcars[mtcars["wt"] <= mtcars["wt"].median()]
    assert fitted.extract_recipe().tidy(id="cap").iloc[0].tolist() == ["wt", mtcars["wt"].median(), "cap"]
    assert_frame_equal(fitted.augment(mtcars), linear_reg().fit("mpg ~ wt", light).augment(light))
    with pytest.raises(ArgumentError, match="Did you mean 'share'"):
        step_cap(rec, "wt", shar=1)


def test_roles_decide_what_the_model_sees(penguins):
    rec = (
        recipe(penguins.dropna())
        .update_role("body_mass_g", new_role="outcome")
        .update_role(has_type("nominal") - "island", "year")
        .update_role("island", new_role="id")
        .add_role("year", new_role="time")
        .remove_role("sex", old_role="predictor")
        .step_center(has_role("time"))
    )
    summary = rec.prep().summary()
    assert summary.loc[summary["variable"] == "year", "role"].tolist() == ["predictor", "time"]
    fitted = workflow(rec, linear_reg()).fit(penguins.dropna())
    assert fitted.coef().index.tolist() == ["(Intercept)", "speciesChinstrap", "speciesGentoo", "year"]
    assert fitted.predict(penguins[["species", "year"]])[".pred"].notna().all()


def test_a_renamed_outcome_stays_the_outcome(mtcars):
    fitted = workflow(recipe("mpg ~ wt", mtcars).step_rename(miles="mpg"), linear_reg()).fit(mtcars)
    assert_frame_equal(fitted.augment(mtcars), linear_reg().fit("mpg ~ wt", mtcars).augment(mtcars))


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(
    "logged",
    [
        lambda rec, skip: rec.step_log("mpg", skip=skip),
        lambda rec, skip: rec.step_mutate(mpg="log(mpg)", skip=skip),
        lambda rec, skip: rec.step_mutate(mpg=lambda d: np.log(d["mpg"]), skip=skip),
    ],
)
def test_a_step_on_the_outcome_is_scored_on_its_scale_and_not_needed_to_predict(mtcars, logged, skip):
    fitted = workflow(logged(recipe("mpg ~ wt", mtcars), skip), linear_reg()).fit(mtcars)
    expected = linear_reg().fit("log(mpg) ~ wt", mtcars)
    assert_frame_equal(fitted.augment(mtcars), expected.augment(mtcars))
    assert_frame_equal(fitted.metrics(mtcars), expected.metrics(mtcars))
    assert_frame_equal(fitted.predict(mtcars[["wt"]]), expected.predict(mtcars))


def test_a_predictor_made_of_the_outcome_needs_it(mtcars):
    trained = recipe("mpg ~ wt", mtcars).step_lag("mpg").prep()
    with pytest.raises(ColumnError, match=r"step_lag\(\).*'mpg'"):
        trained.bake(mtcars[["wt"]])


def test_case_weights_follow_the_rows_and_are_never_selected(mtcars):
    rec = recipe("mpg ~ .", mtcars[["mpg", "wt", "carb"]]).step_filter("wt < 5").step_scale(all_numeric() - "mpg")
    fitted, rows = workflow(rec, linear_reg()).add_case_weights("carb").fit(mtcars), mtcars.query("wt < 5")
    assert_frame_equal(fitted.glance(), linear_reg().fit("mpg ~ wt", rows, case_weights="carb").glance())
    assert len(fitted.predict(mtcars[["wt"]])) == 32


@pytest.mark.parametrize("name", ["step_unknown", "step_impute_mode", "step_string2factor"])
def test_a_new_level_that_no_step_claims_is_missing(warpbreaks, name):
    rec, new = getattr(recipe("breaks ~ tension", warpbreaks), name)("tension"), pd.DataFrame({"tension": ["XL", "L"]})
    for result in (
        rec.prep().bake,
        rec.step_dummy("tension").prep().bake,
        workflow(rec, linear_reg()).fit(warpbreaks).predict,
    ):
        with pytest.warns(NewLevelWarning, match="tension.*'XL'.*1 row"):
            assert result(new).iloc[:, 0].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "counts"), [("downsample", [20, 20]), ("upsample", [100, 100]), ("smote", [100, 100])]
)
def test_classes_are_balanced_in_training_only(iris, name, counts):
    data = iris[30:].assign(Species=lambda d: d["Species"] == "setosa")
    rec = getattr(recipe("Species ~ .", data), f"step_{name}")("Species", seed=1)
    baked = rec.prep().bake(None)
    assert baked["Species"].value_counts().tolist() == counts
    assert baked.equals(rec.prep().bake(None))
    assert len(rec.prep().bake(data)) == len(data)
    assert baked.loc[baked["Species"], "Petal.Length"].between(1.2, 1.9).all()
    assert (len(baked.drop_duplicates()) > len(data)) == (name == "smote")


def test_bagged_trees_impute_better_than_the_mean(iris):
    gaps = iris.index % 5 == 0
    data = iris.assign(Species=iris["Species"].mask(gaps), Width=iris["Petal.Width"].mask(gaps)).drop(
        columns="Petal.Width"
    )
    baked = recipe("~ .", data).step_impute_bag("Species", "Width", seed_val=1).prep().bake(None)[gaps]
    assert (baked["Species"] == iris.loc[gaps, "Species"]).mean() > 0.85
    assert (baked["Width"] - iris.loc[gaps, "Petal.Width"]).std() < 0.4 * iris["Petal.Width"].std()


def test_large_principal_components_agree_with_the_svd():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(210_000, 5)) * [5, 4, 3, 2, 1] + 1).add_prefix("x")
    left, lengths, _ = np.linalg.svd(data, full_matrices=False)
    assert_allclose(
        recipe("~ .", data).step_pca(all_predictors()).prep().bake(None).abs(), abs(left * lengths), atol=1e-8
    )


@pytest.mark.parametrize(
    "then", [lambda rec: rec, lambda rec: rec.step_zv(all_predictors()).step_normalize(all_predictors())]
)
def test_indicators_reach_the_engine_compactly(then):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"site": rng.integers(0, 400, 200_000).astype(str), "y": rng.integers(0, 2, 200_000)})
    flow = workflow(then(recipe("y ~ .", data).step_dummy(all_nominal_predictors())), logistic_reg())
    expected = logistic_reg().fit("y ~ site", data).predict(data, "prob")
    tracemalloc.start()
    predicted = flow.fit(data).predict(data, "prob")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.15 * 200_000 * 400 * 8
    assert_allclose(predicted, expected, rtol=1e-7)


def test_the_model_inside_takes_baked_frames(warpbreaks):
    fitted = workflow(recipe("breaks ~ .", warpbreaks).step_dummy("wool", "tension"), linear_reg()).fit(warpbreaks)
    baked = fitted.extract_recipe().bake(warpbreaks)
    assert_frame_equal(fitted.extract_fit_parsnip().predict(baked), fitted.predict(warpbreaks))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda r, d: r.step_dummy("year").prep(), ColumnError, r"step_dummy\(\).*'year'.*text"),
        (lambda r, d: r.step_date("island").prep(), ColumnError, r"(?s)step_date\(\).*'island'.*to_datetime"),
        (
            lambda r, d: r.step_mutate(sex_male="1").step_dummy("sex").prep(),
            ColumnError,
            r"step_dummy.*overwrite 'sex_male'",
        ),
        (lambda r, d: r.step_rename(sex="island").prep(), ColumnError, "overwrite 'sex'"),
        (lambda r, d: r.step_log("year").prep().bake(d.drop(columns="year")), ColumnError, r"step_log\(\).*'year'"),
        (lambda r, d: r.step_log("year").prep().bake(d.astype({"year": str})), ColumnError, "'year' must hold numbers"),
        (lambda r, d: r.step_pca(all_numeric()).prep(), DataError, r"(?s)step_pca\(\).*missing.*Impute"),
        (lambda r, d: r.step_num2factor("year", levels=["a"]).prep(), DataError, "2007"),
        (lambda r, d: r.step_filter("year").prep(), DataError, "TRUE or FALSE"),
        (lambda r, d: r.step_normalize(), ArgumentError, "selects no column"),
        (lambda r, d: r.step_dummy("sex", onehot=True), ArgumentError, "Did you mean 'one_hot'"),
        (lambda r, d: r.step_dummy("sex", one_hot="yes"), ArgumentError, "True or False"),
        (lambda r, d: r.step_log("year").prep().tidy(2), ArgumentError, "from 1 to 1"),
        (lambda r, d: r.add_role("body_mass_g"), ArgumentError, "both an outcome and a predictor"),
        (lambda r, d: workflow(r.prep(), linear_reg()), WorkflowError, "already trained"),
        (lambda r, d: workflow(r.step_rm("body_mass_g"), linear_reg()).fit(d), WorkflowError, "one outcome"),
    ],
)
def test_mistakes_are_named(penguins, call, error, message):
    with pytest.raises(error, match=message):
        call(recipe("body_mass_g ~ .", penguins), penguins)


@frozen
class Trimmed:
    logs: bool

    def bake(self, data):
        kept = data[data["hp"] < 300]
        return kept.assign(mpg=np.log(kept["mpg"])) if self.logs else kept


@step
def step_trim(training: Training, logs: bool = False, **_: Unpack[StepOptions]) -> Trimmed:
    return Trimmed(logs)


@pytest.mark.parametrize("most", [300, 400])
@pytest.mark.parametrize("add", [lambda rec: rec.step_filter("hp < 300"), lambda rec: step_trim(rec, skip=True)])
def test_a_skipped_row_step_leaves_held_out_rows_whatever_it_did_in_training(mtcars, add, most):
    fitted = workflow(add(recipe("mpg ~ hp", mtcars)), linear_reg()).fit(mtcars[mtcars["hp"] < most])
    assert_frame_equal(fitted.augment(mtcars), linear_reg().fit("mpg ~ hp", mtcars[mtcars["hp"] < 300]).augment(mtcars))


def test_a_skipped_step_that_drops_rows_and_changes_the_outcome_is_scored_on_its_scale(mtcars):
    fitted = workflow(step_trim(recipe("mpg ~ hp", mtcars), logs=True, skip=True), linear_reg()).fit(mtcars)
    augmented = fitted.augment(mtcars)
    assert_allclose(augmented[".pred"] + augmented[".resid"], np.log(mtcars["mpg"]).where(mtcars["hp"] < 300))


def test_an_outcome_of_several_columns_keeps_its_expression_through_the_steps(mtcars):
    rec = recipe("cbind(carb, (8 - carb) * -(-am)) ~ .", mtcars[["carb", "am", "wt"]])
    assert rec.summary().set_index("variable")["role"].to_dict() == {
        "wt": "predictor",
        "carb": "outcome",
        "am": "outcome",
    }
    trained = rec.step_normalize(all_predictors()).step_rename(barrels="carb").prep()
    assert trained.outcome.text == "cbind(barrels, (8 - barrels) * -(-am))"
    assert trained.bake(mtcars[["wt"]]).columns.tolist() == ["wt"]
    with pytest.raises(ColumnError, match=r"needs 'am', and step_rm\(\)"):
        rec.step_rm("am").prep()
