"""Boosted trees and networks by the pinball loss, and the registration of every model that has this mode."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import asdict, evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.engines.quantiles import PinballLoss, QuantileBoosting, QuantileNetwork
from salsify.engines.registry import Engine
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.learners.estimate import LearnerEstimate
from salsify.models.learners.trees import TreeModel
from salsify.models.model import VARIANTS, Trained
from salsify.models.networks.estimate import NetworkEstimate
from salsify.models.networks.specs import NetworkModel
from salsify.models.prediction import Prediction, Request
from salsify.models.quantile.linear import PredictsQuantiles, QuantileRegression
from salsify.models.quantile.outcome import QuantileOutcome
from salsify.models.variants import add_mode
from salsify.quantile.problem import MODE, read_levels


def _fields(instance: Any) -> dict[str, Any]:
    """To make an instance again as one of a subclass."""
    return asdict(instance, recurse=False)


@frozen(eq=False, repr=False, kw_only=True)
class BoostedQuantiles(LearnerEstimate):
    outcome: QuantileOutcome

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        values = LearnerEstimate.predict(self, rows, request).columns[".pred"]
        return Prediction(self.outcome.named(values.reshape(-1, len(self.outcome.quantile_levels)).T))


@frozen(eq=False, repr=False, kw_only=True)
class NetworkQuantiles(NetworkEstimate):
    """With Bayesian layers, a quantile is the mean of its draws."""

    outcome: QuantileOutcome

    @property
    def is_random(self) -> bool:
        return False

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ()

    def _named(self, name: str, rows: Floats) -> dict[str, Floats]:
        return self.outcome.named(rows)


@frozen
class QuantileBoostedTrees(PredictsQuantiles, TreeModel):
    def pose(self, mode: str, args: Mapping[str, Any]) -> QuantileBoosting:
        others = {name: value for name, value in args.items() if name != "quantile_levels"}
        problem: QuantileBoosting = TreeModel.pose(self, mode, others)
        return evolve(problem, quantile_levels=read_levels(args.get("quantile_levels")))

    def train(
        self, problems: Sequence[Any], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        trained = TreeModel.train(self, problems, prepared, engine, engine_args)
        return [(BoostedQuantiles(**_fields(estimate)), native) for estimate, native in trained]


@frozen
class QuantileNetworkModel(PredictsQuantiles, NetworkModel):
    def pose(self, mode: str, args: Mapping[str, Any]) -> QuantileNetwork:
        if args.get("loss") is not None:
            raise ArgumentError("For quantile regression the loss is the pinball loss.", "Leave out `loss`.")
        loss = PinballLoss(read_levels(args.get("quantile_levels")))
        settings: dict[str, Any] = _fields(NetworkModel.pose(self, mode, args)) | {"loss": loss}
        return QuantileNetwork(**settings)

    def train(
        self, problems: Sequence[Any], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        trained = NetworkModel.train(self, problems, prepared, engine, engine_args)
        return [(NetworkQuantiles(**_fields(estimate)), native) for estimate, native in trained]


VARIANTS[f"linear_reg, {MODE}"] = QuantileRegression()
add_mode(QuantileBoostedTrees, "boost_tree", MODE, QuantileBoosting)
add_mode(QuantileNetworkModel, "train_nn", MODE, QuantileNetwork)
add_mode(QuantileNetworkModel, "mlp", MODE, QuantileNetwork)
