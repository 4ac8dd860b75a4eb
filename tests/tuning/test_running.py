"""What has finished is kept, whatever happens to a worker."""

import os
import threading

import joblib
import pytest
from pandas.testing import assert_frame_equal

import salsify as sf

FLOW = sf.workflow("mpg ~ wt", sf.linear_reg(engine="statsmodels"))


@pytest.fixture
def serial(folds):
    return sf.fit_resamples(FLOW, folds, extract=lambda fitted: fitted.coef().iloc[1])


def test_the_multiprocessing_backend_gives_the_serial_results(folds, serial):
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        results = sf.fit_resamples(FLOW, folds, extract=lambda _: os.getpid())
    assert_frame_equal(results.collect_metrics(), serial.collect_metrics())
    assert os.getpid() not in set(results.collect_extracts()[".extracts"])


def test_an_extract_that_cannot_be_sent_back_loses_no_score(folds, serial):
    with pytest.warns(sf.SalsifyWarning, match="cannot be sent back from a worker"):
        results = sf.fit_resamples(FLOW, folds, extract=lambda _: threading.Lock(), n_jobs=2)
    assert_frame_equal(results.collect_metrics(), serial.collect_metrics())
    assert set(results.collect_notes()["location"]) == {"extract"}


def test_a_worker_that_dies_loses_only_its_own_fold(folds, serial):
    fatal = serial.collect_extracts()[".extracts"].iloc[0]

    def die(fitted):
        if abs(fitted.coef().iloc[1] - fatal) < 1e-9:
            os._exit(1)

    with pytest.warns(sf.SalsifyWarning, match="worker process died"):
        results = sf.fit_resamples(FLOW, folds, extract=die, n_jobs=2)
    expected = serial.collect_metrics(summarize=False).query("id != 'Fold1'").reset_index(drop=True)
    assert_frame_equal(results.collect_metrics(summarize=False), expected)
    assert results.collect_notes()["id"].tolist() == ["Fold1"]
