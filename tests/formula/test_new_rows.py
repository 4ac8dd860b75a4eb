"""What a formula says of new rows that it cannot serve, and which rows a Series belongs to."""

import numpy as np
import pandas as pd
import pytest

from salsify import FormulaError, NewLevelWarning, SalsifyWarning, linear_reg, model_matrix

SPEC = linear_reg(engine="sklearn")


@pytest.mark.parametrize(
    ("term", "message"),
    [("log(wt)", r"log\(wt\) is not a number"), ("I(1 + wt^0.5)", r"wt\^0.5 is not"), ("bs(wt)", "wt lies beyond")],
)
def test_a_value_outside_a_term_s_range_warns(mtcars, term, message):
    with pytest.warns(SalsifyWarning, match=f"{message}.* 1 row"):
        SPEC.fit(f"mpg ~ {term}", mtcars).predict(pd.DataFrame({"wt": [-1, np.nan, 3]}))


@pytest.mark.parametrize("term", ["ifelse(wt > 0, log(wt), 0)", "ns(wt, 2)", "case_when(wt > 0 ~ sqrt(wt), TRUE ~ 0)"])
def test_a_term_that_has_a_value_there_does_not_warn(mtcars, term):
    assert SPEC.fit(f"mpg ~ {term}", mtcars).predict(pd.DataFrame({"wt": [-1, 3]}))[".pred"].notna().all()


def test_periods_are_those_of_training():
    data = pd.DataFrame({"t": pd.date_range("2024-01-01", "2024-02-29")}).assign(
        y=lambda d: d["t"].dt.month + d.index % 2 / 1e6
    )
    new = pd.DataFrame({"t": pd.to_datetime(["2024-01-31 23:00", "2024-02-01 00:00", "2024-03-01 00:00"])})
    with pytest.warns(NewLevelWarning, match="2024-03-01"):
        predicted = SPEC.fit("y ~ cut(t, 'month')", data).predict(new)[".pred"]
    assert predicted.tolist() == pytest.approx([1, 2, np.nan], nan_ok=True)
    with pytest.raises(FormulaError, match=r"(?s)'fortnight' is not a period.*'weeks'"):
        model_matrix("~ cut(t, 'fortnight')", data)


def test_a_missing_level_is_predicted():
    data = pd.DataFrame({"y": range(1, 7), "g": ["a", "a", "b", "b", None, None]})
    fitted = SPEC.fit("y ~ factor(g, exclude = NULL)", data)
    assert fitted.predict(data[3:5])[".pred"].tolist() == pytest.approx([3.5, 5.5])


def test_a_reordered_series_is_matched_by_its_index(mtcars):
    weight = mtcars["wt"].sort_values()  # noqa: F841

    def ranked(x):
        return x.sort_values()

    assert model_matrix("~ 0 + wt + weight + ranked(wt)", mtcars).nunique(axis=1).eq(1).all()
