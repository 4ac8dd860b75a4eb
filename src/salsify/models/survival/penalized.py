"""Penalised Cox models: fitting many penalties at once, and what they learn."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arguments import check_choice
from salsify.core.threads import one_blas_thread
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.glm.path import solve_path
from salsify.glm.standard import StandardBasis
from salsify.models.estimate import Reprepare
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.fitting import native_of
from salsify.models.model import Trained
from salsify.models.penalties import penalties_to_draw, warn_not_converged
from salsify.models.plots import plot_path
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.native import call_engine
from salsify.models.regression.penalized import PenalizedEstimate
from salsify.models.survival.baseline import RiskCurves
from salsify.models.survival.revisit import linear_score, without_intercept
from salsify.models.survival.strata import timed_design, training_times
from salsify.survival.losses import path_problem
from salsify.survival.partial import PartialLikelihood
from salsify.survival.problems import ProportionalHazards

if TYPE_CHECKING:
    from plotnine import ggplot

# The linear predictors of this many numbers are worked out in one pass over the design.
SCORES_AT_ONCE = 2**22


@frozen(eq=False, repr=False)
class PenalizedCoxEstimate(PenalizedEstimate):
    options = ("eval_time", "penalty")

    problem: ProportionalHazards  # type: ignore[assignment]
    curves: RiskCurves

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ()

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        return self.curves.predict(linear_score(rows.design, self.coefficients[0], rows.incomplete), rows, request)

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", type or "path", ("path",))
        _, design, (problem,) = _standardized(timed_design(again()), [self.problem])
        columns, loss = path_problem(design, problem.ties)
        penalties = penalties_to_draw(columns, loss, problem, problem.penalty_factor)
        solutions = solve_path(columns, loss, [evolve(problem, penalty=penalty).net for penalty in penalties])
        return plot_path(penalties, np.array([each.coef for each in solutions]), design.names, [""], problem.penalty)


def _standardized(
    design: Design, problems: Sequence[ProportionalHazards]
) -> tuple[StandardBasis, Design, list[ProportionalHazards]]:
    """The basis, its columns without the intercept, and the problems with a penalty factor for each of those."""
    basis = StandardBasis.of(design, lasso=problems[0].mixture == 1, penalty_factor=problems[0].penalty_factor)
    factors = None if basis.factors is None else basis.factors[1:]
    return basis, without_intercept(basis.design), [evolve(problem, penalty_factor=factors) for problem in problems]


def fit_penalized_cox(
    problems: Sequence[ProportionalHazards], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> list[Trained]:
    """The problems share their ties, and are all lassos or none."""
    times, strata = training_times(prepared)
    design: Design = evolve(prepared.design, outcome=times)
    partial, slopes = PartialLikelihood.of_design(design, problems[0].ties), without_intercept(design)
    offset = np.zeros(design.n_rows) if design.offset is None else design.offset
    null_deviance = 2 * (partial.saturated - partial.at(offset).log_likelihood)
    trained: list[Trained] = []
    with one_blas_thread():
        basis, working, posed = _standardized(design, problems)
        fits = call_engine(engine, working, posed, engine_args, working.n_columns)
        standard = np.array([fit.coef for fit in fits])
        original = basis.to_original(np.pad(standard, ((0, 0), (1, 0))), design.n_columns)
        # The working columns are centred, so their scores differ from the user's by the intercept that undoes that.
        batches = np.array_split(standard, len(fits) * design.n_rows // SCORES_AT_ONCE + 1)
        scores = (score for batch in batches if len(batch) for score in working.dot(batch))
        for problem, fit, coef, score in zip(problems, fits, original, scores, strict=True):
            if not fit.converged:
                warn_not_converged(engine, problem)
            hazards = partial.at(score + offset - coef[0])
            estimate = PenalizedCoxEstimate(
                problem=problem,
                outcome=prepared.outcome,
                terms=slopes.names,
                coefficients=coef[None, 1:],
                status="converged" if fit.converged else "not converged",
                deviance=2 * (partial.saturated - hazards.log_likelihood),
                null_deviance=null_deviance,
                n_rows=design.n_rows,
                curves=RiskCurves.of(hazards, times, strata),
            )
            trained.append((estimate, native_of(fit, slopes, problem, coef[1:], prepared.outcome)))
    return trained
