import re
from xml.etree import ElementTree

import numpy as np
import pytest

import salsify as sf
from tests.reference.pairs import dataset

LOGISTIC = sf.logistic_reg(engine="statsmodels")
AWKWARD = "<b>5% & $x_1$ | *\\é\n#"


@pytest.fixture
def births():
    data = dataset("MASS::birthwt")
    return data.assign(race=data["race"].map({1: "white", 2: "black", 3: "other"}))


def cells(table, statistic="estimate"):
    return table.to_frame().query("statistic == @statistic").set_index("term").iloc[:, 2:]


def test_ratios_stand_side_by_side_with_their_references(births):
    crude = LOGISTIC.fit("low ~ race", births)
    adjusted = LOGISTIC.fit("low ~ log(lwt) * smoke + relevel(factor(race), ref = 'white')", births)
    table = sf.model_table({"Crude": crude, "Adjusted": adjusted}, exponentiate=True, labels={"lwt": "Weight"})
    races = ["race: black", "race: other", "race: white"]
    assert cells(table).index.tolist() == ["(Intercept)", *races, "log(Weight)", "smoke", "log(Weight) \u00d7 smoke"]
    assert cells(table).loc["race: black", "Crude"] == cells(table).loc["race: white", "Adjusted"] == "Ref."
    row = crude.tidy(conf_int=True, exponentiate=True).iloc[2]
    assert cells(table).loc["race: white", "Crude"] == f"{row['estimate']:.3f}"
    assert cells(table, "conf.int").loc["race: white", "Crude"] == f"[{row['conf.low']:.3f}, {row['conf.high']:.3f}]"
    assert cells(table, "").loc["AIC", "Adjusted"] == f"{adjusted.glance()['AIC'][0]:.1f}"
    assert "Odds ratios. 95% confidence intervals in brackets." in str(table)


def test_a_recipes_indicators_share_the_rows_of_a_formulas(births):
    steps = sf.recipe("low ~ race + age", births).step_dummy("race")
    fits = [LOGISTIC.fit("low ~ race + age", births), sf.workflow(steps, LOGISTIC).fit(births)]
    frame = sf.model_table(fits, statistic=["std.error", "p.value"], stars=True).to_frame()
    assert frame["(1)"].tolist() == frame["(2)"].tolist()


def test_each_fit_can_have_its_own_errors(births):
    fitted = sf.linear_reg(engine="statsmodels").fit("bwt ~ age", births)
    table = sf.model_table([fitted, fitted], vcov=[None, "HC3"], fmt=1, gof_map=["sigma"])
    expected = [f"({fitted.tidy(vcov=vcov)['std.error'][1]:.1f})" for vcov in (None, "HC3")]
    assert cells(table, "std.error").loc["age"].tolist() == expected
    assert cells(table, "").index.tolist() == ["sigma"]
    assert "Robust HC3 errors in (2)." in str(table)


def test_a_multinomial_fit_has_a_column_for_each_class(births):
    table = sf.model_table({"Race": sf.multinom_reg(engine="statsmodels").fit("race ~ age", births)})
    assert cells(table).columns.tolist() == ["Race: other", "Race: white"]


def test_the_users_text_stays_text(births, tmp_path):
    fitted = LOGISTIC.fit("low ~ race", births.replace({"race": {"white": f"w{AWKWARD}"}}))
    table = sf.model_table({AWKWARD: fitted}, title=AWKWARD)
    page = ElementTree.fromstring(table.to_html(tmp_path / "table.html"))
    assert "".join(page.itertext()).count(AWKWARD) == 3
    assert (tmp_path / "table.html").read_text().strip() == table.to_html()
    rows = [line for line in table.to_markdown().splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {3}
    assert table.to_markdown().count(r"&lt;b&gt;5% &amp; \$x\_1\$ \| \*\\é \#") == 3
    assert table.to_latex().count(r"\textless{}b\textgreater{}5\% \& \$x\_1\$ \textbar{} *\textbackslash{}é \#") == 3


def test_the_forest_plot_has_ratios_on_a_log_axis(births):
    fitted = LOGISTIC.fit("low ~ race + age", births)
    plot, columns = fitted.autoplot(exponentiate=True, vcov="HC0"), ["estimate", "conf.low", "conf.high"]
    expected = fitted.tidy(conf_int=True, exponentiate=True, vcov="HC0")[columns][1:]
    assert np.allclose(plot.data[columns], expected)
    assert [type(scale).__name__ for scale in plot.scales] == ["scale_y_log10"]
    assert plot.labels.y.startswith("odds ratio")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": {"aeg": "Age"}}, "Did you mean 'age'"),
        ({"statistic": "conf_int"}, "Did you mean 'conf.int'"),
        ({"exponentiate": [True, False]}, "one for each fit"),
        ({"gof_map": ["aic"]}, "Did you mean 'AIC'"),
        ({"conf_level": 0.9}, "for intervals"),
        ({"models": {"spec": LOGISTIC}}, r"fit\(\)"),
        ({"models": []}, "a fitted model"),
    ],
)
def test_a_bad_request_is_refused(births, arguments, message):
    with pytest.raises(sf.SalsifyError, match=message):
        sf.model_table(**{"models": LOGISTIC.fit("low ~ age", births)} | arguments)


def test_terms_can_be_left_out(mtcars):
    fitted = sf.linear_reg().fit("mpg ~ wt + hp", mtcars)
    text = str(sf.model_table(fitted, coef_omit="Intercept|^hp"))
    assert "wt" in text
    assert "Intercept" not in text
    assert "hp" not in text
    with pytest.raises(sf.ArgumentError, match="regular expression"):
        sf.model_table(fitted, coef_omit="(")
