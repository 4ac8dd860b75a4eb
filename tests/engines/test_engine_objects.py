"""A learner's `extract_fit_engine()` speaks of the user's columns, units and classes, also after saving."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.tree import export_text

import salsify as sf
from tests.storage.record import read_json, rows_of

R, C = "regression", "classification"
FORMAT_1 = Path(__file__).parents[1] / "storage" / "fixtures" / "format_1"


def simulate(seed):
    rng = np.random.default_rng(seed)
    x, z, group = rng.normal(size=150), rng.normal(size=150), rng.choice(["q", "p", "r", "s"], 150)
    signal = x + z**2 / 2 + 2 * (group == "p") + rng.normal(size=150) / 2
    classes = np.digitize(signal, [0.3, 1.5])
    return pd.DataFrame(
        {
            "tiny": x * 1e-9,
            "large": 5000 + 100 * z,
            "group": pd.Categorical(group, ["q", "p", "r", "s"]),
            "amount": 1e-5 * signal,
            "flag": (signal > 1).astype(int),
            "answer": pd.Categorical.from_codes((signal > 1).astype(int), ["yes", "no"]),
            "grade": pd.Categorical.from_codes(classes, ["low", "mid", "high"]),
        }
    )


DATA, NEW = simulate(0), simulate(1)
SPECS = {
    "tree": sf.decision_tree(),
    "bag": sf.bag_tree(seed=1),
    "forest": sf.rand_forest(trees=5, seed=1),
    "boost": sf.boost_tree(trees=4),
    "xgboost": sf.boost_tree(engine="xgboost", trees=4),
    "knn": sf.nearest_neighbor(dist_power=1.5),
    "linear": sf.svm_linear(),
    "rbf": sf.svm_rbf(rbf_sigma=0.3),
    "poly": sf.svm_poly(degree=2),
    "lda": sf.discrim_linear(),
    "qda": sf.discrim_quad(regularization_method="shrink_cov"),
    "null": sf.null_model(),
}
OUTCOMES = ["amount", "flag", "answer", "grade"]
CASES = [(name, outcome) for name in SPECS for outcome in OUTCOMES if (name[1:], outcome) != ("da", "amount")]


def columns_for(model, data):
    """The user's own columns, with a factor as indicators or as the codes that the model lists."""
    names = model.feature_names if isinstance(model, xgboost.Booster) else model.feature_names_in_
    columns = pd.concat([data, pd.get_dummies(data["group"], prefix="group", prefix_sep="", dtype=float)], axis=1)
    for name, levels in getattr(model, "levels_", {}).items():
        columns[name] = pd.Index(levels).get_indexer(data[name])
    return columns[list(names)]


def assert_same_predictions(fitted, data, event=None):
    model = fitted.extract_fit_engine()
    x, ours = columns_for(model, data), fitted.augment(data).filter(like=".pred")
    if ".pred" in ours:
        found = model.inplace_predict(x) if isinstance(model, xgboost.Booster) else model.predict(x)
        assert_allclose(found, ours[".pred"], atol=1e-5 * ours[".pred"].abs().max())
    elif isinstance(model, xgboost.Booster):
        expected = ours.iloc[:, 1:] if ours.shape[1] > 3 else ours[f".pred_{event}"]
        assert_allclose(model.inplace_predict(x), expected, atol=1e-5)
    else:
        assert list(model.classes_) == sorted(model.classes_)
        assert_allclose(model.predict_proba(x), ours[[f".pred_{level}" for level in model.classes_]], atol=1e-6)


@pytest.mark.parametrize(("name", "outcome"), CASES)
def test_the_object_predicts_from_the_users_columns_as_the_fit_does(name, outcome, tmp_path):
    fitted = SPECS[name].set_mode(R if outcome == "amount" else C).fit(f"{outcome} ~ tiny + group + large", DATA)
    sf.save_fit(fitted, tmp_path / "fit.zip")
    assert_same_predictions(sf.load_fit(tmp_path / "fit.zip"), NEW, event=1 if outcome == "flag" else "yes")


LEARNERS = ("bag_tree", "boost", "decision_tree", "discrim", "nearest", "null_model", "rand_forest", "svm_l", "svm_r")


@pytest.mark.parametrize("name", [name for name in read_json(FORMAT_1 / "results.json") if name.startswith(LEARNERS)])
def test_so_does_the_object_of_a_file_of_format_1(name):
    assert_same_predictions(sf.load_fit(FORMAT_1 / f"{name}.zip"), rows_of(FORMAT_1))


def test_a_tree_prints_the_users_names_cuts_and_classes():
    data = pd.DataFrame({"dose": np.arange(40) * 1e-9, "result": ["ill"] * 21 + ["well"] * 19})
    model = sf.decision_tree(C).fit("result ~ dose", data).extract_fit_engine()
    text = export_text(model, feature_names=model.feature_names_in_, decimals=10)
    assert text.split("\n")[:2] == ["|--- dose <= 0.0000000205", "|   |--- class: ill"]


def test_a_forest_has_its_importance_samples_and_out_of_bag_predictions_in_the_users_units():
    fitted = (
        sf.rand_forest(R, trees=30, seed=1).set_engine("sklearn", oob_score=True).fit("amount ~ tiny + large", DATA)
    )
    model = fitted.extract_fit_engine()
    assert model.feature_names_in_[model.feature_importances_.argmax()] == fitted.vi()["Variable"][0]
    x = DATA[["tiny", "large"]].to_numpy()[:1]
    pairs = zip(model.estimators_, model.estimators_samples_, strict=True)
    assert_allclose(model.oob_prediction_[0], np.mean([tree.predict(x) for tree, rows in pairs if 0 not in rows]))


def test_a_discriminant_has_the_users_means():
    for spec in (sf.discrim_linear(), sf.discrim_quad()):
        model = spec.fit("grade ~ tiny + large", DATA).extract_fit_engine()
        assert_allclose(model.means_, DATA.groupby(DATA["grade"].astype(str))[["tiny", "large"]].mean())


def test_the_bagged_imputers_table_has_its_forests():
    data = DATA.assign(grade=DATA["grade"].where(DATA.index % 9 > 0))
    prepared = sf.recipe(data).step_impute_bag("grade", impute_with=["tiny", "large"], trees=5, seed_val=1).prep()
    model = prepared.tidy(1)["model"][0]
    shares = model.predict_proba(data[["tiny", "large"]][::9])
    imputed = np.searchsorted(model.classes_, prepared.bake(data)["grade"][::9].astype(str))
    assert_allclose(shares[np.arange(len(shares)), imputed], shares.max(axis=1))
