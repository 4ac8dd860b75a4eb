"""Cox and parametric survival models by salsify's own solvers. Risk sets are summed in NumPy, on the CPU."""

from collections.abc import Sequence

from salsify.core.arguments import check_count
from salsify.core.printing import call_text
from salsify.design.design import Design
from salsify.engines.torch.glm import restate
from salsify.glm.path import solve_path
from salsify.glm.problem import LinearFit
from salsify.survival.cox_solver import CoxLikelihood
from salsify.survival.losses import path_problem
from salsify.survival.parametric import AftLikelihood
from salsify.survival.problems import AcceleratedFailure, ProportionalHazards


def fit_cox(design: Design, problem: ProportionalHazards, *, max_iter: int = 100) -> LinearFit:
    if problem.penalty:
        return fit_cox_path(design, [problem], max_iter=max_iter)[0]
    check_count("max_iter", max_iter)
    solution = CoxLikelihood.of(design, problem.ties).solve(max_iter)
    return LinearFit(solution.coef, solution.status == "converged", solution=solution, restate=restate)


def fit_cox_path(design: Design, problems: Sequence[ProportionalHazards], *, max_iter: int = 100) -> list[LinearFit]:
    """Penalised problems with the same ties, each started from the solution of the one before."""
    check_count("max_iter", max_iter)
    columns, loss = path_problem(design, problems[0].ties)
    solutions = solve_path(columns, loss, [problem.net for problem in problems], max_iter=max_iter)
    return [LinearFit(solution.coef, solution.status == "converged", restate=restate) for solution in solutions]


def fit_parametric(design: Design, problem: AcceleratedFailure, *, max_iter: int = 100) -> LinearFit:
    check_count("max_iter", max_iter)
    likelihood = AftLikelihood(design, problem.dist)
    solution = likelihood.solve(max_iter)
    coef = likelihood.to_natural(solution.coef)[0]
    return LinearFit(coef, solution.status == "converged", solution=solution, restate=restate)


def describe_cox(problem: ProportionalHazards, *, max_iter: int) -> str:
    solver = "salsify.glm.path.solve_path" if problem.penalty else "salsify.survival.cox_solver.CoxLikelihood.solve"
    return call_text(solver, {"max_iter": max_iter}, f"the partial likelihood with ties={problem.ties!r}")


def describe_parametric(problem: AcceleratedFailure, *, max_iter: int) -> str:
    likelihood = f"salsify.survival.parametric.AftLikelihood(design, {problem.dist!r})"
    return call_text(f"{likelihood}.solve", {"max_iter": max_iter})
