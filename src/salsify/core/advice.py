"""What to say to someone who types R by habit: a verb in the wrong place, or one of base R's names."""

import sys
from collections.abc import Sequence

from salsify.core.errors import listing

_AS_KEYWORDS = "Its options are keywords of the call itself, as in tune_grid(flow, folds, save_pred=True)."

_SUCCESSORS = {
    **{f"step_{name}impute": f"step_impute_{name}()" for name in ("mean", "median", "mode", "knn", "bag")},
    **dict.fromkeys(("grid_latin_hypercube", "grid_max_entropy"), "grid_space_filling()"),
    "one_of": "any_of()",
    "validation_split": "initial_validation_split() and validation_set()",
    "pull_workflow": "extract_workflow()",
    "pull_workflow_fit": "extract_fit_parsnip()",
    "pull_workflow_spec": "extract_spec_parsnip()",
    "pull_workflow_preprocessor": "extract_preprocessor()",
    "pull_workflow_prepped_recipe": "extract_recipe()",
    "pull_workflow_set_result": "extract_workflow_set_result()",
    "pull_dials_object": "extract_parameter_dials()",
}
SUPERSEDED = {name: f"tidymodels has replaced it with {new}." for name, new in _SUCCESSORS.items()}

R_VERBS = {
    **SUPERSEDED,
    "confint": "Use fit.tidy(conf_int=True).",
    "fitted": "Use fit.augment(), which has the training rows' predictions.",
    "fitted_values": "Use fit.augment(), which has the training rows' predictions.",
    "resid": "Use fit.residuals().",
    "coefficients": "Use fit.coef().",
    "params": "Use fit.coef().",
    "fixef": "Use fit.coef().",
    "ranef": 'Use fit.tidy(effects="ran_vals").',
    "VarCorr": 'Use fit.tidy(effects="ran_pars").',
    **{name: f'Use fit.glance()["{name}"].' for name in ("AIC", "BIC", "logLik", "deviance", "nobs", "sigma")},
    "update": "Fit the model again with the new formula, or use update_formula() or update_model() on a workflow.",
    "Anova": "Use fit.anova(type=2), or type=3.",
    "linearHypothesis": 'Use fit.hypotheses(["a = b"], joint=True).',
    "plot": "Use fit.autoplot().",
    "juice": "Use prepared.bake(None).",
    "predict_proba": 'Use fit.predict(new_data, type="prob").',
    "lm": 'Use linear_reg().fit("y ~ x", data).',
    "glm": 'Use logistic_reg(), poisson_reg() or linear_reg().set_engine("glm", family=...), and then fit().',
    "lmer": 'Use linear_reg().fit("y ~ x + (1 | group)", data).',
    "glmer": 'Use logistic_reg() or poisson_reg(), with a formula such as "y ~ x + (1 | group)".',
    "coxph": 'Use proportional_hazards().fit("Surv(time, status) ~ x", data).',
    "survreg": 'Use survival_reg().fit("Surv(time, status) ~ x", data).',
    "gam": 'Use gen_additive_mod("regression").fit("y ~ s(x)", data).',
    "aov": 'Use linear_reg().fit("y ~ group", data).anova().',
    "polr": 'Use ordinal_reg().fit("y ~ x", data).',
    "glmnet": 'Use linear_reg(penalty=..., engine="glmnet"), or logistic_reg() and its kin.',
    "cv_glmnet": "Give the model penalty=tune(), and its workflow to tune_grid().",
    "Surv": 'It belongs in the formula, as in "Surv(time, status) ~ x".',
    **dict.fromkeys(("hatvalues", "cooks_distance", "rstandard"), "It is a column of fit.diagnostics()."),
    **dict.fromkeys(("coeftest", "vcovHC", "vcovCL"), 'tidy() and vcov() take vcov="HC3" and cluster=.'),
    **dict.fromkeys(("lrtest", "ranova"), "Fit both models, and use smaller.anova(larger)."),
    **dict.fromkeys(("TukeyHSD", "glht"), 'Use fit.emmeans("~ group").pairs().'),
    "lsmeans": 'Use fit.emmeans("~ group").',
    "emmip": 'Use fit.emmeans("~ a | b").autoplot().',
    "joint_tests": "Use fit.anova(type=3).",
    "deltaMethod": 'Use fit.hypotheses(["a / b = 1"]).',
    "isSingular": 'A singular fit warns, and fit.tidy(effects="ran_pars") shows which variance is at its bound.',
    "basehaz": 'It is minus the log of fit.predict(new_data, type="survival", eval_time=[...]).',
    "concordance": 'Use fit.glance()["concordance"], or fit.metrics(new_data, concordance_survival).',
    "gam_check": 'Use fit.k_check() and fit.autoplot("diagnostics").',
    "multi_predict": "predict() of a penalised fit takes one `penalty` at a time.",
    "show_notes": "Use results.collect_notes().",
    "imp_vars": "Give `impute_with` a list of names or selectors.",
    "sample_size": "Use sample_prop(), which is a share of the rows.",
    "set_seed": "Give seed= to the call, or one seed=r_stream(n) to several.",
    **{f"control_{name}": _AS_KEYWORDS for name in ("grid", "resamples", "bayes", "race", "sim_anneal", "last_fit")},
    **{f"control_stack_{name}": "Give the tuner save_pred=True." for name in ("grid", "resamples", "bayes")},
}

