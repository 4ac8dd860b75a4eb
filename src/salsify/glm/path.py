"""Penalised fits by proximal Newton steps, each starting from the one before it on a path."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array, Floats, like_array, to_numpy
from salsify.design.partwise import InParts, like_rows
from salsify.glm.families import Gaussian, Linked
from salsify.glm.lasso import Curvature, Explicit, Factored, Penalty, minimise
from salsify.glm.likelihood import Likelihood
from salsify.glm.polish import Draft, can_polish, polish
from salsify.glm.problem import Glm, Solution
from salsify.glm.scoring import flat_start

# In standard deviations of a column. The step that passes this test is still taken, so the error is far smaller.
TOLERANCE = 1e-7
# Below this many multiplications, the information costs too little for an old one to be worth keeping.
CHEAP = 2e6
# How far, in the information's own metric, a draft may lie from the last sweep, and the path from its last information.
DRAFT_REACH, REFRESH_REACH = 0.03, 0.3
# Drafts pay from this many penalties on, while their information matrices hold no more numbers than this.
FEWEST_DRAFTS, MOST_DRAFT_CELLS = 8, 5e7


@frozen(eq=False)
class _State:
    """Flat coefficients, and per unit of weight half their deviance and their score."""

    coef: Floats
    loss: float
    score: Floats


def penalty_of(problem: Glm, likelihood: Likelihood) -> Penalty:
    """The weights for standardised columns. The intercept is free."""
    weights = np.ones(likelihood.shape)
    weights[:, : int(likelihood.design.intercept)] = 0
    return Penalty(problem.l1 * weights.ravel(), problem.l2 * weights.ravel())


class PathSolver:
    """Keeps the coefficients and the information from one penalty to the next."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, design = likelihood, likelihood.design
        self.total = likelihood.total_weight
        self.is_quadratic = isinstance(likelihood.family, Gaussian)
        # Where the rows must be read for each sweep, fewer sweeps matter more than cheaper ones.
        is_far, y = isinstance(design, InParts), likelihood.outcome
        self.is_wide = likelihood.shape[0] == 1 and design.n_columns > design.n_rows and not is_far
        self.is_cheap = is_far or self.is_wide or design.n_rows * math.prod(likelihood.shape) ** 2 < CHEAP
        self.scale = float(max(y.max() - y.mean(), y.mean() - y.min())) or 1.0 if self.is_quadratic else 1.0
        self.base: _State | None = None
        self.curvature: Curvature
        self.travelled = 0.0
        start = np.zeros(math.prod(likelihood.shape))
        if isinstance(likelihood.family, Linked) and design.intercept:
            start = to_numpy(flat_start(likelihood))[0]
            self.scale = abs(start[0]) if likelihood.family.has_units else 1.0
        self.state = self._at(start, refresh=True)
        self.solve(Penalty(np.where(penalty_of(Glm("", "", 1), likelihood).l1 > 0, 1e300, 0), 0 * self.state.coef), 100)
        self.null = self.state = self._at(self.state.coef)
        # A quadratic loss is known everywhere from one point and its curvature.
        self.base = self.null if self.is_quadratic else None

    def _at(self, coef: Floats, *, refresh: bool = False) -> _State:
        if self.base is not None:
            score = self.base.score - self.curvature.times(move := coef - self.base.coef)
            return _State(coef, self.base.loss - float((self.base.score + score) @ move) / 2, score)
        shaped = like_array(coef.reshape(self.likelihood.shape), like_rows(self.likelihood.design))
        point = self.likelihood.at(shaped, information=refresh and not self.is_wide)
        if refresh and math.isfinite(point.deviance):
            self.curvature = (
                self._factored(shaped) if self.is_wide else Explicit(to_numpy(point.information) / self.total)
            )
        return _State(coef, point.deviance / (2 * self.total), to_numpy(point.score) / self.total)

    def _factored(self, coef: Array) -> Factored:
        design, likelihood = self.likelihood.design, self.likelihood
        curvature = likelihood.family.terms(likelihood.outcome, likelihood.linear_predictor(coef)).curvature(0, 0)
        weights = math.prod(
            (to_numpy(part) for part in (curvature, design.weights) if part is not None), start=np.ones(1)
        )
        return Factored(
            np.hstack([to_numpy(block.dense()) for _, block in design.blocks()]) * np.sqrt(weights / self.total)
        )

    def solve(self, penalty: Penalty, max_iter: int) -> tuple[Floats, bool]:
        """The coefficients, and whether they converged."""
        last_size = math.inf
        for _ in range(max_iter):
            state = self.state
            if penalty.violation(state.coef, state.score) < 1e-14 * self.scale:
                return state.coef, True
            step = minimise(self.curvature, state.score, state.coef, penalty) - state.coef
            if (size := np.abs(step).max()) < TOLERANCE * self.scale:
                return state.coef + step, True
            is_slow = size > last_size / 4 or size > 0.5
            if not self._descend(step, penalty, refresh=not self.is_quadratic and (self.is_cheap or is_slow)):
                break
            last_size = size
        return self.state.coef, penalty.violation(self.state.coef, self.state.score) < 1e-9 * self.scale

    def _descend(self, step: Floats, penalty: Penalty, *, refresh: bool) -> bool:
        state = self.state
        ceiling = state.loss + penalty(state.coef) + self.likelihood.rounding(state.loss * self.total) / self.total
        for halvings in range(40):
            candidate = self._at(state.coef + step / 2**halvings, refresh=refresh)
            if candidate.loss + penalty(candidate.coef) <= ceiling:
                if not refresh and not self.is_quadratic and isinstance(self.curvature, Explicit):
                    self.curvature.correct(candidate.coef - state.coef, state.score - candidate.score)
                self.state = candidate
                return True
        return False

    def draft(self, penalty: Penalty) -> Draft:
        """A rough solution. It costs a sweep only where the path has moved far since the last one."""
        for _ in range(10):
            step = minimise(self.curvature, self.state.score, self.state.coef, penalty) - self.state.coef
            if (reach := math.sqrt(max(float(step @ self.curvature.times(step)), 0))) < DRAFT_REACH:
                break
            self.travelled += reach
            refresh = self.travelled > REFRESH_REACH
            self.travelled *= not refresh
            if not self._descend(step, penalty, refresh=refresh):
                step = 0 * step
                break
        return Draft(penalty, self.state.coef + step, Explicit(self.curvature.block(np.arange(len(step)))))


