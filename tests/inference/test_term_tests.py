import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salsify import SalsifyError, linear_reg, logistic_reg, multinom_reg, poisson_reg

LINEAR = linear_reg(engine="statsmodels")


def unbalanced(seed, n_rows=200):
    rng = np.random.default_rng(seed)
    data = {"a": rng.choice(list("pqr"), n_rows, p=[0.5, 0.3, 0.2]), "b": rng.choice(list("uv"), n_rows)}
    return pd.DataFrame(data | {"x": rng.random(n_rows), "y": rng.poisson(3, n_rows)})


@settings(max_examples=15)
@given(
    st.integers(0, 1000),
    st.sampled_from(["{a} * {b} * x", "0 + {a} * {b}", "{a} / {b} + poly(x, 2) * {b}"]),
    st.sampled_from(["a", "C(a, helmert)", "ordered(a)", "relevel(factor(a), 'r')"]),
    st.sampled_from([linear_reg, poisson_reg]),
)
def test_type_3_drops_each_term_under_sum_contrasts(seed, terms, coding, model):
    data, spec = unbalanced(seed), model(engine="statsmodels")
    table = spec.fit("y ~ " + terms.format(a=coding, b="b"), data).anova(type=3)
    dropped = spec.fit("y ~ " + terms.format(a="C(a, sum)", b="C(b, sum)"), data).drop1(scope="~ .")
    assert table["p.value"].dropna().tolist() == pytest.approx(dropped["p.value"][1:].tolist(), rel=1e-5)


@pytest.mark.parametrize("type", [2, 3])
def test_wald_tests_of_least_squares_are_its_f_tests(type):
    fitted = LINEAR.fit("y ~ a * b + a * x", unbalanced(0))
    pd.testing.assert_frame_equal(
        fitted.anova(type=type, test="Wald"), fitted.anova(type=type)[["term", "df", "statistic", "p.value"]]
    )


def test_a_multinomial_term_has_degrees_of_freedom_for_each_class():
    data = unbalanced(1)
    fitted = multinom_reg().fit("a ~ b * x", data)
    expected = multinom_reg().fit("a ~ C(b, sum) * x", data).drop1(scope="~ .")
    assert fitted.anova(type=3)["df"].tolist() == fitted.anova(type=3, vcov="HC0")["df"].tolist() == [2, 2, 2]
    assert fitted.anova(type=3)["statistic"].tolist() == pytest.approx(expected["LRT"][1:].tolist(), rel=1e-5)


def test_a_scope_names_terms_in_any_order_and_lrt_is_chi_squared(mtcars):
    fitted = logistic_reg(engine="statsmodels").fit("vs ~ wt * am + hp", mtcars.assign(hp=mtcars["drat"]))
    assert fitted.drop1(scope="~ am:wt + wt")["term"].tolist() == ["<none>", "wt", "wt:am"]
    pd.testing.assert_frame_equal(fitted.drop1(test="LRT", scope=["hp", "wt:am"]), fitted.drop1())


def test_a_hypothesis_needs_no_backticks(mtcars):
    fitted = LINEAR.fit("mpg ~ factor(cyl) * wt + I(hp^2)", mtcars)
    coef = fitted.coef()
    table = fitted.hypotheses(["(Intercept) + factor(cyl)6:wt == 1", "I(hp^2)", "b2 = -abs(b3)"])
    expected = [coef.iloc[0] + coef["factor(cyl)6:wt"] - 1, coef["I(hp^2)"], coef.iloc[1] + abs(coef.iloc[2])]
    assert table["estimate"].tolist() == pytest.approx(expected)
    assert table["std.error"][1] == pytest.approx(fitted.tidy().set_index("term").loc["I(hp^2)", "std.error"])


def test_a_hypothesis_of_an_aliased_term_is_missing(mtcars):
    fitted = LINEAR.fit("mpg ~ wt + twice + hp", mtcars.assign(twice=2 * mtcars["wt"]))
    assert fitted.hypotheses(["twice = 0", "hp = 0"])["p.value"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.hypotheses("print(wt) = 0"), "cannot hold print"),
        (lambda f: f.hypotheses("wt > 0"), "cannot hold"),
        (lambda f: f.hypotheses("wt = hp = 0"), "more than one"),
        (lambda f: f.hypotheses("wt = "), "cannot be read"),
        (lambda f: f.hypotheses("1 = 0"), "names no estimate"),
        (lambda f: f.hypotheses("b9 = 0"), "b1 to b3"),
        (lambda f: f.hypotheses([]), "an equation"),
        (lambda f: f.hypotheses(["wt = 0", "2 * wt = 1"], joint=True), "repeat or contradict"),
        (lambda f: f.anova(type=4), "2 or 3"),
        (lambda f: f.anova(vcov="HC3"), "type=2"),
        (lambda f: f.anova(f, type=2), "one model"),
        (lambda f: f.drop1(scope="wtt"), "Did you mean 'wt'"),
        (lambda f: f.residuals("pearsn"), "Did you mean 'pearson'"),
        (lambda f: f.predict(f.datagrid(), std_error=True), "for intervals"),
    ],
)
def test_a_bad_request_is_refused(mtcars, call, message):
    with pytest.raises(SalsifyError, match=message):
        call(LINEAR.fit("mpg ~ wt + hp", mtcars))


def test_a_summary_notes_polynomial_contrasts():
    data = unbalanced(0)
    assert "Polynomial contrasts" in LINEAR.fit("y ~ ordered(a)", data).summary()
    assert "Polynomial contrasts" not in LINEAR.fit("y ~ a", data).summary()
