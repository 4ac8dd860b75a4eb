"""Nearest neighbours, naive Bayes, discriminant analysis and the null model."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from salsify.core.arguments import verb
from salsify.core.errors import ArgumentError, DataError
from salsify.design.design import Design
from salsify.engines.matrices import columns_of
from salsify.engines.problems import Baseline, Discriminant, NaiveBayes, Neighbors
from salsify.engines.registry import Engine
from salsify.models.inputs.reading import Reading
from salsify.models.learners.features import ColumnKinds, Features, is_moderate, standardized
from salsify.models.learners.model import Learner, at_most, specify
from salsify.models.model import MODELS
from salsify.models.spec import ModelSpec

_CLASSES = ("classification",)


@frozen
class NeighborsModel(Learner):
    def settled(self, problems: Sequence[Neighbors], design: Design) -> list[Neighbors]:
        if design.n_rows < 2:
            raise DataError("nearest_neighbor() needs at least 2 rows, and the data has 1.")
        # parsnip keeps five rows to spare.
        return [at_most(each, "neighbors", max(design.n_rows - 5, 1), design.n_rows, "row") for each in problems]


@frozen
class BayesModel(Learner):
    def check_together(self, given: Mapping[str, Any]) -> None:
        if "smoothness" in given and not given.get("usekernel", True):
            raise ArgumentError("`smoothness` is for kernel densities, and usekernel is off.", "Leave out one of them.")


@frozen
class DiscriminantModel(Learner):
    def check_together(self, given: Mapping[str, Any]) -> None:
        if {"penalty", "regularization_method"} <= given.keys():
            raise ArgumentError("`regularization_method` chooses the `penalty` itself.", "Leave out one of them.")

    def reading(self, problem: Any, engine: Engine) -> Reading:
        return Reading()

    def features(self, design: Design, problems: Sequence[Discriminant], kinds: ColumnKinds) -> Features:
        """Only shrinkage depends on the units, so without it a column of moderate ones is not copied to be scaled."""
        is_shrunk = any(problem.penalty or problem.regularization_method for problem in problems)
        columns = enumerate(columns_of(design))
        return Features(shifts={at: standardized(c, None) for at, c in columns if is_shrunk or not is_moderate(c)})


@frozen
class NullModel(Learner):
    def predictors(self, design: Design) -> Design:
        return design


for _model in (
    NeighborsModel("nearest_neighbor", "K-Nearest Neighbor", Neighbors),
    BayesModel("naive_Bayes", "Naive Bayes", NaiveBayes, _CLASSES, problem_args=("usekernel",)),
    DiscriminantModel("discrim_linear", "Linear Discriminant", Discriminant, _CLASSES, fixed=(("quadratic", False),)),
    DiscriminantModel("discrim_quad", "Quadratic Discriminant", Discriminant, _CLASSES, fixed=(("quadratic", True),)),
    NullModel("null_model", "Null", Baseline),
):
    MODELS[_model.name] = _model


@verb
def nearest_neighbor(
    mode: str = "unknown",
    engine: str = "sklearn",
    neighbors: int | None = None,
    weight_func: str | None = None,
    dist_power: float | None = None,
) -> ModelSpec:
    """The weighted vote or mean of the nearest rows, as kknn's. Predictors are scaled inside.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn".
        neighbors: How many rows. 5 if not given.
        weight_func: "rectangular" for equal weights, "triangular", "epanechnikov", "biweight", "triweight", "cos",
            "inv", "gaussian", "rank", or "optimal", which is the default.
        dist_power: The power of the Minkowski distance. 2 if not given.
    """
    return specify("nearest_neighbor", locals())


@verb
def naive_Bayes(
    mode: str = "classification", smoothness: float | None = None, Laplace: float | None = None, engine: str = "sklearn"
) -> ModelSpec:
    """Naive Bayes, as klaR's. Numbers have kernel densities, or normal ones with `usekernel=False` in `set_engine`.

    Args:
        mode: Always "classification".
        smoothness: What the bandwidth of each density is multiplied by. 1 if not given.
        Laplace: What is added to the count of each level in each class. 0 if not given.
        engine: "sklearn".
    """
    return specify("naive_Bayes", locals())


@verb
def discrim_linear(
    mode: str = "classification",
    penalty: float | None = None,
    regularization_method: str | None = None,
    engine: str = "sklearn",
) -> ModelSpec:
    """Linear discriminant analysis, as `MASS::lda`.

    Args:
        mode: Always "classification".
        penalty: From 0 to 1: how far the covariance of the standardised predictors shrinks towards a sphere.
        regularization_method: "shrink_cov" estimates that amount, by Ledoit and Wolf's formula.
        engine: "sklearn".
    """
    return specify("discrim_linear", locals())


@verb
def discrim_quad(
    mode: str = "classification", regularization_method: str | None = None, engine: str = "sklearn"
) -> ModelSpec:
    """Quadratic discriminant analysis, as `MASS::qda`. The arguments are those of `discrim_linear`."""
    return specify("discrim_quad", locals())


@verb
def null_model(mode: str = "classification", engine: str = "sklearn") -> ModelSpec:
    """The baseline that uses no predictor: the mean, or the most common class with the share of each."""
    return specify("null_model", locals())
