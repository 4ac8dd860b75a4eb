"""The arguments that parsnip's xgboost engine has, in the terms of xgboost's Python package."""

from collections.abc import Mapping
from typing import Any

from attrs import evolve

from salsify.core.arguments import check_choice, check_flag, refuse
from salsify.core.errors import ArgumentError
from salsify.engines.problems import Boosting

_PYTHON_NAMES = {"lambda": "reg_lambda", "lambda_": "reg_lambda", "alpha": "reg_alpha"}
_SHARES = ("colsample_bytree", "colsample_bynode")


def class_objective(problem: Boosting) -> str:
    return "multi:softprob" if problem.n_classes > 2 else "binary:logistic"


def in_python_terms(problem: Boosting, arguments: Mapping[str, Any]) -> tuple[Boosting, dict[str, Any]]:
    """The problem with the event that was asked for, and the arguments that are left for the library."""
    given = {_PYTHON_NAMES.get(name, name): value for name, value in arguments.items()}
    if len(given) < len(arguments):
        raise ArgumentError("A penalty is given twice: `lambda_` is `reg_lambda`, and `alpha` is `reg_alpha`.")
    if "params" in given:
        raise ArgumentError("The xgboost engine has no argument 'params'.", "Give each as a keyword of set_engine().")
    if verbose := given.pop("verbose", 0):
        raise refuse("verbose", verbose, "0 for the xgboost engine")
    # Before there is data, the number of classes is not known.
    usual = [class_objective(problem)] if problem.n_classes else ["binary:logistic", "multi:softprob"]
    if problem.is_classification and given.get("objective") in usual:
        del given["objective"]
    if "counts" in given:
        _check_counts(given.pop("counts"), problem, given)
    if (level := given.pop("event_level", None)) is not None:
        check_choice("event_level", level, ("first", "second"))
        if not problem.is_classification or problem.n_classes > 2:
            raise ArgumentError("`event_level` is for an outcome of two classes.", "Leave it out.")
        problem = evolve(problem, event=int(level == "second"))
    return problem, given


def _check_counts(counts: bool, problem: Boosting, given: Mapping[str, Any]) -> None:
    """In R it says whether `mtry` and the shares of columns are counts. Here each has one meaning."""
    check_flag("counts", counts)
    if any(name in given for name in _SHARES) if counts else problem.mtry is not None:
        raise ArgumentError(
            "`mtry` is always a count of predictors, and `colsample_bynode` and `colsample_bytree` are always shares.",
            "Leave out `counts`, and use the argument of the kind that you have.",
        )
