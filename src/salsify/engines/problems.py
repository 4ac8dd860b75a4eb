"""The problems that trees, neighbours, SVMs and the like pose. Each default is that of R's usual engine."""

from attrs import frozen

from salsify.core.random import Seed


@frozen(kw_only=True)
class Learning:
    """What every such problem knows of the data.

    Attributes:
        n_classes: The number of classes, or 0 for a numeric outcome.
        n_levels: For each column, the number of levels if it holds a factor's codes from 0, and otherwise 0.
        ordered: The columns that hold the codes of an ordered factor.
        seed: An engine receives a whole number, or None if the model has no seed.
    """

    n_classes: int = 0
    n_levels: tuple[int, ...] = ()
    ordered: tuple[int, ...] = ()
    seed: Seed = None


@frozen(kw_only=True)
class Cart(Learning):
    """A tree that is grown, and then pruned of splits that save less than `cost_complexity` of the root's error."""

    cost_complexity: float = 0.01
    tree_depth: int = 30
    min_n: int = 20


@frozen(kw_only=True)
class Bagging(Cart):
    cost_complexity: float = 0.0
    min_n: int = 2
    class_cost: float = 1.0
    times: int = 11


@frozen(kw_only=True)
class Forest(Learning):
    """With None, `mtry` is the square root of the number of predictors, and `min_n` is 5, or 10 for classes."""

    mtry: int | None = None
    trees: int = 500
    min_n: int | None = None


@frozen(kw_only=True)
class Boosting(Learning):
    mtry: int | None = None
    trees: int = 15
    min_n: int = 1
    tree_depth: int = 6
    learn_rate: float = 0.3
    loss_reduction: float = 0.0
    sample_size: float = 1.0
    stop_iter: int | None = None
    validation: float = 0.0


@frozen(kw_only=True)
class Neighbors(Learning):
    neighbors: int = 5
    weight_func: str = "optimal"
    dist_power: float = 2.0


@frozen(kw_only=True)
class Svm(Learning):
    """Its columns and a numeric outcome come scaled, unless `scaled` is off. `rbf_sigma` is settled from the data."""

    kernel: str
    cost: float = 1.0
    margin: float = 0.1
    rbf_sigma: float | None = None
    degree: int = 1
    scale_factor: float = 1.0
    scaled: bool = True


@frozen(kw_only=True)
class NaiveBayes(Learning):
    smoothness: float = 1.0
    Laplace: float = 0.0
    usekernel: bool = True


@frozen(kw_only=True)
class Discriminant(Learning):
    quadratic: bool
    penalty: float = 0.0
    regularization_method: str | None = None


@frozen(kw_only=True)
class Baseline(Learning):
    """The mean, or the share of each class."""
