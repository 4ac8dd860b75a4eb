"""Exact linear quantile regression: Portnoy and Koenker's preprocessing, the interior point method, and a vertex.

A fit to a sample shows which rows lie well above or below the solution. Their loss is linear near it, so they add up to
one term, and only the rest go to the interior point method. The answer is exact once every such row is on its side.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import EngineError
from salsify.design.design import Design
from salsify.glm.influence import row_variances
from salsify.optimization.factorization import Root
from salsify.quantile.interior_point import interior_point
from salsify.quantile.problem import pinball

# With fewer rows than this, or than so many samples, preprocessing saves nothing.
FEWEST_ROWS, FEWEST_SAMPLES = 4_000, 4
# The band about the sample's fit reaches this many of its standard errors to each side.
BAND = 3.0
# A few rows on the wrong side join the band. More than this share of it, and the band is doubled.
FEW_WRONG = 0.1
# This many rows give a quantile that only has to be roughly right.
ROWS_FOR_A_QUANTILE = 50_000
# As shares of the outcome's spread: a residual that is rounding error, and a move along a face of equally good fits.
ROUNDING, LONG_MOVE = 1e-10, 1e-6
# An outcome this many spreads from the median would lead the first, rough fit astray.
OUTLIER = 20
# A row with less than this share of its squared length outside the rows of a vertex depends on them.
DEPENDENT = 1e-10


class Vertex(NamedTuple):
    """Coefficients that fit as many rows exactly as there are columns. Others may be as good, unless `is_unique`."""

    coef: Floats
    is_unique: bool


@frozen(eq=False)
class QuantileSolver:
    """For a design with independent, well-scaled columns and no offset. Its levels share the sample and the band."""

    design: Design

    @cached_property
    def weights(self) -> Floats:
        return np.ones(self.design.n_rows) if self.design.weights is None else self.design.weights

    @cached_property
    def spread(self) -> float:
        """A typical distance of the outcome from its median, which no outlier inflates."""
        y = self._thinned(np.asarray(self.design.outcome))
        distances = np.abs(y - np.median(y))
        return float(np.median(distances[distances > 0])) if distances.any() else float(abs(y[0])) or 1.0

    def _thinned(self, values: Floats) -> Floats:
        return values[:: self.design.n_rows // ROWS_FOR_A_QUANTILE + 1]

    def residuals(self, coef: Floats) -> Floats:
        return np.asarray(self.design.outcome - self.design.dot(coef[None])[0])

    def loss(self, coef: Floats, level: float) -> float:
        return float(self.weights @ pinball(self.residuals(coef), level))

    @cached_property
    def _sample(self) -> "QuantileSolver | None":
        n_rows = self.design.n_rows
        size = int(math.sqrt(self.design.n_columns) * n_rows ** (2 / 3))
        if n_rows < max(FEWEST_ROWS, FEWEST_SAMPLES * size):
            return None
        return QuantileSolver(self.design.rows(np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))))

    @cached_property
    def _uncertainty(self) -> Floats:
        """About the standard error of the sample's fit at each row. It is huge for a level that the sample lacks."""
        assert self._sample is not None
        sizes, axes = np.linalg.eigh(self._sample.design.gram())
        root = axes.T / np.sqrt(np.maximum(sizes, DEPENDENT))[:, None]
        return np.sqrt(row_variances(self.design, Root(root, np.zeros(len(root)))) + DEPENDENT**2)

    def solve(self, level: float) -> Vertex:
        with np.errstate(all="ignore"):
            if self._sample is not None and (vertex := self._from_sample(self._sample, level)) is not None:
                return vertex
            start = self._rough_fit()
            if (vertex := self._solve_from(self.design, start, level, np.zeros(len(start)))) is None:
                raise EngineError(
                    f"The quantile at {level:g} could not be found.", "Check the data and weights for extreme values."
                )
            return vertex

    def _rough_fit(self) -> Floats:
        """Least squares, with outliers drawn in."""
        y = np.asarray(self.design.outcome)
        drawn_in = np.clip(y, *(np.median(y) + np.array([-OUTLIER, OUTLIER]) * self.spread))
        return np.asarray(np.linalg.lstsq(self.design.gram(), self.design.t_dot(drawn_in[None])[0])[0])

    def _solve_from(self, rows: Design, start: Floats, level: float, pull: Floats) -> Vertex | None:
        rows = evolve(rows, outcome=rows.outcome - rows.dot(start[None])[0])
        if (coef := interior_point(rows, level, self.spread, pull)) is None:
            return None
        vertex = nearest_vertex(rows, coef, self.spread)
        return Vertex(start + vertex.coef, vertex.is_unique)

    def _from_sample(self, sample: "QuantileSolver", level: float) -> Vertex | None:
        design, start, rounding = self.design, sample.solve(level).coef, ROUNDING * self.spread
        residuals = self.residuals(start)
        distances, is_below = np.abs(residuals) / self._uncertainty, residuals < 0
        share = 2 * BAND * math.sqrt(level * (1 - level) * design.n_columns / sample.design.n_rows)
        kept = np.abs(residuals) <= rounding
        while share < 1 / 2:
            kept |= distances <= np.quantile(self._thinned(distances), share)
            pull = design.t_dot((self.weights * (level - is_below) * ~kept)[None])[0]
            band = design.rows(np.flatnonzero(kept))
            if (vertex := self._solve_from(band, start, level, pull)) is not None:
                residuals = self.residuals(vertex.coef)
                wrong = np.where(is_below, residuals > rounding, residuals < -rounding) & ~kept
                if not wrong.any():
                    return vertex
                if wrong.sum() < FEW_WRONG * band.n_rows:
                    kept |= wrong
                    continue
            share *= 2
        return None


def nearest_vertex(design: Design, coef: Floats, spread: float) -> Vertex:
    """Move to the nearest plane on which a row's residual is zero, then within it to the next, and so on.

    No residual changes sign on the way, so from a point on the face of optimal fits the loss stays as it is.
    """
    size = design.n_columns
    residuals, fixed = design.outcome - design.dot(coef[None])[0], np.zeros((0, size))
    lengths = row_variances(design, Root(np.zeros((0, size)), np.ones(size)))
    free, longest = lengths.copy(), 0.0
    while len(fixed) < size and (candidates := free > DEPENDENT * lengths).any():
        row = int(np.where(candidates, residuals**2 / free, np.inf).argmin())
        axis = design.rows(np.array([row])).dense()[0]
        # Projecting twice keeps the axes orthogonal to full precision.
        for _ in range(2):
            axis = axis - fixed @ axis @ fixed
        axis /= np.linalg.norm(axis)
        along = design.dot(axis[None])[0]
        move = residuals[row] / along[row]
        coef, residuals, free = coef + move * axis, residuals - move * along, free - along**2
        fixed, longest = np.vstack([fixed, axis]), max(longest, abs(move))
    return Vertex(coef, bool(longest < LONG_MOVE * spread))
