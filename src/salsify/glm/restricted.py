"""Many fits near one optimum, each under a linear restriction, solved together so that they share every sweep.

The information changes little from the optimum's, so that one serves for every step. A fit's step `d` is stretched by
the secant rule of Barzilai and Borwein, `t d'g / d'(g - g₊)` after a step `t d` that took the score from `g` to `g₊`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from salsify.core.arrays import Array, Floats, Ints
from salsify.glm.likelihood import Likelihood
from salsify.optimization.bordered import Bordered
from salsify.optimization.factorization import Factorization, factorize
from salsify.optimization.point import Point

# A fit that needs more sweeps than this is far from the optimum, and is left for Newton's method.
MAX_SWEEPS = 25
# The stretch stays within this factor of one, beyond which the optimum's information says little.
MAX_STRETCH = 100


class Restrictable(Protocol):
    """What restricted fits and profiles need of a `Likelihood`. Other models' likelihoods can have it too."""

    @property
    def unit(self) -> float: ...

    def rounding(self, deviance: float) -> float: ...

    def at(self, coef: Floats) -> Point: ...

    def at_each(self, coefs: Floats) -> tuple[Floats, Floats]: ...


def fit_together(
    likelihood: Restrictable, starts: Floats, steps: Sequence[Callable[[Floats], Floats]], close_enough: float
) -> tuple[Floats, Floats]:
    """The coefficients and deviance of each fit, for a family with one linear predictor.

    Args:
        likelihood: What is maximised.
        starts: A row of coefficients for each fit, which meets its restriction.
        steps: For each fit, the function from a score to a Newton step that keeps to its restriction.
        close_enough: A fit ends when a step promises a fall in deviance below this. Otherwise its deviance is NaN.
    """
    coefs, stretches, found = starts.copy(), np.ones(len(starts)), np.full(len(starts), np.nan)
    deviances, scores = likelihood.at_each(coefs)
    going = np.flatnonzero(np.isfinite(deviances + scores.sum(axis=1)))
    for _ in range(MAX_SWEEPS):
        moves = np.array([steps[fit](scores[fit]) for fit in going.tolist()]).reshape(len(going), coefs.shape[1])
        promised = np.einsum("ij,ij->i", moves, scores[going])
        moves *= stretches[going, None]
        ends = promised * np.maximum(stretches[going], 1) < close_enough
        coefs[going[ends]] += moves[ends]
        found[going[ends]] = (deviances[going] - promised * stretches[going])[ends]
        going, moves, promised = going[~ends], moves[~ends], promised[~ends]
        if not len(going):
            break
        new_deviances, new_scores = likelihood.at_each(coefs[going] + moves)
        falls = np.einsum("ij,ij->i", moves, scores[going] - new_scores)
        better = (new_deviances < deviances[going] + likelihood.rounding(deviances[going].max())) & (falls > 0)
        secants = np.clip(stretches[going] ** 2 * promised / falls, 1 / MAX_STRETCH, MAX_STRETCH)
        stretches[going] = np.where(better, secants, stretches[going] / 2)
        coefs[going[better]] += moves[better]
        deviances[going[better]], scores[going[better]] = new_deviances[better], new_scores[better]
    return coefs, found


def deviances_with_columns(
    likelihood: Likelihood, coef: Floats, information: Array, column_sets: Sequence[Ints], close_enough: float
) -> Floats:
    """The deviance of the model with each set of columns, given the whole model's optimum. NaN where none was found."""
    factors = [factorize(_take(information, columns)) for columns in column_sets]
    steps = [partial(_step_within, *each) for each in zip(column_sets, factors, strict=True)]
    # Each starts at the nearest point to the optimum, in the metric of the information.
    pull = information @ coef
    return fit_together(likelihood, np.array([step(pull) for step in steps]), steps, close_enough)[1]


def deviances_under(
    likelihood: Likelihood, coef: Floats, information: Array, constraints: Sequence[Floats], close_enough: float
) -> Floats:
    """The same for each matrix `C` of independent rows, under `C coef = 0`."""
    if (factor := factorize(information)) is None:
        return np.full(len(constraints), np.nan)
    steps = [step_under(factor, rows) for rows in constraints]
    pull = information @ coef
    return fit_together(likelihood, np.array([step(pull) for step in steps]), steps, close_enough)[1]


def step_under(factor: Factorization, rows: Floats) -> Callable[[Floats], Floats]:
    """Newton's step that leaves `C coef` as it is: `V g - V C' (C V C')⁻¹ C V g`, with V the inverse information."""
    along = np.array([factor.solve(row) for row in rows])
    correction = np.linalg.solve(along @ rows.T, along)

    def step(score: Floats) -> Floats:
        free = factor.solve(score)
        return np.asarray(free - (rows @ free) @ correction)

    return step


def _take(information: Array, columns: Ints) -> Array:
    return information.take(columns) if isinstance(information, Bordered) else information[np.ix_(columns, columns)]


def _step_within(columns: Ints, factor: Factorization | None, score: Floats) -> Floats:
    step = np.zeros(len(score))
    step[columns] = np.nan if factor is None else factor.solve(score[columns])
    return step
