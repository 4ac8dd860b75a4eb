"""Linear quantile regression by salsify's own solver, which runs in NumPy, on the CPU."""

import numpy as np
from attrs import frozen

from salsify.design.design import Design
from salsify.engines.torch.likelihoods import restate_later
from salsify.glm.problem import LinearFit
from salsify.quantile.problem import LinearQuantiles
from salsify.quantile.solver import QuantileSolver, Vertex


@frozen(eq=False)
class ExactFit(LinearFit):
    """An answer that needs no check."""

    vertices: tuple[Vertex, ...] = ()


def fit_quantiles(design: Design, problem: LinearQuantiles) -> LinearFit:
    vertices = tuple(map(QuantileSolver(design).solve, problem.quantile_levels))
    return ExactFit(np.array([vertex.coef for vertex in vertices]), restate=restate_later, vertices=vertices)


def describe_quantiles(problem: LinearQuantiles) -> str:
    return f"salsify.quantile.solver.QuantileSolver(design).solve(level)  # for each of {problem.quantile_levels}"
