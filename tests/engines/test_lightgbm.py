import re
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import salsify as sf

R, C = "regression", "classification"
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"x": RNG.normal(size=600), "group": pd.Categorical(RNG.choice(list("abcd"), 600)), "z": RNG.normal(size=600)}
)
DATA["y"] = DATA.x * DATA.z + DATA.x + (DATA.group == "b") + RNG.normal(size=600) / 2
DATA["high"] = (DATA.y > 0.8).astype(int)
X = DATA[["x", "group", "z"]]


def test_the_defaults_are_the_librarys_own():
    expected = lightgbm.LGBMRegressor(verbosity=-1).fit(X, DATA.y).predict(X)
    fitted = sf.boost_tree(R, "lightgbm").fit("y ~ x + group + z", DATA)
    assert_allclose(fitted.predict(DATA)[".pred"], expected)
    assert_allclose(fitted.extract_fit_engine().predict(X), expected)
    assert fitted.extract_fit_engine().feature_name() == list(X)


def test_each_argument_means_what_it_does_in_bonsai():
    ours = {
        "mtry": 2,
        "trees": 9,
        "min_n": 7,
        "tree_depth": 3,
        "learn_rate": 0.2,
        "loss_reduction": 0.5,
        "sample_size": 0.7,
    }
    theirs = {"feature_fraction_bynode": 2 / 3, "min_data_in_leaf": 7, "max_depth": 3, "learning_rate": 0.2, "seed": 1}
    theirs |= {
        "min_gain_to_split": 0.5,
        "bagging_fraction": 0.7,
        "bagging_freq": 1,
        "objective": "binary",
        "verbosity": -1,
    }
    given = {"reg_lambda": 3, "scale_pos_weight": 2}
    bare = lightgbm.train(theirs | given | {"monotone_constraints": [1, 0, 0]}, lightgbm.Dataset(X, DATA.high), 9)
    spec = sf.boost_tree(C, seed=1, **ours).set_engine("lightgbm", monotone_constraints={"x": 1}, **given)
    assert_allclose(spec.fit("high ~ x + group + z", DATA).predict(DATA, "prob")[".pred_1"], bare.predict(X))


def test_it_stops_early_whatever_the_outcomes_units():
    spec = sf.boost_tree(R, trees=300, learn_rate=0.3, stop_iter=3, seed=1).set_engine("lightgbm", validation=0.3)
    plain, shifted = (spec.fit(f"{outcome} ~ x + z", DATA) for outcome in ("y", "I(1 + y / 2^30)"))
    assert plain.extract_fit_engine().current_iteration() < 100
    assert_allclose((shifted.predict(DATA) - 1) * 2**30, plain.predict(DATA), atol=1e-4)


def test_one_fit_serves_every_number_of_trees():
    flow, folds = (
        sf.workflow("y ~ x + z", sf.boost_tree(R, "lightgbm", trees=sf.tune())),
        sf.vfold_cv(DATA, v=2, seed=1),
    )
    together = sf.tune_grid(flow, folds, grid=pd.DataFrame({"trees": [2, 9]})).collect_metrics()
    apart = [sf.fit_resamples(sf.finalize_workflow(flow, {"trees": n}), folds).collect_metrics() for n in (2, 9)]
    assert_allclose(together["mean"], pd.concat(apart)["mean"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"num_leafs": 3}, "Did you mean"),
        ({"eta": 0.1}, "set by the argument `learn_rate`"),
        ({"num_leaves": 1}, "num_leaves=1"),
    ],
)
def test_bad_arguments_are_refused(given, message):
    with pytest.raises(sf.ArgumentError, match=message):
        sf.boost_tree(R).set_engine("lightgbm", **given).fit("y ~ x", DATA)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(sf.EngineError, match=re.escape('pip install "salsify[lightgbm]"')):
        sf.boost_tree(R, "lightgbm").fit("y ~ x", DATA)
