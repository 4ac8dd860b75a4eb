"""Minimising a mixed model's deviance by Newton's method, with its exact gradient.

A rough form of Fisher scoring first finds the size of each covariance. Where the Hessian has no closed form, Newton's
steps use the average information, or differences of the gradient if that converges slowly. The last Hessian is always
exact: it shows that the point is a minimum, and gives the standard errors and the degrees of freedom.
"""

import math
from typing import Generic

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.mixed.deviance import Deviance, E, Evaluation
from salsify.mixed.parameters import MixedParameters
from salsify.optimization.newton import halve
from salsify.optimization.point import Status

# Sizes of steps are shares of `MixedParameters.scales`. A fit has converged when the next is below this.
TOLERANCE = 5e-7
# So it has when the next promises less than this, as it does along a ridge.
NEGLIGIBLE_FALL = 1e-12
# No step goes further than this along an axis of the Hessian, and a step off a saddle goes at least this far.
LONGEST_STEP, STEP_OFF_SADDLE = 0.75, 0.05
# With each parameter's information near one, curvatures within these of zero are noise.
LEAST_CURVATURE, SADDLE_CURVATURE = 1e-9, -1e-4
# Steps that shrink more slowly than this are worth an exact Hessian, and one as long as this outdates it.
SLOW_RATE, OUTDATING_STEP = 0.2, 0.03
# The relative error of a forward difference is least at the square root of the gradient's.
LEAST_DIFFERENCE = 1e-6
# Scoring is repeated while it changes a standard deviation by more than this share.
MAX_SIZING_STEPS, WORTH_SIZING = 6, 0.15
# One update shrinks a variance no more than this, since the way back from zero is slow.
LEAST_RATIO = 0.04


@frozen(eq=False)
class ExactHessian(Generic[E]):
    """The Hessian at a point, and the derivative of what the point tracks in each parameter."""

    point: E
    hessian: Floats
    derivatives: Floats

    @classmethod
    def at(cls, deviance: Deviance[E], point: E) -> "ExactHessian[E]":
        return cls.in_closed_form(point) or cls.by_differences(deviance, point)

    @classmethod
    def in_closed_form(cls, point: E) -> "ExactHessian[E] | None":
        return None if (found := point.exact_hessian()) is None else cls(point, *found)

    @classmethod
    def by_differences(cls, deviance: Deviance[E], point: E) -> "ExactHessian[E]":
        parameters, vector = point.parameters, point.parameters.vector
        # The gradient loses as many digits as the largest variance has, in units of what a level's rows can tell.
        size = max(LEAST_DIFFERENCE, math.sqrt(np.finfo(float).eps) * parameters.largest)
        rows, derivatives = [], []
        for place, step in enumerate(np.copysign(size * parameters.scales, vector)):
            near = deviance(parameters.at(vector + step * (np.arange(len(vector)) == place)), point) or point
            rows.append((near.gradient - point.gradient) / step)
            derivatives.append((near.tracked - point.tracked) / step)
        return cls(point, (np.array(rows) + np.transpose(rows)) / 2, np.array(derivatives))

    def standardized(self) -> tuple[Floats, Floats]:
        """The Hessian's eigenvalues, and its eigenvectors as steps of about one standard error."""
        return _spectrum(self.point, self.hessian)


@frozen(eq=False)
class Minimum(Generic[E]):
    """Where the search of a deviance ended."""

    deviance: Deviance[E]
    curvature: ExactHessian[E]
    status: Status

    @property
    def point(self) -> E:
        return self.curvature.point


