import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salsify import FormulaError, SalsifyError, SalsifyWarning, linear_reg, model_matrix
from salsify.formula.registry import FUNCTIONS

DATA = pd.DataFrame(
    {
        "x": [1.5, -2, 0, 4, 7, np.nan],
        "n": [1, 2, 3, 1, 2, 3],
        "g": ["a", "b", "c", "a", None, "b"],
        "b": [True, False] * 3,
        "d": pd.date_range("2020-01-01", periods=6),
    }
)
ATOMS = [*"xngbd.0123", "-1", "0.5", "1e9", "Inf", "NA", "NULL", "TRUE", "'a'", "1:3", "c(1, NA)", "contr.sum"]
ATOMS += ["poly(n, 2)", "ordered(g)", "cbind(x, n)"]
OPERATORS = [*"+-*/:^<&|", "%in%", "%%", "%/%", "=="]


def call(name, arguments, keywords):
    names = [parameter.replace("_", ".") for parameter in FUNCTIONS[name].signature.parameters]
    return f"{name}({', '.join([*arguments, *(f'{names[k % len(names)]} = {value}' for k, value in keywords)])})"


expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds(
            call,
            st.sampled_from(sorted(FUNCTIONS)),
            st.lists(inner, min_size=1, max_size=3),
            st.lists(st.tuples(st.integers(1, 6), inner), max_size=1),
        )
    ),
    max_leaves=5,
)
soup = st.lists(st.sampled_from([*ATOMS, *OPERATORS, *"~(),=!`'\"#\n\\", "log(", "::"]), max_size=10).map(" ".join)


@settings(max_examples=1200)
@given(
    st.text() | soup | soup.map("x ~ {}".format) | expressions.map("~ {}".format) | expressions.map("~ I({})".format)
)
def test_any_text_gives_a_matrix_or_a_salsify_error(formula):
    try:
        matrix = model_matrix(formula, DATA)
    except SalsifyError as error:
        message = str(error)
    else:
        message = "a matrix"
        assert len(matrix) <= len(DATA)
        assert (matrix.dtypes == np.float64).all()
    assert message


def test_a_syntax_error_is_marked_on_its_line():
    with pytest.raises(FormulaError) as caught:
        model_matrix("x ~ n +\n  log(x)) + g", DATA)
    line, mark = str(caught.value).splitlines()[1:3]
    assert line[mark.index("^") :] == ") + g"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x ~ s(n)", "gen_additive_mod"),
        ("x ~ (n || g)", "mixed models"),
        ("x ~ 2 * n", r"I\("),
        ("x ~ n^0.5", r"I\("),
        ("x ~ log(g)", r"log\(g\).*needs numbers"),
        ("x ~ poly(n, 3)", "3 distinct values"),
        ("x ~ ns(n, dof = 2)", "Did you mean 'df'"),
        ("x ~ relevel(g, 'aa')", "Did you mean 'a'"),
        ("n ~ I(x - mean(x))", "na.rm = TRUE"),
        ("x ~ I(n == c(1, 2))", "%in%"),
        ("x ~ I(g > 1)", "no order"),
        ("x ~ " + "(" * 500 + "n" + ")" * 500, "nests"),
        ("x ~ I(1:1e12)", "sequence"),
    ],
)
def test_mistakes_are_named(formula, message):
    with pytest.raises(FormulaError, match=message):
        model_matrix(formula, DATA)


def test_large_expansions_work_and_huge_ones_are_refused_with_their_count():
    wide = pd.DataFrame(np.ones((2, 100))).add_prefix("x")
    assert model_matrix("~ .^2", wide).shape == (2, 5051)
    with pytest.raises(FormulaError, match="166,750 terms"):
        model_matrix("~ .^3", wide)
    with pytest.raises(FormulaError, match="1,099,511,627,775 terms"):
        model_matrix("~ " + " * ".join(wide.columns[:40]), wide)
    ids = pd.DataFrame({"a": np.arange(1000).astype(str), "b": np.arange(1000).astype(str)})
    with pytest.raises(FormulaError, match="1,000,000 columns"):
        model_matrix("~ a:b", ids)


def test_a_sum_of_thousands_of_terms_is_not_deep():
    wide = pd.DataFrame(np.ones((2, 3000))).add_prefix("x")
    total = " + ".join(wide.columns)
    assert model_matrix(f"~ 0 + {total} + I({total})", wide).iloc[0].tolist() == [1] * 3000 + [3000]


def test_the_warning_of_an_unnamed_column_comes_on_every_fit(mtcars):
    data = mtcars[["mpg", "wt"]].assign(**{"Unnamed: 0": range(32)})
    for _ in range(2):
        with pytest.warns(SalsifyWarning, match="Unnamed: 0"):
            linear_reg().fit("mpg ~ .", data)
