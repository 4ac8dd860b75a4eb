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
from salsify.core.selectors import Selection, all_of, any_of, contains, ends_with, everything, matches, starts_with
from salsify.engines.registry import register_engine
from salsify.formula.model_matrix import model_matrix
from salsify.glm.problem import Glm, LinearFit
from salsify.models.fitted import ModelFit
from salsify.models.networks.specs import mlp, train_nn
from salsify.models.regression.specs import linear_reg, logistic_reg, multinom_reg, poisson_reg
from salsify.models.spec import ModelSpec, show_engines
from salsify.nn.architecture import act_funs, nn_arch
from salsify.nn.problem import Network, NetworkFit
from salsify.recipes.prepared import PreparedRecipe
from salsify.recipes.recipe import Recipe, recipe
from salsify.recipes.selectors import (
    all_nominal,
    all_nominal_predictors,
    all_numeric,
    all_numeric_predictors,
    all_outcomes,
    all_predictors,
    has_role,
    has_type,
)
from salsify.recipes.step import StepOptions, step
from salsify.recipes.training import Training
from salsify.scoring.classes import (
    accuracy,
    bal_accuracy,
    f_meas,
    j_index,
    kap,
    mcc,
    npv,
    ppv,
    precision,
    recall,
    sens,
    sensitivity,
    spec,
    specificity,
)
from salsify.scoring.confusion import ConfusionMatrix, conf_mat
from salsify.scoring.curves import gain_curve, lift_curve, pr_curve, roc_curve
from salsify.scoring.kinds import class_metric, numeric_metric, probability_metric
from salsify.scoring.numeric import ccc, huber_loss, mae, mape, mase, poisson_log_loss, rmse, rsq, rsq_trad, smape
from salsify.scoring.plots import autoplot
from salsify.scoring.probabilities import average_precision, brier_class, mn_log_loss, pr_auc, roc_auc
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
    "ConfusionMatrix",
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
    "PreparedRecipe",
    "Recipe",
    "SalsifyError",
    "SalsifyWarning",
    "Selection",
    "SeparationWarning",
    "StepOptions",
    "Training",
    "TrainingError",
    "UndefinedMetricWarning",
    "Workflow",
    "WorkflowError",
    "WorkflowFit",
    "accuracy",
    "act_funs",
    "all_nominal",
    "all_nominal_predictors",
    "all_numeric",
    "all_numeric_predictors",
    "all_of",
    "all_outcomes",
    "all_predictors",
    "any_of",
    "autoplot",
    "average_precision",
    "bal_accuracy",
    "brier_class",
    "ccc",
    "class_metric",
    "conf_mat",
    "contains",
    "ends_with",
    "everything",
    "f_meas",
    "gain_curve",
    "has_role",
    "has_type",
    "huber_loss",
    "j_index",
    "kap",
    "lift_curve",
    "linear_reg",
    "logistic_reg",
    "mae",
    "mape",
    "mase",
    "matches",
    "mcc",
    "metric_set",
    "metrics",
    "mlp",
    "mn_log_loss",
    "model_matrix",
    "multinom_reg",
    "nn_arch",
    "npv",
    "numeric_metric",
    "poisson_log_loss",
    "poisson_reg",
    "ppv",
    "pr_auc",
    "pr_curve",
    "precision",
    "probability_metric",
    "recall",
    "recipe",
    "register_engine",
    "rmse",
    "roc_auc",
    "roc_curve",
    "rsq",
    "rsq_trad",
    "sens",
    "sensitivity",
    "show_engines",
    "smape",
    "spec",
    "specificity",
    "starts_with",
    "step",
    "train_nn",
    "workflow",
    "workflow_variables",
]
