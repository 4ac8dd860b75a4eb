import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.isotonic import IsotonicRegression

import salsify as sf


def overconfident(n_rows, seed):
    rng = np.random.default_rng(seed)
    true = rng.uniform(0.05, 0.95, n_rows)
    said = true**3 / (true**3 + (1 - true) ** 3)
    columns = {"y": np.where(rng.random(n_rows) < true, "a", "b"), ".pred_a": said, ".pred_b": 1 - said}
    return pd.DataFrame(columns | {"true": true, "site": rng.choice(["north", "south"], n_rows)})


ROWS, NEW = overconfident(1500, 1), overconfident(200, 2)


@pytest.mark.parametrize("method", ["logistic", "multinomial", "beta", "isotonic", "isotonic_boot"])
def test_each_method_recovers_the_true_probabilities(method):
    options = {"seed": 1} if method == "isotonic_boot" else {}
    calibrated = getattr(sf, f"cal_estimate_{method}")(ROWS, "y", **options).cal_apply(NEW)
    assert (calibrated[".pred_a"] - NEW["true"]).abs().mean() < 0.05 < 0.1 < (NEW[".pred_a"] - NEW["true"]).abs().mean()
    table = getattr(sf, f"cal_validate_{method}")(sf.vfold_cv(ROWS, 2, seed=1), "y", **options).collect_metrics()
    assert table[".type"].tolist() == ["uncalibrated", "calibrated"]
    assert table["mean"].is_monotonic_decreasing


@given(st.lists(st.tuples(st.integers(0, 8), st.floats(-9, 9)), min_size=2, max_size=30))
def test_isotonic_numbers_are_scikit_learns_on_their_own_rows(pairs):
    data = pd.DataFrame(pairs, columns=[".pred", "y"])
    expected = IsotonicRegression().fit_transform(data[".pred"].astype(float), data["y"])
    assert_allclose(sf.cal_estimate_isotonic(data, "y").cal_apply(data)[".pred"], expected, atol=1e-12)


def test_one_column_or_two_in_any_order_calibrate_alike():
    expected = sf.cal_estimate_beta(ROWS, "y").cal_apply(NEW)
    assert_frame_equal(sf.cal_estimate_beta(ROWS, "y", [".pred_b", ".pred_a"]).cal_apply(NEW), expected)
    alone = sf.cal_estimate_beta(ROWS, "y", ".pred_b").cal_apply(NEW.drop(columns=".pred_a"))
    assert_frame_equal(alone, expected.drop(columns=".pred_a"))


def test_each_group_has_its_own_calibration():
    calibrator = sf.cal_estimate_isotonic(ROWS.groupby("site"), "y")
    south = sf.cal_estimate_isotonic(ROWS[ROWS["site"] == "south"], "y")
    assert_frame_equal(calibrator.cal_apply(NEW)[NEW["site"] == "south"], south.cal_apply(NEW[NEW["site"] == "south"]))
    with pytest.raises(sf.DataError, match="no group 'east'"):
        calibrator.cal_apply(NEW.assign(site="east"))


def test_the_apparent_sample_is_never_calibrated_on(mroz):
    flow = sf.workflow("lfp ~ k5 + age", sf.logistic_reg())
    plain, apparent = (
        sf.fit_resamples(flow, sf.bootstraps(mroz, 2, apparent=apparent, seed=1), save_pred=True)
        for apparent in (False, True)
    )
    assert_frame_equal(sf.cal_estimate_beta(apparent).cal_apply(plain), sf.cal_estimate_beta(plain).cal_apply(plain))
    assert_frame_equal(*(sf.cal_validate_beta(results).collect_metrics() for results in (plain, apparent)))


def test_validation_keeps_the_predictions_that_it_scored():
    folds = sf.vfold_cv(ROWS, 2, seed=1)
    validated = sf.cal_validate_isotonic(folds, "y", metrics=sf.accuracy, save_pred=True)
    scored = sf.accuracy(validated.collect_predictions().groupby([".type", "id"], sort=False), "y", ".pred_class")
    merged = validated.collect_metrics(summarize=False).merge(scored, on=[".type", "id"])
    assert len(merged) == 4
    assert_allclose(merged[".estimate_x"], merged[".estimate_y"])


def test_few_distinct_predictions_are_not_smoothed():
    coarse = ROWS.assign(**{".pred_a": ROWS[".pred_a"].round()})
    with pytest.warns(sf.SalsifyWarning, match="not smoothed"):
        calibrated = sf.cal_estimate_logistic(coarse, "y", ".pred_a").cal_apply(coarse)
    assert_allclose(calibrated[".pred_a"], (coarse["y"] == "a").groupby(coarse[".pred_a"]).transform("mean"))


def test_separation_is_reported_as_the_calibrations():
    with pytest.warns(sf.SeparationWarning, match="calibration rows"):
        sf.cal_estimate_beta(NEW.assign(y=np.where(NEW[".pred_a"] > 0.5, "a", "b")), "y")


def test_calibration_refuses_what_it_cannot_learn_from():
    with pytest.raises(sf.DataError, match="No calibration row has the class 'b'"):
        sf.cal_estimate_beta(ROWS[ROWS["y"] == "a"], "y")
    with pytest.raises(sf.DataError, match="from 0 to 1"):
        sf.cal_estimate_beta(ROWS.assign(percent=100 * ROWS["true"]), "y", "percent")
    with pytest.raises(sf.ArgumentError, match="resamples of a frame"):
        sf.cal_validate_beta(ROWS, "y")


def test_the_plots_draw_the_calibrators_curves():
    curve = sf.cal_plot_logistic(NEW, "y")
    grid = curve.data[["estimate"]].set_axis([".pred_a"], axis=1)
    assert_allclose(curve.data["prob"], sf.cal_estimate_logistic(NEW, "y", ".pred_a").cal_apply(grid)[".pred_a"])
    assert (curve.data["lower"] < curve.data["prob"]).all()
    assert len(curve.draw().axes) == 1
    assert len(sf.cal_plot_regression(NEW.groupby("site"), "true", ".pred_a").draw().axes) == 2


@given(st.floats(0, 1), st.sampled_from([".pred_a", ".pred_b"]))
def test_a_thresholds_metrics_are_those_of_its_classes(threshold, column):
    event, other = ("a", "b") if column == ".pred_a" else ("b", "a")
    guessed = NEW.assign(guess=np.where(NEW[column] >= threshold, event, other))
    metrics = sf.metric_set(sf.sens, sf.kap)
    expected = metrics(guessed, "y", "guess", event_level="first" if event == "a" else "second")
    assert_allclose(sf.threshold_perf(NEW, "y", column, threshold, metrics)[".estimate"], expected[".estimate"])


def test_thresholds_and_incomplete_rows():
    gappy = NEW.assign(p=NEW[".pred_a"].where(NEW.index > 0))
    assert_frame_equal(sf.threshold_perf(gappy, "y", "p"), sf.threshold_perf(gappy[1:], "y", "p"))
    assert sf.threshold_perf(gappy, "y", "p", na_rm=False)[".estimate"].isna().all()
    with pytest.raises(sf.ArgumentError, match="not 'roc_auc'"):
        sf.threshold_perf(NEW, "y", ".pred_a", metrics=sf.roc_auc)
