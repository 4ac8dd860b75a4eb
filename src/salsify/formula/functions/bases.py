"""Functions that learn a basis for a numeric column: scale, poly, bs and ns."""

import math
from itertools import product

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.core.errors import counted, warn
from salsify.formula.functions.summaries import quantiles
from salsify.formula.library import Recurrence, learn_polynomials, polynomials
from salsify.formula.registry import LearntFunction, learner
from salsify.formula.values import (
    Logical,
    Matrix,
    Unusable,
    Value,
    as_numbers,
    as_vector,
    one_count,
    one_flag,
    shaped_like,
)

MAX_DEGREE = 100
MAX_BASIS = 1_000


@frozen(eq=False)
class Scaled:
    center: Floats
    scale: Floats

    def apply(self, *values: Value) -> Value:
        x = as_numbers(values[0])
        return shaped_like(((x - self.center[:, None]) / self.scale[:, None]).reshape(x.shape), *values)


@learner("scale", learns="statistic")
def scale(x: Value, center: Value | bool = True, scale: Value | bool = True) -> LearntFunction:
    columns = [_present(column) for column in np.atleast_2d(as_numbers(x))]
    centers = _chosen(center, "center", [column.mean() for column in columns], 0)
    deviations = [column - middle for column, middle in zip(columns, centers, strict=True)]
    scales = _chosen(scale, "scale", [math.sqrt(d @ d / max(len(d) - 1, 1)) for d in deviations], 1)
    # The spread of a constant column is rounding error, not zero.
    if not np.all(np.abs(scales) > 1e-14 * np.abs(centers)):
        raise Unusable("it would divide by a spread of zero", "Take the constant column out of the formula.")
    return Scaled(centers, scales)


def _chosen(choice: Value | bool, name: str, if_true: list[float], if_false: float) -> Floats:
    if isinstance(choice, bool | Logical):
        return np.array(if_true) if one_flag(choice, name) else np.full(len(if_true), float(if_false))
    if len(choice) != len(if_true):
        raise Unusable(f"`{name}` must be TRUE, FALSE or one number for each column")
    return as_vector(choice)


def _present(x: Floats) -> Floats:
    present = x[~np.isnan(x)]
    if not len(present) or not np.isfinite(present).all():
        raise Unusable("it has infinite values" if len(present) else "all its values are missing")
    return present


@frozen
class Polynomial:
    """Polynomials in one or more variables, up to a total degree. With no recurrences they are plain powers."""

    degree: int
    recurrences: tuple[Recurrence, ...] | None
    n_arguments: int = 1

    def apply(self, *values: Value) -> Value:
        columns = _columns(values[: self.n_arguments])
        if self.recurrences is None:
            bases = [np.array([column**power for power in range(1, self.degree + 1)]) for column in columns]
        else:
            bases = [polynomials(*pair) for pair in zip(columns, self.recurrences, strict=True)]
        if len(bases) == 1:
            return Matrix.numbered(bases[0])
        every = (powers[::-1] for powers in product(range(self.degree + 1), repeat=len(bases)))
        chosen = [powers for powers in every if 0 < sum(powers) <= self.degree]
        terms = [math.prod(basis[p - 1] for basis, p in zip(bases, powers, strict=True) if p) for powers in chosen]
        return Matrix(np.array(terms), tuple(".".join(map(str, powers)) for powers in chosen))


@learner("poly", "polym", rows="x", learns="basis")
def poly(
    *x: Value, degree: Value | None = None, raw: Value | bool = False, simple: Value | bool = False
) -> LearntFunction:
    if len(x) == 2 and len(x[1]) == 1 and degree is None:
        degree, x = x[1], x[:1]
    columns = _columns(x)
    highest = 1 if degree is None else one_count(degree, "degree", most=MAX_DEGREE)
    if (highest + 1) ** len(columns) > 100 * MAX_BASIS:
        raise Unusable(f"{len(columns)} variables to degree {highest} make too many columns")
    if one_flag(raw, "raw"):
        return Polynomial(highest, None, len(x))
    return Polynomial(highest, tuple(orthogonal_polynomials(column, highest) for column in columns), len(x))


def _columns(values: tuple[Value, ...]) -> list[Floats]:
    if len(set(map(len, values))) > 1:
        raise Unusable("its variables have different lengths", "Name the other arguments, as in degree = 2.")
    return [column for value in values for column in np.atleast_2d(as_numbers(value))]


def orthogonal_polynomials(x: Floats, degree: int) -> Recurrence:
    present = _present(x)
    if len(np.unique(present[:1000])) <= degree and (distinct := len(np.unique(present))) <= degree:
        raise Unusable(
            f"degree {degree} needs more than the {distinct} distinct values that it has", "Lower the degree."
        )
    return learn_polynomials(present, degree)


