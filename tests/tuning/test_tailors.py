import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import salsify as sf

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"row": np.arange(120), "x": rng.normal(size=120), "site": rng.integers(0, 15, 120)})
DATA["y"] = DATA["x"] + rng.normal(size=120)


def rows_seen(run):
    """For each fit, the rows that the model got and those that the tailor learnt from."""
    seen = []

    def note(frame):
        seen.append(frame["row"].tolist())
        return np.zeros(len(frame))

    post = sf.tailor().adjust_predictions_custom(zero=note).adjust_numeric_calibration(smooth=False)
    fitted = run(sf.workflow("y ~ x + row", sf.linear_reg(), post))
    return fitted.training_frame()["row"].tolist(), seen[0]


def on_last(resamples):
    return lambda flow: sf.fit_resamples(flow, resamples[-1:], sf.rmse, extract=lambda f: f).record.extracts[0].value


@pytest.mark.parametrize(
    ("resamples", "structure"),
    [
        (sf.vfold_cv(DATA, 5, seed=1), None),
        (sf.bootstraps(DATA, 1, seed=1), None),
        (sf.validation_set(sf.initial_validation_split(DATA, seed=1)), None),
        (sf.loo_cv(DATA, seed=1), None),
        (sf.group_vfold_cv(DATA, "site", 3, seed=1), "groups"),
        (sf.group_bootstraps(DATA, "site", 1, seed=1), "groups"),
        (sf.group_mc_cv(DATA, "site", times=1, seed=1), "groups"),
        (sf.validation_set(sf.group_initial_validation_split(DATA, "site", seed=1)), "groups"),
        (sf.rolling_origin(DATA, 80, 20), "order"),
        (sf.sliding_window(DATA, lookback=49, assess_stop=10), "order"),
    ],
)
def test_calibration_rows_come_out_of_the_analysis_set(resamples, structure):
    model, calibration = rows_seen(on_last(resamples))
    analysis = resamples[-1].analysis()["row"].tolist()
    assert sorted(model) == sorted(row for row in analysis if row not in calibration)
    assert sorted(calibration) == sorted({*analysis} - {*model})
    assert len(calibration) >= len(set(analysis)) / 10
    if structure == "groups":
        assert set(DATA["site"][model]).isdisjoint(DATA["site"][calibration])
    if structure == "order":
        assert max(model) < min(calibration)


def test_a_last_fit_keeps_the_structure_of_its_split():
    def of(split, **options):
        return rows_seen(lambda flow: sf.last_fit(flow, split, **options).extract_workflow())

    assert of(sf.initial_time_split(DATA, 2 / 3)) == (list(range(60)), list(range(60, 80)))
    model, calibration = of(sf.group_initial_split(DATA, "site", seed=1), seed=1)
    assert set(DATA["site"][model]).isdisjoint(DATA["site"][calibration])
    three = sf.initial_validation_split(DATA, seed=1)
    assert sorted(of(three)[1]) == three.validation()["row"].tolist()
    assert [*map(len, of(three, add_validation_set=True))] == [72, 24]


def test_the_best_fit_sets_a_quarter_aside():
    flow = sf.workflow("y ~ x", sf.linear_reg(), sf.tailor().adjust_numeric_calibration(sf.tune(), smooth=False))
    tuned = sf.tune_grid(flow, sf.vfold_cv(DATA, 2, seed=1), grid=4, seed=1)
    assert set(tuned.candidates["method"]) == {"linear", "isotonic", "isotonic_boot", "none"}
    assert tuned.fit_best().glance()["nobs"].item() == 90
    assert_frame_equal(tuned.fit_best().predict(DATA), tuned.fit_best().predict(DATA))


def test_candidates_that_differ_in_the_tailor_share_a_model_and_score_as_alone(mroz):
    post = sf.tailor().adjust_probability_calibration("isotonic").adjust_probability_threshold(sf.tune())
    flow, folds = sf.workflow("lfp ~ k5 + age", sf.logistic_reg(penalty=sf.tune()), post), sf.vfold_cv(mroz, 2, seed=1)
    grid = pd.DataFrame({"penalty": [0.01, 0.01, 0.05, 0.05], "threshold": [0.6, 0.4, 0.6, 0.4]})
    tuned = sf.tune_grid(flow, folds, grid, sf.j_index, seed=2, extract=lambda fitted: fitted.extract_fit_parsnip())
    assert len(set(map(id, tuned.collect_extracts()[".extracts"]))) == 4
    table = tuned.collect_metrics()
    assert table[".config"].tolist() == [f"pre0_mod{model}_post{post}" for model in (1, 2) for post in (1, 2)]
    for row in table.to_dict("records"):
        alone = sf.fit_resamples(sf.finalize_workflow(flow, row), folds, sf.j_index, seed=2)
        assert_allclose(alone.collect_metrics()["mean"], row["mean"])


def test_a_bad_value_of_the_tailor_fails_only_its_candidate(mroz):
    flow = sf.workflow("lfp ~ k5", sf.logistic_reg(), sf.tailor().adjust_equivocal_zone(sf.tune()))
    assert flow.extract_parameter_dials("value") == sf.buffer()
    with pytest.warns(sf.SalsifyWarning, match="from 0 to 0.5"):
        tuned = sf.tune_grid(flow, sf.vfold_cv(mroz, 2, seed=1), pd.DataFrame({"value": [0.05, 2]}), sf.accuracy)
    assert tuned.collect_metrics()["value"].tolist() == [0.05]


def test_engines_are_compared_with_the_tailor():
    flow = sf.workflow("y ~ x", sf.linear_reg(), sf.tailor().adjust_numeric_range(lower_limit=5))
    folds = sf.vfold_cv(DATA, 2, seed=1)
    compared = sf.compare_engines(flow, folds, engines=["torch"], metrics=sf.rmse).collect_metrics()
    assert_allclose(compared["mean"], sf.fit_resamples(flow, folds, sf.rmse).collect_metrics()["mean"])
