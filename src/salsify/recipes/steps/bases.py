"""Steps that expand a numeric column into a polynomial or spline basis. The bases are the formula language's."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Unpack

import numpy as np

from salsify.core.arguments import check_count
from salsify.core.errors import DataError
from salsify.data.labels import numbered
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.functions import bases
from salsify.formula.registry import LearntFunction
from salsify.formula.values import Unusable, as_numbers, from_python
from salsify.recipes.step import StepOptions, read_options, step
from salsify.recipes.trained import Derived, NewColumns, report
from salsify.recipes.training import Training

_LEARNERS: dict[str, Callable[..., LearntFunction]] = {
    "poly": bases.poly,
    "ns": partial(bases.learn_spline, natural=True, move_inside=False),
    "bs": partial(bases.learn_spline, natural=False, move_inside=False),
}


def expanded(table: Table, name: str, basis: LearntFunction, kind: str) -> NewColumns:
    if isinstance(basis, bases.Spline):
        basis.check_range(table.numbers(name), name)
    with np.errstate(all="ignore"):
        columns = as_numbers(basis.apply(table.numbers(name)))
    names = (
        [f"{name}_poly_{k + 1}" for k in range(len(columns))]
        if kind == "poly"
        else numbered(f"{name}_{kind}_", len(columns))
    )
    return zip(names, columns, strict=True)


def learn_bases(training: Training, terms: Selection, kind: str, **settings: Any) -> Derived:
    given = {name: from_python(value, name) for name, value in settings.items() if value is not None}
    learnt = {}
    for name in training.names(terms, "numeric"):
        try:
            learnt[name] = {"basis": _LEARNERS[kind](training.table.numbers(name), **given), "kind": kind}
        except Unusable as error:
            raise DataError(f"{name!r} has no such basis: {error.found}.", error.fix) from None
    return Derived(expanded, learnt)


@step
def step_poly(
    training: Training,
    *terms: Selection,
    degree: int = 2,
    options: Mapping[str, Any] | None = None,
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace each column with orthogonal polynomials of it: `x_poly_1`, `x_poly_2` and so on.

    Args:
        terms: The numeric columns.
        degree: The highest degree.
        options: `{"raw": True}` gives plain powers.
        keep_original_cols: Whether to keep the column too.
    """
    check_count("degree", degree)
    trained = learn_bases(training, terms, "poly", degree=degree, **read_options(options, raw=False))
    table = report(((name, degree) for name in trained.parameters), "degree")
    return Derived(expanded, trained.parameters, table, keep_original=keep_original_cols)


@step
def step_ns(
    training: Training,
    *terms: Selection,
    deg_free: int = 2,
    options: Mapping[str, Any] | None = None,
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace each column with a natural cubic spline basis: `x_ns_1`, `x_ns_2` and so on.

    Args:
        terms: The numeric columns.
        deg_free: The number of columns.
        options: `knots`, `Boundary.knots` and `intercept`, as in R's `ns`.
        keep_original_cols: Whether to keep the column too.
    """
    check_count("deg_free", deg_free)
    settings = read_options(options, knots=None, Boundary_knots=None, intercept=False)
    return learn_bases(training, terms, "ns", df=deg_free, **settings).keeping(keep_original_cols)


@step
def step_bs(
    training: Training,
    *terms: Selection,
    deg_free: int | None = None,
    degree: int = 3,
    options: Mapping[str, Any] | None = None,
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace each column with a B-spline basis: `x_bs_1`, `x_bs_2` and so on.

    Args:
        terms: The numeric columns.
        deg_free: The number of columns, which is at least `degree`.
        degree: The degree of the pieces.
        options: `knots`, `Boundary.knots` and `intercept`, as in R's `bs`.
        keep_original_cols: Whether to keep the column too.
    """
    check_count("degree", degree)
    if deg_free is not None:
        check_count("deg_free", deg_free)
    settings = read_options(options, knots=None, Boundary_knots=None, intercept=False)
    return learn_bases(training, terms, "bs", df=deg_free, degree=degree, **settings).keeping(keep_original_cols)
