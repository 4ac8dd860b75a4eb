"""Regression models by Newton's method, on float64 tensors."""

import numpy as np
import torch
from attrs import evolve

from salsify.core.arguments import check_count
from salsify.core.arrays import to_numpy
from salsify.core.design import Design
from salsify.core.printing import call_text
from salsify.glm.families import family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Glm, LinearFit


def fit_glm(design: Design, problem: Glm, *, max_iter: int = 100) -> LinearFit:
    check_count("max_iter", max_iter)
    with torch.inference_mode():
        found = solve(Likelihood(design.converted(_tensor), family_of(problem)), max_iter=max_iter)
    solution = evolve(found, coef=to_numpy(found.coef), information=to_numpy(found.information))
    return LinearFit(solution.coef, solution.status == "converged", _linear_layer(found.coef), solution)


def describe_glm(problem: Glm, **arguments: object) -> str:
    tensors = "Likelihood(design.converted(torch.from_numpy), " + repr(family_of(problem)) + ")"
    return call_text("salsify.glm.newton.solve", arguments, tensors)


def _tensor(array: np.ndarray) -> torch.Tensor:
    """torch shares only memory that it could write to and that runs forwards."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"]))


def _linear_layer(coef: torch.Tensor) -> torch.nn.Linear:
    # On the meta device the layer draws no random starting weights.
    layer = torch.nn.Linear(coef.shape[1], coef.shape[0], bias=False, device="meta")
    layer.weight = torch.nn.Parameter(coef.clone())
    return layer
