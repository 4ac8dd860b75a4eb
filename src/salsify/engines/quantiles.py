"""The problems that boosted trees and networks pose for quantiles, and the engines of all that predict quantiles."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import field, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, counted, listing
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.problems import Boosting
from salsify.engines.registry import FEATURES, Engine, find_engine, register_engine
from salsify.nn.problem import Network
from salsify.quantile.problem import LinearQuantiles, pinball

if TYPE_CHECKING:
    from torch import Tensor

_NAMES_OF_THE_LOSS = ("loss", "objective", "objective_type", "application", "app")


@frozen(kw_only=True)
class QuantileBoosting(Boosting):
    """Boosting of the pinball loss. The answer has a column for each level."""

    quantile_levels: tuple[float, ...] = ()


@frozen(eq=False)
class FittedByLevel(Learnt):
    """A booster for each level."""

    levels: tuple[float, ...]
    fits: tuple[Learnt, ...]

    def predict(self, design: Design) -> Answer:
        return Answer(np.column_stack([fit.predict(design).values for fit in self.fits]))

    def engine_object(self, labels: Labels) -> dict[float, object]:
        return {level: fit.engine_object(labels) for level, fit in zip(self.levels, self.fits, strict=True)}

    def importance(self) -> Floats | None:
        known = [values for fit in self.fits if (values := fit.importance()) is not None]
        return np.mean(known, axis=0) if known else None

    def report(self) -> str:
        reports = (f"Quantile {level:g}: {fit.report()}" for level, fit in zip(self.levels, self.fits, strict=True))
        return "\n".join(reports)


@frozen
class BoostingByLevel:
    """One of the engines of `Boosting`, which is run once for each level.

    Attributes:
        name: The engine's.
        loss: Its argument that chooses the loss, with its name for the pinball loss.
        level: Its argument for the level.
    """

    name: str
    loss: tuple[str, str]
    level: str

    @property
    def engine(self) -> Engine:
        return find_engine(self.name, Boosting, "boost_tree()")

    def _arguments(self, given: Mapping[str, Any], level: float) -> dict[str, Any]:
        if taken := [name for name in given if name in (*_NAMES_OF_THE_LOSS, self.level)]:
            raise ArgumentError(f"For quantile regression, the mode sets {listing(taken)}.", "Leave that out.")
        return {**given, self.loss[0]: self.loss[1], self.level: level}

    def fit(self, design: Design, problem: QuantileBoosting, **given: Any) -> FittedByLevel:
        return self.fit_many(design, [problem], **given)[0]

    def fit_many(self, design: Design, problems: Sequence[QuantileBoosting], **given: Any) -> list[FittedByLevel]:
        """Problems that are fitted together have the same levels."""
        levels = problems[0].quantile_levels
        by_level = [self.engine.fit_all(design, problems, self._arguments(given, level)) for level in levels]
        return [FittedByLevel(levels, fits) for fits in zip(*by_level, strict=True)]

    def describe(self, problem: QuantileBoosting, **given: Any) -> str:
        calls = (self.engine.describe(problem, self._arguments(given, level)) for level in problem.quantile_levels)
        return "\n".join(calls)


@frozen
class PinballLoss:
    """Each row's mean over the levels, for a network with an output for each."""

    levels: tuple[float, ...]

    def __call__(self, output: "Tensor", target: "Tensor") -> "Tensor":
        losses: Tensor = pinball(target - output, output.new_tensor(self.levels))
        return losses.mean(-1)


@frozen
class QuantileNetwork(Network):
    """A network with an output for each level. Standardising the outcome changes none of its quantiles."""

    loss: PinballLoss = field(kw_only=True)

    @property
    def n_outputs(self) -> int:
        return len(self.loss.levels)

    @property
    def quantile_levels(self) -> tuple[float, ...]:
        return self.loss.levels

    @property
    def loss_name(self) -> str:
        return f"the pinball loss of {counted(self.n_outputs, 'quantile')}"

    @property
    def has_own_loss(self) -> bool:
        return False


register_engine(
    "torch",
    LinearQuantiles,
    fit="salsify.engines.torch.quantiles:fit_quantiles",
    describe="salsify.engines.torch.quantiles:describe_quantiles",
    supports={"case_weights", "offset"},
)
register_engine(
    "statsmodels",
    LinearQuantiles,
    fit="salsify.engines.statsmodels.quantiles:fit_quantiles",
    describe="salsify.engines.statsmodels.quantiles:describe_quantiles",
    supports={"case_weights", "offset"},
)
register_engine(
    "sklearn",
    LinearQuantiles,
    fit="salsify.engines.sklearn.quantiles:fit_quantiles",
    describe="salsify.engines.sklearn.quantiles:describe_quantiles",
    supports={"case_weights", "offset"},
)
for _each in (
    BoostingByLevel("sklearn", ("loss", "quantile"), "quantile"),
    BoostingByLevel("xgboost", ("objective", "reg:quantileerror"), "quantile_alpha"),
    BoostingByLevel("lightgbm", ("objective", "quantile"), "alpha"),
):
    register_engine(
        _each.name,
        QuantileBoosting,
        fit=_each.fit,
        fit_many=_each.fit_many,
        describe=_each.describe,
        supports=_each.engine.supports,
    )
register_engine(
    "torch",
    QuantileNetwork,
    fit="salsify.engines.torch.network:fit_network",
    fit_many="salsify.engines.torch.network:fit_networks",
    describe="salsify.engines.torch.network:describe_network",
    supports=FEATURES.keys() - {"missing", "partitions"},
)
