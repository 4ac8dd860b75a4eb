"""Regression models on float64 tensors: by Newton's method, or with an `optimizer` by gradient descent."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from attrs import evolve

from salsify.core.arguments import check_count
from salsify.core.arrays import Floats, to_numpy
from salsify.core.errors import ArgumentError, listing
from salsify.core.printing import call_text
from salsify.core.threads import one_blas_thread
from salsify.data.labels import Level
from salsify.design.design import Design
from salsify.engines.native import Deferred
from salsify.engines.torch.descent import descend, descent_options
from salsify.glm.families import family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import least_squares, solve
from salsify.glm.path import solve_glm_path
from salsify.glm.problem import Glm, LinearFit, OriginalFit
from salsify.glm.structured import likelihood_of
from salsify.nn.problem import OPTIMIZERS, TrainingOptions
from salsify.nn.runtime import choose_device, threads_for
from salsify.optimization.factorization import detached

DEFAULT_MAX_ITER = 100


def fit_glm(
    design: Design,
    problem: Glm,
    *,
    max_iter: int | None = None,
    optimizer: str | None = None,
    epochs: int | None = None,
    learn_rate: float | None = None,
    batch_size: int | None = None,
    momentum: float | None = None,
    seed: int | None = None,
    device: str | None = None,
    verbose: bool | None = None,
) -> LinearFit:
    options = _options(
        max_iter,
        optimizer,
        epochs=epochs,
        learn_rate=learn_rate,
        batch_size=batch_size,
        momentum=momentum,
        seed=seed,
        verbose=verbose,
    )
    if problem.penalty:
        return fit_path(design, [problem], max_iter=max_iter, optimizer=optimizer, device=device)[0]
    with threads_for(design.n_rows * design.n_columns * (problem.n_classes - 1)):
        tensors = _tensors(design, device)
        if options is not None:
            coef, descent = descend(tensors, problem, options)
            return LinearFit(to_numpy(coef), descent=descent, restate=restate)
        with torch.inference_mode(), one_blas_thread(design.n_columns):
            likelihood = likelihood_of(tensors, problem)
            if problem.is_least_squares:
                found = least_squares(likelihood, design.cross_products)
            else:
                found = solve(likelihood, max_iter=max_iter or DEFAULT_MAX_ITER)
    solution = evolve(found, coef=to_numpy(found.coef), information=detached(found.information))
    return LinearFit(solution.coef, solution.status == "converged", solution=solution, restate=restate)


def fit_path(
    design: Design,
    problems: Sequence[Glm],
    *,
    max_iter: int | None = None,
    optimizer: str | None = None,
    device: str | None = None,
    **descent: Any,
) -> list[LinearFit]:
    """Penalised problems, each started from the solution of the one before."""
    if _options(max_iter, optimizer, **descent) is not None:
        raise ArgumentError("An `optimizer` cannot reach the optimum of a penalised fit.", "Leave it out.")
    # However wide the design, a path gives BLAS only small matrices.
    with torch.inference_mode(), one_blas_thread(), threads_for(design.n_rows * design.n_columns):
        likelihood = Likelihood(_tensors(design, device), family_of(problems[0]))
        solutions = solve_glm_path(likelihood, problems, max_iter=max_iter or DEFAULT_MAX_ITER)
    return [LinearFit(each.coef, solution=each, restate=restate) for each in solutions]


def _tensors(design: Design, device: str | None) -> Design:
    place = choose_device(device)
    # torch shares only memory that it could write to and that runs forwards.
    return design.packed().converted(
        lambda array: torch.from_numpy(np.require(array, requirements=["C", "W"])).to(place)
    )


def _options(max_iter: int | None, optimizer: str | None, **descent: Any) -> TrainingOptions | None:
    """How to descend, or None for Newton's method. Each refuses the other's arguments."""
    if optimizer is not None:
        if max_iter is not None:
            raise ArgumentError("`max_iter` is for Newton's method, not for an optimizer.", "Use `epochs`.")
        return descent_options(optimizer, **descent)
    if given := [name for name, value in descent.items() if value is not None]:
        raise ArgumentError(
            f"The torch engine's default, Newton's method, has no {listing(given, last='or')}.",
            'Leave that out, or add optimizer="sgd", "adam", "rprop" or "lbfgs".',
        )
    if max_iter is not None:
        check_count("max_iter", max_iter)
    return None


def describe_glm(problem: Glm, *, device: str | None, **arguments: Any) -> str:
    if (options := _options(**arguments)) is None:
        likelihood = f"Likelihood(design as torch tensors on {device or 'cpu'}, {family_of(problem)!r})"
        return call_text(
            "salsify.glm." + ("path.solve_glm_path" if problem.penalty else "newton.solve"),
            {"max_iter": arguments["max_iter"] or DEFAULT_MAX_ITER},
            likelihood,
        )
    settings = {"lr": options.learn_rate, **options.optimizer_args}
    call = call_text(f"torch.optim.{OPTIMIZERS[str(options.optimizer)]}", settings, "[coef]")
    return f"{call}  # from zero, {options.epochs} epochs, batches of {options.batch_size or 'all'} rows"


def restate(fit: OriginalFit) -> Deferred:
    return Deferred(partial(_linear_layer, *fit.intercepts_and_slopes(), fit.predictors, fit.classes))


def _linear_layer(
    intercepts: Floats, slopes: Floats, names: Sequence[str], classes: Sequence[Level]
) -> torch.nn.Linear:
    """A layer from the model matrix, less its intercept, to the linear predictors."""
    # On the meta device the layer draws no random starting weights.
    layer = torch.nn.Linear(1, len(slopes), device="meta")
    layer.weight, layer.bias = (torch.nn.Parameter(torch.tensor(values)) for values in (slopes, intercepts))
    vars(layer).update(in_features=len(names), feature_names=list(names), classes=list(classes))
    return layer
