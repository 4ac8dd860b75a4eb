"""The caller's own variables and functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from salsify import ColumnError, FormulaError, NewLevelWarning, linear_reg, model_matrix, workflow


def test_values_are_kept_as_they_were(mtcars):
    edges = [0, 150, 400]
    fitted = linear_reg().fit("mpg ~ cut(hp, edges)", mtcars)
    before = fitted.predict(mtcars)
    edges[1] = 100
    assert fitted.predict(mtcars).equals(before)


def test_a_workflow_keeps_the_values_of_when_it_was_written(mtcars):
    flows = [workflow("mpg ~ poly(wt, k)", linear_reg()) for k in (1, 2, 3)]
    assert [len(flow.fit(mtcars).coef()) for flow in flows] == [2, 3, 4]


def test_a_comprehension_and_pipe_see_the_enclosing_function(mtcars):
    shift = 2  # noqa: F841
    (matrix,) = [mtcars.pipe((model_matrix, "data"), "~ 0 + I(wt * k + shift)") for k in [3]]
    assert_allclose(matrix.iloc[:, 0], mtcars["wt"] * 3 + 2)


def test_a_setting_as_long_as_the_data_is_not_a_column(mtcars):
    edges = [0, 100, 120, 400]  # noqa: F841
    fitted = linear_reg().fit("mpg ~ cut(hp, edges)", mtcars.iloc[[0, 2, 4, 6]])
    assert fitted.predict(mtcars.head(1))[".pred"].tolist() == pytest.approx([21])


def test_own_functions_get_series_and_plain_constants(mtcars):
    def powers(x, up_to):
        return np.column_stack([x.clip(upper=4) ** k for k in range(1, up_to + 1)])

    def middle(x):
        return x.median()

    fitted = linear_reg().fit("mpg ~ powers(wt, up.to = 2) + I(hp - middle(hp))", mtcars)
    expected = linear_reg().fit("mpg ~ poly(pmin(wt, 4), 2, raw = TRUE) + I(hp - median(hp))", mtcars)
    assert_allclose(fitted.coef(), expected.coef())
    assert_allclose(fitted.predict(mtcars.head(1)), expected.predict(mtcars).head(1))


def test_an_own_function_cannot_change_the_data(mtcars):
    def doubled(x):
        x[:] = 2 * x
        return x

    before = mtcars.copy()
    assert_allclose(model_matrix("~ 0 + doubled(wt) + wt", mtcars), np.outer(before["wt"], [2, 1]))
    assert mtcars.equals(before)


def test_a_failing_function_is_named(mtcars):
    def broken(x):
        return x.nothing

    with pytest.raises(FormulaError, match=r"broken\(wt\).*nothing"):
        model_matrix("~ broken(wt)", mtcars)


@pytest.mark.parametrize("name", ["np", "linear_reg", "id", "len"])
def test_modules_functions_and_builtins_are_not_values(mtcars, name):
    with pytest.raises(ColumnError, match=name):
        model_matrix(f"~ {name}", mtcars)


@pytest.mark.parametrize("call", ["eval('1')", "open('x')", "np.log(wt)", "os::system('x')", "wt$real", "wt[1]"])
def test_nothing_unlisted_can_be_reached(mtcars, call):
    with pytest.raises(FormulaError):
        model_matrix(f"~ {call}", mtcars)


@pytest.mark.parametrize(
    "term", ["factor(cyl)", "ordered(cyl)", "as.numeric(factor(cyl))", "factor(cyl, labels = 1:3)"]
)
def test_a_new_level_inside_a_call_gives_a_missing_prediction(mtcars, term):
    fitted = linear_reg().fit(f"mpg ~ {term}", mtcars)
    with pytest.warns(NewLevelWarning, match=r"cyl.* 3,? in 1 row"):
        predicted = fitted.predict(mtcars.head(2).assign(cyl=[3, 6]))
    assert predicted[".pred"].isna().tolist() == [True, False]


def test_a_workflow_made_in_a_function_sees_its_locals(mtcars):
    def make(power):
        return workflow("mpg ~ I(wt^power)", linear_reg())

    expected = linear_reg().fit("mpg ~ I(wt^2)", mtcars).coef()
    assert make(2).fit(mtcars).coef().tolist() == pytest.approx(expected.tolist())
