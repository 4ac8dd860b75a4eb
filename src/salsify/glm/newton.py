"""Maximum likelihood for a GLM, by the method that suits its family and its size."""

import math
from functools import partial
from itertools import islice

import numpy as np
from attrs import evolve

from salsify.core.arrays import Array, namespace, to_numpy, zeros
from salsify.design.design import Design
from salsify.design.partwise import InParts, like_rows, over_rows
from salsify.glm.cells import pooled
from salsify.glm.families import Gaussian, Linked
from salsify.glm.likelihood import Likelihood
from salsify.glm.scoring import finish, solve_by_scoring
from salsify.glm.stopping import has_stalled, separated_at
from salsify.optimization.factorization import dense_matrix, factorize
from salsify.optimization.newton import MAX_ITERATIONS, NEGLIGIBLE_FALL, TOLERANCE, iterate
from salsify.optimization.point import Solution

# Where no optimum exists, every step moves some linear predictor by about 1. No step near an optimum does.
RUNAWAY = 0.4
# A linear predictor that moves by less than this is left where it was, but for rounding.
UNMOVED = 1e-9
# The moves of the linear predictors take a sweep to find, so they wait until a step promises less than this.
SMALL_FALL = 1e-6
# A move this small that promises no less than the one before it is made of rounding error.
NOISY_MOVE = 1e-3
# A fit to a sample only gives a start, so it is abandoned after this many steps.
ROUGH_STEPS = 15
# Sweeps for the score alone reach the optimum in about eight. Past this many, Newton's own steps are cheaper.
MAX_SCORE_SWEEPS = 20
# A sample has this share of the rows, and enough for each parameter that its information is right to about a tenth.
SAMPLE_SHARE, SAMPLE_ROWS_PER_PARAMETER = 1 / 24, 150
# Below this many multiplications for X'WX, a sample saves less than it costs to draw.
WORTH_SAMPLING = 1e7
# The sample's information is a dense matrix, which past this many parameters costs more than it saves.
MOST_FOR_A_SAMPLE = 2_000
# Rows are sampled in short runs, which share their cache lines.
SAMPLE_RUN = 16
# The normal equations lose digits to collinearity and to a close fit. On many rows, three are not worth a second sweep.
MANY_ROWS, DIGITS_AT_RISK = 50_000, 1e-3


def solve(likelihood: Likelihood, *, max_iter: int = MAX_ITERATIONS) -> Solution:
    """Maximise the likelihood. Where separation leaves it with no maximum, stop where R's glm would."""
    if isinstance(likelihood.family, Gaussian):
        products = likelihood.design.cross_products
        return least_squares(likelihood, products if likelihood.eliminate else dense_matrix(products))
    if isinstance(likelihood.family, Linked):
        return _solve_linked(likelihood, max_iter)
    if (cells := pooled(likelihood)) and (solution := _newton(cells, None, max_iter)).status == "converged":
        return evolve(solution, deviance=solution.deviance + 2 * (cells.least_loss - likelihood.least_loss))
    start = _start_from_sample(likelihood)
    if start is not None and (solution := _newton(likelihood, start, max_iter)).status == "converged":
        return solution
    return _newton(likelihood, None, max_iter)


def _solve_linked(likelihood: Likelihood, max_iter: int) -> Solution:
    sample = sample_of(likelihood.design, likelihood.design.n_columns)
    rough = None if sample is None else solve_by_scoring(evolve(likelihood, design=sample), ROUGH_STEPS)
    if rough is not None and rough.status == "converged":
        solution = finish(likelihood, rough.coef, min(max_iter, ROUGH_STEPS))
        if solution.status == "converged":
            return solution
    return solve_by_scoring(likelihood, max_iter)


def least_squares(likelihood: Likelihood, information: Array) -> Solution:
    """Solve the normal equations, given `X' W X`."""
    design = likelihood.design
    first = likelihood.at(zeros(likelihood.shape, like_rows(design)), information=False)
    if (factor := factorize(information)) is None:
        return Solution(first.coef, first.deviance, information, "not converged", 0)
    coef = factor.solve(first.score)[None]
    deviance = first.deviance - first.decrement(coef)
    independence = (factor.pivots / to_numpy(information.diagonal())).min() if design.n_rows > MANY_ROWS else 0
    if independence * deviance <= DIGITS_AT_RISK * first.deviance:
        # A second step, from the residuals, wins back the digits that the normal equations lost.
        rough = likelihood.at(coef, information=False)
        coef, deviance = coef + factor.solve(rough.score), rough.deviance
    return Solution(coef, deviance, information, "converged", 1)


