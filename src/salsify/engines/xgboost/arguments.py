"""The user's arguments for xgboost, for the columns and the outcome that it receives."""

import ast
import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from salsify.core.arguments import is_number, refuse
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError
from salsify.engines.arguments import column_groups, directions, is_listing
from salsify.engines.moments import Shift
from salsify.engines.problems import Learning

OF_OBJECTIVES = {
    "quantile_alpha": "reg:quantileerror",
    "tweedie_variance_power": "reg:tweedie",
    "huber_slope": "reg:pseudohubererror",
}
"""The arguments that only one objective reads."""

_SQUARED = {"gamma": 2, "reg_alpha": 1, "max_delta_step": 1, "huber_slope": 1}
IN_OUTCOME_UNITS: dict[str, dict[str, int]] = {
    "reg:squarederror": _SQUARED,
    "reg:pseudohubererror": _SQUARED,
    "reg:absoluteerror": {},
    "reg:quantileerror": {},
}
"""The objectives that a change of units leaves the same, with the power of the unit that each argument is in."""


def check_objective(given: Mapping[str, Any], problem: Learning) -> None:
    """Refuse an argument that the objective would not read."""
    is_logistic = problem.n_classes <= 2 if problem.is_classification else "logi" in str(given.get("objective"))
    if given.get("scale_pos_weight") not in (None, 1) and not is_logistic:
        raise ArgumentError("`scale_pos_weight` is for an outcome of two classes.", "Use case_weights in its place.")
    for name, objective in OF_OBJECTIVES.items():
        if name in given and given.get("objective") != objective:
            raise ArgumentError(f"`{name}` is for objective={objective!r}.", "Set that too, or leave it out.")
    if not is_number(given.get("quantile_alpha", 0.5)):
        raise refuse(
            "quantile_alpha", given["quantile_alpha"], "one number", 'Several need mode="quantile regression".'
        )


def in_working_units(parameters: Mapping[str, Any], shift: Shift) -> dict[str, Any]:
    """The arguments that are in the outcome's units, for the outcome after `shift`."""
    objective = parameters["objective"]
    given = {"huber_slope": 1.0, **parameters} if objective == OF_OBJECTIVES["huber_slope"] else parameters
    powers = IN_OUTCOME_UNITS[objective].items()
    recoded = {name: given[name] / shift.scale**power for name, power in powers if is_number(given.get(name))}
    if is_number(given.get("base_score")):
        recoded["base_score"] = (given["base_score"] - shift.center) / shift.scale
    return recoded


def constraints(given: Mapping[str, Any], names: tuple[str, ...], problem: Learning, sources: Ints) -> dict[str, str]:
    """The user names or numbers predictors, and the booster has a column for each level of a factor."""
    recoded = {}
    if (signs := _parsed(given.get("monotone_constraints"))) is not None:
        if is_listing(signs):
            # As in xgboost, those that are left off the end are free.
            signs = [*signs, *[0] * (len(names) - len(signs))]
        factors = [place for place, count in enumerate(problem.n_levels) if count > 2]
        by_column = directions("monotone_constraints", signs, names, factors)[sources]
        # To rise with a factor of two levels is to fall with the indicator of its first.
        by_column[np.searchsorted(sources, np.flatnonzero(problem.n_levels))] *= -1
        recoded["monotone_constraints"] = f"({','.join(map(str, by_column))})"
    if (groups := _parsed(given.get("interaction_constraints"))) is not None:
        listed = column_groups("interaction_constraints", groups, names, sources)
        # A predictor in no group may still be split on several of its own levels.
        free = sorted({*sources.tolist()} - {sources[column] for group in listed for column in group})
        alone = column_groups("interaction_constraints", [[place] for place in free], names, sources)
        recoded["interaction_constraints"] = str(listed + alone)
    return recoded


def _parsed(value: object) -> Any:
    """xgboost also takes a constraint as text, such as "(1, 0)" or "[[0, 1]]"."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, SyntaxError):
            return ast.literal_eval(value.replace("(", "[").replace(")", "]"))
    return value
