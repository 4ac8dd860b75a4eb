"""Marginal means and their contrasts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import salsify as sf

LINEAR = sf.linear_reg(engine="statsmodels")


def factors(seed, n_factors, n_rows=300):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.choice(list("pqr"), (n_rows, n_factors), p=[0.5, 0.3, 0.2])).add_prefix("f")
    return data.assign(x=rng.random(n_rows), y=rng.lognormal(size=n_rows))


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from(["equal", "proportional", "outer"]))
def test_averaging_term_by_term_is_averaging_the_whole_grid(seed, weights):
    data, formula = factors(seed, 5), "y ~ f0 * f1 + f2 * f3 + f4 * x"
    # A recipe may tie any columns together, so its grid is crossed in full.
    whole = sf.workflow(sf.recipe("y ~ .", data)).add_model(LINEAR, formula=formula).fit(data)
    for call in (lambda f: f.emmeans("~ f0", weights=weights), lambda f: f.emtrends("~ f0", "x", weights=weights)):
        pd.testing.assert_frame_equal(call(LINEAR.fit(formula, data)).tidy(), call(whole).tidy())


def test_thirty_factors_that_never_meet_need_no_large_grid():
    fitted = LINEAR.fit("y ~ .", factors(0, 30))
    assert fitted.emmeans("~ f7").pairs(reverse=True).tidy()["estimate"][0] == pytest.approx(fitted.coef()["f7q"])
    with pytest.raises(sf.SalsifyError, match="past the limit"):
        fitted.emmeans("~ f7", weights="cells")


def test_a_recipes_log_of_the_outcome_is_undone():
    data = factors(0, 2)
    expected = LINEAR.fit("log(y + 1) ~ f0 + f1 + x", data).emmeans("~ f0", type="response").tidy(conf_int=True)
    fitted = sf.workflow(sf.recipe("y ~ .", data).step_log("y", base=10, offset=1), LINEAR).fit(data)
    pd.testing.assert_frame_equal(fitted.emmeans("~ f0", type="response").tidy(conf_int=True), expected)
    with pytest.warns(sf.SalsifyWarning, match="cannot be undone"):
        LINEAR.fit("I(y^2) ~ f0", data).emmeans("~ f0", type="response")


def test_a_difference_of_differences_is_the_interaction(warpbreaks):
    fitted = LINEAR.fit("breaks ~ wool * tension", warpbreaks)
    table = fitted.emmeans("~ wool | tension").pairs().pairs(by="contrast", adjust="none").tidy()
    expected = fitted.tidy().set_index("term").loc["woolB:tensionL", ["estimate", "std.error", "p.value"]]
    assert table.loc[0, ["estimate", "std.error", "p.value"]].tolist() == pytest.approx(expected.tolist())


def test_the_printout_has_the_notes_of_r(warpbreaks):
    means = LINEAR.fit("log(breaks) ~ wool * tension", warpbreaks).emmeans("~ tension", type="response")
    assert str(means).endswith(
        "Results are averaged over the levels of: wool\n"
        "Results may be misleading due to involvement in interactions\n"
        "Confidence level used: 0.95\n"
        "Intervals are back-transformed from the log scale"
    )
    assert "L / M" in str(means.pairs())
    assert "tukey method for comparing a family of 3 estimates\nTests are performed on the log scale" in str(
        means.pairs()
    )


def test_an_empty_cell_is_printed_and_drawn_as_missing(warpbreaks):
    fitted = LINEAR.fit("breaks ~ wool * tension", warpbreaks.query("wool != 'B' or tension != 'M'"))
    means = fitted.emmeans("~ tension | wool")
    assert "wool = B:" in str(means)
    assert str(means).count("nonEst") == 1
    assert means.autoplot().data["y"].tolist() == means.tidy()["estimate"].dropna().tolist()
    means.pairs().autoplot().draw()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.emmeans("pairwise ~ f0"), r"pairs\(\)"),
        (lambda f: f.emmeans("~ factor(f0)"), "~ f0"),
        (lambda f: f.emmeans("~ f0 | f0"), "both sides"),
        (lambda f: f.emmeans("~ f0", at={"xx": 1}), "Did you mean 'x'"),
        (lambda f: f.emmeans("~ f0", at={"f1": "s"}), "no level 's'"),
        (lambda f: f.emmeans("~ f0", at={"x": np.nan}), "finite"),
        (lambda f: f.emmeans("~ f0", weights="proportion"), "Did you mean 'proportional'"),
        (lambda f: f.emtrends("~ f0", var="f1"), "no slope"),
        (lambda f: f.emmeans("~ x").pairs(), "only one mean"),
        (lambda f: f.emmeans("~ x", at={"x": range(1000)}).pairs(), "past the limit"),
        (lambda f: f.emmeans("~ f0").pairs(adjust="tuky"), "Did you mean 'tukey'"),
        (lambda f: f.emmeans("~ f0").contrast({"mine": [1, -1]}), "3 numbers"),
        (lambda f: f.emmeans("~ f0").contrast("trt.vs.ctrl", ref=0), "from 1 to 3"),
        (lambda f: f.emmeans("~ f0").contrast("consec", ref="p"), "trt.vs.ctrl"),
    ],
)
def test_a_bad_request_is_refused(call, message):
    with pytest.raises(sf.SalsifyError, match=message):
        call(LINEAR.fit("y ~ .", factors(0, 2)))
