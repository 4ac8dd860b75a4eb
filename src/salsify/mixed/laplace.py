"""The deviance of a generalised linear mixed model, by Laplace's approximation.

It is `2 loss(η) + |u|² + log|I + Λ'Z'WZΛ|`, at the modes `u` of the spherical effects, where `W` is the loss's
curvature there. The gradient is exact. The modes move with the parameters, and one more solve accounts for all of that:
the adjoint method, as in Kristensen and others' TMB (2016).
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.mixed.conditional import Conditional, ConditionalTerms
from salsify.mixed.deviance import Evaluation
from salsify.mixed.parameters import MixedParameters
from salsify.mixed.precision import Precision
from salsify.mixed.stacks import block_diagonal
from salsify.mixed.structure import RandomDesign
from salsify.optimization.newton import ROUNDING, halve

# The modes are found when no linear predictor would move by this share of a large change. Differences of the gradient
# need that many digits. A move below the second figure that has stopped shrinking is rounding error.
MODE_TOLERANCE, NOISY_MOVE = 1e-11, 1e-8
MAX_MODE_STEPS = 200
# An earlier factorisation serves for as long as each step is at most this share of the one before.
GOOD_RATE = 0.1


class Modes(NamedTuple):
    """Spherical effects, with the linear predictor, the rows' terms and the penalised loss that they give."""

    spherical: Floats
    eta: Floats
    terms: ConditionalTerms
    loss: float


@frozen(eq=False)
class LaplaceDeviance:
    """The free parameters are the fixed effects, and then any log dispersion. `unit` is a large change in `η`."""

    fixed: Design
    random: RandomDesign
    conditional: Conditional
    unit: float

    def __call__(
        self, parameters: MixedParameters, near: "LaplaceEvaluation | None" = None
    ) -> "LaplaceEvaluation | None":
        coef, dispersion = np.split(parameters.free, [self.fixed.n_columns])
        conditional = evolve(self.conditional, log_dispersion=dispersion[0]) if dispersion.size else self.conditional
        known = self.fixed.dot(coef[None])[0] + (0 if self.fixed.offset is None else self.fixed.offset)
        search = ModeSearch(self.random, parameters.roots, conditional, known)
        if (modes := search.find(None if near is None else near.modes.eta, self.unit)) is None:
            return None
        precision = Precision.of(self.random, parameters.roots, modes.terms.curvature)
        if not math.isfinite(precision.log_det):
            return None
        constant = conditional.constant()[0]
        deviance = 2 * (modes.loss - constant) + precision.log_det
        rounding = ROUNDING * (abs(modes.loss) + abs(constant) + self.fixed.n_rows)
        return LaplaceEvaluation(parameters, precision, deviance, rounding, self.fixed, search, modes)


@frozen(eq=False)
class ModeSearch:
    """Newton's method for the spherical effects. `known` is the rest of the linear predictor."""

    random: RandomDesign
    roots: list[Floats]
    conditional: Conditional
    known: Floats

    def to_rows(self, spherical: Floats) -> Floats:
        """`ZΛu`."""
        return self.random.dot(self.random.transformed(self.roots, spherical))

    def from_rows(self, values: Floats) -> Floats:
        """`Λ'Z'v`."""
        return self.random.transformed([root.T for root in self.roots], self.random.t_dot(values[None])[0])

    def at(self, spherical: Floats) -> Modes:
        terms = self.conditional.terms(eta := self.known + self.to_rows(spherical))
        return Modes(spherical, eta, terms, float(terms.loss.sum() + spherical @ spherical / 2))

    def _factorized(self, terms: ConditionalTerms) -> Precision:
        precision = Precision.of(self.random, self.roots, terms.curvature)
        # Away from the modes, a link that is not canonical can leave the loss concave.
        is_convex = math.isfinite(precision.log_det)
        return precision if is_convex else Precision.of(self.random, self.roots, abs(terms.curvature))

    def find(self, eta: Floats | None, unit: float) -> Modes | None:
        """The first step is one of reweighted least squares from `eta`, a linear predictor that fitted well before."""
        terms = self.conditional.terms(eta := self.known if eta is None else eta)
        precision, origin = self._factorized(terms), np.zeros(self.random.n_effects)
        step = precision.solve(self.from_rows(terms.score + terms.curvature * (eta - self.known)))
        modes = self.at(step)
        if not abs(modes.eta - eta).max() < unit or not math.isfinite(modes.loss):
            modes = self._descend(self.at(origin), step) or self.at(origin)
            precision = self._factorized(modes.terms)
        last_move = math.inf
        for _ in range(MAX_MODE_STEPS if math.isfinite(modes.loss) else 0):
            step = precision.solve(self.from_rows(modes.terms.score) - modes.spherical)
            move = float(abs(self.to_rows(step)).max()) / unit
            if move < MODE_TOLERANCE or last_move <= move < NOISY_MOVE:
                return modes._replace(spherical=modes.spherical + step)
            if (better := self._descend(modes, step)) is None:
                break
            if move > min(GOOD_RATE * last_move, GOOD_RATE):
                precision = self._factorized(better.terms)
            modes, last_move = better, move
        return None

    def _descend(self, modes: Modes, step: Floats) -> Modes | None:
        most = modes.loss + ROUNDING * (abs(modes.loss) + len(self.known))
        return halve(self.at, modes.spherical, step, lambda candidate: candidate.loss < most)


