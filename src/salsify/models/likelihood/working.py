"""Models whose reported coefficients are a linear function of the parameters of a `WorkingLikelihood`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from attrs import evolve, frozen

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats, Mask
from salsify.core.errors import DataError, EngineError
from salsify.core.threads import one_blas_thread
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.glm.problem import LinearFit
from salsify.glm.profile import Profile, profile_intervals
from salsify.inference.forest import forest_plot
from salsify.inference.wald import exponentiated, wald_columns
from salsify.likelihoods.base import WorkingLikelihood
from salsify.models.estimate import Reprepare
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.estimate import LikelihoodEstimate, constrained
from salsify.models.likelihood.fitting import covariance_of, report_status, verified
from salsify.models.likelihood.parameters import Parameters
from salsify.models.regression.native import call_engine
from salsify.models.regression.trouble import require_optimum, robust_profile_error
from salsify.optimization.point import Solution

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False)
class WorkingModel:
    """A problem, with the working design that an engine gets for it."""

    problem: Any
    design: Design
    parameters: Parameters

    @cached_property
    def likelihood(self) -> WorkingLikelihood:
        likelihood: WorkingLikelihood = self.problem.likelihood(self.design)
        return likelihood

    def fit(
        self, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any], advice: str
    ) -> tuple[LinearFit, dict[str, Any]]:
        """The engine's answer, and the fields of a `LikelihoodEstimate`. `advice` is for a warning of separation."""
        likelihood, parameters, size = self.likelihood, self.parameters, len(self.parameters.jacobian)
        if not size:
            raise DataError("The model has no coefficients to estimate.", "Add an intercept or a predictor.")
        with one_blas_thread(size):
            (fit,) = call_engine(engine, self.design, [self.problem], engine_args, size)
            solution = fit.solution or verified(likelihood, fit.coef, likelihood.solve)
        if fit.solution is None and solution.status == "not converged" and not engine_args:
            raise EngineError(f"The {engine.name} engine cannot reach the optimum on this data.", 'Use engine="torch".')
        report_status(solution, likelihood, engine, prepared.outcome.name, parameters.moves, advice)
        return fit, {
            "names": parameters.names,
            "values": parameters.reported(solution.coef),
            "covariance": covariance_of(solution, parameters.jacobian),
            "dependencies": parameters.dependencies,
            "status": solution.status,
            "log_likelihood": -solution.deviance / 2,
            "n_rows": prepared.design.n_rows,
            "n_incomplete": prepared.n_incomplete,
        }


@frozen(eq=False, repr=False)
class WorkingEstimate(LikelihoodEstimate, ABC):
    """`profiles_by_default` is whether R's intervals for the model are from the profile likelihood."""

    verbs: ClassVar[tuple[str, ...]] = ("tidy", "glance", "coef", "vcov", "summary", "anova", "drop1", "autoplot")
    profiles_by_default: ClassVar[bool] = True

    @abstractmethod
    def working_model(self, prepared: Prepared) -> WorkingModel: ...

    def refit(self, prepared: Prepared, hypothesis: Floats) -> Solution:
        return self.working_model(evolve(prepared, design=constrained(prepared.design, hypothesis))).likelihood.solve()

    def influence(self, prepared: Prepared) -> Floats:
        model = self.working_model(prepared)
        coef = model.parameters.working(self.values)
        inverse = np.linalg.pinv(np.asarray(model.likelihood(coef).information), hermitian=True)
        return np.asarray(model.parameters.jacobian.T @ inverse @ model.likelihood.row_scores(coef))

    def has_profile(self, conf_method: str | None) -> bool:
        if conf_method == "profile":
            require_optimum(self.status, "A profile interval")
            if self.robust is not None:
                raise robust_profile_error()
            return True
        return (
            conf_method is None and self.profiles_by_default and self.robust is None and self.status != "not converged"
        )

    def estimate_columns(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare, wanted: Mask
    ) -> dict[str, Floats]:
        """broom's columns for every coefficient. Only those that are `wanted` get an interval."""
        coefficients = self.coefficients
        errors = coefficients.each_std_error()
        columns = wald_columns(self.values.copy(), errors, conf_level=conf_level)
        if conf_level is not None:
            bounds = np.where(wanted, [columns["conf.low"], columns["conf.high"]], np.nan)
            if self.has_profile(conf_method):
                wanted, model = wanted & np.isfinite(errors), self.working_model(again())
                directions = model.parameters.jacobian.T[wanted[coefficients.kept]]
                profiles = model.likelihood.profiles(model.parameters.working(self.values), directions)
                with np.errstate(all="ignore"), one_blas_thread(len(errors)):
                    bounds[:, wanted] = (
                        self.profile_bounds(profiles, errors[wanted], conf_level).T if profiles else np.nan
                    )
            columns["conf.low"], columns["conf.high"] = bounds
        return exponentiated(columns) if exponentiate else columns

    def profile_bounds(self, profiles: Sequence[Profile], std_errors: Floats, level: float) -> Floats:
        return profile_intervals(profiles, std_errors, level, np.inf)

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", type or "coefficients", ("coefficients",))
        try:
            table = self.tidy(0.95, None, False, again, **self.every_coefficient)
        except DataError:
            # A loaded fit has no rows to trace a profile on.
            return forest_plot(self.tidy(0.95, "wald", False, again, **self.every_coefficient), interval="Wald")
        return forest_plot(table, interval="profile" if self.has_profile(None) else "confidence")
