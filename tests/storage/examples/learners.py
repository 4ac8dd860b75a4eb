"""Learners with something that the plain example of each model lacks."""

from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

import salsify as sf
from tests.storage.examples.basic import TRAINING


def _lightgbm(mode, outcome):
    spec = sf.boost_tree(mode, trees=3, min_n=5, seed=1).set_engine("lightgbm", min_data_per_group=5)
    return spec.fit(f"{outcome} ~ x + gappy + group", TRAINING)


EXAMPLES = {
    "sklearn_model-sklearn-regression": None,
    "sklearn_model-sklearn-classification": None,
    "own_regressor": lambda: sf.sklearn_model(Ridge(), alpha=2).fit("y ~ x + group", TRAINING),
    "own_classifier": lambda: sf.sklearn_model(LinearSVC(random_state=1)).fit("three ~ x + z", TRAINING),
    "boost_tree-lightgbm-regression": lambda: _lightgbm("regression", "y"),
    "boost_tree-lightgbm-classification": lambda: _lightgbm("classification", "three"),
    "boost_tree-xgboost-rescaled": lambda: sf.boost_tree("regression", "xgboost", trees=2).fit(
        "I(y / 1e6) ~ I(x + 1e9)", TRAINING
    ),
    "forest-permutation": lambda: (
        sf.rand_forest("regression", trees=3, seed=1)
        .set_engine("sklearn", importance="permutation")
        .fit("y ~ x + z", TRAINING)
    ),
}
