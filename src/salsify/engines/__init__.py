"""Engines: a Design and a problem in, arrays out. This module registers ours, and imports none of them."""

from collections.abc import Mapping
from typing import Any

from salsify.engines import problems
from salsify.engines.registry import FEATURES, register_engine
from salsify.glm.problem import Glm
from salsify.nn.problem import Network

_EVERYTHING = {"case_weights", "offset", "penalty", "lasso", "family", "link"}
_ANY_ROWS = {"case_weights", "missing"}


def _is_newton(engine_args: Mapping[str, Any]) -> bool:
    return engine_args.get("optimizer") is None


def _statsmodels_supports(problem: Glm) -> set[str]:
    if problem.family == "multinomial":
        return set()
    return {*_EVERYTHING, "penalty_factor"} if problem.is_plain else _EVERYTHING - {"penalty", "lasso"}


def _sklearn_supports(problem: Glm) -> set[str]:
    if (problem.family, problem.link) == ("gamma", "log"):
        return _EVERYTHING - {"lasso"}
    if not problem.is_plain:
        return _EVERYTHING - {"family", "link"}
    return _EVERYTHING - {"gaussian": set(), "poisson": {"lasso"}}.get(problem.family, {"offset"})


register_engine(
    "torch",
    Glm,
    fit="salsify.engines.torch.glm:fit_glm",
    fit_many="salsify.engines.torch.glm:fit_path",
    describe="salsify.engines.torch.glm:describe_glm",
    supports={*_EVERYTHING, "penalty_factor", "partitions"},
    scaled=_is_newton,
)
register_engine(
    "statsmodels",
    Glm,
    fit="salsify.engines.statsmodels.glm:fit_glm",
    describe="salsify.engines.statsmodels.glm:describe_glm",
    supports=_statsmodels_supports,
)
register_engine(
    "sklearn",
    Glm,
    fit="salsify.engines.sklearn.glm:fit_glm",
    describe="salsify.engines.sklearn.glm:describe_glm",
    supports=_sklearn_supports,
)

register_engine(
    "torch",
    Network,
    fit="salsify.engines.torch.network:fit_network",
    fit_many="salsify.engines.torch.network:fit_networks",
    describe="salsify.engines.torch.network:describe_network",
    supports=FEATURES.keys() - {"missing", "partitions"},
)
register_engine(
    "sklearn",
    Network,
    fit="salsify.engines.sklearn.network:fit_network",
    describe="salsify.engines.sklearn.network:describe_network",
    supports={"case_weights", "penalty"},
)

register_engine(
    "sklearn",
    problems.Cart,
    fit="salsify.engines.sklearn.trees:fit_cart",
    fit_many="salsify.engines.sklearn.trees:fit_many_cart",
    describe="salsify.engines.sklearn.trees:cart_call",
    supports=_ANY_ROWS,
)
register_engine(
    "sklearn",
    problems.Bagging,
    fit="salsify.engines.sklearn.trees:fit_bagging",
    describe="salsify.engines.sklearn.trees:bagging_call",
    supports=_ANY_ROWS,
)
register_engine(
    "sklearn",
    problems.Forest,
    fit="salsify.engines.sklearn.trees:fit_forest",
    fit_many="salsify.engines.sklearn.trees:fit_many_forest",
    describe="salsify.engines.sklearn.trees:forest_call",
    supports=_ANY_ROWS,
)
register_engine(
    "sklearn",
    problems.Boosting,
    fit="salsify.engines.sklearn.boosting:fit_boosting",
    fit_many="salsify.engines.sklearn.boosting:fit_many_boosting",
    describe="salsify.engines.sklearn.boosting:boosting_call",
    supports=_ANY_ROWS,
)
register_engine(
    "xgboost",
    problems.Boosting,
    fit="salsify.engines.xgboost.boosting:fit_boosting",
    fit_many="salsify.engines.xgboost.boosting:fit_many_boosting",
    describe="salsify.engines.xgboost.boosting:boosting_call",
    supports={*_ANY_ROWS, "sample_size", "loss_reduction"},
)
register_engine(
    "lightgbm",
    problems.Boosting,
    fit="salsify.engines.lightgbm.boosting:fit_boosting",
    fit_many="salsify.engines.lightgbm.boosting:fit_many_boosting",
    describe="salsify.engines.lightgbm.boosting:boosting_call",
    supports={*_ANY_ROWS, "sample_size", "loss_reduction"},
)
register_engine(
    "sklearn",
    problems.Mars,
    fit="salsify.engines.mars.fitting:fit_mars",
    fit_many="salsify.engines.mars.fitting:fit_many_mars",
    describe="salsify.engines.mars.fitting:mars_call",
    supports={"case_weights"},
)
register_engine(
    "sklearn",
    problems.AnyEstimator,
    fit="salsify.engines.sklearn.any_estimator:fit_estimator",
    describe="salsify.engines.sklearn.any_estimator:estimator_call",
    supports=problems.AnyEstimator.features,
)
register_engine(
    "sklearn",
    problems.Neighbors,
    fit="salsify.engines.sklearn.neighbors:fit_neighbors",
    fit_many="salsify.engines.sklearn.neighbors:fit_many_neighbors",
    describe="salsify.engines.sklearn.neighbors:neighbors_call",
)
register_engine(
    "sklearn",
    problems.Svm,
    fit="salsify.engines.sklearn.svm:fit_svm",
    describe="salsify.engines.sklearn.svm:svm_call",
    supports={"case_weights"},
)
register_engine(
    "sklearn",
    problems.NaiveBayes,
    fit="salsify.engines.sklearn.naivebayes:fit_naivebayes",
    describe="salsify.engines.sklearn.naivebayes:naivebayes_call",
    supports=_ANY_ROWS,
)
register_engine(
    "sklearn",
    problems.Discriminant,
    fit="salsify.engines.sklearn.discriminant:fit_discriminant",
    describe="salsify.engines.sklearn.discriminant:discriminant_call",
)
register_engine(
    "sklearn",
    problems.Baseline,
    fit="salsify.engines.sklearn.baseline:fit_baseline",
    describe="salsify.engines.sklearn.baseline:baseline_call",
    supports=_ANY_ROWS,
)
