"""Fitting an additive model: the starting values, and the search from them."""

import math

import numpy as np
from attrs import evolve, frozen

from salsify.additive.criteria import Criterion
from salsify.additive.penalized import Deviance, QuadraticDeviance, with_penalty
from salsify.additive.problem import Additive
from salsify.additive.search import SmoothnessSearch, SmoothnessTrial
from salsify.additive.working import WorkingColumns
from salsify.core.arguments import check_count
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError
from salsify.core.printing import call_text
from salsify.design.design import Design
from salsify.glm.families import Linked
from salsify.glm.scoring import flat_start
from salsify.glm.theta import AS_GOOD_AS_POISSON
from salsify.optimization.newton import newton_step
from salsify.optimization.point import Point, Status

# The first smoothing parameters leave each penalised column about this share of a degree of freedom, as mgcv's do.
# Where a criterion has several minima, the same start nearly always leads to the same one.
FIRST_SHARE = 0.4
# A log smoothing parameter this far from its start is as good as infinite.
REACH = 35.0
# A ridge of this share of the total weight keeps a separated fit finite, and moves no other fit's digits.
SEPARATION_RIDGE = 1e-12
# A coefficient is separated if the ridge supplies this share of its precision.
SEPARATED_SHARE = 1e-3
# A deviance below this share of the outcome's sum of squares is rounding error.
PERFECT_FIT = 1e-26
# From this many multiplications in a sweep on, the search begins on quadratic approximations, which need no rows.
WORTH_APPROXIMATING = 3e7
# They are renewed until they move the coefficients by less than this fall in the scaled deviance.
NEAR_ENOUGH, MAX_APPROXIMATIONS = 1.0, 8


@frozen(eq=False)
class AdditiveFit:
    """The engine's answer: the working columns, and the last trial of the search on them.

    `runaway` numbers the original columns that separate the outcome.
    """

    columns: WorkingColumns
    criterion: Criterion
    trial: SmoothnessTrial
    status: Status
    runaway: Ints


def fit_additive(design: Design, problem: Additive, *, max_iter: int = 200) -> AdditiveFit:
    """Wood's (2011) outer iteration: Newton's method on the criterion, with a penalised fit at each of its trials."""
    check_count("max_iter", max_iter)
    assert problem.penalties is not None
    columns = WorkingColumns.of(design, problem.penalties.diagonals)
    if columns.n_free >= design.n_rows:
        raise DataError(
            f"The model has as many unpenalised columns as the data has rows, {design.n_rows:,}, so nothing is left "
            "to estimate its smoothness or its errors from.",
            "Use fewer terms, or leave out fx = TRUE.",
        )
    criterion = Criterion(problem, columns.design, columns.n_free)
    with np.errstate(all="ignore"):
        search, trial = _start(columns, criterion, problem.penalties.diagonals, problem.penalties.natural)
        trial, converged = search.minimize(trial, max_iter)
    fit = trial.fit.fit
    runaway = columns.sources[search.ridge * fit.inverse.matrix.diagonal() > SEPARATED_SHARE]
    # The criterion of a perfect fit is made of rounding error, so no search can settle.
    is_perfect = problem.glm.has_dispersion and fit.point.deviance < 10 * _rounding_error(fit.point)
    status: Status = "converged" if is_perfect or (converged and fit.converged) else "not converged"
    if len(runaway):
        status = "separated"
    elif not (fit.converged or is_perfect or problem.glm.allows_zero):
        status = "at the edge"
    return AdditiveFit(columns, criterion, trial, status, runaway)


def _start(
    columns: WorkingColumns, criterion: Criterion, diagonals: Floats, natural: Floats
) -> tuple[SmoothnessSearch, SmoothnessTrial]:
    design, glm = columns.design, criterion.problem.glm
    source = Deviance(design, evolve(glm, theta=1.0) if glm.distribution.has_theta else glm)
    first = source.expected.at(None)
    if not math.isfinite(first.score.sum() + np.asarray(first.information).sum()):
        first = source.expected.at(flat_start(source.expected))
        first = evolve(first, score=first.score + first.information @ first.coef[0])
    parameters = _first_parameters(columns, np.asarray(first.information), diagonals, natural)
    diagonals, ridge = diagonals[:, columns.sources], np.zeros(design.n_columns)
    if _can_separate(source):
        ridge[: columns.n_free] = SEPARATION_RIDGE * source.expected.total_weight
    point = _first_point(source, evolve(first, coef=np.zeros(design.n_columns)), np.exp(parameters) @ diagonals + ridge)
    dispersion = source.expected.unit
    if glm.has_dispersion:
        # Rounding error stands in for the deviance of a perfect fit, whose logarithm the criteria could not take.
        point = evolve(point, deviance=max(point.deviance, _rounding_error(point)))
        dispersion = point.deviance / design.n_rows
    bounds = np.array([parameters - REACH, parameters + REACH])
    if criterion.has_dispersion:
        parameters = np.append(parameters, math.log(dispersion))
        bounds = np.column_stack([bounds, parameters[-1] + np.array([-REACH, REACH])])
    if glm.distribution.has_theta:
        largest = math.log(AS_GOOD_AS_POISSON * max(float(source.expected.outcome.mean()), 1))
        parameters, bounds = np.append(parameters, 0.0), np.column_stack([bounds, [-REACH, largest]])
    search = SmoothnessSearch(
        criterion, QuadraticDeviance(point) if glm.is_least_squares else source, diagonals, ridge, bounds, dispersion
    )
    coef = point.coef
    if design.n_rows * design.n_columns**2 > WORTH_APPROXIMATING and not glm.is_least_squares:
        parameters, coef = _approach(search, source, parameters, point)
    return search, _first_trial(search, parameters, coef)