def _newton(likelihood: Likelihood, start: Array | None, max_iter: int) -> Solution:
    """Newton's method, until no linear predictor would move. With no `start`, the steps are those of R's glm."""
    if start is None and likelihood.shape[0] > 1:
        start = zeros(likelihood.shape, like_rows(likelihood.design))
    # No coefficients give R's starting values, so any step from them that has a finite deviance is taken.
    before = evolve(likelihood.at(None), deviance=math.inf) if start is None else likelihood.at(start)
    last_decrement, unit = math.inf, likelihood.unit
    for iteration, (point, step) in enumerate(iterate(likelihood.at, before, rounding=likelihood.rounding)):
        if step is None:
            # The columns are independent, so only weights that have vanished make the information singular.
            return separated_at(before, point, iteration) if iteration else point.solution("not converged", 0)
        decrement = point.decrement(step) if math.isfinite(point.deviance) else math.inf
        stalled = iteration > 0 and has_stalled(before, point, unit)
        if stalled or decrement < SMALL_FALL * unit:
            move = largest_move(likelihood.design, step)
            if move < TOLERANCE or (move < NOISY_MOVE and decrement >= last_decrement):
                return evolve(point, coef=point.coef + step).solution("converged", iteration)
            if (
                stalled
                and move > RUNAWAY
                and (decrement < NEGLIGIBLE_FALL * unit or _harmless(likelihood, point.coef, step))
            ):
                return separated_at(before, point, iteration)
        if iteration == max_iter:
            break
        before, last_decrement = point, decrement
    return point.solution("not converged", iteration)


@over_rows(max)
def largest_move(design: Design, step: Array) -> float:
    return max(design.shared_out(lambda run: float(abs(run.dot(step)).max())))


@over_rows(all)
def _harmless(likelihood: Likelihood, coef: Array, step: Array) -> bool:
    """Whether the step takes every row towards its outcome or leaves it be, so that it could go on for ever."""
    residual = likelihood.family.terms(likelihood.outcome, likelihood.linear_predictor(coef)).residual
    return float((namespace(step).sign(residual) * likelihood.design.dot(step)).min()) > -UNMOVED


def sample_of(design: Design, n_parameters: int) -> Design | None:
    """A fixed sample of the rows, or None where the design is too small, sparse or far away to gain from one."""
    size = max(int(design.n_rows * SAMPLE_SHARE), SAMPLE_ROWS_PER_PARAMETER * n_parameters)
    is_cheap = design.n_rows * len(design.numeric) ** 2 < WORTH_SAMPLING
    if isinstance(design, InParts) or n_parameters > MOST_FOR_A_SAMPLE or size > design.n_rows // 4 or is_cheap:
        return None
    runs = np.sort(np.random.default_rng(0).choice(design.n_rows // SAMPLE_RUN, size // SAMPLE_RUN, replace=False))
    return design.rows((SAMPLE_RUN * runs[:, None] + np.arange(SAMPLE_RUN)).ravel())


def _start_from_sample(likelihood: Likelihood) -> Array | None:
    """Coefficients near the optimum, from sweeps that cost a fraction of Newton's.

    A sample gives the first coefficients and a rough information matrix. Each sweep then takes the exact score alone,
    and corrects the matrix by the BFGS rule.
    """
    sample = sample_of(likelihood.design, math.prod(likelihood.shape))
    if (
        sample is None
        or (rough := _newton(Likelihood(sample, likelihood.family), None, ROUGH_STEPS)).status != "converged"
    ):
        return None
    information = rough.information * (likelihood.design.n_rows / sample.n_rows)
    score_at = partial(likelihood.at, information=False)
    first = evolve(score_at(rough.coef), information=information)
    for point, step in islice(iterate(score_at, first, rounding=likelihood.rounding), MAX_SCORE_SWEEPS):
        # The decrement is the weighted sum of the squared moves, and the largest is some times the typical one.
        if step is not None and point.decrement(step) < (TOLERANCE / 2) ** 2 * float(information[0, 0]):
            return point.coef + step
    return point.coef
