"""How the noise in a numeric outcome depends on the predictors."""

from typing import Self

import numpy as np
from attrs import frozen
from scipy.special import chdtrc

from salsify.core.arrays import Floats

# A curve is straight between these quantiles of its variable, and level beyond them.
KNOT_QUANTILES = (0.02, 0.35, 0.65, 0.98)
MOST_CURVES = 4
# The chance of finding a curve where the noise is constant.
FALSE_ALARM = 0.02
# A standard normal prior on the log variance at each knot, against the likelihood's curvature of a half for each row.
RIDGE = 2.0
SCORING_STEPS = 20


@frozen(eq=False)
class NoiseModel:
    """The log variance is `2 log(sigma)` plus a curve in each of a few variables: predictors, or the fitted mean."""

    sigma: float
    columns: tuple[int, ...] = ()
    knots: tuple[Floats, ...] = ()
    heights: tuple[Floats, ...] = ()

    def __call__(self, x: Floats, mean: Floats) -> Floats:
        variables, curves = [mean, *x.T], zip(self.columns, self.knots, self.heights, strict=True)
        total = np.zeros(len(x))
        for column, knots, heights in curves:
            total += np.interp(variables[column], knots, heights)
        return np.asarray(self.sigma * np.exp(total / 2))

    @classmethod
    def learn(cls, x: Floats, mean: Floats, squares: Floats, sigma: float) -> Self:
        """A gamma regression of the squared residuals, to which variables are added while they pass Koenker's test."""
        variables = [mean, *x.T]
        knots = [np.unique(np.quantile(variable, KNOT_QUANTILES)) for variable in variables]
        waiting = [column for column, own in enumerate(knots) if len(own) > 1 and squares.std() > 0]
        model, chosen = cls(sigma), list[int]()
        while waiting and len(chosen) < MOST_CURVES:
            # Absolute residuals, so that a few outliers do not decide the test.
            sizes = np.sqrt(squares) / model(x, mean)
            p_values = [_p_value(_hats(variables[column], knots[column]), sizes) for column in waiting]
            if min(p_values) > FALSE_ALARM / len(waiting):
                break
            chosen.append(waiting.pop(int(np.argmin(p_values))))
            bases = [_hats(variables[column], knots[column]) for column in chosen]
            coef = _gamma_regression(np.hstack(bases), squares / squares.mean())
            heights = np.split(coef, np.cumsum([basis.shape[1] for basis in bases[:-1]], dtype=int))
            model = cls(sigma, tuple(chosen), tuple(knots[column] for column in chosen), tuple(heights))
        return model


def _hats(variable: Floats, knots: Floats) -> Floats:
    return np.column_stack([np.interp(variable, knots, heights) for heights in np.eye(len(knots))])


def _p_value(basis: Floats, sizes: Floats) -> float:
    """The number of rows times R squared is chi-squared if the sizes do not depend on the basis."""
    explained = (basis @ np.linalg.lstsq(basis, sizes)[0]).var() / sizes.var()
    return float(chdtrc(basis.shape[1] - 1, len(sizes) * explained))


def _gamma_regression(basis: Floats, squares: Floats) -> Floats:
    """Fisher scoring with a log link, under which the information is the same at every step."""
    coef = np.zeros(basis.shape[1])
    inverse = np.linalg.inv(basis.T @ basis + RIDGE * np.eye(len(coef)))
    for _ in range(SCORING_STEPS):
        step = inverse @ (basis.T @ (squares * np.exp(-basis @ coef) - 1) - RIDGE * coef)
        coef += step / max(1, np.abs(step).max())
    return coef
