"""Finding a mixed model's maximum likelihood: which deviance it has, and where the search starts."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.design.design import Design
from salsify.glm.families import family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.mixed.conditional import Conditional, Dispersed, Overdispersed
from salsify.mixed.deviance import Deviance, E
from salsify.mixed.laplace import LaplaceDeviance, LaplaceEvaluation
from salsify.mixed.linear import LinearDeviance
from salsify.mixed.optimizer import Minimum, find_sizes, minimize
from salsify.mixed.parameters import Layout, MixedParameters
from salsify.mixed.problem import MixedDesign, MixedGlm
from salsify.mixed.quadrature import QuadratureDeviance
from salsify.mixed.structure import RandomDesign

MAX_ITER = 200
# A large change in a fixed effect, in units of the link, and in the log of a dispersion.
FREE_SCALE = 2.0
# Overdispersion is looked for where it adds the first share to a typical count's variance, and starts from the second.
SLIGHT_OVERDISPERSION, MODEST_OVERDISPERSION = 1e-4, 0.1
# A likelihood has several maxima only where few levels or rows leave it flat: where a large change in a covariance
# costs less deviance than this.
FLAT_DEVIANCE = 4.0
# The search is then repeated from these standard deviations, in the layout's units, if the model is small enough.
OTHER_SIZES = (0.03, 30.0)
MOST_ROWS_REPEATED = 20_000
# The dense matrix of this many crossed effects costs no more than the rest of an evaluation.
FEW_CROSSED = 300
# A start leaves at least this share of the variance to the residual.
LEAST_RESIDUAL = 0.1
# Two searches that end at the same minimum differ by less than this.
SAME_DEVIANCE = 1e-7


def maximize_mixed(design: MixedDesign, problem: MixedGlm, max_iter: int = MAX_ITER) -> Minimum[Any]:
    """The least deviance that is found."""
    random, search = RandomDesign.of(design.terms), _linear if problem.glm.is_least_squares else _generalized
    with np.errstate(all="ignore"):
        return search(design.fixed, random, problem, max_iter)


def _linear(fixed: Design, random: RandomDesign, problem: MixedGlm, max_iter: int) -> Minimum[Any]:
    deviance = LinearDeviance.of(fixed, random, problem.reml)
    found = _search(deviance, _linear_start(deviance, problem), max_iter) if deviance.varies else None
    if found is None or found.point.parameters.is_unbounded:
        raise DataError(
            "The model fits every row exactly, so it has no residual variance.",
            "Check that the outcome varies within the groups, and that no predictor is made from it.",
        )
    return found


def _linear_start(deviance: LinearDeviance, problem: MixedGlm) -> MixedParameters:
    """Where many effects cross, the nested terms and each crossed one are first fitted alone, at little cost.

    What is crossed with a part then passes for residual, and its own covariance comes out nearly right.
    """
    fixed, random = deviance.fixed, deviance.random
    weight = 1.0 if fixed.weights is None else float(fixed.weights.mean())
    if random.n_crossed <= FEW_CROSSED:
        return _spherical(deviance.layout, weight**-0.5, np.empty(0))
    roots, variances = dict[int, Floats](), list[float]()
    for part in [random.nested, *((place,) for place in random.crossed)]:
        alone = _linear(fixed, RandomDesign.of([random.terms[place] for place in part]), problem, MAX_ITER).point
        roots |= {place: alone.scale * root for place, root in zip(part, alone.parameters.roots, strict=True)}
        variances.append(alone.variance)
    of_crossed = weight * sum(float((roots[place] ** 2).sum()) for place in random.crossed)
    sigma = math.sqrt(max(variances[0] - of_crossed, LEAST_RESIDUAL * variances[0]))
    return MixedParameters.of(deviance.layout, [roots[place] / sigma for place in sorted(roots)], np.empty(0))


def _spherical(layout: Layout, size: float | Floats, free: Floats) -> MixedParameters:
    identity = np.eye(len(layout.units))
    return MixedParameters(layout, identity, size * identity, free)


def _search(deviance: Deviance[E], start: MixedParameters, max_iter: int) -> Minimum[E] | None:
    if (point := deviance(start, None)) is None:
        return None
    best = minimize(deviance, find_sizes(deviance, point), max_iter)
    for other in _other_starts(best):
        if (point := deviance(other, best.point)) is not None:
            found = minimize(deviance, point, max_iter)
            if found.point.deviance < best.point.deviance - SAME_DEVIANCE - best.point.rounding:
                best = found
    return best


def _other_starts(found: Minimum[E]) -> Iterator[MixedParameters]:
    parameters, random = found.point.parameters, found.point.precision.design
    is_large = len(random.terms[0].codes) > MOST_ROWS_REPEATED or random.n_crossed > FEW_CROSSED
    if is_large or parameters.is_unbounded:
        return
    entries, layout = slice(len(parameters.layout.rows)), parameters.layout
    hessian = (found.curvature.hessian * parameters.scales * parameters.scales[:, None])[entries, entries]
    if found.status != "converged" or np.linalg.eigvalsh(hessian)[0] / 2 < FLAT_DEVIANCE:
        yield from (_spherical(layout, size * layout.units, parameters.free) for size in OTHER_SIZES)


def _generalized(fixed: Design, random: RandomDesign, problem: MixedGlm, max_iter: int) -> Minimum[Any]:
    """The search starts from the fit without random effects, with a Poisson outcome for a negative binomial one."""
    likelihood = Likelihood(fixed, family_of(problem.glm))
    plain = solve(likelihood) if fixed.n_columns else None
    coef = np.zeros((1, 0)) if plain is None else plain.coef
    eta, free = likelihood.linear_predictor(coef)[0], coef[0]
    weights = np.ones(fixed.n_rows) if fixed.weights is None else fixed.weights
    conditional = Conditional(problem.glm, likelihood.outcome, weights)
    unit = float(abs(eta).mean()) / 2 if conditional.has_units else 1.0
    scales = np.full(len(free), FREE_SCALE * unit)
    if problem.glm.has_dispersion:
        log_dispersion = float(np.log(likelihood.pearson(coef) / weights.sum()))
        conditional = Dispersed(problem.glm, likelihood.outcome, weights, log_dispersion)
        free, scales = np.append(free, log_dispersion), np.append(scales, FREE_SCALE)
    layout = Layout.of(random.terms, float(abs(conditional.terms(eta).curvature).sum()), scales)
    laplace = LaplaceDeviance(fixed, random, conditional, unit)
    found = _search(_integrated(laplace, problem), _spherical(layout, unit / 2, free), max_iter)
    if found is not None and problem.glm.distribution.has_theta:
        overdispersed = evolve(laplace, conditional=Overdispersed(problem.glm, likelihood.outcome, weights))
        found = _with_overdispersion(_integrated(overdispersed, problem), found, max_iter)
    if found is None:
        raise DataError(
            f"No effects were found that give every row a mean which suits the {problem.glm.family} family with "
            f"link={problem.glm.link!r}.",
            'Check the outcome and any offset, or use the link "log" or "logit", which keeps to the range.',
        )
    # Fixed effects that separate the outcome do so whatever the random effects are.
    return evolve(found, status="separated") if plain and plain.status == "separated" else found


def _integrated(laplace: LaplaceDeviance, problem: MixedGlm) -> Deviance[LaplaceEvaluation]:
    return laplace if problem.n_nodes == 1 else QuadratureDeviance(laplace, problem.n_nodes)


def _with_overdispersion(
    deviance: Deviance[LaplaceEvaluation], poisson: Minimum[LaplaceEvaluation], max_iter: int
) -> Minimum[LaplaceEvaluation] | None:
    """The negative binomial fit, or the Poisson fit if a little overdispersion would make that worse."""
    point, conditional = poisson.point, poisson.point.search.conditional
    mean, weights = conditional.family.mean(point.modes.eta), conditional.weights
    typical = float(np.average(mean, weights=weights * mean))
    layout = evolve(point.parameters.layout, free_scales=np.append(point.parameters.layout.free_scales, FREE_SCALE))

    def start(dispersion: float) -> MixedParameters:
        return evolve(point.parameters, layout=layout, free=np.append(point.parameters.free, math.log(dispersion)))

    slight = deviance(start(SLIGHT_OVERDISPERSION / typical), point)
    if slight is None or slight.gradient[-1] >= 0:
        return poisson
    excess = float(weights @ ((conditional.outcome - mean) ** 2 - mean) / (weights @ mean**2))
    # The modes have taken up some of the excess, so that it may even be negative.
    return _search(deviance, start(max(excess, MODEST_OVERDISPERSION / typical)), max_iter)
