import pickle

import pytest
from pandas.testing import assert_frame_equal

import salsify as sf
from tests.storage.examples import NEW, TRAINING, example
from tests.storage.examples.postprocessing import CALIBRATION

FLOW = sf.workflow(sf.recipe("y ~ x + group", TRAINING).step_dummy("group"), sf.linear_reg())


def cross():
    results = sf.fit_resamples(FLOW, sf.vfold_cv(TRAINING, 2, seed=1), save_pred=True, extract=lambda fitted: fitted)
    return sf.int_conformal_cv(results)


@pytest.mark.parametrize(
    ("make", "verb"),
    [
        (lambda: sf.int_conformal_split(example("stack"), CALIBRATION), "predict"),
        (lambda: sf.int_conformal_quantile(FLOW.fit(TRAINING), TRAINING, CALIBRATION, trees=5), "predict"),
        (cross, "predict"),
        (lambda: sf.tailor().adjust_numeric_calibration("isotonic").fit(TRAINING, "y", "x"), "predict"),
        (lambda: sf.cal_estimate_linear(TRAINING.groupby("flag"), "y", "x", smooth=False), "cal_apply"),
    ],
)
def test_what_comes_after_the_model_is_saved_and_pickled(make, verb, tmp_path):
    sf.save_fit(made := make(), tmp_path / "fit.zip")
    for copy in (sf.load_fit(tmp_path / "fit.zip"), pickle.loads(pickle.dumps(made))):
        assert_frame_equal(getattr(copy, verb)(NEW), getattr(made, verb)(NEW))
        assert str(copy) == str(made)