def solve_path(likelihood: Likelihood, problems: Sequence[Glm], *, max_iter: int = 100) -> list[Solution]:
    """A solution for each problem. They differ only in their penalties, and are solved from the heaviest down."""
    order = sorted(range(len(problems)), key=lambda place: (problems[place].mixture, -problems[place].penalty))
    found = dict(zip(order, _along(likelihood, [problems[place] for place in order], max_iter), strict=True))
    return [found[place] for place in range(len(problems))]


def _along(likelihood: Likelihood, problems: Sequence[Glm], max_iter: int) -> Iterator[Solution]:
    solver = PathSolver(likelihood)
    penalties, drafts = [penalty_of(problem, likelihood) for problem in problems], []
    is_worth_drafting = FEWEST_DRAFTS <= len(problems) <= MOST_DRAFT_CELLS / math.prod(likelihood.shape) ** 2
    if is_worth_drafting and not solver.is_cheap and can_polish(likelihood):
        drafts = [solver.draft(penalty) for penalty in penalties]
        polish(likelihood, drafts, TOLERANCE)
        solver.state = solver.null
    for penalty, draft in zip_longest(penalties, drafts):
        if draft is not None and draft.is_done and draft.step is not None:
            coef, converged = draft.coef, True
            solver.state = _State(draft.coef - draft.step, draft.loss, draft.score)
        else:
            coef, converged = solver.solve(penalty, max_iter)
        state = solver.state
        deviance = 2 * solver.total * (state.loss - float(state.score @ (coef - state.coef)))
        yield Solution(coef.reshape(likelihood.shape), deviance, None, "converged" if converged else "not converged", 0)


def verify_penalized(likelihood: Likelihood, problem: Glm, coef: Floats) -> Solution:
    """Check the optimality conditions at a library's coefficients, since libraries stop short without a word."""
    point, y = likelihood.at(coef, information=False), likelihood.outcome
    violation = penalty_of(problem, likelihood).violation(coef.ravel(), point.score / likelihood.total_weight)
    scale = 1.0 if problem.family in ("binomial", "multinomial") else float(np.std(y) + 1e-6 * np.abs(y).mean())
    return Solution(coef, point.deviance, None, "converged" if violation <= 1e-7 * scale else "not converged", 0)


def largest_penalty(likelihood: Likelihood, mixture: float) -> float:
    """The least penalty that leaves only the intercept. A ridge has none, so glmnet takes it for 0.1% lasso."""
    score = PathSolver(likelihood).null.score
    return float(np.abs(score).max()) / max(mixture, 1e-3)
