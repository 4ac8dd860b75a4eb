"""The specification of multivariate adaptive regression splines."""

from typing import Any

from attrs import frozen

from salsify.core.arguments import verb
from salsify.engines.problems import Mars
from salsify.engines.registry import Engine
from salsify.models.inputs.reading import Reading
from salsify.models.learners.model import Learner, specify
from salsify.models.model import MODELS
from salsify.models.spec import ModelSpec


@frozen
class MarsModel(Learner):
    def reading(self, problem: Any, engine: Engine) -> Reading:
        return Reading()


MODELS["mars"] = MarsModel("mars", "MARS", Mars)


@verb
def mars(
    mode: str = "unknown",
    engine: str = "sklearn",
    num_terms: int | None = None,
    prod_degree: int | None = None,
    prune_method: str | None = None,
) -> ModelSpec:
    """Multivariate adaptive regression splines: a regression on hinge functions that it finds, with earth's defaults.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn". `set_engine` takes earth's `nk`, `penalty`, `thresh`, `minspan` and `endspan`.
        num_terms: The most terms to keep, the intercept among them. Any number if not given.
        prod_degree: The most hinges that a term may multiply. 1 if not given, which is an additive model.
        prune_method: "backward", the default, keeps the number of terms with the best generalised cross-validation.
            "none" keeps all that `num_terms` allows.
    """
    return specify("mars", locals())
