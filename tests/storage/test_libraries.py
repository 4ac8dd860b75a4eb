"""scikit-learn's and xgboost's models: their indices are checked, and so is how the installed version reads them."""

import io
import json
import sys
import zipfile

import numpy as np
import pytest
import sklearn
import skops.io
from sklearn.ensemble import RandomForestRegressor

import salsify as sf
from tests.storage.examples import NEW, TRAINING, example

FOREST, BOOSTER = "rand_forest-sklearn-regression", "boost_tree-xgboost-regression"


def in_first_tree(field, value):
    """Sets a field of the root, in the first array of nodes."""

    def change(parts):
        with zipfile.ZipFile(io.BytesIO(parts["0.skops"])) as old:
            inner = {name: old.read(name) for name in old.namelist()}
        arrays = ((name, np.load(io.BytesIO(part))) for name, part in inner.items() if name.endswith(".npy"))
        name, nodes = next((name, array) for name, array in arrays if array.size and field in (array.dtype.names or ()))
        nodes[field][0] = value
        np.save(changed := io.BytesIO(), nodes)
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
            for each, part in (inner | {name: changed.getvalue()}).items():
                new.writestr(each, part)
        parts["0.skops"] = packed.getvalue()

    return change


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        (FOREST, "left_child", 10**9),
        (FOREST, "right_child", -5),
        (FOREST, "left_child", 0),
        (FOREST, "feature", 3),
        ("step_impute_bag", "feature", -1),
        ("boosted-factors", "left", 10**9),
        ("boosted-factors", "right", 0),
        ("boosted-factors", "feature_idx", 2),
    ],
)
def test_a_wrong_node_index_is_refused_before_any_prediction(name, field, value, path, rewrite):
    sf.save_fit(example(name), path)
    rewrite(in_first_tree(field, value))
    with pytest.raises(sf.StorageError, match="altered: a tree's node"):
        sf.load_fit(path)


@pytest.mark.parametrize(("field", "value"), [("left_children", 10**6), ("right_children", 0), ("split_indices", 99)])
def test_a_wrong_node_index_in_a_booster_is_refused(field, value, path, rewrite):
    def change(parts):
        parts["0.xgboost.json"]["learner"]["gradient_booster"]["model"]["trees"][0][field][0] = value

    sf.save_fit(example(BOOSTER), path)
    rewrite(change)
    with pytest.raises(sf.StorageError, match="altered: a tree's node"):
        sf.load_fit(path)


def test_an_svm_whose_parts_disagree_is_refused(path, rewrite):
    def change(parts):
        svm = skops.io.loads(parts["0.skops"])
        svm._dual_coef_ = svm._dual_coef_[:, :1].copy()
        parts["0.skops"] = skops.io.dumps(svm)

    sf.save_fit(example("svm_rbf-sklearn-regression"), path)
    rewrite(change)
    with pytest.raises(sf.StorageError, match="an SVM's parts disagree"):
        sf.load_fit(path)


def test_an_estimator_may_name_no_other_type(path, rewrite):
    sf.save_fit(example(FOREST), path)
    rewrite(lambda parts: parts.update({"0.skops": skops.io.dumps(RandomForestRegressor(criterion=json.dumps))}))
    with pytest.raises(sf.StorageError, match=r"json\.dumps"):
        sf.load_fit(path)


@pytest.fixture
def saved_by_an_older_sklearn(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn, "__version__", "1.7.9")
        patch.setattr(sklearn.base, "__version__", "1.7.9")
        sf.save_fit(example(FOREST), path)


def test_another_sklearn_that_predicts_the_same_is_accepted(saved_by_an_older_sklearn, path):
    assert sf.load_fit(path).predict(NEW).equals(example(FOREST).predict(NEW))


@pytest.mark.parametrize("predict", [lambda _, x: np.zeros(len(x)), lambda model, x: model.renamed_since_])
def test_another_sklearn_that_does_not_is_told_which_to_install(saved_by_an_older_sklearn, path, monkeypatch, predict):
    monkeypatch.setattr(RandomForestRegressor, "predict", predict)
    with pytest.raises(sf.StorageError, match=r"pip install scikit-learn==1\.7\.9"):
        sf.load_fit(path)


def test_a_booster_without_xgboost_says_what_to_install(path, monkeypatch):
    sf.save_fit(example(BOOSTER), path)
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(sf.StorageError, match="pip install xgboost=="):
        sf.load_fit(path)


def test_a_forest_keeps_its_estimator_and_importance_but_nothing_for_each_row(reloaded):
    spec = sf.rand_forest("regression", trees=30, seed=1).set_engine("sklearn", oob_score=True)
    fitted = spec.fit("y ~ x + z", TRAINING, case_weights="share")
    loaded = reloaded(fitted)
    assert loaded.vi().equals(fitted.vi())
    assert loaded.extract_fit_engine().oob_score_ == fitted.extract_fit_engine().oob_score_
    assert not [name for name, value in vars(loaded.extract_fit_engine()).items() if np.shape(value) == (80,)]
    assert len(fitted.extract_fit_engine().oob_prediction_) == 80
