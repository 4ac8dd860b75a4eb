"""R's engine names. Each selects the engine that follows that package, with the arguments that it implies."""

import re
from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

from salsify.core.arguments import check_names, refuse
from salsify.core.errors import ArgumentError, EngineError, FormulaError, listing
from salsify.engines.registry import engines_for
from salsify.formula.terms import Terms
from salsify.models.mixed.terms import is_random
from salsify.models.model import models_named


@frozen
class Package:
    """An R package as an engine.

    Attributes:
        engine: Ours that follows it.
        models: Those that it fits.
        arguments: Its own that we take, each with our name for it.
        implied: Engine arguments that come with it.
        defaults: Its values for main arguments that are not given.
        met: Arguments that ask for what we do anyway, each with the values that do, or None for any.
        lacks: Main arguments that it has not, or that mean something else in it.
        needs: Main arguments that it cannot do without.
        advice: Its arguments that are given in another way here, each with that way.
        is_mixed: Whether its formula must have a random term.
    """

    engine: str
    models: tuple[str, ...]
    arguments: Mapping[str, str] = field(factory=dict)
    implied: Mapping[str, Any] = field(factory=dict)
    defaults: Mapping[str, Any] = field(factory=dict)
    met: Mapping[str, tuple[Any, ...] | None] = field(factory=dict)
    lacks: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    advice: Mapping[str, str] = field(factory=dict)
    is_mixed: bool = False


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_GLMS = ("linear_reg", "logistic_reg", "poisson_reg")
_FAMILY = _same("family", "link")
_ZEROS = {"dist": "family", "link": "link"}
_PENALTY = ("penalty", "mixture")
_TRAINING = _same("batch_size", "optimizer", "rate_schedule", "validation", "stop_iter", "mixture", "device", "verbose")

PACKAGES = {
    "lm": Package("torch", ("linear_reg",), lacks=_PENALTY),
    "glm": Package("torch", _GLMS, _FAMILY, lacks=_PENALTY),
    "glmnet": Package(
        "torch",
        (*_GLMS, "multinom_reg", "proportional_hazards"),
        _FAMILY | _same("penalty_factor") | {"cox_ties": "ties"},
        met={"standardize": (True,), "intercept": (True,)},
        needs=("penalty",),
        advice={
            **dict.fromkeys(("lambda", "lambda_"), "It is the model's `penalty`."),
            "alpha": "It is the model's `mixture`.",
            **dict.fromkeys(("path_values", "nlambda"), "Leave it out: the model is solved at its `penalty` exactly."),
        },
    ),
    "nnet": Package(
        "torch",
        ("multinom_reg", "mlp", "bag_mlp"),
        _same("times"),
        defaults={"activation": "sigmoid", "hidden_units": 5},
        met={"trace": (False, 0), "MaxNWts": None},
    ),
    "brulee": Package("torch", ("linear_reg", "logistic_reg", "multinom_reg", "mlp"), _TRAINING),
    "lmer": Package("torch", ("linear_reg",), _same("REML"), lacks=_PENALTY, is_mixed=True),
    "glmer": Package("torch", _GLMS, _FAMILY | _same("nAGQ"), lacks=_PENALTY, is_mixed=True),
    "mgcv": Package(
        "torch",
        ("gen_additive_mod",),
        _FAMILY | _same("method", "knots"),
        advice={"select": "It is the model's `select_features`.", "gamma": "It is the model's `adjust_deg_free`."},
    ),
    "survival": Package(
        "torch",
        ("proportional_hazards", "survival_reg"),
        _same("ties") | {"method": "ties"},
        met=dict.fromkeys(("x", "y", "model")),
        lacks=_PENALTY,
        advice={"robust": 'Use tidy(vcov="HC0").', **dict.fromkeys(("cluster", "id"), 'Use tidy(cluster="id").')},
    ),
    "polr": Package(
        "torch", ("ordinal_reg",), met={"Hess": None}, advice={"method": "It is the model's `ordinal_link`."}
    ),
    "quantreg": Package(
        "torch",
        ("linear_reg",),
        lacks=_PENALTY,
        needs=("quantile_levels",),
        advice={"tau": 'Use set_mode("quantile regression", quantile_levels=[...]).'},
    ),
    "zeroinfl": Package("torch", ("poisson_reg",), _ZEROS, {"zeros": "inflated"}, lacks=_PENALTY),
    "hurdle": Package("torch", ("poisson_reg",), _ZEROS, {"zeros": "hurdle"}, lacks=_PENALTY),
    "rpart": Package(
        "sklearn",
        ("decision_tree", "bag_tree"),
        _same("times"),
        met={"model": None},
        advice={"control": "Its options are the model's `cost_complexity`, `tree_depth` and `min_n`."},
    ),
    "ranger": Package(
        "sklearn",
        ("rand_forest",),
        _same("importance", "max_depth") | {"num_threads": "n_jobs", "min_bucket": "min_samples_leaf"},
        met={
            "verbose": (False,),
            "probability": (True,),
            "replace": (True,),
            "oob_error": (True,),
            "splitrule": ("gini", "variance"),
            "respect_unordered_factors": ("ignore", False),
        },
        advice={
            "num_trees": "It is the model's `trees`.",
            "min_node_size": "It is the model's `min_n`.",
        },
    ),
    "kknn": Package(
        "sklearn",
        ("nearest_neighbor",),
        met={"scale": (True,)},
        advice={"kernel": "It is the model's `weight_func`.", "distance": "It is the model's `dist_power`."},
    ),
    "kernlab": Package("sklearn", ("svm_rbf", "svm_poly", "svm_linear"), _same("scaled")),
    "klaR": Package("sklearn", ("naive_Bayes",), _same("usekernel")),
    "MASS": Package("sklearn", ("discrim_linear", "discrim_quad"), lacks=("penalty", "regularization_method")),
    "earth": Package(
        "sklearn", ("mars",), _same("nk", "penalty", "thresh", "minspan", "endspan"), met={"keepxy": None}
    ),
    "parsnip": Package("sklearn", ("null_model",)),
}

