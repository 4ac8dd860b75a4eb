"""The process's warnings stay the user's, whatever runs in other threads."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import salsify as sf

FLOW = sf.workflow("mpg ~ wt", sf.linear_reg())


def test_the_filters_are_untouched_during_and_after_a_run(mtcars):
    FLOW.fit(mtcars)
    before, warn = list(warnings.filters), warnings.warn
    results = sf.fit_resamples(FLOW, sf.vfold_cv(mtcars, v=2, seed=1), extract=lambda _: list(warnings.filters))
    assert results.collect_extracts()[".extracts"].tolist() == [before, before]
    assert (warnings.filters, warnings.warn) == (before, warn)


def test_another_threads_warning_is_shown_while_a_fold_runs(mtcars):
    inside, said = threading.Event(), threading.Event()

    def wait(_):
        inside.set()
        assert said.wait(30)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(sf.fit_resamples, FLOW, sf.vfold_cv(mtcars, v=2, seed=1), extract=wait)
        assert inside.wait(30)
        with pytest.warns(UserWarning, match="mine") as caught:
            warnings.warn("mine", stacklevel=1)
        said.set()
    assert caught[0].filename == __file__
    assert running.result().collect_notes().empty


def test_each_fold_on_threads_keeps_its_own_warnings(mtcars):
    def speak(fitted):
        warnings.warn(f"{fitted.coef().iloc[1]:.9f}", stacklevel=1)
        return np.log(np.zeros(1)), f"{fitted.coef().iloc[1]:.9f}"

    with joblib.parallel_config(backend="threading"), pytest.warns(sf.SalsifyWarning):
        results = sf.fit_resamples(FLOW, sf.vfold_cv(mtcars, v=8, seed=1), extract=speak, n_jobs=4)
    notes = results.collect_notes()["note"].tolist()
    assert notes[::2] == [text for _, text in results.collect_extracts()[".extracts"]]
    assert set(notes[1::2]) == {"divide by zero encountered in log"}


def test_a_warning_that_the_users_code_silences_is_no_note(mtcars):
    def hush(_):
        with warnings.catch_warnings(action="ignore"):
            warnings.warn("hushed", stacklevel=1)

    assert sf.fit_resamples(FLOW, sf.vfold_cv(mtcars, v=2, seed=1), extract=hush).collect_notes().empty
