"""The families and links that `set_engine` offers, and the outcomes that each can take."""

from attrs import evolve

from salsify.core.arguments import check_choice, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, counted, did_you_mean, listing
from salsify.glm.problem import Glm
from salsify.models.outcomes.numbers import check_not_negative

COUNT_FAMILIES = ("poisson", "quasipoisson", "negative_binomial")
NUMERIC_FAMILIES = ("gaussian", "gamma", "inverse_gaussian", *COUNT_FAMILIES)
BINOMIAL_FAMILIES = ("binomial", "quasibinomial")

# The default comes first.
_LINKS = {
    "gaussian": ("identity", "log", "inverse", "sqrt"),
    "gamma": ("inverse", "log", "identity", "sqrt"),
    "inverse_gaussian": ("1/mu^2", "log", "inverse", "identity", "sqrt"),
    "poisson": ("log", "identity", "sqrt", "inverse"),
    "negative_binomial": ("log", "identity", "sqrt"),
    "binomial": ("logit", "probit", "cloglog", "cauchit", "log", "identity"),
    "multinomial": ("logit",),
}
_MODELS = {
    "linear_reg": NUMERIC_FAMILIES,
    "logistic_reg": BINOMIAL_FAMILIES,
    "poisson_reg": COUNT_FAMILIES,
    "multinom_reg": ("multinomial",),
}


def choose_family(model: str, family: str | None, link: str | None, penalty: float, mixture: float) -> Glm:
    """The problem of a specification, with its default where the family or the link is not given."""
    offered = _MODELS[model]
    family = offered[0] if family is None else family
    if not isinstance(family, str) or family not in offered:
        owner = next((name for name, own in _MODELS.items() if isinstance(family, str) and family in own), None)
        fix = f"Use {owner}()." if owner else did_you_mean(family, offered)
        raise refuse("family", family, f"{listing(offered, last='or')} for {model}()", fix)
    distribution = family.removeprefix("quasi")
    link = _LINKS[distribution][0] if link is None else link
    check_choice("link", link, _LINKS[distribution])
    if penalty and distribution == "negative_binomial":
        raise ArgumentError(
            "A negative binomial model takes no penalty, since its theta is estimated by maximum likelihood.",
            'Leave out `penalty`, or use family="poisson".',
        )
    return Glm(distribution, link, penalty, mixture, quasi=family != distribution)


def features_of(problem: Glm) -> set[str]:
    """What an engine needs for the family and the link. Any that fits a family fits its quasi twin."""
    usual = evolve(problem, link=_LINKS[problem.family][0])
    return {*["family"] * (not usual.is_plain), *["link"] * (not problem.is_plain)}


def check_outcome(problem: Glm, values: Floats, name: str) -> None:
    if problem.family in COUNT_FAMILIES:
        check_not_negative(values, name)
    if problem.family in ("gamma", "inverse_gaussian") and (count := int((values <= 0).sum())):
        raise DataError(
            f"The outcome {name} is zero or negative in {counted(count, 'row')}, and the {problem.family} family "
            "needs it to be positive.",
            'Remove those rows, or use a family that allows zeros, such as "quasipoisson".',
        )