R_ARGUMENTS = {
    "subset": "Filter the frame first, as in data.query(...).",
    "contrasts": "Set them in the formula, as in C(group, contr.sum).",
    "weights": "Name the column of weights in `case_weights`.",
    "offset": "Put it in the formula, as in offset(log(time)).",
    "na_action": "Incomplete rows are left out of a fit, with a warning, and get missing predictions.",
    "newdata": "Did you mean 'new_data'?",
    "interval": 'Use type="conf_int" or type="pred_int".',
    "se_fit": 'Use type="conf_int" with std_error=True.',
    "control": _AS_KEYWORDS,
    "save_workflow": "Results always keep their workflow.",
    **dict.fromkeys(("parallel_over", "allow_par"), "Leave it out. `n_jobs` says how many workers to use."),
    "retain": "A prepared recipe always keeps its training rows, for bake(None).",
    "composition": "bake() gives a frame, and its to_numpy() a matrix.",
    "allow_new_levels": "A group that the fit has not seen always gets the population's prediction.",
    "ddf": "A linear mixed model's degrees of freedom are always Satterthwaite's.",
    "test_statistic": "Did you mean 'test'?",
    "white_adjust": 'Use vcov="HC3".',
    "family": 'It is an engine argument, as in set_engine("glm", family="gamma").',
}

R_TYPES = {
    "response": 'R\'s "response" is "numeric" for numbers and "prob" for classes.',
    "link": 'R\'s "link" is "raw".',
    "probs": "Did you mean 'prob'?",
    "lp": 'R\'s "lp" is "linear_pred". For a Cox model that has the other sign, and is not centred.',
    "risk": 'Use fit.predictions(type="risk").',
    "lpmatrix": "Use fit.model_matrix(new_data).",
}


def advice_for_method(name: str) -> str | None:
    """For a name that an object lacks."""
    package = sys.modules["salsify"]
    if name in getattr(package, "__all__", ()) and hasattr(vars(package).get(name), "__wrapped__"):
        return f"It is a function that takes the object first: {name}(x, ...), or x.pipe({name}, ...)."
    return R_VERBS.get(name)


def advice_for_function(name: str, owners: list[str]) -> str | None:
    """For a name that the package lacks. `owners` are the classes that have a verb of that name."""
    if owners:
        return f"It is a method of {listing(owners, quote=False, last='or')}, so write x.{name}(...)."
    return R_VERBS.get(name)


def advice_for_call(arguments: Sequence[str]) -> str:
    """For a call that does not fit these arguments, where R's function takes more of them by position."""
    if "workflow" in arguments[:1]:
        return " A model and its formula or recipe go in together, as workflow(preprocessor, model)."
    if "truth" in arguments and "estimator" in arguments:
        return " Several columns of probabilities go in one list."
    return ""
