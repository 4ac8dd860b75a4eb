"""tidymodels for Python: R's numbers, and one answer on every engine."""

from typing import TYPE_CHECKING

from salsify.core.errors import (
    ArgumentError,
    ColumnError,
    ConvergenceWarning,
    DataError,
    EdgeWarning,
    EngineError,
    FormulaError,
    IncompleteWarning,
    MissingRowsWarning,
    NewLevelWarning,
    SalsifyError,
    SalsifyWarning,
    SeparationWarning,
    StageError,
    TrainingError,
    UndefinedMetricWarning,
    WorkflowError,
)
from salsify.core.random import r_stream
from salsify.data.selectors import Selection, all_of, any_of, contains, ends_with, everything, matches, starts_with
from salsify.design.design import Design
from salsify.engines.registry import register_engine
from salsify.formula.model_matrix import model_matrix
from salsify.glm.problem import Glm, LinearFit
from salsify.hyperparameters.catalogue import (
    Laplace,
    activation,
    batch_size,
    class_cost,
    cost,
    cost_complexity,
    deg_free,
    degree,
    degree_int,
    dist_power,
    dropout,
    epochs,
    freq_cut,
    hidden_units,
    learn_rate,
    loss_reduction,
    min_n,
    min_unique,
    mixture,
    momentum,
    mtry,
    neighbors,
    num_breaks,
    num_comp,
    num_terms,
    optimizer,
    over_ratio,
    penalty,
    rate_schedule,
    rbf_sigma,
    sample_prop,
    scale_factor,
    smoothness,
    spline_degree,
    stop_iter,
    svm_margin,
    threshold,
    tree_depth,
    trees,
    trim_amount,
    under_ratio,
    unique_cut,
    weight_func,
)
from salsify.hyperparameters.grids import grid_random, grid_regular, grid_space_filling
from salsify.hyperparameters.marks import tune
from salsify.hyperparameters.parameters import Parameter, ParameterSet, parameters
from salsify.models.learners.classic import discrim_linear, discrim_quad, naive_Bayes, nearest_neighbor, null_model
from salsify.models.learners.svm import svm_linear, svm_poly, svm_rbf
from salsify.models.learners.trees import bag_tree, boost_tree, decision_tree, rand_forest
from salsify.models.networks.specs import mlp, train_nn
from salsify.models.regression.specs import linear_reg, logistic_reg, multinom_reg, poisson_reg
from salsify.models.spec import ModelFit, ModelSpec, show_engines
from salsify.nn.architecture import act_funs, nn_arch
from salsify.nn.problem import Network, NetworkFit
from salsify.postprocessing.calibration import cal_plot_breaks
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
from salsify.reports.comparison import EngineComparison, compare_engines
from salsify.resampling.ordered import (
    initial_time_split,
    make_splits,
    manual_rset,
    rolling_origin,
    sliding_period,
    sliding_window,
)
from salsify.resampling.random import (
    bootstraps,
    group_vfold_cv,
    initial_split,
    initial_validation_split,
    loo_cv,
    mc_cv,
    validation_set,
    vfold_cv,
)
from salsify.resampling.row_index import add_rowindex
from salsify.resampling.splits import Resamples, Split, ValidationSplit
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
from salsify.scoring.plots import autoplot, coord_obs_pred
from salsify.scoring.probabilities import average_precision, brier_class, mn_log_loss, pr_auc, roc_auc
from salsify.scoring.sets import metric_set, metrics
from salsify.storage.errors import StorageError
from salsify.storage.files import load_fit, save_fit
from salsify.tuning.bayes import exp_improve, tune_bayes
from salsify.tuning.grid import finalize_model, finalize_recipe, finalize_workflow, fit_resamples, last_fit, tune_grid
from salsify.tuning.intervals import int_pctl, reg_intervals
from salsify.tuning.race_plot import plot_race
from salsify.tuning.racing import tune_race_anova
from salsify.tuning.results import TuneResults
from salsify.tuning.selection import desc
from salsify.tuning.sets import WorkflowSet, as_workflow_set, workflow_set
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
    "EdgeWarning",
    "EngineComparison",
    "EngineError",
    "FormulaError",
    "Glm",
    "IncompleteWarning",
    "Laplace",
    "LinearFit",
    "MissingRowsWarning",
    "ModelFit",
    "ModelSpec",
    "Network",
    "NetworkFit",
    "NewLevelWarning",
    "Parameter",
    "ParameterSet",
    "PreparedRecipe",
    "Recipe",
    "Resamples",
    "SalsifyError",
    "SalsifyWarning",
    "Selection",
    "SeparationWarning",
    "Split",
    "StageError",
    "StepOptions",
    "StorageError",
    "Training",
    "TrainingError",
    "TuneResults",
    "UndefinedMetricWarning",
    "ValidationSplit",
    "Workflow",
    "WorkflowError",
    "WorkflowFit",
    "WorkflowSet",
    "accuracy",
    "act_funs",
    "activation",
    "add_rowindex",
    "all_nominal",
    "all_nominal_predictors",
    "all_numeric",
    "all_numeric_predictors",
    "all_of",
    "all_outcomes",
    "all_predictors",
    "any_of",
    "as_workflow_set",
    "autoplot",
    "average_precision",
    "bag_tree",
    "bal_accuracy",
    "batch_size",
    "boost_tree",
    "bootstraps",
    "brier_class",
    "cal_plot_breaks",
    "ccc",
    "class_cost",
    "class_metric",
    "compare_engines",
    "conf_mat",
    "contains",
    "coord_obs_pred",
    "cost",
    "cost_complexity",
    "decision_tree",
    "deg_free",
    "degree",
    "degree_int",
    "desc",
    "discrim_linear",
    "discrim_quad",
    "dist_power",
    "dropout",
    "ends_with",
    "epochs",
    "everything",
    "exp_improve",
    "f_meas",
    "finalize_model",
    "finalize_recipe",
    "finalize_workflow",
    "fit_resamples",
    "freq_cut",
    "gain_curve",
    "grid_random",
    "grid_regular",
    "grid_space_filling",
    "group_vfold_cv",
    "has_role",
    "has_type",
    "hidden_units",
    "huber_loss",
    "initial_split",
    "initial_time_split",
    "initial_validation_split",
    "int_pctl",
    "j_index",
    "kap",
    "last_fit",
    "learn_rate",
    "lift_curve",
    "linear_reg",
    "load_fit",
    "logistic_reg",
    "loo_cv",
    "loss_reduction",
    "mae",
    "make_splits",
    "manual_rset",
    "mape",
    "mase",
    "matches",
    "mc_cv",
    "mcc",
    "metric_set",
    "metrics",
    "min_n",
    "min_unique",
    "mixture",
    "mlp",
    "mn_log_loss",
    "model_matrix",
    "momentum",
    "mtry",
    "multinom_reg",
    "naive_Bayes",
    "nearest_neighbor",
    "neighbors",
    "nn_arch",
    "npv",
    "null_model",
    "num_breaks",
    "num_comp",
    "num_terms",
    "numeric_metric",
    "optimizer",
    "over_ratio",
    "parameters",
    "penalty",
    "plot_race",
    "poisson_log_loss",
    "poisson_reg",
    "ppv",
    "pr_auc",
    "pr_curve",
    "precision",
    "probability_metric",
    "r_stream",
    "rand_forest",
    "rate_schedule",
    "rbf_sigma",
    "recall",
    "recipe",
    "reg_intervals",
    "register_engine",
    "rmse",
    "roc_auc",
    "roc_curve",
    "rolling_origin",
    "rsq",
    "rsq_trad",
    "sample_prop",
    "save_fit",
    "scale_factor",
    "sens",
    "sensitivity",
    "show_engines",
    "sliding_period",
    "sliding_window",
    "smape",
    "smoothness",
    "spec",
    "specificity",
    "spline_degree",
    "starts_with",
    "step",
    "stop_iter",
    "svm_linear",
    "svm_margin",
    "svm_poly",
    "svm_rbf",
    "threshold",
    "train_nn",
    "tree_depth",
    "trees",
    "trim_amount",
    "tune",
    "tune_bayes",
    "tune_grid",
    "tune_race_anova",
    "under_ratio",
    "unique_cut",
    "validation_set",
    "vfold_cv",
    "weight_func",
    "workflow",
    "workflow_set",
    "workflow_variables",
]
