"""The problems that trees, neighbours, SVMs and the like pose. Each default is that of R's usual engine."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from attrs import field, frozen

from salsify.core.arguments import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_positive,
    is_number,
    refuse,
)
from salsify.core.arrays import Ints
from salsify.core.random import Seed, check_seed, settled_seed
from salsify.data.labels import Level
from salsify.engines.kernels import WEIGHT_FUNCTIONS

IMPORTANCES = ("impurity", "permutation", "none")
MAX_TREES = 100_000
MAX_C_INT = 2**31 - 1


def checked(check: Callable[[str, Any], None], only_in: str | None = None) -> dict[str, Any]:
    """The metadata of a field that the user sets: its check, and the one mode that it is for, if any."""
    return {"check": check, "only_in": only_in}


def _check_size(name: str, value: object, most: int = MAX_C_INT) -> None:
    check_count(name, value)
    check_number(name, value, 1, most)


def _check_sample(name: str, value: Any) -> None:
    if not (is_number(value) and 0 < value <= 1):
        raise refuse(name, value, "a share of the rows, above 0 and up to 1")


def _check_held_out(name: str, value: Any) -> None:
    if not (is_number(value) and 0 <= value < 1):
        raise refuse(name, value, "a share from 0 to below 1")


_check_not_negative = partial(check_number, low=0)

SIZE, N_TREES = checked(_check_size), checked(partial(_check_size, most=MAX_TREES))
POSITIVE, NOT_NEGATIVE, FLAG = checked(check_positive), checked(_check_not_negative), checked(check_flag)


@frozen(kw_only=True)
class Learning:
    """What every such problem knows of the data.

    Attributes:
        mode: The specification's.
        n_classes: The number of classes in the data, or 0 in any other mode.
        classes: The outcome's own value for each class code.
        event: The code of the class that counts as the event.
        n_levels: For each column, the number of levels if it holds a factor's codes from 0, and otherwise 0.
        levels: Those levels.
        ordered: The columns that hold the codes of an ordered factor.
        seed: An engine receives a whole number, or None if the model has no seed.
    """

    mode: str = "regression"
    n_classes: int = 0
    classes: tuple[Level, ...] = ()
    event: int = 0
    n_levels: tuple[int, ...] = ()
    levels: tuple[tuple[Level, ...], ...] = field(default=(), repr=False)
    ordered: tuple[int, ...] = ()
    seed: Seed = field(default=None, metadata=checked(lambda _, seed: check_seed(seed)))

    @property
    def is_classification(self) -> bool:
        return self.mode == "classification"

    @property
    def unordered(self) -> list[int]:
        """The columns whose codes have no order that matters: factors of three or more levels, unless ordered."""
        return [place for place, count in enumerate(self.n_levels) if count > 2 and place not in self.ordered]


@frozen(kw_only=True)
class Cart(Learning):
    """A tree that is grown, and then pruned of splits that save less than `cost_complexity` of the root's error."""

    cost_complexity: float = field(default=0.01, metadata=NOT_NEGATIVE)
    tree_depth: int = field(default=30, metadata=SIZE)
    min_n: int = field(default=20, metadata=SIZE)


@frozen(kw_only=True)
class Bagging(Cart):
    cost_complexity: float = field(default=0.0, metadata=NOT_NEGATIVE)
    min_n: int = field(default=2, metadata=SIZE)
    class_cost: float = field(default=1.0, metadata=checked(check_positive, only_in="classification"))
    times: int = field(default=11, metadata=N_TREES)


@frozen(kw_only=True)
class Forest(Learning):
    """With None, `mtry` is the square root of the number of predictors, and `min_n` is 5, or 10 for classes."""

    mtry: int | None = field(default=None, metadata=SIZE)
    trees: int = field(default=500, metadata=N_TREES)
    min_n: int | None = field(default=None, metadata=SIZE)
    importance: str = field(default="impurity", metadata=checked(partial(check_choice, choices=IMPORTANCES)))


@frozen(kw_only=True)
class Boosting(Learning):
    """The defaults are xgboost's. An engine that has others keeps only the arguments that the user has `chosen`."""

    chosen: frozenset[str] = frozenset()
    mtry: int | None = field(default=None, metadata=SIZE)
    trees: int = field(default=15, metadata=N_TREES)
    min_n: int = field(default=1, metadata=SIZE)
    tree_depth: int = field(default=6, metadata=SIZE)
    learn_rate: float = field(default=0.3, metadata=POSITIVE)
    loss_reduction: float = field(default=0.0, metadata=NOT_NEGATIVE)
    sample_size: float = field(default=1.0, metadata=checked(_check_sample))
    stop_iter: int | None = field(default=None, metadata=SIZE)
    validation: float = field(default=0.0, metadata=checked(_check_held_out))

    def validation_rows(self, n_rows: int) -> tuple[Ints | slice, Ints | slice]:
        """The rows whose loss decides when to stop, and those to fit."""
        if not self.validation:
            return slice(None), slice(None)
        order = np.random.default_rng(settled_seed(self.seed)).permutation(n_rows)
        watched, fitted = np.split(order, [max(int(self.validation * n_rows), 1)])
        return watched, fitted


@frozen(kw_only=True)
class Neighbors(Learning):
    neighbors: int = field(default=5, metadata=SIZE)
    weight_func: str = field(default="optimal", metadata=checked(partial(check_choice, choices=WEIGHT_FUNCTIONS)))
    dist_power: float = field(default=2.0, metadata=POSITIVE)


@frozen(kw_only=True)
class Svm(Learning):
    """Its columns and a numeric outcome come scaled, unless `scaled` is off. `rbf_sigma` is settled from the data."""

    kernel: str
    cost: float = field(default=1.0, metadata=POSITIVE)
    margin: float = field(default=0.1, metadata=checked(_check_not_negative, only_in="regression"))
    rbf_sigma: float | None = field(default=None, metadata=POSITIVE)
    degree: int = field(default=1, metadata=SIZE)
    scale_factor: float = field(default=1.0, metadata=POSITIVE)
    scaled: bool = field(default=True, metadata=FLAG)


@frozen(kw_only=True)
class NaiveBayes(Learning):
    smoothness: float = field(default=1.0, metadata=POSITIVE)
    Laplace: float = field(default=0.0, metadata=NOT_NEGATIVE)
    usekernel: bool = field(default=True, metadata=FLAG)


@frozen(kw_only=True)
class Discriminant(Learning):
    quadratic: bool
    penalty: float = field(default=0.0, metadata=checked(partial(check_number, low=0, high=1)))
    regularization_method: str | None = field(
        default=None, metadata=checked(partial(check_choice, choices=("shrink_cov",)))
    )


@frozen(kw_only=True)
class Baseline(Learning):
    """The mean, or the share of each class."""


@frozen(kw_only=True)
class Mars(Learning):
    num_terms: int | None = field(default=None, metadata=SIZE)
    prod_degree: int = field(default=1, metadata=SIZE)
    prune_method: str = field(default="backward", metadata=checked(partial(check_choice, choices=("backward", "none"))))


@frozen(kw_only=True)
class AnyEstimator(Learning):
    """Whatever an unfitted `estimator` with scikit-learn's interface learns."""

    estimator: Any

    def features(self) -> set[str]:
        """What an engine can do with it beyond a plain fit."""
        from sklearn.utils import get_tags
        from sklearn.utils.validation import has_fit_parameter

        weights, gaps = (
            has_fit_parameter(self.estimator, "sample_weight"),
            get_tags(self.estimator).input_tags.allow_nan,
        )
        return {feature for feature, is_able in {"case_weights": weights, "missing": gaps}.items() if is_able}
