"""Ordinal, zero-heavy and Firth's models by salsify's own solver. They are summed in NumPy, on the CPU."""

from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arguments import check_count
from salsify.core.printing import call_text
from salsify.design.design import Design
from salsify.engines.native import Deferred
from salsify.glm.problem import LinearFit, OriginalFit
from salsify.likelihoods.base import MAX_ITER
from salsify.likelihoods.ordinal import CumulativeLink
from salsify.likelihoods.zero_counts import TwoPartDesign


def fit_likelihood(design: Design, problem: Any, *, max_iter: int = MAX_ITER) -> LinearFit:
    check_count("max_iter", max_iter)
    solution = problem.likelihood(design).solve(max_iter)
    return LinearFit(solution.coef, solution.status == "converged", solution=solution, restate=restate_later)


def describe_likelihood(problem: Any, *, max_iter: int) -> str:
    return call_text(f"{type(problem).__module__}.{problem!r}.likelihood(design).solve", {"max_iter": max_iter})


def restate_later(fit: OriginalFit) -> Deferred:
    """torch is loaded only if its object is asked for."""
    return Deferred(partial(_module, fit))


def _module(fit: OriginalFit) -> object:
    """A linear layer for each linear predictor, with the model's other parameters beside them."""
    import torch

    from salsify.engines.torch.glm import restate

    def layer(design: Design, coef: Any) -> Any:
        return restate(evolve(fit, design=design, coef=coef, classes=())).build()

    design = fit.design
    if isinstance(design, TwoPartDesign):
        count, zero, log_theta = design.split(fit.coef)
        parts = torch.nn.ModuleDict({"count": layer(design, count), "zero": layer(design.zero, zero)})
        parts.log_theta = torch.nn.Parameter(torch.tensor(log_theta[0]))
        return parts
    if isinstance(fit.problem, CumulativeLink):
        coef, thresholds = np.split(np.append(0, fit.coef), [design.n_columns])
        latent = layer(design, coef[None])
        latent.thresholds, latent.classes = torch.nn.Parameter(torch.tensor(thresholds)), list(fit.classes)
        return latent
    return restate(fit).build()
