"""scikit-learn's and xgboost's models: their indices are checked, and so is how the installed version reads them."""

import io
import json
import re
import sys
import zipfile

import numpy as np
import pytest
import sklearn
import skops.io
from attrs import frozen
from safetensors.numpy import load, save
from sklearn.ensemble import RandomForestRegressor

import salsify as sf
from tests.storage.examples import EXAMPLES, NEW, TRAINING, example

FOREST, BOOSTER = "rand_forest-sklearn-regression", "boost_tree-xgboost-regression"


@frozen
class Guessed:
    model: RandomForestRegressor

    def bake(self, data):
        return data.assign(guess=self.model.predict(data[["x"]].to_numpy()))


@sf.step
def step_forest(training, **_):
    return Guessed(RandomForestRegressor(3, random_state=1).fit(TRAINING[["x"]].to_numpy(), TRAINING["y"]))


def with_own_forest():
    return sf.recipe("y ~ x", data=TRAINING).pipe(step_forest).prep()


@pytest.mark.parametrize("name", [name for name in EXAMPLES if "-sklearn-" in name or name == "step_impute_bag"])
def test_our_own_models_are_saved_with_no_object_of_sklearns(name, path):
    sf.save_fit(example(name), path)
    assert set(zipfile.ZipFile(path).namelist()) == {"manifest.json", "objects.json", "arrays.safetensors"}


def test_boosting_that_stops_by_a_scorer_is_saved(reloaded):
    spec = sf.boost_tree("classification", stop_iter=2, seed=1).set_engine("sklearn", scoring="accuracy")
    fitted = spec.fit("two ~ x + group", TRAINING)
    assert reloaded(fitted).augment(NEW).equals(fitted.augment(NEW))


def in_array(kind, field, value, place=0):
    """Sets one number of an array in the first object of a kind."""

    def change(parts):
        objects, arrays = parts["objects.json"], load(parts["arrays.safetensors"])
        holder = next(entry for entry in objects if entry["type"] == kind)
        name = objects[holder["fields"][field]["object"]]["fields"]["values"]["array"]
        arrays[name] = arrays[name].copy()
        arrays[name][place] = value
        parts["arrays.safetensors"] = save(arrays)

    return change


@pytest.mark.parametrize(
    ("name", "field", "value", "place"),
    [
        (FOREST, "children", 10**9, 0),
        (FOREST, "children", -5, 1),
        (FOREST, "children", 0, 0),
        (FOREST, "children", 1, 1),
        (FOREST, "roots", -1, 0),
        (FOREST, "column", 3, 0),
        ("step_impute_bag", "column", -1, 0),
        ("boosted-factors", "children", 10**9, 0),
        ("boosted-factors", "children", 0, 1),
        ("boosted-factors", "column", 2, 0),
        ("boosted-factors", "subset", 10**6, 0),
    ],
)
def test_a_wrong_node_index_is_refused_before_any_prediction(name, field, value, place, path, rewrite):
    sf.save_fit(example(name), path)
    rewrite(in_array("TreeArrays", field, value, place))
    with pytest.raises(sf.StorageError, match="altered: a tree's node"):
        sf.load_fit(path)


def test_a_wrong_node_index_in_a_steps_own_forest_is_refused(path, rewrite):
    def change(parts):
        with zipfile.ZipFile(io.BytesIO(parts["0.skops"])) as old:
            inner = {name: old.read(name) for name in old.namelist()}
        arrays = ((name, np.load(io.BytesIO(part))) for name, part in inner.items() if name.endswith(".npy"))
        name, nodes = next((name, array) for name, array in arrays if array.dtype.names)
        nodes["left_child"][0] = 10**9
        np.save(changed := io.BytesIO(), nodes)
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
            for each, part in (inner | {name: changed.getvalue()}).items():
                new.writestr(each, part)
        parts["0.skops"] = packed.getvalue()

    sf.save_fit(with_own_forest(), path)
    rewrite(change)
    with pytest.raises(sf.StorageError, match="altered: a tree's node"):
        sf.load_fit(path, [step_forest])


@pytest.mark.parametrize(("field", "value"), [("left_children", 10**6), ("right_children", 0), ("split_indices", 99)])
def test_a_wrong_node_index_in_a_booster_is_refused(field, value, path, rewrite):
    def change(parts):
        parts["0.xgboost.json"]["learner"]["gradient_booster"]["model"]["trees"][0][field][0] = value

    sf.save_fit(example(BOOSTER), path)
    rewrite(change)
    with pytest.raises(sf.StorageError, match="altered: a tree's node"):
        sf.load_fit(path)


@pytest.mark.parametrize(("field", "value"), [("left_child", 10**6), ("right_child", 0), ("split_feature", 99)])
def test_a_wrong_node_index_in_lightgbms_text_is_refused(field, value, path, rewrite):
    def change(parts):
        text = re.sub(rf"\n{field}=\S+", f"\n{field}={value}", parts["0.lightgbm.txt"].decode(), count=1)
        parts["0.lightgbm.txt"] = text.encode()

    sf.save_fit(example("boost_tree-lightgbm-regression"), path)
    rewrite(change)
    with pytest.raises(sf.StorageError, match="altered: a tree's node"):
        sf.load_fit(path)


def test_an_svm_whose_parts_disagree_is_refused(path, rewrite):
    sf.save_fit(example("svm_rbf-sklearn-regression"), path)
    rewrite(in_array("Machine", "counts", 10**6))
    with pytest.raises(sf.StorageError, match="an SVM's parts disagree"):
        sf.load_fit(path)


def test_an_estimator_may_name_no_other_type(path, rewrite):
    sf.save_fit(with_own_forest(), path)
    rewrite(lambda parts: parts.update({"0.skops": skops.io.dumps(RandomForestRegressor(criterion=json.dumps))}))
    with pytest.raises(sf.StorageError, match=r"json\.dumps"):
        sf.load_fit(path, [step_forest])


@pytest.fixture
def saved_by_an_older_sklearn(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn, "__version__", "1.7.9")
        patch.setattr(sklearn.base, "__version__", "1.7.9")
        sf.save_fit(with_own_forest(), path)


def test_another_sklearn_that_predicts_the_same_is_accepted(saved_by_an_older_sklearn, path):
    assert sf.load_fit(path, [step_forest]).bake(NEW).equals(with_own_forest().bake(NEW))


@pytest.mark.parametrize("predict", [lambda _, x: np.zeros(len(x)), lambda model, x: model.renamed_since_])
def test_another_sklearn_that_does_not_is_told_which_to_install(saved_by_an_older_sklearn, path, monkeypatch, predict):
    monkeypatch.setattr(RandomForestRegressor, "predict", predict)
    with pytest.raises(sf.StorageError, match=r"pip install scikit-learn==1\.7\.9"):
        sf.load_fit(path, [step_forest])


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
