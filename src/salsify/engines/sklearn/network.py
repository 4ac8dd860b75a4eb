"""Multilayer perceptrons with scikit-learn's MLPRegressor and MLPClassifier."""

from typing import Any

import numpy as np
from attrs import frozen
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.neural_network._base import ACTIVATIONS

from salsify.core.arrays import Floats
from salsify.core.errors import TrainingError
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.nn.problem import Network, NetworkFit

_ACTIVATIONS = {"sigmoid": "logistic", "linear": "identity"}


def fit_network(design: Design, problem: Network) -> NetworkFit:
    regimen = problem.regimen
    options = _options(problem, design.n_rows) | {"random_state": settled_seed(regimen.seed)}
    model = (MLPClassifier if problem.n_classes else MLPRegressor)(**options)
    weights = None if design.weights is None else design.weights / design.weights.mean()
    with quietly():
        try:
            model.fit(np.ascontiguousarray(design.dense()), design.outcome, sample_weight=weights)
            losses = np.array(model.loss_curve_) * _loss_factor(problem)
        except ValueError:
            # It raises this when its weights are no longer finite.
            losses = np.array([np.nan])
    if not np.isfinite(losses).all():
        raise TrainingError("The loss is not finite.", f"Lower learn_rate from {regimen.learn_rate:g}.")
    history: dict[str, Any] = {"epoch": np.arange(1, len(losses) + 1), "loss": losses}
    n_parameters = sum(part.size for part in (*model.coefs_, *model.intercepts_))
    loss = "cross_entropy" if problem.n_classes else "mse"
    outputs = SklearnOutputs(tuple(model.coefs_), tuple(model.intercepts_), model.activation, problem.n_classes == 2)
    return NetworkFit(outputs, history, len(losses), n_parameters, loss, native=model)


def _loss_factor(problem: Network) -> int:
    """Its regression loss is half the squared error."""
    return 1 if problem.n_classes else 2


def _options(problem: Network, n_rows: int) -> dict[str, Any]:
    regimen = problem.regimen
    batch_size = min(regimen.batch_size or n_rows, n_rows)
    activation = str(problem.activations[0]) if problem.activations else "linear"
    return {
        "hidden_layer_sizes": problem.hidden,
        "activation": _ACTIVATIONS.get(activation, activation),
        "solver": regimen.optimizer,
        # It divides its penalty by the rows in the batch.
        "alpha": problem.penalty * batch_size / _loss_factor(problem),
        "batch_size": batch_size,
        "learning_rate_init": regimen.learn_rate * (_loss_factor(problem) if regimen.optimizer == "sgd" else 1),
        "momentum": 0,
        "max_iter": regimen.epochs,
        "n_iter_no_change": regimen.epochs,
        "verbose": bool(regimen.verbose),
    }


@frozen(eq=False)
class SklearnOutputs:
    """With two classes it has one output, the log odds of the second."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    activation: str
    is_binary: bool

    def __call__(self, x: Floats, draws: int) -> Floats:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if depth:
                ACTIVATIONS[self.activation](x)
            x = x @ weight + bias
        return (np.hstack([np.zeros_like(x), x]) if self.is_binary else x)[None]


def describe_network(problem: Network) -> str:
    name = "MLPClassifier" if problem.n_classes else "MLPRegressor"
    options = _options(problem, problem.regimen.batch_size or 1) | {"random_state": problem.regimen.seed}
    return call_text(f"sklearn.neural_network.{name}", options) + ".fit(X, y, sample_weight=weights)"
