"""The families and links that `set_engine` offers, and the outcomes that each can take."""

from salsify.core.arguments import check_choice, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, counted, did_you_mean, listing
from salsify.glm.distributions import DISTRIBUTIONS, Support
from salsify.glm.problem import Glm
from salsify.models.outcomes.numbers import check_not_negative


def _families(*supports: Support) -> tuple[str, ...]:
    names = []
    for name, distribution in DISTRIBUTIONS.items():
        if distribution.support in supports:
            names += [name, f"quasi{name}"] if distribution.has_quasi else [name]
    return tuple(names)


# The default comes first.
_MODELS = {
    "linear_reg": _families("numbers", "positive numbers", "counts"),
    "logistic_reg": _families("shares"),
    "poisson_reg": _families("counts"),
    "multinom_reg": _families("classes"),
}


def choose_family(model: str, family: str | None, link: str | None, penalty: float, mixture: float) -> Glm:
    """The problem of a specification, with its default where the family or the link is not given."""
    offered = _MODELS[model]
    family = offered[0] if family is None else family
    if not isinstance(family, str) or family not in offered:
        owner = next((name for name, own in _MODELS.items() if isinstance(family, str) and family in own), None)
        fix = f"Use {owner}()." if owner else did_you_mean(family, offered)
        raise refuse("family", family, f"{listing(offered, last='or')} for {model}()", fix)
    distribution = DISTRIBUTIONS[name := family.removeprefix("quasi")]
    link = distribution.links[0] if link is None else link
    check_choice("link", link, distribution.links)
    if penalty and distribution.has_theta:
        raise ArgumentError(
            "A negative binomial model takes no penalty, since its theta is estimated by maximum likelihood.",
            'Leave out `penalty`, or use family="poisson".',
        )
    return Glm(name, link, penalty, mixture, quasi=family != name)


def features_of(problem: Glm) -> set[str]:
    """What an engine needs for the family and the link. Any that fits a family fits its quasi twin."""
    if not problem.distribution.is_basic:
        return {"family", "link"}
    return set() if problem.is_plain else {"link"}


def check_outcome(problem: Glm, values: Floats, name: str) -> None:
    if problem.distribution.support == "counts":
        check_not_negative(values, name)
    if problem.distribution.support == "positive numbers" and (count := int((values <= 0).sum())):
        raise DataError(
            f"The outcome {name} is zero or negative in {counted(count, 'row')}, and the {problem.family} family "
            "needs it to be positive.",
            'Remove those rows, or use a family that allows zeros, such as "quasipoisson".',
        )
