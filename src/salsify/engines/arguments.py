"""Engine arguments that speak of the user's classes and columns, put in the codes and positions that a library gets."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from salsify.core.arguments import refuse
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, counted, did_you_mean, listing
from salsify.engines.problems import Learning


def class_weights(weights: object, problem: Learning) -> object:
    """As in scikit-learn, a class that the rows lack may have a weight only if all the others have one."""
    if not isinstance(weights, Mapping):
        return weights
    unknown = [key for key in weights if key not in problem.classes]
    if unknown and not all(level in weights for level in problem.classes):
        raise ArgumentError(
            f"`class_weight` has {unknown[0]!r}, which is not one of the outcome's values.",
            f"{did_you_mean(unknown[0], problem.classes)} Its values are {listing(problem.classes)}.".lstrip(),
        )
    return {code: weights.get(level, 1.0) for code, level in enumerate(problem.classes)}


def is_listing(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def column_place(argument: str, column: object, names: Sequence[str]) -> int:
    """A predictor's position, from its name or its position."""
    if isinstance(column, str) and column in names:
        return names.index(column)
    if isinstance(column, int | np.integer) and 0 <= column < len(names):
        return int(column)
    raise ArgumentError(
        f"`{argument}` has {column!r}, which is neither the name nor the position of a predictor.",
        did_you_mean(column, names) or f"The predictors are {listing(names)}.",
    )


def directions(argument: str, given: Any, names: Sequence[str], unordered: Collection[int]) -> Ints:
    """Each predictor's monotone constraint, from a dict by name or from one for each. The `unordered` can have none."""
    if is_listing(given) and len(given) == len(names):
        given = dict(enumerate(given))
    if not isinstance(given, Mapping) or not all(np.ndim(sign) == 0 and sign in (-1, 0, 1) for sign in given.values()):
        wanted = f"a dict of -1, 0 or 1 by name, or one of those for each of the {counted(len(names), 'predictor')}"
        raise refuse(argument, given, wanted, f"The predictors are {listing(names)}.")
    signs = np.zeros(len(names), dtype=np.intp)
    for column, sign in given.items():
        signs[column_place(argument, column, names)] = sign
    if factors := [names[place] for place in unordered if signs[place]]:
        raise ArgumentError(
            f"`{argument}` constrains {listing(factors)}, whose levels this engine takes in no order.",
            "Make it a number, as with as.integer() in the formula or step_integer().",
        )
    return signs


def column_groups(argument: str, groups: Any, names: Sequence[str], sources: Ints) -> list[list[int]]:
    """Groups of predictors, as groups of the library's columns. `sources` has the predictor of each of those."""
    if not is_listing(groups) or not all(map(is_listing, groups)):
        raise refuse(argument, groups, "a list of lists of predictors' names or positions")
    places = ([column_place(argument, column, names) for column in group] for group in groups)
    return [np.flatnonzero(np.isin(sources, group)).tolist() for group in places]
