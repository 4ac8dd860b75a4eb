"""Steps that give the spline bases of R's splines2 package."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from attrs import evolve

from salsify.core.arguments import check_count
from salsify.core.arrays import Floats
from salsify.data.labels import numbered
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.functions.bases import Spline
from salsify.recipes.step import StepOptions, read_options, step
from salsify.recipes.steps.bases import learn_bases
from salsify.recipes.trained import Derived, NewColumns
from salsify.recipes.training import Training

CUBIC = 3


def spline_columns(table: Table, name: str, basis: Spline) -> NewColumns:
    x = table.numbers(name)
    basis.check_range(x, name)
    with np.errstate(all="ignore"):
        columns = _natural(x, basis) if basis.natural else np.asarray(basis.apply(x).values)  # type: ignore[union-attr]
    return zip(numbered(f"{name}_", len(columns)), columns, strict=True)


def _natural(x: Floats, basis: Spline) -> Floats:
    """Wang and Yan's natural splines: sums of B-splines, with weights that are not negative and add up to one.

    Each sum has no curvature at the boundary knots, and goes on in a straight line beyond them.
    """
    from scipy.interpolate import BSpline

    knots, size = np.sort([*basis.knots, *basis.boundary * (CUBIC + 1)]), len(basis.knots) + CUBIC + 1
    left, right = BSpline(knots, np.eye(size), CUBIC)(basis.boundary, nu=2)
    # The outer B-splines get the weights that cancel the curvature of the inner ones.
    sums = np.eye(size)[1:-1]
    if size == CUBIC + 1:
        sums = np.array([[3.0, 2, 1, 0], [0, 1, 2, 3]])
    elif size == CUBIC + 2:
        sums[0, 0], sums[2, 4] = -left[1] / left[0], -right[3] / right[4]
        sums[1, 1], sums[1, 3] = -left[2] / left[1], -right[2] / right[3]
    else:
        sums[0, :CUBIC] = sums[-1, -CUBIC:] = 1
        sums[1, 1], sums[-2, -2] = -left[2] / left[1], -right[-3] / right[-2]
    sums = (sums / sums.sum(axis=1, keepdims=True))[0 if basis.intercept else 1 :]
    spline, inside = BSpline(knots, sums.T, CUBIC), np.clip(x, *basis.boundary)
    return np.ascontiguousarray(spline(inside).T + (x - inside) * spline(inside, nu=1).T)


def _learn(
    training: Training, terms: Selection, kind: str, options: Mapping[str, Any] | None, **settings: Any
) -> Derived:
    given = read_options(options, knots=None, Boundary_knots=None)
    learnt = {}
    for name, own in learn_bases(training, terms, kind, **given, **settings).parameters.items():
        basis = own["basis"]
        edges = [basis.boundary[0], *basis.knots, basis.boundary[1]]
        if len(set(edges)) < len(edges) and given["knots"] is None:
            # As in splines2, knots are evenly spaced where tied values would put two in one place.
            basis = evolve(basis, knots=tuple(np.linspace(edges[0], edges[-1], len(edges))[1:-1].tolist()))
        learnt[name] = {"basis": basis}
    return Derived(spline_columns, learnt)


@step
def step_spline_natural(
    training: Training,
    *terms: Selection,
    deg_free: int = 10,
    complete_set: bool = False,
    options: Mapping[str, Any] | None = None,
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace each column with a natural cubic spline basis: `x_01`, `x_02` and so on.

    Args:
        terms: The numeric columns.
        deg_free: The number of columns.
        complete_set: Whether the columns also span a constant, for a model with no intercept.
        options: `knots` and `Boundary.knots`.
        keep_original_cols: Whether to keep the column too.
    """
    check_count("deg_free", deg_free, 2)
    return _learn(training, terms, "ns", options, df=deg_free, intercept=complete_set).keeping(keep_original_cols)


@step
def step_spline_b(
    training: Training,
    *terms: Selection,
    deg_free: int = 10,
    degree: int = CUBIC,
    complete_set: bool = False,
    options: Mapping[str, Any] | None = None,
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace each column with a B-spline basis: `x_01`, `x_02` and so on.

    Args:
        terms: The numeric columns.
        deg_free: The number of columns, which is at least `degree`, or one more for a complete set.
        degree: The degree of the pieces.
        complete_set: Whether the columns also span a constant, for a model with no intercept.
        options: `knots` and `Boundary.knots`.
        keep_original_cols: Whether to keep the column too.
    """
    check_count("degree", degree)
    check_count("deg_free", deg_free, degree + complete_set)
    trained = _learn(training, terms, "bs", options, df=deg_free, degree=degree, intercept=complete_set)
    return trained.keeping(keep_original_cols)
