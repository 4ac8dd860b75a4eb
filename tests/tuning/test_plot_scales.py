import pandas as pd
import pytest

import salsify as sf

FLOW = sf.workflow("lfp ~ k5 + age + inc", sf.logistic_reg(penalty=sf.tune()))


def colours_of(plot):
    scale = plot.scales.get_scales("color")
    return scale.palette(2)


def test_a_race_with_one_survivor_shows_every_candidate(mroz):
    grid = pd.DataFrame({"penalty": [0.001, 0.5, 1.0]})
    raced = sf.tune_race_anova(FLOW, sf.vfold_cv(mroz, v=5, seed=1), grid, metrics=sf.roc_auc, seed=1)
    assert len(raced.collect_metrics()) == 1
    assert raced.autoplot().data["scored"].tolist() == ["all resamples", "fewer", "fewer"]


def test_an_axis_stays_within_the_metrics_range(iris):
    flow = sf.workflow("Species ~ Petal.Length", sf.logistic_reg(penalty=sf.tune()))
    tuned = sf.tune_grid(flow, sf.vfold_cv(iris[:100], v=2, seed=1), pd.DataFrame({"penalty": [0.1]}), sf.roc_auc)
    low, high = tuned.autoplot().draw().axes[0].get_ylim()
    assert 0.9 < low < 1 <= high < 1.001


def test_a_workflow_has_one_colour_in_every_plot(mroz):
    flows = sf.workflow_set({"a": "lfp ~ k618", "b": "lfp ~ k5 + age"}, {"glm": sf.logistic_reg()})
    results = flows.workflow_map(resamples=sf.vfold_cv(mroz, v=2, seed=1), save_pred=True)
    predictions = results.collect_predictions()[::-1].groupby("wflow_id", sort=False)
    curves = sf.autoplot(sf.roc_curve(predictions, "lfp", ".pred_no"))
    plots = [results.autoplot(), curves, sf.cal_plot_breaks(predictions, "lfp", ".pred_no")]
    assert [colours_of(plot) for plot in plots] == [{"a_glm": "#0072B2", "b_glm": "#D55E00"}] * 3


@pytest.mark.parametrize(
    ("spec", "formula", "title"),
    [
        (sf.poisson_reg().set_engine("torch", family="negative_binomial"), "hp ~ wt", "Negative Binomial Regression"),
        (sf.poisson_reg().set_engine("torch", zeros="hurdle"), "I(carb - 1) ~ wt", "Hurdle Poisson Regression"),
        (sf.linear_reg().set_engine("torch", family="gamma", link="log"), "mpg ~ wt", "Gamma Regression"),
        (sf.logistic_reg().set_engine("torch", link="probit"), "am ~ wt", "Probit Regression"),
        (sf.logistic_reg().set_engine("torch", link="probit"), "vs ~ (1 | gear)", "Mixed-Effects Probit Regression"),
    ],
)
def test_a_fit_is_headed_by_what_it_is(mtcars, spec, formula, title):
    assert str(spec.fit(formula, mtcars)).startswith(f"{title}, engine")
