"""What scikit-learn's network learnt, as plain arrays. Opening it and predicting from it need no scikit-learn."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import expit

from salsify.core.arrays import Floats
from salsify.core.quiet import quietly
from salsify.data.labels import level_text
from salsify.nn.problem import Recoding

_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda x: x,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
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
                x = _ACTIVATIONS[self.activation](x)
            x = x @ weight + bias
        return (np.hstack([np.zeros_like(x), x]) if self.is_binary else x)[None]

    def restate(self, native: Any, recoding: Recoding) -> object:
        """A model like `native`, with the recoding folded into its first and last layers."""
        weights, biases = [each.copy() for each in self.weights], [each.copy() for each in self.biases]
        weights[0] /= recoding.scale[:, None]
        biases[0] -= recoding.center @ weights[0]
        units, levels = recoding.units, recoding.classes
        weights[-1], biases[-1] = weights[-1] * units.scale, biases[-1] * units.scale + units.center
        # scikit-learn takes classes that are all whole numbers or all text, and sorts them.
        classes = np.array(levels if all(isinstance(each, int) for each in levels) else [*map(level_text, levels)])
        order = np.argsort(classes)
        if len(levels) > 2:
            weights[-1], biases[-1] = weights[-1][:, order], biases[-1][order]
        elif levels and order[0] == 1:
            weights[-1], biases[-1] = -weights[-1], -biases[-1]
        # One epoch on rows of zeros teaches it the names and the classes.
        outcome = classes if levels else np.zeros(2)
        rows = pd.DataFrame(0.0, index=range(len(outcome)), columns=list(recoding.names))
        model = type(native)(**native.get_params() | {"max_iter": 1, "verbose": False})
        with quietly():
            model.fit(rows, outcome).set_params(**native.get_params())
        model.coefs_, model.intercepts_, model.n_iter_, model.t_ = weights, biases, native.n_iter_, native.t_
        model.loss_curve_ = [loss * units.scale**2 for loss in native.loss_curve_]
        model.loss_, model.best_loss_ = model.loss_curve_[-1], min(model.loss_curve_)
        return model