def minimize(deviance: Deviance[E], point: E, max_iter: int) -> Minimum[E]:
    exact, last_size, converged = ExactHessian.in_closed_form(point), math.inf, False
    for _ in range(max_iter):
        if point.parameters.is_unbounded:
            break
        step = _newton_step(point, point.rough_hessian() if exact is None else exact.hessian)
        size, fall = float(abs(step / point.parameters.scales).max()), -float(step @ point.gradient) / 2
        has_arrived = size < TOLERANCE or (abs(fall) < NEGLIGIBLE_FALL and size < STEP_OFF_SADDLE / 2)
        # A step that promises less than rounding can hide, and is no shorter than the last, is itself rounding.
        is_noise = exact is not None and abs(fall) < point.rounding and STEP_OFF_SADDLE / 2 > size >= last_size
        better = None if has_arrived or is_noise else _descend(deviance, point, step)
        if better is None:
            if exact is not None and exact.point is point:
                converged = has_arrived or abs(fall) < point.rounding
                break
            exact = ExactHessian.at(deviance, point)
            continue
        is_outdated = size > OUTDATING_STEP or better.parameters.axes is not point.parameters.axes
        is_slow = size > SLOW_RATE * last_size and (size < LONGEST_STEP / 2 or size >= last_size)
        point, last_size = better, size
        if is_slow or (exact is not None and is_outdated):
            exact = ExactHessian.at(deviance, point)
        else:
            exact = ExactHessian.in_closed_form(point) or exact
    curvature = exact if exact is not None and exact.point is point else ExactHessian.at(deviance, point)
    return Minimum(deviance, curvature, "converged" if converged else "not converged")


def _descend(deviance: Deviance[E], point: E, step: Floats) -> E | None:
    def evaluate(vector: Floats) -> E | None:
        return deviance(point.parameters.at(vector).pivoted(), point)

    def is_lower(candidate: E | None) -> bool:
        return candidate is not None and candidate.deviance < point.deviance + point.rounding

    return halve(evaluate, point.parameters.vector, step, is_lower)


def _spectrum(point: Evaluation, hessian: Floats) -> tuple[Floats, Floats]:
    layout, scales = point.parameters.layout, point.parameters.scales
    # Each level tells about one unit of its term's variance. The free parameters may be told almost nothing.
    information = np.maximum(abs(hessian.diagonal()) * scales**2, 1)
    information[: len(layout.rows)] = layout.n_levels[layout.rows]
    errors = scales / np.sqrt(information)
    curvatures, axes = np.linalg.eigh(hessian * errors * errors[:, None])
    return curvatures, axes * errors[:, None]


def _newton_step(point: Evaluation, hessian: Floats) -> Floats:
    """Newton's step, made to go downhill and kept within reach along each axis of the Hessian."""
    parameters, (curvatures, axes) = point.parameters, _spectrum(point, hessian)
    slopes, sizes = point.gradient @ axes, abs(axes / parameters.scales[:, None]).max(axis=0)
    lengths = abs(slopes) / np.maximum(abs(curvatures), LEAST_CURVATURE)
    lengths = np.clip(lengths * sizes, STEP_OFF_SADDLE * (curvatures < SADDLE_CURVATURE), LONGEST_STEP) / sizes
    return parameters.at(parameters.vector - axes @ np.copysign(lengths, slopes)).vector - parameters.vector


def find_sizes(deviance: Deviance[E], point: E) -> E:
    """A start for Newton's method, by steps of Fisher scoring that take each term as if it were alone."""
    for _ in range(MAX_SIZING_STEPS):
        parameters, by_level = point.parameters, point.precision.covariance.by_level
        factors = map(_sizing_factor, by_level, point.slopes[0])
        roots = [root @ factor for root, factor in zip(parameters.roots, factors, strict=True)]
        sized = MixedParameters.of(parameters.layout, roots, parameters.free)
        before, after = abs(parameters.lower.diagonal()), sized.lower.diagonal()
        is_worthwhile = (abs(after - before) > WORTH_SIZING * np.hypot(after, parameters.layout.units)).any()
        better = deviance(sized, point) if is_worthwhile else None
        if better is None or better.deviance > point.deviance:
            break
        point = better
    return point


def _sizing_factor(covariances: Floats, slope: Floats) -> Floats:
    """A root of `I - T⁻¹ slope T⁻¹ / n`, where `T` is the mean of `I - covariances` over `n` levels.

    Levels that are unlike count for more than their number.
    """
    degrees = len(slope) - np.trace(covariances)
    inverse = np.linalg.inv(np.eye(len(slope)) - covariances.mean(axis=-1))
    falls, axes = np.linalg.eigh(inverse @ slope @ inverse * degrees.mean() ** 2 / (degrees @ degrees))
    return np.asarray(axes * np.sqrt(np.maximum(1 - falls, LEAST_RATIO)))
