"""Cox models with statsmodels' PHReg."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg, PHRegResults

from salsify.core.arguments import check_count
from salsify.core.arrays import Floats
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.engines.assisted import WITH_OUR_SOLVER
from salsify.engines.native import Deferred
from salsify.engines.statsmodels.results import checked_later
from salsify.glm.problem import LinearFit, OriginalFit
from salsify.optimization.newton import maximize
from salsify.optimization.point import Point
from salsify.survival.problems import ProportionalHazards
from salsify.survival.risk_sets import Times


def fit_cox(design: Design, problem: ProportionalHazards, *, maxiter: int = 100) -> LinearFit:
    """PHReg's own Newton's method never shortens a step and can diverge, so ours runs on PHReg's derivatives."""
    check_count("maxiter", maxiter)
    with quietly():
        model = _model(design, design.dense(), problem.ties)
        solution = maximize(partial(_point, model), np.zeros(design.n_columns), max_iter=maxiter)
    return LinearFit(solution.coef, solution.status == "converged", restate=_restate)


def describe_cox(problem: ProportionalHazards, *, maxiter: int) -> str:
    options = f"status=status, entry=entry, strata=strata, offset=offset, ties={problem.ties!r}"
    return call_text("salsify.optimization.newton.maximize", {"max_iter": maxiter}, f"PHReg(time, X, {options})")


def _model(design: Design, x: Any, ties: str, name: str | None = None) -> PHReg:
    times: Times = design.outcome  # type: ignore[assignment]
    distinct, stops, starts = times.ranked()
    # It refuses negative times, and counts a row at risk at its own entry.
    distinct = distinct - min(distinct[0], 0)
    entry = None if starts is None else np.nextafter(distinct[starts], np.inf)
    time, status = pd.Series(distinct[stops], name=name), times.event.astype(np.intp)
    return PHReg(time, x, status, entry, times.strata, design.offset, ties=ties, missing="none")


def _point(model: PHReg, coef: Floats) -> Point:
    if not np.isfinite(deviance := -2 * model.loglike(coef)):
        return Point(coef, np.inf, np.zeros(len(coef)), None)
    return Point(coef, deviance, model.score(coef), -model.hessian(coef))


def _restate(fit: OriginalFit) -> Deferred:
    return checked_later(_results, fit, WITH_OUR_SOLVER)


def _results(fit: OriginalFit) -> PHRegResults:
    kept = np.flatnonzero(~np.isnan(fit.coef[0]))
    design, coef = fit.design.columns(kept), fit.coef[0, kept]
    with quietly():
        model = _model(design, pd.DataFrame(design.dense(), columns=design.names), fit.problem.ties, fit.outcome)
        return PHRegResults(model, coef, np.linalg.inv(-model.hessian(coef)))
