"""Lines that R users type by habit get advice."""

import pytest

import salsify as sf

FLOW = sf.workflow("mpg ~ wt", sf.linear_reg())


@pytest.mark.parametrize(
    ("habit", "advice"),
    [
        (lambda fit, data: FLOW.tune_grid, r"function that takes the object first: tune_grid\(x"),
        (lambda fit, data: sf.collect_metrics, "method of .*TuneResults"),
        (lambda fit, data: sf.step_log, "method of Recipe"),
        (lambda fit, data: sf.control_grid, "keywords of the call"),
        (lambda fit, data: sf.confint, "conf_int=True"),
        (lambda fit, data: fit.confint, "conf_int=True"),
        (lambda fit, data: fit.fitted, "augment"),
        (lambda fit, data: fit.AIC, r'glance\(\)\["AIC"\]'),
        (lambda fit, data: fit.update, "update_formula"),
        (lambda fit, data: fit.predict(data, type="response"), '"numeric" for numbers'),
        (lambda fit, data: fit.predict(newdata=data), "new_data"),
        (lambda fit, data: sf.linear_reg().fit("mpg ~ wt", data, subset="am == 1"), "Filter the frame"),
        (lambda fit, data: sf.linear_reg().fit("mpg ~ wt", data, contrasts={}), "contr.sum"),
        (lambda fit, data: sf.fit_resamples(FLOW, sf.vfold_cv(data), control={}), "keywords of the call"),
        (lambda fit, data: sf.linear_reg().fit("mpg ~ rcs(wt, 4)", data), r"rms package(.|\n)*ns\(x, df = k - 1\)"),
        (lambda fit, data: sf.linear_reg().fit("mpg ~ wt + cluster(cyl)", data), r"tidy\(cluster="),
    ],
)
def test_a_habit_gets_advice(habit, advice, mtcars):
    with pytest.raises(sf.SalsifyError, match=advice):
        habit(FLOW.fit(mtcars), mtcars)


def test_a_name_that_is_advised_on_is_still_absent():
    assert not hasattr(sf, "collect_metrics")
    assert not hasattr(FLOW, "tune_grid")


def test_every_object_pipes(mtcars):
    folds = sf.vfold_cv(mtcars, v=2, seed=1)
    results = FLOW.pipe(sf.fit_resamples, folds, metrics=sf.mae)
    assert results.collect_metrics()[".metric"].tolist() == ["mae"]
    steps = sf.recipe("mpg ~ wt", mtcars)
    objects = [folds, folds[0], results, steps, steps.prep(), sf.linear_reg(), FLOW.fit(mtcars), sf.rmse, sf.penalty()]
    assert all(each.pipe(lambda x: x) is each for each in objects)
