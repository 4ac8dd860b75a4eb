"""Multilayer perceptrons with scikit-learn's MLPRegressor and MLPClassifier."""

from typing import Any

import numpy as np
from attrs import evolve
from sklearn.neural_network import MLPClassifier, MLPRegressor

from salsify.core.errors import TrainingError
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.engines.sklearn.perceptron import SklearnOutputs
from salsify.nn.defaults import USUAL_PENALTY, chosen_settings, penalty_for, planned
from salsify.nn.problem import Network, NetworkFit
from salsify.nn.stopping import check_interruption, is_falling

_ACTIVATIONS = {"sigmoid": "logistic", "linear": "identity"}


def fit_network(design: Design, problem: Network) -> NetworkFit:
    if "epochs" in problem.unset:
        problem = _with_set_length(problem, design.n_rows)
    options = problem.options
    arguments = _arguments(problem, design.n_rows) | {"random_state": settled_seed(options.seed)}
    model = (MLPClassifier if problem.classifies else MLPRegressor)(**arguments)
    weights = None if design.weights is None else design.weights / design.weights.mean()
    with quietly():
        try:
            model.fit(np.ascontiguousarray(design.dense()), design.outcome, sample_weight=weights)
            losses = np.array(model.loss_curve_) * _loss_factor(problem)
        except ValueError:
            # It raises this when its weights are no longer finite.
            losses = np.array([np.nan])
    if not np.isfinite(losses).all():
        raise TrainingError("The loss is not finite.", f"Lower learn_rate from {options.learn_rate:g}.")
    # scikit-learn catches Ctrl-C and returns the half-trained network. Nothing else ends these runs early.
    interrupted = len(losses) < options.epochs
    if interrupted and not len(losses):
        raise KeyboardInterrupt
    if interrupted:
        check_interruption()
    history: dict[str, Any] = {"epoch": np.arange(1, len(losses) + 1), "loss": losses}
    n_parameters = sum(part.size for part in (*model.coefs_, *model.intercepts_))
    loss = "cross_entropy" if problem.classifies else "mse"
    outputs = SklearnOutputs(tuple(model.coefs_), tuple(model.intercepts_), model.activation, problem.n_classes == 2)
    return NetworkFit(
        *(outputs, history, len(losses), n_parameters, loss),
        native=model,
        settings=chosen_settings(problem),
        stopped="interrupted" if interrupted else "epochs",
        is_falling=not interrupted and is_falling(list(losses)),
    )


def _with_set_length(problem: Network, n_rows: int) -> Network:
    """scikit-learn cannot lower Adam's rate or train candidates together, so its length and penalty are set by rule."""
    problem = evolve(problem, options=planned(problem.options, n_rows))
    if "penalty" in problem.unset and problem.hidden:
        return evolve(problem, penalty=penalty_for(USUAL_PENALTY, n_rows), mixture=0.0)
    return problem


def _loss_factor(problem: Network) -> int:
    """Its regression loss is half the squared error."""
    return 1 if problem.classifies else 2


def _arguments(problem: Network, n_rows: int) -> dict[str, Any]:
    options = problem.options
    batch_size = min(options.batch_size or n_rows, n_rows)
    activation = str(problem.activations[0]) if problem.activations else "linear"
    return {
        "hidden_layer_sizes": problem.hidden,
        "activation": _ACTIVATIONS.get(activation, activation),
        "solver": options.optimizer,
        # It divides its penalty by the rows in the batch.
        "alpha": problem.penalty * batch_size / _loss_factor(problem),
        "batch_size": batch_size,
        "learning_rate_init": options.learn_rate * (_loss_factor(problem) if options.optimizer == "sgd" else 1),
        "momentum": 0,
        "max_iter": options.epochs,
        "n_iter_no_change": options.epochs,
        "verbose": bool(options.verbose),
    }


def describe_network(problem: Network) -> str:
    name = "MLPClassifier" if problem.classifies else "MLPRegressor"
    arguments = _arguments(problem, problem.options.batch_size or 1) | {"random_state": problem.options.seed}
    return call_text(f"sklearn.neural_network.{name}", arguments) + ".fit(X, y, sample_weight=weights)"
