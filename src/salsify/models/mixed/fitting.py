"""Fitting a `MixedGlm` on any engine: everything before and after the library's own work."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from salsify.core.errors import (
    ArgumentError,
    EdgeWarning,
    EngineError,
    listing,
    warn,
)
from salsify.core.threads import one_blas_thread
from salsify.engines.native import Deferred
from salsify.engines.registry import Engine
from salsify.glm.problem import OriginalFit
from salsify.mixed.answer import MixedFit, OriginalMixedFit, OriginalTerm
from salsify.mixed.optimizer import Minimum
from salsify.mixed.problem import MixedDesign, MixedGlm, RandomTerm
from salsify.mixed.search import maximize_mixed
from salsify.mixed.solution import TermEffects, fixed_covariance, term_effects, undetermined_terms
from salsify.models.inputs.training import Prepared
from salsify.models.mixed.estimate import MixedEstimate
from salsify.models.mixed.layout import MixedRows, TermRows
from salsify.models.mixed.parts import FittedTerm
from salsify.models.mixed.revisit import MixedRevisit
from salsify.models.mixed.statistics import statistics_of, with_fitted_theta
from salsify.models.mixed.terms import column_labels, term_text
from salsify.models.model import Trained
from salsify.models.regression.fitting import with_data
from salsify.models.regression.trouble import warn_of_status

# Under separation, an estimate that runs away has an error of this many of its column's standard deviations.
RUNAWAY_ERROR = 100


def fit_mixed_model(problem: MixedGlm, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]) -> Trained:
    with one_blas_thread(prepared.design.n_columns):
        rows = MixedRows.of(prepared, with_data(problem.glm, prepared))
    design = rows.basis.design
    if problem.n_nodes > 1 and [term.width for term in design.terms] != [1]:
        raise ArgumentError(
            f"nAGQ={problem.n_nodes} needs a single scalar random effect, as in (1 | group), and the model has "
            f"{listing((term_text(term.encoder) for term in rows.terms), quote=False)}.",
            "Leave out nAGQ, for Laplace's approximation.",
        )
    fit = engine.fit(design, problem, **engine_args)
    estimate = _estimate(problem, rows, _checked(fit, design, problem, engine))
    _report(estimate, rows, engine)
    return estimate, fit.native if fit.restate is None else Deferred(partial(_native, fit.restate, estimate, prepared))


def _checked(fit: object, design: MixedDesign, problem: MixedGlm, engine: Engine) -> Minimum[Any]:
    shapes = [(term.width, term.width) for term in design.terms]
    if not isinstance(fit, MixedFit) or [np.shape(root) for root in fit.roots] != shapes:
        raise EngineError(f"The {engine.name} engine did not return a MixedFit with roots of the shapes {shapes}.")
    if (minimum := fit.minimum or fit.judged(maximize_mixed(design, problem))) is None:
        raise EngineError(
            f"The {engine.name} engine did not reach the optimum of this mixed model.", 'Use engine="torch".'
        )
    return minimum


def _estimate(problem: MixedGlm, rows: MixedRows, minimum: Minimum[Any]) -> MixedEstimate:
    prepared, basis = rows.prepared, rows.basis
    coef = np.full((1, prepared.design.n_columns), np.nan)
    coef[0, basis.fixed.kept] = basis.fixed.to_original(minimum.point.coef)
    random, notes = [], []
    for term, label, effects in zip(rows.terms, rows.labels(), term_effects(minimum, basis), strict=True):
        random.append(FittedTerm(term.place, term.group, label, term.columns.names, term.grouping, effects))
        if effects.weakest is not None:
            notes.append(_singular(term, effects, is_only_term=len(rows.terms) == 1))
    if minimum.status == "converged" and (places := undetermined_terms(minimum)):
        notes.append(
            f"The data does not determine the variances of "
            f"{listing((term_text(rows.terms[place].encoder) for place in places), quote=False)}: other values fit "
            "equally well. Drop a random term that repeats a fixed one or another random one."
        )
    covariance, df = fixed_covariance(minimum, basis)
    return MixedEstimate(
        problem=with_fitted_theta(problem.glm, minimum),
        outcome=prepared.outcome,
        terms=prepared.design.names,
        coefficients=coef,
        status=minimum.status,
        encoder=prepared.encoder,
        reml=problem.reml,
        n_nodes=problem.n_nodes,
        covariance=covariance,
        df=df,
        dependencies=basis.fixed.dependencies(),
        random=tuple(random),
        statistics=statistics_of(problem.glm, rows, minimum),
        notes=tuple(notes),
    )


def _singular(term: TermRows, effects: TermEffects, *, is_only_term: bool) -> str:
    text, labels = term_text(term.encoder), column_labels(term.encoder)
    if not np.nansum(effects.covariance.diagonal()):
        rest = ", which leaves an ordinary regression" if is_only_term else ""
        return f"The fit is singular: {text} has no variance. Drop that term{rest}."
    found = f"The fit is singular: some effects of {text} are determined by the others, as by a correlation of 1 or -1."
    if len(set(labels)) == 1:
        return f"{found} Write (1 | {term.group}) + (1 | {term.group}:{labels[0]}) in its place."
    weakest = labels[effects.weakest or 0]
    return f"{found} Drop the slope of {weakest}, which leaves {term_text(term.encoder, without=weakest)}."


def _report(estimate: MixedEstimate, rows: MixedRows, engine: Engine) -> None:
    basis = rows.basis.fixed
    is_runaway = estimate.covariance.std_errors() * basis.scaling.scale[basis.kept] > RUNAWAY_ERROR
    runaway = [name for name, runs in zip(basis.design.names, is_runaway, strict=True) if runs]
    warn_of_status(estimate, engine.name, runaway, "Allow more iterations, or simplify the random terms")
    for note in estimate.notes:
        warn(note, EdgeWarning)
    for term, fitted in zip(rows.terms, estimate.random, strict=True):
        variances = fitted.effects.covariance.diagonal()
        if aliased := [name for name, variance in zip(fitted.names, variances, strict=True) if math.isnan(variance)]:
            warn(
                f"In {term_text(term.encoder)}, the columns before {listing(aliased, quote=False)} determine it, so it "
                "has no variance of its own and is left out."
            )
    if estimate.statistics.log_likelihood == -math.inf:
        warn(f"The outcome {estimate.outcome.name} is not all whole numbers, so logLik, AIC and BIC are infinite.")


def _native(restate: Callable[[OriginalMixedFit], object], estimate: MixedEstimate, prepared: Prepared) -> object:
    # The rows share the user's memory, and this refuses them if they have changed.
    MixedRevisit.of(estimate, prepared)
    terms, covariances, modes = [], [], []
    for fitted in estimate.random:
        rows, kept = prepared.specials[fitted.place], np.flatnonzero(~np.isnan(fitted.effects.covariance.diagonal()))
        columns = rows.design.columns(kept)
        term = RandomTerm(fitted.grouping.encode(rows.values)[0], len(fitted.grouping), columns.dense().T)
        terms.append(OriginalTerm(fitted.label, fitted.grouping.labels(), columns.names, term))
        covariances.append(fitted.effects.covariance[np.ix_(kept, kept)])
        modes.append(fitted.effects.modes[kept])
    problem, outcome, converged = estimate.mixed_problem, estimate.outcome, estimate.status == "converged"
    fixed = OriginalFit(prepared.design, problem.glm, estimate.coefficients, outcome.name, outcome.levels, converged)
    sigma = estimate.statistics.sigma
    return restate(OriginalMixedFit(problem, fixed, tuple(terms), tuple(covariances), tuple(modes), sigma))
