import pytest
from pandas.testing import assert_frame_equal

from salsify import (
    ArgumentError,
    ColumnError,
    SalsifyWarning,
    WorkflowError,
    any_of,
    contains,
    ends_with,
    everything,
    linear_reg,
    matches,
    poisson_reg,
    starts_with,
    workflow,
)


def test_a_workflow_fits_as_its_model_does(mtcars):
    fitted = workflow("mpg ~ .", linear_reg()).add_case_weights("carb").fit(mtcars)
    assert_frame_equal(fitted.tidy(), linear_reg().fit("mpg ~ .", mtcars, case_weights="carb").tidy())
    assert_frame_equal(fitted.augment(mtcars), fitted.extract_fit_parsnip().augment(mtcars))
    assert "Workflow [trained]" in repr(fitted)


@pytest.mark.parametrize(
    ("predictors", "expected"),
    [
        (["wt", "hp"], "wt hp"),
        (everything() - contains("A"), "cyl disp hp wt qsec vs"),
        ("wt" | starts_with("d"), "wt disp drat"),
        (ends_with("t") & ~matches("^d"), "wt"),
        (any_of(["hp", "absent"]), "hp"),
    ],
)
def test_variables_are_chosen_by_name_or_selector(mtcars, predictors, expected):
    flow = workflow(spec=linear_reg()).add_variables("mpg", predictors)
    assert flow.fit(mtcars).coef().index[1:].tolist() == expected.split()


def test_parts_can_be_updated_and_removed(mtcars):
    flow = workflow("mpg ~ wt", linear_reg()).add_case_weights("am")
    changed = flow.update_model(poisson_reg()).update_formula("carb ~ hp").update_case_weights("gear")
    assert_frame_equal(changed.fit(mtcars).tidy(), poisson_reg().fit("carb ~ hp", mtcars, "gear").tidy())
    by_name = flow.remove_formula().add_variables("mpg", "hp").update_variables("mpg", "wt")
    assert_frame_equal(by_name.fit(mtcars).tidy(), flow.fit(mtcars).tidy())
    assert by_name.remove_variables().remove_model().remove_case_weights() == workflow()
    with pytest.warns(SalsifyWarning, match="no formula"):
        assert by_name.remove_formula() == by_name


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: workflow("mpg ~ wt").fit(d), WorkflowError, "add_model"),
        (lambda d: workflow(spec=linear_reg()).fit(d), WorkflowError, "add_formula"),
        (lambda d: workflow("mpg ~ wt").add_variables("mpg", "wt"), WorkflowError, "remove_formula"),
        (lambda d: workflow(spec=linear_reg()).add_model(linear_reg()), WorkflowError, "update_model"),
        (lambda d: workflow(linear_reg()), ArgumentError, "second"),
        (lambda d: workflow().add_variables("mpg", everything), ArgumentError, "Call it"),
        (lambda d: workflow(spec=linear_reg()).add_variables("mpg", "dsp").fit(d), ColumnError, "'disp'"),
    ],
)
def test_mistakes_are_named(mtcars, call, error, message):
    with pytest.raises(error, match=message):
        call(mtcars)
