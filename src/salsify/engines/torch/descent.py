"""Regression models by gradient descent: from zero, on the predictors as given and the mean loss."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from attrs import evolve
from torch import Tensor

from salsify.core.arguments import check_choice, check_number
from salsify.core.errors import ArgumentError, DataError
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.glm.families import family_of
from salsify.glm.problem import Descent, Glm
from salsify.nn.loop import shuffled_batches, train
from salsify.nn.problem import TrainingOptions
from salsify.nn.runtime import seeded

DEFAULT_RATES = {"sgd": 0.1, "adam": 0.01, "rprop": 0.01, "lbfgs": 1.0}
DEFAULT_EPOCHS = 100
MAX_PATH = 500_000_000


def descent_options(
    optimizer: str,
    epochs: int | None = None,
    learn_rate: float | None = None,
    batch_size: int | None = None,
    momentum: float | None = None,
    seed: int | None = None,
    verbose: bool | None = None,
) -> TrainingOptions:
    check_choice("optimizer", optimizer, DEFAULT_RATES)
    if momentum is not None:
        check_number("momentum", momentum, 0, 1)
        if optimizer != "sgd":
            raise ArgumentError(f"optimizer={optimizer!r} has no `momentum`.", 'Leave it out, or use optimizer="sgd".')
    return TrainingOptions(
        optimizer,
        DEFAULT_RATES[optimizer] if learn_rate is None else learn_rate,
        DEFAULT_EPOCHS if epochs is None else epochs,
        batch_size,
        {} if momentum is None else {"momentum": momentum},
        seed=seed,
        verbose=verbose,
    )


class _RegressionLearner:
    """The gradient is the family's own score, so factors stay as codes and no graph is built."""

    def __init__(self, design: Design, problem: Glm) -> None:
        self.design = (
            design if design.weights is None else evolve(design, weights=design.weights / design.weights.mean())
        )
        self.family: Any = family_of(problem)
        self.has_classes = problem.family in ("binomial", "multinomial")
        # The family's loss is half the squared error, and the convention for descent is the whole.
        self.factor = 2 if problem.family == "gaussian" else 1
        self.coef: Tensor = design.outcome.new_zeros((self.family.n_predictors, design.n_columns))  # type: ignore[union-attr]
        self.parameters = [self.coef]
        self.path: list[Tensor] = []
        self.measured: tuple[Tensor, Tensor] | None = None

    def batches(self, size: int | None) -> Iterable[Design]:
        order, places = shuffled_batches(self.design.n_rows, size, self.coef.device)
        return [self.design] if order is None else map(self.design.rows(order).rows, places)

    def _sweep(self, design: Design) -> tuple[Tensor, Tensor, Tensor]:
        """The loss, its gradient and the linear predictor."""
        eta = design.dot(self.coef) if design.offset is None else design.dot(self.coef) + design.offset
        losses, residual, _ = self.family.terms(design.outcome, eta)
        if design.weights is not None:
            losses, residual = losses * design.weights, residual * design.weights
        return losses.mean() * self.factor, design.t_dot(residual) * (-self.factor / design.n_rows), eta

    def backward(self, batch: Design) -> Tensor:
        # A full batch's first gradient of an epoch was found when the last epoch was measured.
        known, self.measured = self.measured if batch is self.design else None, None
        loss, self.coef.grad = known or self._sweep(batch)[:2]
        return loss

    def measure(self) -> dict[str, float]:
        loss, gradient, eta = self._sweep(self.design)
        self.measured = loss, gradient
        self.path.append(self.coef.clone())
        if not self.has_classes:
            return {"loss": float(loss)}
        correct, weights = self.family.agreement(self.design.outcome, eta), self.design.weights
        return {"loss": float(loss), "accuracy": float((correct if weights is None else correct * weights).mean())}

    def state(self) -> list[Tensor]:
        return self.parameters


def descend(design: Design, problem: Glm, options: TrainingOptions) -> tuple[Tensor, Descent]:
    if not problem.allows_zero:
        raise ArgumentError(
            f"An `optimizer` starts from coefficients of zero, where link={problem.link!r} gives no valid mean.",
            "Leave out `optimizer`, or use another link.",
        )
    learner = _RegressionLearner(design, problem)
    if (size := options.epochs * learner.coef.numel()) > MAX_PATH:
        raise DataError(f"Keeping every epoch takes {size:,} numbers, past the limit of {MAX_PATH:,}.", "Lower epochs.")
    with seeded(settled_seed(options.seed)):
        run = train(learner, options)
    return learner.coef.detach(), Descent(run.history, np.asarray(torch.stack(learner.path).cpu().numpy()))
