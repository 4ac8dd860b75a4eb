"""`sklearn_model`: any estimator with scikit-learn's interface, as a specification."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from salsify.core.arguments import check_names, refuse, verb
from salsify.core.errors import ArgumentError
from salsify.engines.problems import AnyEstimator
from salsify.engines.registry import Engine
from salsify.hyperparameters.marks import Tune
from salsify.models.inputs.reading import Reading
from salsify.models.learners.model import Learner
from salsify.models.model import MODELS
from salsify.models.spec import ModelSpec


@frozen
class EstimatorModel(Learner):
    def pose(self, mode: str, args: Mapping[str, Any]) -> AnyEstimator:
        from sklearn.base import clone

        estimator, params = args["estimator"], {name: value for name, value in args.items() if name != "estimator"}
        if mode != (own := _mode_of(estimator)):
            raise ArgumentError(f"{type(estimator).__name__} is for {own}, and the mode is {mode}.", "Use another.")
        try:
            return AnyEstimator(mode=mode, estimator=clone(estimator).set_params(**clone(params, safe=False)))
        except ValueError as error:
            raise ArgumentError(f"{type(estimator).__name__} refuses its parameters: {error}") from None

    def reading(self, problem: Any, engine: Engine) -> Reading:
        """Only codes can say that a factor is missing. The engine then makes an indicator for every level."""
        return Reading(codes=True, missing=True) if "missing" in engine.features(problem) else Reading()


def _mode_of(estimator: Any) -> str:
    from sklearn.base import is_classifier, is_regressor

    if all(hasattr(estimator, name) for name in ("get_params", "fit", "__sklearn_tags__")):
        if is_classifier(estimator):
            return "classification"
        if is_regressor(estimator):
            return "regression"
    fix = "A class of your own derives from RegressorMixin or ClassifierMixin, and then BaseEstimator."
    raise refuse("estimator", estimator, "a regressor or a classifier with scikit-learn's interface", fix)


MODELS["sklearn_model"] = EstimatorModel(
    "sklearn_model", "scikit-learn", AnyEstimator, ("regression", "classification")
)


@verb
def sklearn_model(estimator: Any, **params: Any) -> ModelSpec:
    """A specification for any regressor or classifier with scikit-learn's interface, to fit, tune, stack and compare.

    Args:
        estimator: The estimator, or its class. It is copied, and decides the mode.
        params: Its parameters, as `set_params` takes them. Any may be `tune()`.
    """
    from sklearn.base import clone

    estimator = estimator() if isinstance(estimator, type) else estimator
    mode, known = _mode_of(estimator), estimator.get_params()
    # A parameter of a part is known only once that part is set.
    check_names(
        [name for name in params if name.partition("__")[0] not in params.keys() - {name}],
        known,
        owner=type(estimator).__name__,
    )
    marked = {name: value for name, value in known.items() if isinstance(value, Tune)}
    estimator = clone(estimator).set_params(**dict.fromkeys(marked))
    return ModelSpec.of("sklearn_model", mode, "sklearn", {"estimator": estimator, **marked, **params})
