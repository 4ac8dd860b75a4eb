"""Engines: a Design and a problem in, arrays out. This module registers ours, and imports none of them."""

from collections.abc import Mapping
from typing import Any

from salsify.engines import problems
from salsify.engines.registry import FEATURES, Supports, register_engine
from salsify.glm.problem import Glm
from salsify.nn.problem import Network

_EVERYTHING = {"case_weights", "offset", "penalty", "lasso", "family", "link"}


def _register(name: str, problem: type, supports: Supports, **options: Any) -> None:
    kind = problem.__name__.lower()
    module = f"salsify.engines.{name}.{kind}"
    register_engine(
        name, problem, fit=f"{module}:fit_{kind}", describe=f"{module}:describe_{kind}", supports=supports, **options
    )


def _is_newton(engine_args: Mapping[str, Any]) -> bool:
    return engine_args.get("optimizer") is None


def _statsmodels_supports(problem: Glm) -> set[str]:
    if problem.family == "multinomial":
        return set()
    return _EVERYTHING if problem.is_plain else _EVERYTHING - {"penalty", "lasso"}


def _sklearn_supports(problem: Glm) -> set[str]:
    if (problem.family, problem.link) == ("gamma", "log"):
        return _EVERYTHING - {"lasso"}
    if not problem.is_plain:
        return _EVERYTHING - {"family", "link"}
    return _EVERYTHING - {"gaussian": set(), "poisson": {"lasso"}}.get(problem.family, {"offset"})


_register("torch", Glm, {*_EVERYTHING, "partitions"}, scaled=_is_newton, fit_many="salsify.engines.torch.glm:fit_path")
_register("statsmodels", Glm, _statsmodels_supports)
_register("sklearn", Glm, _sklearn_supports)
_register(
    "torch",
    Network,
    FEATURES.keys() - {"offset", "missing", "partitions"},
    fit_many="salsify.engines.torch.network:fit_networks",
)
_register("sklearn", Network, {"case_weights", "penalty"})


def _register_learner(name: str, problem: type, module: str, supports: Supports, *, shares_work: bool = False) -> None:
    kind, module = problem.__name__.lower(), f"salsify.engines.{name}.{module}"
    fit, many, describe = f"{module}:fit_{kind}", f"{module}:fit_many_{kind}", f"{module}:{kind}_call"
    register_engine(
        name, problem, fit=fit, fit_many=many if shares_work else None, describe=describe, supports=supports
    )


_ANY_ROWS = {"case_weights", "missing"}
_register_learner("sklearn", problems.Cart, "trees", _ANY_ROWS, shares_work=True)
_register_learner("sklearn", problems.Bagging, "trees", _ANY_ROWS)
_register_learner("sklearn", problems.Forest, "trees", _ANY_ROWS, shares_work=True)
_register_learner("sklearn", problems.Boosting, "boosting", _ANY_ROWS, shares_work=True)
_register_learner(
    "xgboost", problems.Boosting, "boosting", {*_ANY_ROWS, "sample_size", "loss_reduction"}, shares_work=True
)
_register_learner("sklearn", problems.Neighbors, "neighbors", (), shares_work=True)
_register_learner("sklearn", problems.Svm, "svm", {"case_weights"})
_register_learner("sklearn", problems.NaiveBayes, "naivebayes", _ANY_ROWS)
_register_learner("sklearn", problems.Discriminant, "discriminant", ())
_register_learner("sklearn", problems.Baseline, "baseline", _ANY_ROWS)
