"""tidymodels for Python: R's numbers, and one answer on every engine."""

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
    UndefinedMetricWarning,
    WorkflowError,
)
from salsify.core.selectors import all_of, any_of, contains, ends_with, everything, matches, starts_with
from salsify.engines.registry import register_engine
from salsify.formula.model_matrix import model_matrix
from salsify.glm.problem import Glm, LinearFit
from salsify.models.fitted import ModelFit
from salsify.models.regression.specs import linear_reg, logistic_reg, multinom_reg, poisson_reg
from salsify.models.spec import ModelSpec, show_engines
from salsify.scoring.classes import accuracy, kap
from salsify.scoring.kinds import class_metric, numeric_metric, probability_metric
from salsify.scoring.numeric import mae, rmse, rsq
from salsify.scoring.probabilities import mn_log_loss, roc_auc
from salsify.scoring.sets import metric_set, metrics
from salsify.workflows.variables import workflow_variables
from salsify.workflows.workflow import Workflow, WorkflowFit, workflow

__all__ = [
    "ArgumentError",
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
    "NewLevelWarning",
    "SalsifyError",
    "SalsifyWarning",
    "SeparationWarning",
    "UndefinedMetricWarning",
    "Workflow",
    "WorkflowError",
    "WorkflowFit",
    "accuracy",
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
    "mn_log_loss",
    "model_matrix",
    "multinom_reg",
    "numeric_metric",
    "poisson_reg",
    "probability_metric",
    "register_engine",
    "rmse",
    "roc_auc",
    "rsq",
    "show_engines",
    "starts_with",
    "workflow",
    "workflow_variables",
]
