import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from salsify import (
    ArgumentError,
    ColumnError,
    FormulaError,
    SalsifyWarning,
    WorkflowError,
    decision_tree,
    linear_reg,
    logistic_reg,
    multinom_reg,
    recipe,
    tailor,
    tune,
    workflow,
)

CLASSES = workflow("lfp ~ k5 + age + inc", logistic_reg())
NUMBERS = workflow("mpg ~ wt + hp", linear_reg())


def scored(p):
    return pd.DataFrame({"y": np.resize(["a", "b"], len(p)), "a": p, "b": 1 - np.array(p), "guess": "a"})


@given(st.lists(st.floats(0, 1), min_size=2, max_size=20), st.floats(0, 1), st.floats(0, 0.5))
def test_the_zone_surrounds_the_threshold(p, threshold, value):
    post, data = tailor().adjust_probability_threshold(threshold).adjust_equivocal_zone(value), scored(p)
    guess = post.fit(data, "y", "guess", ["b", "a"]).predict(data)["guess"]
    assert (guess == "a").tolist() == (data["a"] > threshold + value).tolist()
    assert (guess == "b").tolist() == (data["a"] < threshold - value).tolist()


def test_a_frame_keeps_its_kind_and_its_other_columns():
    data = pl.from_pandas(scored([0.1, 0.3, 0.9])).with_columns(count=pl.Series([1, None, 3]))
    adjusted = tailor().adjust_probability_threshold(0.2).fit(data, "y", "guess", "a").predict(data)
    assert adjusted["guess"].to_list() == ["b", "a", "a"]
    assert adjusted.drop("guess").equals(data.drop("guess"))


def test_a_threshold_keeps_the_models_intervals_and_effects(mroz):
    plain, fitted = CLASSES.fit(mroz), CLASSES.add_tailor(tailor().adjust_probability_threshold(0.2)).fit(mroz)
    assert_frame_equal(fitted.predict(mroz, "conf_int"), plain.predict(mroz, "conf_int"))
    assert_frame_equal(fitted.avg_slopes(variables="age"), plain.avg_slopes(variables="age"))
    assert "adjust_probability_threshold(threshold=0.2)" in str(fitted)


def test_adjusted_numbers_have_no_intervals_and_their_own_effects(mtcars):
    fitted = NUMBERS.add_tailor(tailor().adjust_numeric_range(upper_limit=0.0)).fit(mtcars)
    with pytest.raises(ArgumentError, match="With this tailor"):
        fitted.predict(mtcars, "conf_int")
    assert_allclose(fitted.avg_slopes()["estimate"], 0)


def test_a_threshold_overrides_a_models_own_choice(mroz):
    flow = workflow("lfp ~ k5 + age", decision_tree("classification"), tailor().adjust_probability_threshold(0))
    assert set(flow.fit(mroz).predict(mroz)[".pred_class"]) == {"no"}


@pytest.mark.parametrize("method", [None, "multinomial", "beta", "isotonic", "isotonic_boot", "none"])
def test_calibrated_probabilities_add_up_and_decide_the_class(penguins, method):
    # Some rows change species, so that no class can be told apart perfectly.
    rows = penguins.dropna().assign(
        species=lambda own: own["species"].where(own.index % 3 > 0, own["species"].array[::-1])
    )
    rows.loc[rows.index[::5], "species"] = "Chinstrap"
    flow = workflow("species ~ body_mass_g", multinom_reg(penalty=0.1))
    fitted = flow.add_tailor(tailor().adjust_probability_calibration(method)).fit(rows[::2], rows[1::2])
    table = fitted.augment(penguins)
    probabilities = table.iloc[:, 1:4].dropna()
    assert table[".pred_class"].isna().tolist() == penguins["body_mass_g"].isna().tolist()
    assert_allclose(probabilities.sum(axis=1), 1)
    assert table[".pred_class"].dropna().cat.codes.tolist() == probabilities.to_numpy().argmax(axis=1).tolist()
    assert fitted.augment(penguins[:0]).columns.equals(table.columns)


