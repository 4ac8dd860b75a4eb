"""Fitting penalised regressions, many penalties at once, and what they learn."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, EngineError
from salsify.core.threads import one_blas_thread
from salsify.data.frames import frame_of
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.glm.families import family_of
from salsify.glm.inference import null_deviance
from salsify.glm.likelihood import Likelihood
from salsify.glm.loss import FamilyLoss
from salsify.glm.path import solve_glm_path
from salsify.glm.problem import Glm
from salsify.glm.standard import StandardBasis, centred_classes, with_outcome_scale
from salsify.glm.verification import verify_penalized
from salsify.inference.printing import MOST_TERMS_IN_BRIEF, NOTES, coefficient_table
from salsify.models.estimate import Reprepare
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.model import Trained
from salsify.models.penalties import penalties_to_draw, warn_not_converged
from salsify.models.plots import plot_path
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.linear import LinearEstimate
from salsify.models.regression.native import call_engine, native_of

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class PenalizedEstimate(LinearEstimate):
    """As in glmnet, a multinomial fit has coefficients for every class, the first too."""

    verbs = ("tidy", "glance", "coef", "summary", "autoplot")
    options: ClassVar[tuple[str, ...]] = ("penalty",)
    tidy_options = ("penalty",)

    deviance: float
    null_deviance: float
    n_rows: int

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("raw",)

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        return Prediction(self.point_prediction(self.linear_predictor(rows.design), request.type))

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        if conf_level is not None:
            raise ArgumentError("A penalised fit has no standard errors or intervals.", "Bootstrap it with int_pctl().")
        estimates = np.exp(self.coefficients) if exponentiate else self.coefficients
        classes = {"class": np.repeat(self.classes, len(self.terms))} if len(estimates) > 1 else {}
        columns = {"term": list(self.terms) * len(estimates), "estimate": estimates.flatten()}
        return frame_of(classes | columns | {"penalty": np.full(estimates.size, self.problem.penalty)})

    def glance(self) -> pd.DataFrame:
        slopes = self.coefficients[:, int(self.terms[:1] == ("(Intercept)",)) :]
        explained = 1 - self.deviance / self.null_deviance if self.null_deviance else math.nan
        row = {"nulldev": self.null_deviance, "deviance": self.deviance, "dev.ratio": explained}
        return pd.DataFrame([row | {"df": int(slopes.any(axis=0).sum()), "nobs": self.n_rows}])

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", type or "path", ("path",))
        design, problem = again().design, self.problem
        basis = StandardBasis.of(design, lasso=problem.mixture == 1, penalty_factor=problem.penalty_factor)
        problem = evolve(problem, penalty_factor=basis.factors)
        likelihood = Likelihood(basis.design, family_of(problem))
        penalties = penalties_to_draw(basis.design, FamilyLoss(likelihood), problem, basis.factors)
        solutions = solve_glm_path(likelihood, [evolve(problem, penalty=penalty) for penalty in penalties])
        path = np.array([_identified(solution.coef, problem, design) for solution in solutions])[
            :, :, int(design.intercept) :
        ]
        classes = self.classes if len(self.coefficients) > 1 else [""]
        return plot_path(penalties, path, basis.design.names[int(design.intercept) :], classes, problem.penalty)

    def __str__(self) -> str:
        row, problem = self.glance().iloc[0], self.problem
        # Only the first terms are printed, so those in use go first where there are many.
        is_long = len(self.terms) > MOST_TERMS_IN_BRIEF
        order = np.argsort(is_long & ~self.coefficients.any(axis=0), kind="stable")
        table = coefficient_table(self.coefficients[:, order], [self.terms[j] for j in order], self.classes)
        return (
            f"Penalty {problem.penalty:g}, mixture {problem.mixture:g}\n\n{table}\n\n"
            f"Predictors in use: {row['df']:.0f}. Deviance explained: {row['dev.ratio']:.1%}"
            + ("" if self.status == "converged" else f"\n{NOTES[self.status]}")
        )


def _identified(coef: Floats, problem: Glm, design: Design) -> Floats:
    return centred_classes(coef, problem, design.intercept) if len(coef) > 1 else coef


def fit_penalized(
    problems: Sequence[Glm], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> list[Trained]:
    """The problems share their family, and are all lassos or none."""
    design = prepared.design
    with one_blas_thread():
        scale = with_outcome_scale(problems[0], design).outcome_scale
        problems = [evolve(problem, outcome_scale=scale) for problem in problems]
        basis = StandardBasis.of(design, lasso=problems[0].mixture == 1, penalty_factor=problems[0].penalty_factor)
        likelihood = Likelihood(basis.design, family_of(problems[0]))
        null = null_deviance(Likelihood(basis.design, family_of(evolve(problems[0], penalty=0))), design.intercept)
    trained: list[Trained] = []
    posed = [evolve(problem, penalty_factor=basis.factors) for problem in problems]
    fits = call_engine(engine, basis.design, posed, engine_args, likelihood.shape)
    for problem, working, fit in zip(problems, posed, fits, strict=True):
        solution = fit.solution or verify_penalized(likelihood, working, fit.coef)
        if not math.isfinite(solution.deviance):
            raise EngineError(f"The {engine.name} engine reached a loss that is not finite.", 'Use engine="torch".')
        if solution.status != "converged":
            warn_not_converged(engine, problem)
        coef = basis.to_original(_identified(solution.coef, working, design), design.n_columns)
        if len(coef) > 1 and design.intercept:
            coef[:, 0] -= coef[:, 0].mean()
        known = (problem, prepared.outcome, design.names, coef, solution.status, solution.deviance, null, design.n_rows)
        estimate = PenalizedEstimate(*known)
        trained.append((estimate, native_of(fit, estimate, design)))
    return trained
