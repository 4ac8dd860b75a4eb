"""Boosted trees with xgboost, called as parsnip calls it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from salsify.core.arrays import Floats
from salsify.core.printing import call_text
from salsify.design.design import Design
from salsify.engines.learnt import fit_largest
from salsify.engines.matrices import spelt_out, stacked
from salsify.engines.moments import Shift
from salsify.engines.passing import calling, check_passed, optional_library
from salsify.engines.problems import Boosting
from salsify.engines.trees.precision import LARGEST, Spacing, outcome_shift, tied_share
from salsify.engines.xgboost.arguments import (
    IN_OUTCOME_UNITS,
    OF_OBJECTIVES,
    check_objective,
    constraints,
    in_working_units,
)
from salsify.engines.xgboost.fitted import FittedXgboost, column_cuts
from salsify.engines.xgboost.r_arguments import class_objective, in_python_terms

# The columns, a matrix of them in single precision, and xgboost's own, in matrices of double precision.
COPIES = 2.5
USUAL_BINS, ROWS_TO_JUDGE_TIES = 256, 10_000

_OWNERS = {
    **dict.fromkeys(("n_estimators", "nrounds", "num_boost_round"), "trees"),
    **dict.fromkeys(("learning_rate", "eta"), "learn_rate"),
    **dict.fromkeys(("random_state", "seed"), "seed"),
    "max_depth": "tree_depth",
    "min_child_weight": "min_n",
    "gamma": "loss_reduction",
    "subsample": "sample_size",
    "early_stopping_rounds": "stop_iter",
    **dict.fromkeys(("booster", "max_cat_threshold", "max_cat_to_onehot"), ""),
}


def _parameters(problem: Boosting, given: Mapping[str, Any], share: float | str) -> dict[str, Any]:
    known = [*optional_library("xgboost").XGBRegressor().get_xgb_params(), "nthread", *OF_OBJECTIVES]
    owners = _OWNERS | ({"objective": ""} if problem.is_classification else {})
    check_passed(given, known, owners | ({} if problem.mtry is None else {"colsample_bynode": "mtry"}), "xgboost")
    check_objective(given, problem)
    return {
        "objective": class_objective(problem) if problem.is_classification else "reg:squarederror",
        **({"num_class": problem.n_classes} if problem.n_classes > 2 else {}),
        "eta": problem.learn_rate,
        "max_depth": problem.tree_depth,
        "min_child_weight": problem.min_n,
        "gamma": problem.loss_reduction,
        "subsample": problem.sample_size,
        "colsample_bynode": 1 if problem.mtry is None else share,
        "seed": problem.seed,
        **given,
    }


def boosting_call(problem: Boosting, **given: Any) -> str:
    problem, given = in_python_terms(problem, given)
    rounds = {"num_boost_round": problem.trees, "early_stopping_rounds": problem.stop_iter}
    return call_text("xgboost.train", rounds, repr(_parameters(problem, given, "mtry / predictors")), "data")


def fit_boosting(design: Design, problem: Boosting, **given: Any) -> FittedXgboost:
    problem, given = in_python_terms(problem, given)
    xgboost, (columns, sources) = optional_library("xgboost"), spelt_out(design, problem.n_levels, copies=COPIES)
    # It rounds the share down to a count.
    share = min((problem.mtry or 0) / len(problem.n_levels) + 0.01 / len(columns), 1)
    parameters = _parameters(problem, given, share) | constraints(given, design.names, problem, sources)
    spacings = {}
    for place, column in enumerate(columns):
        if not problem.n_levels[sources[place]] and _needs_stand_ins(column, given):
            spacings[place], columns[place] = Spacing.learn(column)
    x, y, target = stacked(columns, "C", np.float32), np.asarray(design.outcome), Shift()
    if problem.n_classes == 2:
        y = (y == problem.event).astype(np.float32)
    elif parameters["objective"] in IN_OUTCOME_UNITS:
        target = outcome_shift(y)
        y, parameters = target.apply(y), parameters | in_working_units(parameters, target)

    def part(rows: Any) -> Any:
        weights = None if design.weights is None else design.weights[rows]
        if given.get("tree_method", "hist") != "hist" or problem.validation:
            return xgboost.DMatrix(x[rows], y[rows], weight=weights)
        return xgboost.QuantileDMatrix(x[rows], y[rows], weight=weights, max_bin=given.get("max_bin"))

    with calling("xgboost", given):
        watched_rows, fitted_rows = problem.validation_rows(len(y))
        training = part(fitted_rows)
        watched = part(watched_rows) if problem.validation else training
        stopping = {"evals": [(watched, "watched")], "early_stopping_rounds": problem.stop_iter}
        booster = xgboost.train(
            parameters, training, problem.trees, verbose_eval=False, **(stopping if problem.stop_iter else {})
        )
    recoded = column_cuts(booster, spacings)
    fit = FittedXgboost(booster, problem.n_classes, problem.n_levels, sources, problem.event, recoded, target)
    return fit.first(booster.best_iteration + 1) if problem.stop_iter else fit


def _needs_stand_ins(column: Floats, given: Mapping[str, Any]) -> bool:
    """A histogram joins near values anyway, so ties matter to it only if they are more than a bin's share."""
    if given.get("tree_method") == "exact":
        return tied_share(column) > 0
    size = max(-np.fmin.reduce(column), np.fmax.reduce(column))
    return bool(size > LARGEST) or tied_share(column[:: len(column) // ROWS_TO_JUDGE_TIES + 1]) > 1 / USUAL_BINS


def fit_many_boosting(design: Design, problems: Sequence[Boosting], **given: Any) -> list[FittedXgboost]:
    if any(problem.stop_iter for problem in problems):
        return [fit_boosting(design, problem, **given) for problem in problems]
    return fit_largest(problems, "trees", lambda p: fit_boosting(design, p, **given), lambda fit, p: fit.first(p.trees))