def _rounding_error(point: Point) -> float:
    return PERFECT_FIT * (float(point.coef @ point.information @ point.coef) or 1.0)


def _first_parameters(columns: WorkingColumns, information: Floats, diagonals: Floats, natural: Floats) -> Floats:
    """Each penalty is matched to the diagonal of the information, and all are then moved by one power of ten."""
    if not len(diagonals):
        return np.zeros(0)
    from_natural: Floats = np.asarray(np.linalg.inv(natural).T)
    working = columns.to_working(from_natural)
    squares, penalties = ((working @ information) * working).sum(axis=1), diagonals @ (from_natural**2).T
    is_touched = penalties > np.finfo(float).eps * penalties.max(axis=1, keepdims=True)
    matched = (is_touched @ squares) / penalties.sum(axis=1)
    matched = np.where(matched > 0, matched, 1.0)
    shown = is_touched.any(axis=0) & (squares > 0)
    powers = 10.0 ** np.arange(-10, 11)
    shares = (squares[shown] / (squares + np.outer(powers, matched @ penalties))[:, shown]).sum(axis=1)
    return np.asarray(np.log(matched * powers[shares >= FIRST_SHARE * shown.sum()].max(initial=powers[0])))


def _can_separate(source: Deviance) -> bool:
    family = source.expected.family
    return source.glm.distribution.support in ("shares", "counts") and not (
        isinstance(family, Linked) and family.has_units
    )


def _first_point(source: Deviance, first: Point, penalty: Floats) -> Point:
    """One step of penalised least squares from R's starting means, or a flat fit if that leaves the family's range."""
    step = newton_step(with_penalty(first, penalty))
    if step is not None and math.isfinite((point := source.at(step)).deviance):
        return point
    return source.at(flat_start(source.expected)[0])


def _approach(search: SmoothnessSearch, source: Deviance, parameters: Floats, point: Point) -> tuple[Floats, Floats]:
    """Gu's performance iteration: the best smoothness for a quadratic approximation, which is then renewed."""
    if source.glm.distribution.has_theta:
        return parameters, point.coef
    for _ in range(MAX_APPROXIMATIONS):
        rough = evolve(search, source=QuadraticDeviance(point))
        if (trial := rough.trial(parameters, point.coef)) is None:
            break
        trial, _ = rough.minimize(trial, max_iter=50)
        fit = trial.fit.fit
        before = with_penalty(point, fit.penalty)
        if before.decrement(fit.coef - point.coef) < NEAR_ENOUGH * search.dispersion:
            return trial.coef, fit.coef
        if not with_penalty(after := source.at(fit.coef), fit.penalty).deviance < before.deviance:
            break
        parameters, point = trial.coef, after
    return parameters, point.coef


def _first_trial(search: SmoothnessSearch, parameters: Floats, coef: Floats) -> SmoothnessTrial:
    """Where the first fit leaves GCV no degrees of freedom, or has no minimum, a smoother one is tried."""
    smoother = np.arange(len(parameters)) < len(search.diagonals)
    for shift in np.linspace(0, REACH, 8):
        if (trial := search.trial(parameters + shift * smoother, coef)) is not None:
            return trial
    problem = search.criterion.problem
    if problem.criterion == "GCV" and problem.gamma * search.criterion.n_free >= search.criterion.design.n_rows:
        raise DataError(
            f"With adjust_deg_free={problem.gamma:g}, even the smoothest model leaves GCV no degrees of freedom.",
            'Lower it, or use method="REML".',
        )
    raise DataError(
        f"No coefficients were found that suit the {problem.glm.family_name} family with link={problem.glm.link!r}.",
        "Check the outcome and any offset, add an intercept, or use another link.",
    )


def describe_additive(problem: Additive, **arguments: int) -> str:
    glm = problem.glm
    settings: dict[str, object] = {"family": glm.family_name, "link": glm.link, "criterion": problem.criterion}
    settings |= {"select": problem.select, "gamma": problem.gamma}
    return call_text("salsify.additive.solver.fit_additive", settings | arguments, "design")
