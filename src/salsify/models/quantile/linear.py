"""The model that takes over from `linear_reg` in the mode "quantile regression"."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ConvergenceWarning, DataError, EngineError, warn
from salsify.core.threads import one_blas_thread
from salsify.engines.registry import Engine
from salsify.engines.torch.quantiles import ExactFit
from salsify.formula.values import Value
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.fitting import native_of, refuse_penalty
from salsify.models.likelihood.parameters import Parameters
from salsify.models.model import Model, Trained
from salsify.models.outcomes.base import Response
from salsify.models.quantile.estimate import QuantileEstimate
from salsify.models.quantile.outcome import QuantileOutcome
from salsify.models.regression.native import call_engine
from salsify.quantile.covariance import PendingCovariance
from salsify.quantile.problem import MODE, LinearQuantiles, pinball, read_levels
from salsify.quantile.solver import QuantileSolver, Vertex

# A library has found the optimum if its loss exceeds the least by at most this share.
NEAR_ENOUGH = 1e-5
# A term that moves the prediction by less than this share of the outcome's spread is rounding error.
ROUNDING = 1e-14


class PredictsQuantiles(Model):
    """What every model of this mode shares. Its problem has the `quantile_levels`."""

    __slots__ = ()

    @property
    def described(self) -> str:
        return f"{self.name}() for quantiles"

    def mode_args(self, mode: str) -> tuple[str, ...]:
        return ("quantile_levels",)

    def read_outcome(self, problem: Any, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        return QuantileOutcome.read(value, name, rows, self.name, problem.quantile_levels)


@frozen
class QuantileRegression(PredictsQuantiles):
    name: str = "linear_reg"
    title: str = "Linear Quantile Regression"
    modes: tuple[str, ...] = (MODE,)
    problem: type = LinearQuantiles
    problem_args: tuple[str, ...] = ()

    def pose(self, mode: str, args: Mapping[str, Any]) -> LinearQuantiles:
        refuse_penalty(args, self.described)
        return LinearQuantiles(read_levels(args.get("quantile_levels")))

    def train(
        self, problems: Sequence[LinearQuantiles], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        with one_blas_thread(prepared.design.n_columns):
            return [_fit(problem, prepared, engine, engine_args) for problem in problems]


def _fit(problem: LinearQuantiles, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]) -> Trained:
    given, levels, outcome = prepared.design, problem.quantile_levels, prepared.outcome
    assert isinstance(outcome, QuantileOutcome)
    if given.offset is not None:
        given = evolve(given, outcome=given.outcome - given.offset, offset=None)
    design, parameters = Parameters.of_design(given)
    if not design.n_columns:
        raise DataError("The model has no coefficients to estimate.", "Add an intercept or a predictor.")
    solver = QuantileSolver(design)
    (fit,) = call_engine(engine, design, [problem], engine_args, (len(levels), design.n_columns))
    if isinstance(fit, ExactFit):
        vertices = list(fit.vertices)
    else:
        pairs = zip(fit.coef, levels, strict=True)
        vertices = [_verified(solver, coef, level, engine, is_steered=bool(engine_args)) for coef, level in pairs]
    values = np.array([parameters.reported(vertex.coef) for vertex in vertices])
    # With a discrete outcome a coefficient is often exactly zero, and should print so.
    kept = values[:, parameters.kept]
    values[:, parameters.kept] = np.where(np.abs(kept) * parameters.spreads < ROUNDING * solver.spread, 0, kept)
    estimate = QuantileEstimate(
        outcome,
        given.names,
        values,
        PendingCovariance(solver, levels, parameters.jacobian),
        parameters.dependencies,
        np.array([pinball(solver.residuals(v.coef), level).sum() for v, level in zip(vertices, levels, strict=True)]),
        tuple(level for level, vertex in zip(levels, vertices, strict=True) if not vertex.is_unique),
        given.n_rows,
        prepared.n_incomplete,
    )
    return estimate, native_of(fit, given, problem, estimate.values, outcome)


def _verified(solver: QuantileSolver, coef: Floats, level: float, engine: Engine, *, is_steered: bool) -> Vertex:
    """A library that comes near enough reports our vertex, so that every engine picks the same of equally good fits."""
    exact = solver.solve(level)
    least, typical = solver.loss(exact.coef, level), solver.spread * solver.weights.mean()
    if solver.loss(coef, level) <= least + NEAR_ENOUGH * (least + typical):
        return exact
    found = f"The {engine.name} engine did not converge to the quantile at {level:g}."
    if not is_steered:
        raise EngineError(found, 'Use engine="torch".')
    warn(f"{found} Allow more iterations.", ConvergenceWarning)
    return Vertex(coef, is_unique=True)
