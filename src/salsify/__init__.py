"""tidymodels for Python: R's numbers, and one answer on every engine."""

from typing import TYPE_CHECKING

from salsify.core.design import Design
from salsify.core.errors import (
    ArgumentError,
    ColumnError,
    ConvergenceWarning,
    DataError,
    EngineError,
    FormulaError,
    MissingRowsWarning,
    NewLevelWarning,
    SalsifyError,
    SalsifyWarning,
    SeparationWarning,
    TrainingError,
    UndefinedMetricWarning,
    WorkflowError,
)
from salsify.core.selectors import all_of, any_of, contains, ends_with, everything, matches, starts_with
from salsify.engines.registry import register_engine
from salsify.formula.model_matrix import model_matrix
from salsify.glm.problem import Glm, LinearFit
from salsify.models.fitted import ModelFit
from salsify.models.networks.specs import mlp, train_nn
from salsify.models.regression.specs import linear_reg, logistic_reg, multinom_reg, poisson_reg
from salsify.models.spec import ModelSpec, show_engines
from salsify.nn.architecture import act_funs, nn_arch
from salsify.nn.problem import Network, NetworkFit
from salsify.scoring.classes import accuracy, kap
from salsify.scoring.kinds import class_metric, numeric_metric, probability_metric
from salsify.scoring.numeric import mae, rmse, rsq
from salsify.scoring.probabilities import mn_log_loss, roc_auc
from salsify.scoring.sets import metric_set, metrics
from salsify.workflows.variables import workflow_variables
from salsify.workflows.workflow import Workflow, WorkflowFit, workflow

if TYPE_CHECKING:
    from salsify.nn.bayes import BayesLinear
else:

    def __getattr__(name: str) -> object:
        """`BayesLinear` is a torch module, so naming it is what imports torch."""
        if name != "BayesLinear":
            raise AttributeError(f"module 'salsify' has no attribute {name!r}")
        from salsify.nn.bayes import BayesLinear

        return BayesLinear


__all__ = [
    "ArgumentError",
    "BayesLinear",
    "ColumnError",
    "ConvergenceWarning",
    "DataError",
    "Design",
    "EngineError",
    "FormulaError",
    "Glm",
    "LinearFit",
    "MissingRowsWarning",
    "ModelFit",
    "ModelSpec",
    "Network",
    "NetworkFit",
    "NewLevelWarning",
    "SalsifyError",
    "SalsifyWarning",
    "SeparationWarning",
    "TrainingError",
    "UndefinedMetricWarning",
    "Workflow",
    "WorkflowError",
    "WorkflowFit",
    "accuracy",
    "act_funs",
    "all_of",
    "any_of",
    "class_metric",
    "contains",
    "ends_with",
    "everything",
    "kap",
    "linear_reg",
    "logistic_reg",
    "mae",
    "matches",
    "metric_set",
    "metrics",
    "mlp",
    "mn_log_loss",
    "model_matrix",
    "multinom_reg",
    "nn_arch",
    "numeric_metric",
    "poisson_reg",
    "probability_metric",
    "register_engine",
    "rmse",
    "roc_auc",
    "rsq",
    "show_engines",
    "starts_with",
    "train_nn",
    "workflow",
    "workflow_variables",
]
