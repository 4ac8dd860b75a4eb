"""What the way that an expression is written decides, whatever the data."""

from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.errors import FormulaError, did_you_mean
from salsify.formula.nodes import Call, Chain, Group, Literal, Node, Unary
from salsify.formula.registry import FUNCTIONS
from salsify.formula.values import (
    Logical,
    Matrix,
    Value,
    text_of,
)

_SPLINE = "Use a natural spline, such as ns(x, df = 3)."
_STRATIFIED = 'It belongs in a Cox model: proportional_hazards().fit("Surv(time, status) ~ x + strata(g)", data).'
_RANDOM = "Use a random effect, as in (1 | group)."

# Functions of R's packages, by package, with what to do instead.
_OF_R_PACKAGES = {
    "rms": {
        "rcs": "A restricted cubic spline with k knots is ns(x, df = k - 1). Give knots= to place them yourself.",
        "pol": "Use poly(x, 2, raw = TRUE).",
        "lsp": "Use bs(x, degree = 1, knots = ...).",
        "catg": "Use factor(x).",
        "strat": _STRATIFIED,
    },
    "survival": {
        "cluster": 'Take it out of the formula, and ask for robust errors with tidy(cluster="id").',
        "frailty": 'Cox models with random effects are not supported. For robust errors, use tidy(cluster="id").',
        "pspline": _SPLINE,
        "nsk": _SPLINE,
        "tt": "Split each subject's time into rows, and use Surv(start, stop, status) with an interaction.",
        "ridge": "Give the model a `penalty`, with mixture=0.",
    },
    "mgcv": {"t2": "Use te() or ti() in gen_additive_mod()."},
    "gam": {"lo": "Use s() in gen_additive_mod()."},
    "splines2": {"naturalSpline": _SPLINE, "bSpline": "Use bs(x, df = 5)."},
    "mfp": {"fp": f"Write the powers yourself, as in I(x^0.5) + log(x). {_SPLINE}"},
    "stats": {"Error": _RANDOM, "lag": "Use a recipe with step_lag().", "polym": "Use poly(x, 2) * poly(z, 2)."},
    "fixest": {"i": "Use factor(x), and : for an interaction."},
    "glmmTMB": {"ar1": f"Correlated errors are not supported. {_RANDOM}"},
    "brms": {"mo": "Use ordered(x), which gets polynomial contrasts.", "me": "Measurement error is not supported."},
    "forcats": {
        "fct_relevel": 'Use relevel(factor(x), ref = "a").',
        "fct_lump": "Use a recipe with step_other().",
        "as_factor": "Use factor(x).",
    },
}
_SMOOTHS = {"s", "te", "ti"}


def flat_arguments(node: Call) -> list[tuple[str | None, Node]]:
    """Each `test ~ value` of case_when() is two arguments."""
    flat: list[tuple[str | None, Node]] = []
    for name, argument in node.arguments:
        if isinstance(argument, Chain) and argument.operator == "~":
            flat += [(None, argument.first), (None, argument.rest[0][1])]
        else:
            flat.append((name, argument))
    return flat


def literal_value(node: Literal) -> Value | None:
    if node.text == "NULL":
        return None
    if isinstance(node.value, str) or node.text == "NA_character_":
        return text_of([None if node.value is None else str(node.value)])
    values = np.array([node.value], dtype=np.float64)
    return values if isinstance(node.value, float) else Logical(values)


def with_cbind_names(matrix: Matrix, node: Call, parts: list[Any]) -> Matrix:
    names: list[str] = []
    for (name, argument), part in zip(node.arguments, parts, strict=True):
        names += part.names if isinstance(part, Matrix) else [name or getattr(argument, "name", "")]
    return evolve(matrix, names=tuple(names)) if any(names) else matrix


def check_ordinary(variable: Node) -> None:
    """Refuse a term with a bar that no model has claimed."""
    match variable:
        case Group(Chain(operator="|" | "||")):
            raise FormulaError(
                f"The term {variable.text[:60]} is a random effect, which only mixed models take.",
                "Use linear_reg(), logistic_reg() or poisson_reg(), or enter the group as a factor. "
                "For a logical or, wrap it in I().",
            )
        case Unary("|" | "||", after):
            raise FormulaError(
                f"The formula has a second part after a bar, {after.text[:60]}, which this model does not take.",
                'For counts with extra zeros, use poisson_reg().set_engine("torch", zeros="inflated") or "hurdle". '
                "Put a random effect in brackets, as in (1 | group). For a logical or, wrap it in I().",
            )


def unknown_function(node: Call) -> FormulaError:
    name = node.function
    if name in _SMOOTHS:
        return FormulaError(
            f"{node.text[:80]} is a smooth term, which needs an additive model and a place of its own among the terms.",
            "Use gen_additive_mod(), with a recipe as add_model(spec, formula=...). In other models use a regression "
            "spline, such as ns(x, df = 4).",
        )
    for package, advice in _OF_R_PACKAGES.items():
        if name in advice:
            return FormulaError(f"{node.text[:80]} is from R's {package} package, and is not supported.", advice[name])
    return FormulaError(
        f"The formula calls {name}(), which is neither a formula function nor one of yours.",
        did_you_mean(name.rpartition(".")[2] if name.startswith(("np.", "math.")) else name, FUNCTIONS)
        or "Define it in Python before this call, or add the column to the data.",
    )
