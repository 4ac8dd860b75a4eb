import numpy as np
import pytest
from attrs.exceptions import FrozenInstanceError
from numpy.testing import assert_allclose

from salsify import ArgumentError, DataError, EngineError, FormulaError, linear_reg, logistic_reg, multinom_reg


def test_verbs_return_new_specs():
    spec = linear_reg()
    changed = spec.set_engine("sklearn", tol=1e-9).set_args(penalty=0, tol=1e-8).set_mode("regression")
    assert spec == linear_reg()
    assert changed == linear_reg(penalty=0).set_engine("sklearn", tol=1e-8)
    assert "tol = 1e-08" in repr(changed)
    with pytest.raises(FrozenInstanceError):
        spec.engine = "sklearn"


def test_translate_shows_the_arguments_that_will_be_passed():
    assert "LogisticRegression(C=inf" in logistic_reg(engine="sklearn").translate()
    assert "maxiter=7" in repr(logistic_reg().set_engine("statsmodels", maxiter=7).translate())


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: linear_reg(engin="torch"), ArgumentError, "Did you mean 'engine'"),
        (lambda d: linear_reg(engine="statsmodel"), EngineError, "Did you mean 'statsmodels'"),
        (lambda d: linear_reg().set_mode("classification"), ArgumentError, "'regression'"),
        (lambda d: linear_reg().set_args(penatly=1), ArgumentError, "Did you mean 'penalty'"),
        (lambda d: linear_reg().set_engine("torch", penalty=1), ArgumentError, "set_args"),
        (lambda d: linear_reg(mixture=2), ArgumentError, "from 0 to 1"),
        (lambda d: linear_reg().fit("mpg ~ wt"), ArgumentError, "data"),
        (lambda d: linear_reg().fit("mpg ~ wt", d, weights="hp"), ArgumentError, "case_weights"),
        (lambda d: linear_reg().fit("~ wt", d), FormulaError, "no outcome"),
        (lambda d: linear_reg().fit("cbind(mpg, hp) ~ wt", d), DataError, "one outcome"),
        (lambda d: linear_reg().fit("log(am) ~ wt", d), DataError, r"log\(am\) is infinite in 19 rows"),
        (lambda d: linear_reg().fit("mpg ~ wt", d.assign(w=0), "w"), DataError, "'w' is zero"),
        (lambda d: linear_reg().fit_xy(d[["wt"]], d["mpg"][:5]), DataError, "32 rows.*5"),
        (lambda d: linear_reg().fit_xy(d, d["mpg"]), DataError, "`y` itself"),
        (lambda d: logistic_reg().fit("mpg ~ wt", d), DataError, "fractions"),
        (lambda d: logistic_reg().fit("cbind(am, -vs) ~ wt", d), DataError, "negative"),
        (lambda d: multinom_reg().fit("cyl ~ offset(wt)", d), ArgumentError, "offset"),
    ],
)
def test_mistakes_are_named(mtcars, call, error, message):
    with pytest.raises(error, match=message):
        call(mtcars)


def test_fit_xy_takes_matrices_and_weights(mtcars):
    expected = linear_reg().fit("mpg ~ wt + hp", mtcars, case_weights="carb")
    x = mtcars[["wt", "hp"]].to_numpy()
    fitted = linear_reg().fit_xy(x, mtcars[["mpg"]].to_numpy(), case_weights=mtcars["carb"].tolist())
    assert fitted.coef().index.tolist() == ["(Intercept)", "V1", "V2"]
    assert_allclose(fitted.predict(x[::-1]), expected.predict(mtcars)[::-1])
    with pytest.raises(ArgumentError, match="2 columns"):
        fitted.predict(np.ones((3, 3)))
