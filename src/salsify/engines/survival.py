"""The engines of the survival models, and the problems that boosted trees and networks pose for censored times."""

from attrs import frozen

from salsify.engines.problems import Boosting
from salsify.engines.registry import FEATURES, register_engine
from salsify.nn.problem import Network
from salsify.survival.problems import AcceleratedFailure, ProportionalHazards


@frozen(kw_only=True)
class CoxBoosting(Boosting):
    """Boosting of the log relative risk. The outcome is the rank of the time, negative where the row is censored."""


@frozen
class CoxNetwork(Network):
    """A network whose one output is the log relative risk, which has no units."""

    @property
    def has_own_loss(self) -> bool:
        return False

    @property
    def standardises_outcome(self) -> bool:
        return False


register_engine(
    "torch",
    ProportionalHazards,
    fit="salsify.engines.torch.survival:fit_cox",
    fit_many="salsify.engines.torch.survival:fit_cox_path",
    describe="salsify.engines.torch.survival:describe_cox",
    supports={"case_weights", "offset", "penalty", "lasso"},
)
register_engine(
    "statsmodels",
    ProportionalHazards,
    fit="salsify.engines.statsmodels.survival:fit_cox",
    describe="salsify.engines.statsmodels.survival:describe_cox",
    supports={"offset"},
)
register_engine(
    "torch",
    AcceleratedFailure,
    fit="salsify.engines.torch.survival:fit_parametric",
    describe="salsify.engines.torch.survival:describe_parametric",
    supports={"case_weights", "offset"},
)
register_engine(
    "xgboost",
    CoxBoosting,
    fit="salsify.engines.xgboost.survival:fit_cox_boosting",
    fit_many="salsify.engines.xgboost.survival:fit_many_cox_boosting",
    describe="salsify.engines.xgboost.survival:describe_cox_boosting",
    supports={"missing", "sample_size", "loss_reduction"},
)
register_engine(
    "torch",
    CoxNetwork,
    fit="salsify.engines.torch.network:fit_network",
    describe="salsify.engines.torch.network:describe_network",
    supports=FEATURES.keys() - {"missing", "partitions"},
)