# R's engines whose methods we lack.
_LACKING = {
    *("stan", "stan_glmer", "spark", "h2o", "keras", "kindling", "LiblineaR", "gee", "gls", "lme", "flexsurv"),
    *("C5.0", "partykit", "randomForest", "aorsf", "grf", "catboost", "mboost", "dbarts", "liquidSVM"),
    *("clm", "vglm", "ordinalNet", "flexsurvspline", "Cubist", "naivebayes", "mda", "sda", "sparsediscrim"),
}
_NO_CONTROL = {"control": "Leave it out: salsify's solvers choose their own steps and tolerances."}
_FAMILY_NAMES = {
    "Gamma": "gamma",
    "inverse.gaussian": "inverse_gaussian",
    **dict.fromkeys(("negbin", "nb"), "negative_binomial"),
}
_FAMILY_CALL = re.compile(r"""(?:stats::)?([\w.]+)\s*\(\s*(?:(?:link\s*=\s*)?["']?([\w/^]+)["']?)?\s*\)""")


def package_named(engine: object, model: str) -> Package | None:
    """The R package that an engine's name stands for. An engine that was registered under the name comes first."""
    ours = dict.fromkeys(each.name for kind in models_named(model) for each in engines_for(kind.problem))
    if not isinstance(engine, str) or engine in ours or engine not in PACKAGES.keys() | _LACKING:
        return None
    if engine not in PACKAGES or model not in PACKAGES[engine].models:
        names = [*ours, *(name for name, package in PACKAGES.items() if model in package.models)]
        raise EngineError(
            f"{engine!r} is an engine of R's, and salsify does not have its method for {model}().",
            f"Use engine={listing(names, last='or', most=12)}.",
        )
    return PACKAGES[engine]


def translated(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of one of R's engines, as ours takes them."""
    package = PACKAGES[name]
    for argument, advice in {**_NO_CONTROL, **package.advice}.items():
        if argument in given:
            raise ArgumentError(f"The {name} engine has no argument {argument!r}.", advice)
    check_names(given, [*package.arguments, *package.met], owner=f"The {name} engine")
    for argument, values in package.met.items():
        if argument in given and values is not None and given[argument] not in values:
            raise refuse(argument, given[argument], f"{values[0]!r} for the {name} engine")
    ours = {package.arguments[argument]: value for argument, value in given.items() if argument in package.arguments}
    if len(ours) < len(taken := [argument for argument in given if argument in package.arguments]):
        raise ArgumentError(f"Two of {listing(taken)} mean the same to the {name} engine.", "Give one.")
    if isinstance(family := ours.get("family"), str):
        if call := _FAMILY_CALL.fullmatch(family):
            family, link = call.groups()
            if link is not None and ours.setdefault("link", link) != link:
                raise ArgumentError(f"The family has the link {link!r}, and `link` is {ours['link']!r}.", "Give one.")
        ours["family"] = _FAMILY_NAMES.get(family, family)
    return {**package.implied, **ours}


def check_main_arguments(name: str, model: str, args: Mapping[str, Any]) -> None:
    """Refuse a fit that the package would not give, so that its name never stands for another model."""
    package = PACKAGES[name]
    # nnet's decay is on the sum of the losses and on unscaled columns, so it is not glmnet's penalty.
    lacks = _PENALTY if (name, model) == ("nnet", "multinom_reg") else package.lacks
    for argument in lacks:
        if args.get(argument):
            fix = 'Leave it out, or use engine="glmnet".' if argument in _PENALTY else "Leave it out."
            raise EngineError(f"The {name} engine takes no `{argument}` in salsify.", fix)
    for argument in package.needs:
        if args.get(argument) is None:
            raise EngineError(f"The {name} engine needs `{argument}`.", "Give it a value, or use another engine.")


def check_random_terms(name: str, terms: Terms) -> None:
    """A recipe's own formula has no random term, so without this a mixed model would silently become a plain one."""
    if PACKAGES[name].is_mixed and not any(map(is_random, terms.expressions)):
        raise FormulaError(
            f"The {name} engine fits mixed models, and the formula has no random term.",
            "Add one, such as (1 | group). After a recipe, give it as add_model(spec, formula=...).",
        )


def with_defaults(name: str, args: Mapping[str, Any]) -> dict[str, Any]:
    return {
        argument: PACKAGES[name].defaults.get(argument) if value is None else value for argument, value in args.items()
    }
