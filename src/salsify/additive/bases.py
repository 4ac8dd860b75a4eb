"""Spline bases, as plain data that can be evaluated at any point. Arrays hold rows along their last axis."""

from itertools import product
from typing import Self, TypeAlias

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints

# Distances that are worked out at once: few enough to stay in the cache.
DISTANCES_AT_ONCE = 2**17


@frozen(eq=False)
class PiecewisePolynomial:
    """Functions of one variable, each a polynomial between two breaks.

    Attributes:
        breaks: The increasing points at which the pieces meet.
        taylor: The Taylor coefficients at each break of the piece to its right: powers by breaks by functions.
        tail_order: How many of those powers go on beyond the first and last breaks, so 2 for a straight line. With 0
            the functions are periodic.
    """

    breaks: Floats
    taylor: Floats
    tail_order: int

    def __call__(self, x: Floats) -> Floats:
        from scipy.interpolate import PPoly

        if not self.tail_order:
            return np.asarray(PPoly(self.taylor[::-1, :-1], self.breaks, extrapolate="periodic")(x[0]).T)
        # The left tail is an empty piece at the first break, and the right tail one at the last.
        pieces = np.concatenate([self.taylor[:, :1], self.taylor], axis=1)
        pieces[self.tail_order :, [0, -1]] = 0
        return np.asarray(PPoly(pieces[::-1], np.pad(self.breaks, 1, mode="edge"))(x[0]).T)

    def combined(self, weights: Floats) -> Self:
        """The functions that each column of `weights` makes of these."""
        return evolve(self, taylor=self.taylor @ weights)


@frozen(eq=False)
class ThinPlate:
    """Functions of several variables: radial functions about each knot, and monomials of a degree below `order`.

    `knots` are measured from `center`. `weights` has a row for each knot and then each monomial.
    """

    center: Floats
    knots: Floats
    order: int
    weights: Floats

    def __call__(self, x: Floats) -> Floats:
        x, n_knots = x - self.center[:, None], self.knots.shape[1]
        columns = self.weights[n_knots:].T @ monomials(x, self.order)
        step = max(DISTANCES_AT_ONCE // n_knots, 1)
        for start in range(0, x.shape[1], step):
            rows = slice(start, start + step)
            columns[:, rows] += (radial(x[:, rows], self.knots, self.order) @ self.weights[:n_knots]).T
        return columns

    def combined(self, weights: Floats) -> Self:
        return evolve(self, weights=self.weights @ weights)


def radial(x: Floats, knots: Floats, order: int) -> Floats:
    """`±r^(2 order - d)` of each point's distance from each knot, times `log r` where the dimension `d` is even."""
    from scipy.spatial.distance import cdist

    squares, power = cdist(x.T, knots.T, "sqeuclidean"), 2 * order - len(x)
    values: Floats = np.sqrt(squares) if power % 2 else np.log(np.maximum(squares, np.finfo(float).tiny))
    for _ in range(power // 2):
        values *= squares
    # This sign makes the penalty positive.
    return values if power // 2 % 2 else -values


def monomial_powers(n_variables: int, order: int) -> Ints:
    """A row of exponents for each monomial of a degree below `order`. The first variable's changes fastest."""
    return np.array([each[::-1] for each in product(range(order), repeat=n_variables) if sum(each) < order])


def monomials(x: Floats, order: int) -> Floats:
    return np.array([np.prod(x ** powers[:, None], axis=0) for powers in monomial_powers(len(x), order)])


MarginBasis: TypeAlias = PiecewisePolynomial | ThinPlate


@frozen(eq=False)
class TensorProduct:
    """Combinations of the products of a function from each margin. `sizes` counts each margin's variables."""

    margins: tuple[MarginBasis, ...]
    sizes: tuple[int, ...]
    weights: Floats

    def __call__(self, x: Floats) -> Floats:
        parts = np.split(x, np.cumsum(self.sizes)[:-1])
        return self.weights.T @ row_products([margin(part) for margin, part in zip(self.margins, parts, strict=True)])

    def combined(self, weights: Floats) -> Self:
        return evolve(self, weights=self.weights @ weights)


def row_products(margins: list[Floats]) -> Floats:
    """Every product of one column from each margin. The last margin's changes fastest."""
    columns = margins[0]
    for margin in margins[1:]:
        columns = (columns[:, None] * margin).reshape(len(columns) * len(margin), -1)
    return columns


@frozen(eq=False)
class Margin:
    """A basis with its columns on the training rows. The penalty of coefficients `b` is `|root b|²`."""

    basis: MarginBasis
    columns: Floats
    root: Floats

    def combined(self, weights: Floats) -> "Margin":
        return Margin(self.basis.combined(weights), weights.T @ self.columns, self.root @ weights)
