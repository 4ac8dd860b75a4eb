"""Making, fitting and asking a scikit-learn estimator."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import field, frozen
from sklearn.base import is_classifier

from salsify.core.arrays import Floats
from salsify.core.printing import call_text
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Learnt
from salsify.engines.matrices import columns_of, stacked
from salsify.engines.passing import calling, check_passed

_EVERYWHERE = {"random_state": "seed", "warm_start": ""}


@frozen(eq=False)
class Call:
    """An estimator's class, with our arguments for it and the user's, which win unless they are in `owners`."""

    maker: type
    ours: Mapping[str, Any]
    given: Mapping[str, Any]
    owners: Mapping[str, str] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        check_passed(self.given, inspect.signature(self.maker).parameters, {**_EVERYWHERE, **self.owners}, "sklearn")

    def make(self) -> Any:
        return self.maker(**{**self.ours, **self.given})

    def fit(self, x: Floats, design: Design, model: Any = None) -> Any:
        """Fit the estimator, or a `model` that wraps it."""
        model = self.make() if model is None else model
        y = np.asarray(design.outcome, dtype=np.intp if is_classifier(model) else np.float64)
        with calling("sklearn", self.given):
            return model.fit(x, y, **({} if design.weights is None else {"sample_weight": design.weights}))

    def __str__(self) -> str:
        name = f"{self.maker.__module__.partition('._')[0]}.{self.maker.__name__}"
        return call_text(name, {**self.ours, **self.given}) + ".fit(X, y)"


@frozen(eq=False)
class Estimator(Learnt):
    model: Any

    @property
    def native(self) -> object:
        return self.model

    def matrix(self, design: Design) -> Floats:
        return stacked(columns_of(design), "C")

    def predict(self, design: Design) -> Answer:
        ask = self.model.predict_proba if is_classifier(self.model) else self.model.predict
        return Answer(ask(self.matrix(design)))