def test_counts_calibrate_as_their_trials_do():
    rng = np.random.default_rng(1)
    counts = pd.DataFrame({"x": rng.normal(size=40), "yes": rng.integers(1, 5, 40), "no": rng.integers(1, 5, 40)})

    def trials(rows):
        return pd.concat([rows.loc[rows.index.repeat(rows[name])].assign(y=y) for y, name in enumerate(["no", "yes"])])

    post = tailor().adjust_probability_calibration(smooth=False)
    short = workflow("cbind(yes, no) ~ x", logistic_reg(), post).fit(counts[:20], counts[20:])
    long = workflow("y ~ x", logistic_reg(), post).fit(trials(counts[:20]), trials(counts[20:]))
    assert_frame_equal(short.predict(counts, "prob"), long.predict(counts, "prob"))


def test_custom_adjustments_keep_the_callers_values_and_the_training_summaries(mtcars):
    cut = 20
    post = tailor().adjust_predictions_custom(
        **{".pred": ".pred - mean(.pred)"}, size=f"ifelse(wt > cut / {cut}, 'big', 'small')"
    )
    cut = 0
    fitted = workflow(recipe("mpg ~ wt", mtcars).step_center("wt"), linear_reg(), post).fit(mtcars)
    table = fitted.augment(mtcars)
    assert table[".pred"].mean() == pytest.approx(cut, abs=1e-10)
    assert (table["size"] == "big").tolist() == (mtcars["wt"] - mtcars["wt"].mean() > 1).tolist()
    assert_frame_equal(fitted.predict(mtcars[:1]), table[[".pred"]][:1])


def test_a_custom_adjustment_can_set_the_class_and_cannot_read_the_outcome(mroz):
    post = tailor().adjust_predictions_custom(**{".pred_class": "ifelse(k5 > 0, 'no', 'yes')"})
    assert (CLASSES.add_tailor(post).fit(mroz).predict(mroz)[".pred_class"] == "no").equals(mroz["k5"] > 0)
    with pytest.raises((ColumnError, FormulaError), match="lfp"):
        CLASSES.add_tailor(tailor().adjust_predictions_custom(cheat="lfp")).fit(mroz)


def test_calibration_rows_that_the_model_saw_are_pointed_out(mtcars):
    flow = NUMBERS.add_tailor(tailor().adjust_numeric_calibration(smooth=False))
    with pytest.warns(SalsifyWarning, match="rows that the model was fitted to"):
        flow.fit(mtcars, data_calibration=mtcars[:10])
    with pytest.warns(SalsifyWarning, match="is not used"):
        NUMBERS.fit(mtcars[:20], data_calibration=mtcars[20:])
    with pytest.raises(ColumnError, match="lacks the outcome"):
        flow.fit(mtcars[:20], mtcars[20:].drop(columns="mpg"))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: tailor().adjust_probability_threshold(1.5), ArgumentError, "from 0 to 1"),
        (lambda: tailor().adjust_numeric_range(2, 1), ArgumentError, "is above"),
        (lambda: tailor().adjust_numeric_range(np.nan), ArgumentError, "a number"),
        (lambda: tailor().adjust_numeric_calibration("isotonc"), ArgumentError, "Did you mean 'isotonic'"),
        (lambda: tailor().adjust_numeric_calibration("isotonic", smooth=False), ArgumentError, "no argument 'smooth'"),
        (lambda: tailor().adjust_numeric_range(1).adjust_numeric_range(2), WorkflowError, "already has"),
        (lambda: tailor().adjust_numeric_range(1).adjust_equivocal_zone(), WorkflowError, "is for regression"),
        (lambda: tailor().adjust_equivocal_zone().adjust_probability_threshold(), WorkflowError, "must come before"),
        (lambda: NUMBERS.add_tailor(tailor()).add_tailor(tailor()), WorkflowError, "update_tailor"),
        (
            lambda: NUMBERS.add_tailor(tailor().adjust_numeric_range(tune())).fit(None),
            ArgumentError,
            "marked with tune",
        ),
    ],
)
def test_mistakes_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_a_threshold_is_for_two_classes(iris):
    flow = workflow("Species ~ Sepal.Width", multinom_reg(), tailor().adjust_probability_threshold())
    with pytest.raises(WorkflowError, match="two classes"):
        flow.fit(iris)
