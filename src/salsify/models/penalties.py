"""What models with glmnet's penalty share: their arguments, and fitting many penalties together."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from salsify.core.arguments import refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, ConvergenceWarning, warn
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.glm.lasso import Factors
from salsify.glm.loss import Loss
from salsify.glm.path import largest_penalty
from salsify.models.model import Trained

POINTS_ON_A_PATH = 60
# glmnet's path ends at this share of its largest penalty, on more rows than columns and on fewer.
TALL_END, WIDE_END = 1e-4, 1e-2


class Penalized(Protocol):
    @property
    def penalty(self) -> float: ...

    @property
    def mixture(self) -> float: ...


P = TypeVar("P", bound=Penalized)


def check_mixture_has_penalty(model: str, args: Mapping[str, Any]) -> None:
    if args["mixture"] is not None and args["penalty"] is None:
        raise ArgumentError(
            f"{model}() has a `mixture` but no `penalty`, so there is nothing to mix.",
            "Give a penalty, or penalty=tune(), or leave out `mixture`.",
        )


def read_penalty_factor(args: Mapping[str, Any]) -> tuple[float, ...] | None:
    """The engine argument, from a model's arguments."""
    if (given := args.get("penalty_factor")) is None:
        return None
    if args["penalty"] is None:
        raise ArgumentError("There is a `penalty_factor` but no `penalty` for it to multiply.", "Give a penalty.")
    values = list(given) if isinstance(given, list | tuple | range | np.ndarray | pd.Series) else []
    if not all(isinstance(value, Real | np.bool_) and float(value) >= 0 for value in values) or not any(values):
        wanted = "a list with a number for each column, of which none is negative and some are above zero"
        raise refuse("penalty_factor", given, wanted)
    return tuple(map(float, values))


def train_by_paths(
    problems: Sequence[P], unpenalized: Callable[[P], Trained], path: Callable[[list[P]], list[Trained]]
) -> list[Trained]:
    """The lassos make one path and the other penalties another, since only a lasso drops repeated columns."""
    trained = {place: unpenalized(problem) for place, problem in enumerate(problems) if not problem.penalty}
    for is_lasso in (True, False):
        if group := {place: p for place, p in enumerate(problems) if p.penalty and (p.mixture == 1) == is_lasso}:
            trained |= zip(group, path(list(group.values())), strict=True)
    return [trained[place] for place in range(len(problems))]


def warn_not_converged(engine: Engine, problem: Penalized) -> None:
    warn(
        f"The {engine.name} engine did not converge at penalty={problem.penalty:g}, so the estimates are not at the "
        "optimum. Allow more iterations, raise the penalty, or use another engine.",
        ConvergenceWarning,
    )


def penalties_to_draw(design: Design, loss: Loss, problem: Penalized, factors: Factors) -> Floats:
    """glmnet's path, stretched to take in the fit's own penalty."""
    top = max(largest_penalty(design, loss, problem.mixture, factors), 2 * problem.penalty)
    end = top * (TALL_END if design.n_rows > design.n_columns else WIDE_END)
    return np.geomspace(top, min(end, problem.penalty / 2), POINTS_ON_A_PATH)
