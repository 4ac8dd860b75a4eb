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
from salsify.core.verbs import no_such_function
from salsify.data.selectors import Selection, all_of, any_of, contains, ends_with, everything, matches, starts_with
from salsify.data.weights import frequency_weights, importance_weights
from salsify.design.design import Design
from salsify.effects.means import MarginalMeans
from salsify.engines.registry import register_engine
from salsify.formula.model_matrix import model_matrix
from salsify.glm.problem import Glm, LinearFit
from salsify.hyperparameters.catalogue import (
    Laplace,
    activation,
    adjust_deg_free,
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
    ordinal_link,
    over_ratio,
    penalty,
    prod_degree,
    prune_method,
    rate_schedule,
    rbf_sigma,
    sample_prop,
    scale_factor,
    select_features,
    smoothness,
    spline_degree,
    stop_iter,
    surv_dist,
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
from salsify.interop.as_sklearn import as_sklearn
from salsify.mixed.answer import MixedFit
from salsify.mixed.problem import MixedGlm
from salsify.models.additive.specs import gen_additive_mod
from salsify.models.firth import specs as _firth_specs  # noqa: F401
from salsify.models.learners.any_estimator import sklearn_model
from salsify.models.learners.classic import discrim_linear, discrim_quad, naive_Bayes, nearest_neighbor, null_model
from salsify.models.learners.mars import mars
from salsify.models.learners.svm import svm_linear, svm_poly, svm_rbf
from salsify.models.learners.trees import bag_tree, boost_tree, decision_tree, rand_forest
from salsify.models.mixed import specs as _mixed_specs  # noqa: F401
from salsify.models.networks.specs import mlp, train_nn
from salsify.models.ordinal.specs import ordinal_reg
from salsify.models.quantile import specs as _quantile_specs  # noqa: F401
from salsify.models.regression.specs import linear_reg, logistic_reg, multinom_reg, poisson_reg
from salsify.models.spec import ModelFit, ModelSpec, show_engines
from salsify.models.survival.kaplan_meier import survfit
from salsify.models.survival.log_rank import survdiff
from salsify.models.survival.specs import proportional_hazards, survival_reg
from salsify.models.zero_counts import specs as _zero_count_specs  # noqa: F401
from salsify.nn.architecture import act_funs, nn_arch
from salsify.nn.problem import Network, NetworkFit
from salsify.postprocessing.calibration import cal_plot_breaks
from salsify.quantile.metrics import pinball_loss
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
from salsify.reports.model_tables.table import ModelTable, model_table
from salsify.resampling.grouped import (
    group_bootstraps,
    group_initial_split,
    group_initial_validation_split,
    group_mc_cv,
    group_vfold_cv,
)
from salsify.resampling.nested import nested_cv
from salsify.resampling.ordered import (
    initial_time_split,
    make_splits,
    manual_rset,
    rolling_origin,
    sliding_period,
    sliding_window,
)
from salsify.resampling.permutations import permutations
from salsify.resampling.random import (
    bootstraps,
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
    detection_prevalence,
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
from salsify.scoring.fairness import demographic_parity, equal_opportunity, equalized_odds
from salsify.scoring.kinds import class_metric, numeric_metric, probability_metric
from salsify.scoring.numeric import ccc, huber_loss, mae, mape, mase, poisson_log_loss, rmse, rsq, rsq_trad, smape
from salsify.scoring.plots import autoplot, coord_obs_pred
from salsify.scoring.probabilities import average_precision, brier_class, mn_log_loss, pr_auc, roc_auc
from salsify.scoring.sets import metric_set, metric_tweak, metrics
from salsify.scoring.vectors import (
    accuracy_vec,
    average_precision_vec,
    bal_accuracy_vec,
    brier_class_vec,
    ccc_vec,
    detection_prevalence_vec,
    f_meas_vec,
    huber_loss_vec,
    j_index_vec,
    kap_vec,
    mae_vec,
    mape_vec,
    mase_vec,
    mcc_vec,
    mn_log_loss_vec,
    npv_vec,
    poisson_log_loss_vec,
    ppv_vec,
    pr_auc_vec,
    precision_vec,
    recall_vec,
    rmse_vec,
    roc_auc_vec,
    rsq_trad_vec,
    rsq_vec,
    sens_vec,
    sensitivity_vec,
    smape_vec,
    spec_vec,
    specificity_vec,
)
from salsify.storage.errors import StorageError
from salsify.storage.files import load_fit, save_fit
from salsify.survival.metrics import (
    brier_survival,
    brier_survival_integrated,
    concordance_survival,
    roc_auc_survival,
    roc_curve_survival,
)
from salsify.tuning.annealing import tune_sim_anneal
from salsify.tuning.bayes import exp_improve, tune_bayes
from salsify.tuning.grid import finalize_model, finalize_recipe, finalize_workflow, fit_resamples, tune_grid
from salsify.tuning.intervals import int_bca, int_pctl, int_t, reg_intervals
from salsify.tuning.last_fit import last_fit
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
            raise no_such_function(name, globals().values())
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
    "MarginalMeans",
    "MissingRowsWarning",
    "MixedFit",
    "MixedGlm",
    "ModelFit",
    "ModelSpec",
    "ModelTable",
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
    "accuracy_vec",
    "act_funs",
    "activation",
    "add_rowindex",
    "adjust_deg_free",
    "all_nominal",
    "all_nominal_predictors",
    "all_numeric",
    "all_numeric_predictors",
    "all_of",
    "all_outcomes",
    "all_predictors",
    "any_of",
    "as_sklearn",
    "as_workflow_set",
    "autoplot",
    "average_precision",
    "average_precision_vec",
    "bag_tree",
    "bal_accuracy",
    "bal_accuracy_vec",
    "batch_size",
    "boost_tree",
    "bootstraps",
    "brier_class",
    "brier_class_vec",
    "brier_survival",
    "brier_survival_integrated",
    "cal_plot_breaks",
    "ccc",
    "ccc_vec",
    "class_cost",
    "class_metric",
    "compare_engines",
    "concordance_survival",
    "conf_mat",
    "contains",
    "coord_obs_pred",
    "cost",
    "cost_complexity",
    "decision_tree",
    "deg_free",
    "degree",
    "degree_int",
    "demographic_parity",
    "desc",
    "detection_prevalence",
    "detection_prevalence_vec",
    "discrim_linear",
    "discrim_quad",
    "dist_power",
    "dropout",
    "ends_with",
    "epochs",
    "equal_opportunity",
    "equalized_odds",
    "everything",
    "exp_improve",
    "f_meas",
    "f_meas_vec",
    "finalize_model",
    "finalize_recipe",
    "finalize_workflow",
    "fit_resamples",
    "freq_cut",
    "frequency_weights",
    "gain_curve",
    "gen_additive_mod",
    "grid_random",
    "grid_regular",
    "grid_space_filling",
    "group_bootstraps",
    "group_initial_split",
    "group_initial_validation_split",
    "group_mc_cv",
    "group_vfold_cv",
    "has_role",
    "has_type",
    "hidden_units",
    "huber_loss",
    "huber_loss_vec",
    "importance_weights",
    "initial_split",
    "initial_time_split",
    "initial_validation_split",
    "int_bca",
    "int_pctl",
    "int_t",
    "j_index",
    "j_index_vec",
    "kap",
    "kap_vec",
    "last_fit",
    "learn_rate",
    "lift_curve",
    "linear_reg",
    "load_fit",
    "logistic_reg",
    "loo_cv",
    "loss_reduction",
    "mae",
    "mae_vec",
    "make_splits",
    "manual_rset",
    "mape",
    "mape_vec",
    "mars",
    "mase",
    "mase_vec",
    "matches",
    "mc_cv",
    "mcc",
    "mcc_vec",
    "metric_set",
    "metric_tweak",
    "metrics",
    "min_n",
    "min_unique",
    "mixture",
    "mlp",
    "mn_log_loss",
    "mn_log_loss_vec",
    "model_matrix",
    "model_table",
    "momentum",
    "mtry",
    "multinom_reg",
    "naive_Bayes",
    "nearest_neighbor",
    "neighbors",
    "nested_cv",
    "nn_arch",
    "npv",
    "npv_vec",
    "null_model",
    "num_breaks",
    "num_comp",
    "num_terms",
    "numeric_metric",
    "optimizer",
    "ordinal_link",
    "ordinal_reg",
    "over_ratio",
    "parameters",
    "penalty",
    "permutations",
    "pinball_loss",
    "plot_race",
    "poisson_log_loss",
    "poisson_log_loss_vec",
    "poisson_reg",
    "ppv",
    "ppv_vec",
    "pr_auc",
    "pr_auc_vec",
    "pr_curve",
    "precision",
    "precision_vec",
    "probability_metric",
    "prod_degree",
    "proportional_hazards",
    "prune_method",
    "r_stream",
    "rand_forest",
    "rate_schedule",
    "rbf_sigma",
    "recall",
    "recall_vec",
    "recipe",
    "reg_intervals",
    "register_engine",
    "rmse",
    "rmse_vec",
    "roc_auc",
    "roc_auc_survival",
    "roc_auc_vec",
    "roc_curve",
    "roc_curve_survival",
    "rolling_origin",
    "rsq",
    "rsq_trad",
    "rsq_trad_vec",
    "rsq_vec",
    "sample_prop",
    "save_fit",
    "scale_factor",
    "select_features",
    "sens",
    "sens_vec",
    "sensitivity",
    "sensitivity_vec",
    "show_engines",
    "sklearn_model",
    "sliding_period",
    "sliding_window",
    "smape",
    "smape_vec",
    "smoothness",
    "spec",
    "spec_vec",
    "specificity",
    "specificity_vec",
    "spline_degree",
    "starts_with",
    "step",
    "stop_iter",
    "surv_dist",
    "survdiff",
    "survfit",
    "survival_reg",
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
    "tune_sim_anneal",
    "under_ratio",
    "unique_cut",
    "validation_set",
    "vfold_cv",
    "weight_func",
    "workflow",
    "workflow_set",
    "workflow_variables",
]
