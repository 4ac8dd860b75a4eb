import pandas as pd
import pytest

import salsify as sf

FLOW = sf.workflow("lfp ~ k5 + age", sf.logistic_reg())
TUNED = FLOW.update_model(sf.logistic_reg(penalty=sf.tune()))
GRID = pd.DataFrame({"penalty": [0.001, 0.01]})

RUNS = {
    "fit_resamples": lambda folds, **given: sf.fit_resamples(FLOW, folds, **given),
    "tune_grid": lambda folds, **given: sf.tune_grid(TUNED, folds, GRID, **given),
    "tune_race_anova": lambda folds, **given: sf.tune_race_anova(TUNED, folds, GRID, seed=1, **given),
    "tune_bayes": lambda folds, **given: sf.tune_bayes(TUNED, folds, iter=0, initial=GRID, **given),
    "last_fit": lambda folds, **given: sf.last_fit(FLOW, folds[0], **given),
    "compare_engines": lambda folds, **given: sf.compare_engines(FLOW, folds, ["torch"], **given),
    "workflow_map": lambda folds, **given: sf.as_workflow_set(a=FLOW).workflow_map(resamples=folds, grid=2, **given),
}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_the_second_levels_sensitivity_is_the_first_levels_specificity(run, mroz):
    folds = sf.vfold_cv(mroz, v=4, seed=1)
    second = run(folds, metrics=sf.sens, event_level="second").collect_metrics(summarize=False)
    first = run(folds, metrics=sf.spec).collect_metrics(summarize=False)
    assert second[".estimate"].tolist() == pytest.approx(first[".estimate"].tolist())
    assert second[".estimate"].min() > 0.6


def test_a_fit_takes_it_too(mroz):
    fitted = FLOW.fit(mroz)
    second = fitted.metrics(mroz, sf.sens, event_level="second")
    assert second[".estimate"].item() == fitted.metrics(mroz, sf.spec)[".estimate"].item()


def test_a_search_goes_on_with_the_event_that_it_began_with(mroz):
    folds = sf.vfold_cv(mroz, v=3, seed=1)
    initial = sf.tune_grid(TUNED, folds, GRID, sf.sens, event_level="second")
    assert sf.tune_bayes(TUNED, folds, iter=1, initial=initial, seed=1).collect_metrics()["mean"].min() > 0.6
    with pytest.raises(sf.ArgumentError, match="the same resamples, parameters, metrics and their options"):
        sf.tune_bayes(TUNED, folds, initial=initial, event_level="first")


def test_a_bad_or_needless_event_level_is_refused(mroz):
    folds = sf.vfold_cv(mroz, v=2, seed=1)
    with pytest.raises(sf.ArgumentError, match="'first' or 'second'"):
        sf.fit_resamples(FLOW, folds, event_level="yes")
    with pytest.raises(sf.ArgumentError, match="no argument 'event_level'"):
        sf.fit_resamples(sf.workflow("inc ~ age", sf.linear_reg()), folds, event_level="second")
