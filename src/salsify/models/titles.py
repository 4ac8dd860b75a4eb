"""What a model is headed by, once a family or a link has made it another than its function's name says."""

from collections.abc import Mapping
from typing import Any

_USUAL = ("Linear", "Logistic", "Poisson")
_FAMILIES = {
    "gamma": "Gamma",
    "inverse_gaussian": "Inverse Gaussian",
    "negative_binomial": "Negative Binomial",
    "poisson": "Poisson",
    "quasibinomial": "Quasi-Binomial",
    "quasipoisson": "Quasi-Poisson",
}
_ZEROS = {"inflated": "Zero-Inflated", "hurdle": "Hurdle"}
# A link gives its name to a binomial model. Least squares on any link but the identity is not linear.
_LINKS = {
    ("Logistic", "probit"): "Probit",
    ("Logistic", "cloglog"): "Complementary Log-Log",
    ("Logistic", "cauchit"): "Cauchit",
    ("Logistic", "log"): "Log-Binomial",
    ("Logistic", "identity"): "Identity-Link Binomial",
    ("Linear", "sqrt"): "Square-Root-Link Gaussian",
    ("Linear", "log"): "Log-Link Gaussian",
    ("Linear", "inverse"): "Inverse-Link Gaussian",
}


def title_for(title: str, engine_args: Mapping[str, Any]) -> str:
    """With `family="gamma"`, "Mixed-Effects Linear Regression" becomes "Mixed-Effects Gamma Regression"."""
    family, link = (str(engine_args.get(name)) for name in ("family", "link"))
    if zeros := _ZEROS.get(str(engine_args.get("zeros"))):
        return f"{zeros} {_FAMILIES.get(family, 'Poisson')} Regression"
    for usual in _USUAL:
        name = _FAMILIES.get(family) or _LINKS.get((usual, link), usual)
        if f"{usual} Regression" in title:
            return title.replace(usual, name)
    return title
