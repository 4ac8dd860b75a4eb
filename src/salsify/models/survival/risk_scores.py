"""Boosted trees and networks for censored times. Each learns a risk score, and gets a baseline hazard."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import asdict, evolve, field, frozen

from salsify.core.arrays import Floats, Mask
from salsify.core.errors import ArgumentError, EngineError, TrainingError
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.engines.survival import CoxBoosting, CoxNetwork
from salsify.formula.nodes import Node
from salsify.formula.specials import Special
from salsify.models.estimate import Estimate, Reprepare
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.learners.trees import TreeModel
from salsify.models.model import Trained
from salsify.models.networks.specs import NetworkModel
from salsify.models.outcomes.numbers import NumericOutcome
from salsify.models.prediction import Prediction, Request
from salsify.models.survival.baseline import RiskCurves
from salsify.models.survival.strata import strata_terms, training_times
from salsify.models.variants import add_mode
from salsify.survival.losses import network_targets, partial_likelihood
from salsify.survival.partial import PartialLikelihood
from salsify.survival.problems import MODE
from salsify.survival.risk_sets import RiskSets

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class RiskScoreEstimate(Estimate):
    """`scorer` predicts the log of a row's relative risk, as it would a numeric outcome."""

    options = ("eval_time",)

    scorer: Estimate
    curves: RiskCurves

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        return self.curves.predict(_scores(self.scorer, rows), rows, request)

    def lacks(self, verb: str) -> ArgumentError:
        return self.scorer.lacks(verb)

    def importance(self) -> dict[str, float] | None:
        return self.scorer.importance()

    def engine_object(self, native: object, names: Sequence[str]) -> object:
        return self.scorer.engine_object(native, names)

    def history(self) -> pd.DataFrame:
        return self.scorer.history()

    def glance(self) -> pd.DataFrame:
        return self.scorer.glance()

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        return self.scorer.autoplot(type, again)

    def __str__(self) -> str:
        return str(self.scorer)


def _scores(scorer: Estimate, rows: NewRows) -> Floats:
    return scorer.predict(rows, Request("numeric")).missing_in(rows.incomplete).columns[".pred"]


@frozen(eq=False, slots=False)
class TrainingRows(NewRows):
    """The rows of a fit, which are encoded already."""

    encoded: Design = field(kw_only=True)

    @property
    def design(self) -> Design:
        return self.encoded

    @property
    def incomplete(self) -> Mask | None:
        return None


def _with_curves(train: Callable[[Prepared], list[Trained]], prepared: Prepared, scoring: Design) -> list[Trained]:
    """Train on a design whose outcome is as the engine wants it, and estimate each fit's baseline hazard."""
    (times, strata), design = training_times(prepared), prepared.design
    partial = PartialLikelihood.of(RiskSets.of(times, design.weights), "efron")
    rows = TrainingRows(pd.DataFrame(), pd.RangeIndex(design.n_rows), prepared.encoder, encoded=scoring)
    trained: list[Trained] = []
    for scorer, native in train(evolve(prepared, design=scoring, outcome=NumericOutcome(prepared.outcome.name))):
        with np.errstate(all="ignore"):
            hazards = partial.at(_scores(scorer, rows))
        if not np.isfinite(hazards.log_likelihood):
            raise TrainingError(
                "The fitted risks differ too much to give survival curves.", "Lower learn_rate, or train for less long."
            )
        trained.append((RiskScoreEstimate(scorer, RiskCurves.of(hazards, times, strata)), native))
    return trained


@frozen
class CensoredBoosting(TreeModel):
    def specials(self, variable: Node) -> Sequence[Special]:
        return strata_terms(variable, refusing=self.name)

    def train(
        self, problems: Sequence[Any], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        """xgboost takes a positive time for an event and a negative one for a censoring. Only their order counts."""
        times = training_times(prepared)[0]
        if times.start is not None:
            raise EngineError(
                f"{self.name}() cannot fit the start-stop rows of {prepared.outcome.name}.",
                "Use proportional_hazards(), train_nn() or mlp().",
            )
        scoring = evolve(prepared.design, outcome=(times.ranked()[1] + 1.0) * np.where(times.event, 1, -1))
        return _with_curves(lambda own: TreeModel.train(self, problems, own, engine, engine_args), prepared, scoring)


@frozen
class CensoredNetwork(NetworkModel):
    def pose(self, mode: str, args: Mapping[str, Any]) -> CoxNetwork:
        if args.get("loss") is not None:
            raise ArgumentError("For censored regression the loss is the partial likelihood.", "Leave out `loss`.")
        network = NetworkModel.pose(self, mode, args)
        if network.options.batch_size == 1:
            raise ArgumentError("The partial likelihood compares the rows of a batch.", "Raise batch_size from 1.")
        return CoxNetwork(**asdict(evolve(network, loss=partial_likelihood), recurse=False))

    def specials(self, variable: Node) -> Sequence[Special]:
        return strata_terms(variable)

    def train(
        self, problems: Sequence[Any], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        """The case weights go among the targets, since they enter every risk set and not one row's loss."""
        targets = network_targets(training_times(prepared)[0], prepared.design.weights)
        scoring = evolve(prepared.design, outcome=targets, weights=None)
        return _with_curves(lambda own: NetworkModel.train(self, problems, own, engine, engine_args), prepared, scoring)


add_mode(CensoredBoosting, "boost_tree", MODE, CoxBoosting)
add_mode(CensoredNetwork, "train_nn", MODE, CoxNetwork)
add_mode(CensoredNetwork, "mlp", MODE, CoxNetwork)
