"""What to say to someone who types R by habit: a verb in the wrong place, or one of base R's names."""

import sys

from salsify.core.errors import listing

_AS_KEYWORDS = "Its options are keywords of the call itself, as in tune_grid(flow, folds, save_pred=True)."

R_VERBS = {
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
    "family": 'It is an engine argument, as in set_engine("glm", family="gamma").',
}

R_TYPES = {
    "response": 'R\'s "response" is "numeric" for numbers and "prob" for classes.',
    "link": 'R\'s "link" is "raw".',
    "probs": "Did you mean 'prob'?",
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
