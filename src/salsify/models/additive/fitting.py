"""Fitting an additive model: everything before and after the search for its smoothness."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.linalg
from attrs import evolve

from salsify.additive.posterior import Posterior
from salsify.additive.problem import Additive, Penalties
from salsify.additive.significance import significance
from salsify.additive.solver import AdditiveFit
from salsify.additive.working import side_by_side
from salsify.core.errors import ArgumentError, did_you_mean, listing, warn
from salsify.core.memory import require_memory
from salsify.core.threads import threads_if_large
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.models.additive.calls import SmoothCall
from salsify.models.additive.estimate import AdditiveEstimate
from salsify.models.additive.statistics import AdditiveStatistics, FittedSmooth
from salsify.models.additive.training import SQUARE_COPIES, TrainedTerm, train_terms
from salsify.models.inputs.training import Prepared
from salsify.models.model import Trained
from salsify.models.regression.fitting import with_data
from salsify.models.regression.trouble import warn_of_status
from salsify.optimization.factorization import Root


def fit_additive_models(
    problems: Sequence[Additive], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> list[Trained]:
    """Candidates that differ only in `adjust_deg_free` share their bases."""
    built: dict[object, tuple[list[TrainedTerm], Design, Penalties]] = {}
    trained: list[Trained] = []
    for problem in problems:
        if (key := (problem.select, problem.knots)) not in built:
            with threads_if_large(prepared.design.n_rows), np.errstate(all="ignore"):
                built[key] = _build(problem, prepared)
        terms, design, penalties = built[key]
        problem = evolve(problem, glm=with_data(problem.glm, prepared), penalties=penalties)
        with threads_if_large(design.n_rows * design.n_columns), np.errstate(all="ignore"):
            (fit,) = engine.fit_all(design, [problem], engine_args)
            estimate = _estimate(fit, terms, design, penalties, prepared)
        warn_of_status(estimate, engine.name, [design.names[i] for i in fit.runaway], "Raise max_iter, or lower k")
        trained.append((estimate, estimate))
    return trained


def _build(problem: Additive, prepared: Prepared) -> tuple[list[TrainedTerm], Design, Penalties]:
    calls = [call for special in prepared.encoder.specials if (call := SmoothCall.read(special.node))]
    knots = {name: np.array(values) for name, values in problem.knots}
    terms = train_terms(calls, prepared.specials, knots, select=problem.select)
    smoothed = [name for each in terms if not each.term.is_random for name in each.term.variables]
    if unused := [name for name in knots if name not in smoothed]:
        raise ArgumentError(
            f"`knots` names {listing(unused)}, of which the formula has no spline.",
            did_you_mean(unused[0], smoothed) or "Name a variable as the formula's smooth writes it.",
        )
    if not terms:
        warn(
            "The formula has no smooth term, so this is a plain regression. Write s(x) for a smooth of x. After a "
            "recipe, give the formula as add_model(spec, formula=...)."
        )
    design, n_plain = side_by_side([prepared.design, *(each.design for each in terms)]), prepared.design.n_columns
    require_memory(
        SQUARE_COPIES * design.n_columns**2, f"A model of {design.n_columns:,} columns", "Lower k, or pool rare levels."
    )
    smooths = [each for each in terms for _ in each.term.labels]
    diagonals = scipy.linalg.block_diag(np.zeros((0, n_plain)), *(each.penalties for each in smooths))
    natural = scipy.linalg.block_diag(np.eye(n_plain), *(each.natural for each in smooths))
    return terms, design, Penalties(diagonals, natural)


def _estimate(
    fit: AdditiveFit, terms: list[TrainedTerm], design: Design, penalties: Penalties, prepared: Prepared
) -> AdditiveEstimate:
    posterior, columns = Posterior.of(fit), fit.columns
    is_kept = np.isin(np.arange(design.n_columns), columns.sources)
    rank = int(is_kept.sum())
    root = columns.to_original(posterior.inverse.root.dense)[:, is_kept] * np.sqrt(posterior.dispersion)
    smooths = _smooths(posterior, terms, penalties, prepared.design.n_columns)
    names = [*prepared.design.names, *(f"{each.label}.{i + 1}" for each in smooths for i in range(each.width))]
    return AdditiveEstimate(
        problem=posterior.source.glm,
        outcome=prepared.outcome,
        terms=tuple(names),
        coefficients=np.where(is_kept, columns.to_original(posterior.coef), np.nan)[None],
        status=fit.status,
        covariance=Root.missing(rank) if fit.status == "not converged" else Root(root, np.zeros(rank)),
        dependencies=columns.dependencies(),
        smooth_terms=tuple(each.term for each in terms),
        smooths=smooths,
        statistics=AdditiveStatistics.of(posterior, prepared, penalties.natural),
    )


def _smooths(
    posterior: Posterior, terms: list[TrainedTerm], penalties: Penalties, start: int
) -> tuple[FittedSmooth, ...]:
    """`start` is the first smooth's first column."""
    sources, smooths = posterior.fit.columns.sources, list[FittedSmooth]()
    is_random = np.repeat(
        [False, *(each.term.is_random for each in terms)], [start, *(each.design.n_columns for each in terms)]
    )
    for place, term in enumerate(each.term for each in terms):
        for level, label in enumerate(term.labels):
            while any(label == other.label for other in smooths):
                label += "'"
            own = np.arange(start, start + term.width)
            edf = float(posterior.edf[np.isin(sources, own)].sum())
            test = significance(posterior, own, penalties.natural, is_random)
            smooths.append(FittedSmooth(label, place, level, start, term.width, edf, test))
            start += term.width
    return tuple(smooths)
