import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from salsify import SalsifyWarning, linear_reg, model_matrix
from tests.reference.pairs import dataset

TERMS = [
    "poly(wt, 2)",
    "ns(hp, 3)",
    "bs(qsec, 4)",
    "scale(disp)",
    "cut(drat, 3)",
    "I(wt > median(wt))",
    "ordered(gear)",
    "C(factor(cyl), contr.sum)",
    "interaction(am, vs)",
    "as.numeric(factor(carb))",
    "ifelse(hp > 150, 'high', 'low')",
]


@given(
    st.lists(st.sampled_from(TERMS), min_size=2, max_size=2, unique=True),
    st.sampled_from("+*:/"),
    st.lists(st.integers(0, 31), max_size=3),
)
def test_any_rows_are_predicted_as_they_were_in_training(terms, operator, rows):
    mtcars, formula = dataset("datasets::mtcars"), f"mpg ~ {operator.join(terms)}"
    fitted = linear_reg().fit(formula, mtcars)
    expected = model_matrix(formula, mtcars) @ np.nan_to_num(fitted.coef())
    with warnings.catch_warnings(action="error", category=SalsifyWarning):
        assert_allclose(fitted.predict(mtcars.iloc[rows])[".pred"], expected.iloc[rows], 1e-6)