@frozen(eq=False)
class LaplaceEvaluation(Evaluation):
    fixed: Design
    search: ModeSearch
    modes: Modes

    @property
    def coef(self) -> Floats:
        return self.parameters.free[: self.fixed.n_columns]

    @property
    def dispersion(self) -> float:
        return math.exp(self.parameters.free[-1]) if len(self.parameters.free) > self.fixed.n_columns else math.nan

    @property
    def spherical(self) -> Floats:
        return self.modes.spherical

    @cached_property
    def slopes(self) -> tuple[list[Floats], Floats]:
        modes, in_dispersion = self.modes, self.search.conditional.dispersion_slopes(self.modes.eta, self.modes.terms)
        parts = self.search.random.by_term(modes.spherical)
        direct = [own - part @ part.T for own, part in zip(self.precision.shrinkage(), parts, strict=True)]
        loss_slope = 0.0 if in_dispersion is None else float(in_dispersion.loss.sum())
        return self.through_modes(direct, modes.terms.score, loss_slope, self.precision.row_variances(), 0.0)

    def through_modes(
        self, direct: list[Floats], score: Floats, loss_slope: float, in_curvature: Floats, in_modes: Floats | float
    ) -> tuple[list[Floats], Floats]:
        """The whole slopes, from those that hold the modes and the rows' curvatures still.

        Args:
            direct: The slope in each term's `Δ`.
            score: Minus half the slope in each row's linear predictor.
            loss_slope: The rows' losses' slope in the log dispersion.
            in_curvature: The slope in each row's curvature.
            in_modes: The slope in the modes.
        """
        search, (spherical, eta, terms, _) = self.search, self.modes
        in_eta = in_curvature * search.conditional.curvature_slope(eta)
        adjoint = self.precision.solve(search.from_rows(in_eta) + in_modes)
        pairs = zip(search.random.by_term(adjoint), search.random.by_term(spherical), strict=True)
        indirect = [left @ right.T for left, right in pairs]
        adjoint_rows = search.to_rows(adjoint)
        in_free = self.fixed.t_dot((in_eta - terms.curvature * adjoint_rows - 2 * score)[None])[0]
        if (moved := search.conditional.dispersion_slopes(eta, terms)) is not None:
            held = 2 * (loss_slope - search.conditional.constant()[1])
            in_free = np.append(in_free, held + in_curvature @ moved.curvature + adjoint_rows @ moved.score)
        return [own + (other + other.T) / 2 for own, other in zip(direct, indirect, strict=True)], in_free

    def average_information(self, changes: Floats) -> Floats:
        """That of the linear model which has the rows' curvatures for its weights."""
        weights = self.modes.terms.curvature
        fixed = self.precision.half_of(self.fixed, weights)
        in_entries = changes @ changes.T
        half = self.precision.forward(changes)
        blocks = [in_entries - half @ half.T, 2 * (self.fixed.gram(weights) - fixed @ fixed.T)]
        conditional, (_, eta, terms, _) = self.search.conditional, self.modes
        if (moved := conditional.dispersion_slopes(eta, terms)) is not None:
            # A row tells one unit of a log variance, and less as far as the dispersion is only a share of its variance.
            share = abs(moved.score).sum() / abs(terms.score).sum()
            blocks.append(np.array([[conditional.weights.sum() * share**2]]))
        return block_diagonal(blocks)
