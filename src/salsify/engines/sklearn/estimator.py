"""Making and fitting a scikit-learn estimator, and making one again from what it learnt."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import field, frozen
from sklearn.base import is_classifier

from salsify.core.arrays import Floats, Ints
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.engines.arguments import class_weights, directions
from salsify.engines.learnt import Labels
from salsify.engines.passing import calling, check_passed
from salsify.engines.problems import Learning

_EVERYWHERE = {"random_state": "seed", "warm_start": "", "categorical_features": ""}


@frozen(eq=False)
class EstimatorCall:
    """An estimator's class, with our arguments for it and the user's, which win unless they are in `owners`."""

    maker: type
    ours: Mapping[str, Any]
    given: Mapping[str, Any]
    owners: Mapping[str, str] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        check_passed(self.given, inspect.signature(self.maker).parameters, {**_EVERYWHERE, **self.owners}, "sklearn")

    @property
    def parameters(self) -> dict[str, Any]:
        """All the arguments, in the user's terms."""
        return {**self.ours, **self.given}

    def make(self, problem: Learning, **recoded: Any) -> Any:
        """The estimator for class codes. `recoded` has the other arguments that the engine's recoding changes."""
        if "class_weight" in self.parameters:
            recoded["class_weight"] = class_weights(self.parameters["class_weight"], problem)
        return self.maker(**self.parameters | recoded)

    def monotone_signs(self, design: Design, problem: Learning) -> Ints | None:
        """scikit-learn constrains the probability of the larger of two values, whichever level that is."""
        if (given := self.parameters.get("monotonic_cst")) is None:
            return None
        signs = directions("monotonic_cst", given, design.names, problem.unordered)
        return -signs if problem.n_classes == 2 and np.argmax(problem.classes) == 0 else signs

    def fit(self, model: Any, x: Floats, design: Design) -> Any:
        y = np.asarray(design.outcome, dtype=np.intp if is_classifier(model) else np.float64)
        with calling("sklearn", self.given):
            return model.fit(x, y, **({} if design.weights is None else {"sample_weight": design.weights}))

    def __str__(self) -> str:
        name = f"{self.maker.__module__.partition('._')[0]}.{self.maker.__name__}"
        return call_text(name, self.parameters) + ".fit(X, y)"


def blank(model: Any, labels: Labels, *, by_level: tuple[int, ...] = ()) -> Any:
    """The model fitted to a few made-up rows, for the caller to overwrite with what was learnt.

    That gives it the user's names and classes, and whatever else the installed version keeps. The factors in
    `by_level` hold their levels, and all other columns numbers.
    """
    n_classes = len(labels.classes) or 2
    rows = np.arange(max(2 * n_classes, *(len(labels.levels[place]) for place in by_level), 0))
    x = pd.DataFrame(np.repeat(rows[:, None], len(labels.names), axis=1), columns=labels.names, dtype=np.float64)
    for place in by_level:
        x[labels.names[place]] = np.resize(labels.levels[place], len(rows))
    with quietly():
        model.fit(x, 1 + rows % n_classes)
    if labels.classes:
        model.classes_ = labels.sorted_classes
    return model


def restore(model: Any, parameters: Mapping[str, Any], **attributes: Any) -> Any:
    """The model with these fitted attributes, and with those of the parameters that the installed version has."""
    known = model.get_params(deep=False)
    vars(model).update({name: value for name, value in parameters.items() if name in known}, **attributes)
    return model