@frozen
class Spline:
    """A B-spline basis. A natural one is linear beyond its boundary knots; another continues its end polynomials."""

    knots: tuple[float, ...]
    boundary: tuple[float, float]
    degree: int
    intercept: bool
    natural: bool

    def apply(self, *values: Value) -> Value:
        from scipy.interpolate import BSpline

        x, (low, high) = as_vector(values[0]), self.boundary
        knots = np.sort([*(knot for knot in self.knots if low < knot < high), *self.boundary * (self.degree + 1)])
        # A knot on a boundary adds a function that is zero everywhere.
        basis = np.eye(len(knots) - self.degree - 1, len(self.knots) + self.degree + 1, self.knots.count(low))
        basis = basis[:, 0 if self.intercept else 1 :]
        if not self.natural:
            return Matrix.numbered(np.ascontiguousarray(BSpline(knots, basis, self.degree)(x).T))
        curvature = BSpline(knots, basis, self.degree)([low, high], nu=2) + 0.0
        spline = BSpline(knots, basis @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:], self.degree)
        inside = np.clip(x, low, high)
        columns, beyond = spline(inside), np.flatnonzero(x != inside)
        columns[beyond] += (x - inside)[beyond, None] * spline(inside[beyond], nu=1)
        return Matrix.numbered(np.ascontiguousarray(columns.T))

    def check_range(self, value: Value, name: str) -> None:
        x, (low, high) = as_vector(value), self.boundary
        if not self.natural and (count := int(((x < low) | (x > high)).sum())):
            warn(
                f"{name} lies beyond its boundary knots, {low:g} and {high:g}, in {counted(count, 'row')}, where a "
                "B-spline can be far off. A natural spline, or wider Boundary.knots, is safer."
            )


@learner("bs", learns="basis")
def bs(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value | None = None,
    intercept: Value | bool = False,
    Boundary_knots: Value | None = None,
) -> LearntFunction:
    return learn_spline(x, df, knots, degree, intercept, Boundary_knots, natural=False)


@learner("ns", learns="basis")
def ns(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Value | bool = False,
    Boundary_knots: Value | None = None,
) -> LearntFunction:
    return learn_spline(x, df, knots, None, intercept, Boundary_knots, natural=True)


def learn_spline(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value | None = None,
    intercept: Value | bool = False,
    Boundary_knots: Value | None = None,
    *,
    natural: bool,
    move_inside: bool = True,
) -> Spline:
    """R's `bs` and `ns` move a quantile that lands on a boundary knot. Its recipes leave it there."""
    order = 3 if degree is None else one_count(degree, "degree", most=MAX_DEGREE)
    intercept, present = one_flag(intercept, "intercept"), _present(as_vector(x))
    boundary = np.sort([present.min(), present.max()] if Boundary_knots is None else as_vector(Boundary_knots))
    if len(boundary) != 2 or not -np.inf < boundary[0] < boundary[1] < np.inf:
        raise Unusable("its boundary knots must be two different numbers", "A constant column has no spline.")
    low, high = boundary.tolist()
    if knots is not None:
        inner = as_vector(knots)
        if len(inner) > MAX_BASIS or not np.all((low <= inner) & (inner <= high)):
            raise Unusable(
                f"its knots, {MAX_BASIS:,} at most, must lie between the boundary knots {low:g} and {high:g}",
                "Move the knots, or widen Boundary.knots.",
            )
    else:
        without_knots = (1 if natural else order) + intercept
        count = 0 if df is None else max(one_count(df, "df", most=MAX_BASIS) - without_knots, 0)
        inner = _quantile_knots(present[(low <= present) & (present <= high)], count)
        inner = _moved_inside(inner, low, high) if move_inside else inner
    return Spline(tuple(np.sort(inner).tolist()), (low, high), order, intercept, natural)


def _quantile_knots(x: Floats, count: int) -> Floats:
    if count and not len(x):
        raise Unusable("none of its values lies between the boundary knots")
    return quantiles(x, np.linspace(0, 1, count + 2)[1:-1])


def _moved_inside(knots: Floats, low: float, high: float) -> Floats:
    """A knot on a boundary moves an eighth of the way to the next."""
    for end, nearest in ((low, np.min), (high, np.max)):
        on_end = knots == end
        if len(knots) and on_end.all():
            raise Unusable("its values are so tied that every knot falls on a boundary", "Give the knots yourself.")
        if on_end.any():
            knots[on_end] = end + (nearest(knots[~on_end]) - end) / 8
    return knots
