"""dials' parameters, and which of them each argument is."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

from attrs import evolve

from salsify.core.arguments import check_choice, refuse, verb
from salsify.core.errors import ArgumentError
from salsify.hyperparameters.marks import Mark
from salsify.hyperparameters.parameters import Parameter, ParameterSet

_BASES = {"log10": 10, "log2": 2}
_USUAL: dict[str, Parameter] = {}


class Numeric(Protocol):
    def __call__(self, range: Sequence[float | None] | None = None, trans: str | None = ...) -> Parameter: ...


class Choice(Protocol):
    def __call__(self, values: Sequence[Any] | None = None) -> Parameter: ...


def _numeric(
    name: str, label: str, low: float, high: float | None, scale: str | None = None, *, whole: bool = False
) -> Numeric:
    usual = _USUAL[name] = Parameter(name, label, (low, high), _BASES.get(scale or ""), whole)

    def make(range: Sequence[float | None] | None = None, trans: str | None = scale) -> Parameter:
        if trans is not None:
            check_choice("trans", trans, _BASES)
        if trans != scale and range is None:
            raise refuse("range", range, "given, on the new scale")
        return evolve(usual, base=_BASES.get(trans or "")).within(range)

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f'{usual}. With a `trans` of "log10" or "log2", `range` is of exponents; with None, of values.'
    return verb(make)


def _choice(name: str, label: str, *usual_values: Any) -> Choice:
    usual = _USUAL[name] = Parameter(name, label, values=usual_values)

    def make(values: Sequence[Any] | None = None) -> Parameter:
        if values is not None and (not isinstance(values, list | tuple) or not values):
            raise refuse("values", values, "a list")
        return usual if values is None else evolve(usual, values=tuple(values))

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f"{usual}."
    return verb(make)


penalty = _numeric("penalty", "Amount of Regularization", -10, 0, "log10")
mixture = _numeric("mixture", "Proportion of Lasso Penalty", 0, 1)

hidden_units = _numeric("hidden_units", "# Hidden Units", 1, 10, whole=True)
epochs = _numeric("epochs", "# Epochs", 10, 1000, whole=True)
dropout = _numeric("dropout", "Dropout Rate", 0, 1)
adjust_deg_free = _numeric("adjust_deg_free", "Smoothness Adjustment", 0.25, 4)
select_features = _choice("select_features", "Select Features?", True, False)
ordinal_link = _choice("ordinal_link", "Ordinal Link", "logistic", "probit", "loglog", "cloglog", "cauchit")
learn_rate = _numeric("learn_rate", "Learning Rate", -10, -1, "log10")
batch_size = _numeric("batch_size", "Batch Size", 2, 7, "log2", whole=True)
momentum = _numeric("momentum", "Gradient Descent Momentum", 0, 1)
stop_iter = _numeric("stop_iter", "# Iterations Before Stopping", 3, 20, whole=True)
activation = _choice("activation", "Activation Function", "relu", "tanh", "elu", "gelu", "sigmoid", "softplus")
optimizer = _choice("optimizer", "Optimizer", "adam", "sgd")
rate_schedule = _choice("rate_schedule", "Learning Rate Scheduler", "none", "cosine", "step", "cyclic", "decay_time")

deg_free = _numeric("deg_free", "Degrees of Freedom", 1, 5, whole=True)
spline_degree = _numeric("spline_degree", "Spline Degrees of Freedom", 1, 10, whole=True)
degree = _numeric("degree", "Polynomial Degree", 1, 3)
degree_int = _numeric("degree_int", "Polynomial Degree", 1, 3, whole=True)
num_comp = _numeric("num_comp", "# Components", 1, None, whole=True)
num_terms = _numeric("num_terms", "# Model Terms", 1, None, whole=True)
threshold = _numeric("threshold", "Threshold", 0, 1)
neighbors = _numeric("neighbors", "# Nearest Neighbors", 1, 10, whole=True)
num_breaks = _numeric("num_breaks", "Number of Cut Points", 2, 10, whole=True)
min_unique = _numeric("min_unique", "Unique Value Threshold", 5, 15, whole=True)
freq_cut = _numeric("freq_cut", "Frequency Distribution Ratio", 5, 25)
unique_cut = _numeric("unique_cut", "% Unique Values", 0, 100)
over_ratio = _numeric("over_ratio", "Over-Sampling Ratio", 0.8, 1.2)
under_ratio = _numeric("under_ratio", "Under-Sampling Ratio", 0.8, 1.2)
trim_amount = _numeric("trim_amount", "Amount of Trimming", 0, 0.5)
window_size = _numeric("window_size", "Window Size", 3, 11, whole=True)
summary_stat = _choice(
    "summary_stat", "Rolling Summary Statistic", *("mean", "median", "sd", "var", "sum", "prod", "min", "max")
)
harmonic_frequency = _numeric("harmonic_frequency", "Harmonic Frequency", 0.01, 1)
min_dist = _numeric("min_dist", "Min Distance between Points", -4, 0, "log10")
initial_umap = _choice("initial_umap", "UMAP Initialization", "spectral", "random", "pca")
target_weight = _numeric("target_weight", "Proportion Supervised", 0, 1)

token = _choice(
    "token", "Token Unit", "words", "characters", "character_shingle", "lines", "ngrams", "regex", "word_stems"
)
num_tokens = _numeric("num_tokens", "Number of tokens", 1, 3, whole=True)
max_tokens = _numeric("max_tokens", "# Retained Tokens", 0, 1000, whole=True)
min_times = _numeric("min_times", "Minimum Token Frequency", 0, 1000, whole=True)
max_times = _numeric("max_times", "Maximum Token Frequency", 1, 100_000, whole=True)
weight = _numeric("weight", "Weight", -10, 0, "log10")
weight_scheme = _choice(
    "weight_scheme",
    "Term Frequency Weight Method",
    *("raw count", "binary", "term frequency", "log normalization", "double normalization"),
)
num_hash = _numeric("num_hash", "# Hash Features", 8, 12, "log2", whole=True)
signed_hash = _choice("signed_hash", "Signed Hash Value", True, False)

trees = _numeric("trees", "# Trees", 1, 2000, whole=True)
mtry = _numeric("mtry", "# Randomly Selected Predictors", 1, None, whole=True)
min_n = _numeric("min_n", "Minimal Node Size", 2, 40, whole=True)
tree_depth = _numeric("tree_depth", "Tree Depth", 1, 15, whole=True)
cost_complexity = _numeric("cost_complexity", "Cost-Complexity Parameter", -10, -1, "log10")
loss_reduction = _numeric("loss_reduction", "Minimum Loss Reduction", -10, 1.5, "log10")
sample_prop = _numeric("sample_prop", "Proportion Observations Sampled", 0.1, 1)
mtry_prop = _numeric("mtry_prop", "Proportion Randomly Selected Predictors", 0.1, 1)
penalty_L1 = _numeric("penalty_L1", "Amount of L1 Regularization", -10, 1, "log10")
penalty_L2 = _numeric("penalty_L2", "Amount of L2 Regularization", -10, 1, "log10")
scale_pos_weight = _numeric("scale_pos_weight", "Balance of Events and Non-Events", 0.8, 1.2)
class_cost = _numeric("class_cost", "Class Cost", 0, 5)

cost = _numeric("cost", "Cost", -10, 5, "log2")
rbf_sigma = _numeric("rbf_sigma", "Radial Basis Function sigma", -10, 0, "log10")
svm_margin = _numeric("svm_margin", "Insensitivity Margin", 0, 0.2)
scale_factor = _numeric("scale_factor", "Scale Factor", -10, -1, "log10")

surv_dist = _choice("surv_dist", "Distribution", "weibull", "exponential", "lognormal", "loglogistic")

dist_power = _numeric("dist_power", "Minkowski Distance Order", 1, 2)
weight_func = _choice(
    "weight_func",
    "Distance Weighting Function",
    *("rectangular", "triangular", "epanechnikov", "biweight", "triweight", "cos", "inv", "gaussian", "rank"),
)
prod_degree = _numeric("prod_degree", "Degree of Interaction", 1, 2, whole=True)
prune_method = _choice("prune_method", "Pruning Method", "backward", "none")
smoothness = _numeric("smoothness", "Kernel Smoothness", 0.5, 1.5)
Laplace = _numeric("Laplace", "Laplace Correction", 0, 3)

buffer = _numeric("buffer", "Half Width of the Equivocal Zone", 0, 0.5)
cal_method_class = _choice(
    "cal_method_class", "Calibration Method", "logistic", "beta", "isotonic", "isotonic_boot", "none"
)
cal_method_reg = _choice("cal_method_reg", "Calibration Method", "linear", "isotonic", "isotonic_boot", "none")

# Where an argument is not simply the parameter of its own name. An owner of "" is any model or step.
_SPECIAL: dict[tuple[str, str], Parameter] = {
    ("", "hidden_neurons"): hidden_units(),
    ("", "activations"): activation(),
    ("", "weight_decay"): penalty(),
    ("", "dropout"): dropout([0, 0.9]),
    ("", "learn_rate"): learn_rate([-3, -0.5]),
    ("", "mixture"): mixture([0.05, 1]),
    ("", "deg_free"): spline_degree([1, 15]),
    ("", "num_comp"): num_comp([1, 4]),
    ("", "trim"): trim_amount(),
    ("", "margin"): svm_margin(),
    ("", "class_cost"): class_cost([0.1, 5]),
    ("boost_tree", "sample_size"): sample_prop([0.5, 1]),
    **{("boost_tree", name): penalty_L1() for name in ("alpha", "reg_alpha")},
    **{("boost_tree", name): penalty_L2() for name in ("lambda", "lambda_", "reg_lambda")},
    **{("boost_tree", f"colsample_by{unit}"): mtry_prop() for unit in ("tree", "level", "node")},
    ("nearest_neighbor", "neighbors"): neighbors([1, 15]),
    ("mars", "num_terms"): num_terms([2, 5]),
    ("survival_reg", "dist"): surv_dist(),
    ("svm_poly", "degree"): degree_int(),
    ("mlp", "activation"): activation(["relu", "tanh", "sigmoid"]),
    ("adjust_equivocal_zone", "value"): buffer(),
    ("adjust_probability_calibration", "method"): cal_method_class(),
    ("adjust_numeric_calibration", "method"): cal_method_reg(),
    ("step_poly", "degree"): degree_int(),
    ("step_bs", "degree"): degree_int([1, 2]),
    ("step_other", "threshold"): threshold([0, 0.1]),
    ("step_impute_bag", "trees"): trees([5, 25]),
    ("step_spline_natural", "deg_free"): spline_degree([2, 15]),
    ("step_spline_b", "deg_free"): spline_degree([2, 15]),
    ("step_spline_b", "degree"): degree_int([1, 4]),
    ("step_impute_roll", "statistic"): summary_stat(),
    # A window has an odd size.
    ("step_impute_roll", "window"): Parameter("window_size", "Window Size", values=(3, 5, 7, 9, 11)),
    ("step_harmonic", "frequency"): harmonic_frequency(),
    ("step_isomap", "num_terms"): num_terms([1, 4]),
    ("step_isomap", "neighbors"): neighbors([20, 80]),
    ("step_umap", "neighbors"): neighbors([5, 200]),
    ("step_umap", "learn_rate"): learn_rate(),
    ("step_umap", "epochs"): epochs([100, 700]),
    ("step_umap", "initial"): initial_umap(),
    ("step_texthash", "signed"): signed_hash(),
    ("step_texthash", "num_terms"): num_hash(),
    ("step_dummy_hash", "signed"): signed_hash(),
    ("step_dummy_hash", "num_terms"): num_hash(),
}


def ranges_of_marks(marks: Sequence[Mark]) -> ParameterSet:
    """The usual range of each marked argument, where it has one."""
    ranges = {
        id: _SPECIAL.get((owner, name)) or _SPECIAL.get(("", name)) or _USUAL.get(name) for id, owner, name in marks
    }
    if len(ranges) < len(marks):
        repeated = Counter(mark.id for mark in marks).most_common(1)[0][0]
        raise ArgumentError(f"More than one tune() has the id {repeated!r}.", 'Give each its own, as in tune("north").')
    return ParameterSet(ranges)
