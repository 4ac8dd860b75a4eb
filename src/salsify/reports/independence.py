"""Which of an engine's figures are its library's own, and so a check on salsify's."""

from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from salsify.core.errors import SalsifyError
from salsify.core.quiet import quietly
from salsify.engines.assisted import Assisted
from salsify.models.quantile.estimate import QuantileEstimate
from salsify.models.spec import ModelFit


class LibraryErrors(NamedTuple):
    """`method` says how they are computed, where that keeps them from matching salsify's in full."""

    values: "pd.Series[float]"
    method: str


def assistance_in(model: ModelFit) -> str:
    """What part salsify had in a library's estimates, in words, if it had any."""
    if isinstance(model.estimate, QuantileEstimate) and model.spec.engine != "torch":
        return "came near the optimum and then took salsify's exact solution"
    return model.native.how if isinstance(model.native, Assisted) else ""


def library_errors(model: ModelFit, coefficients: pd.DataFrame | None) -> LibraryErrors | None:
    """Of our engines' libraries, only statsmodels computes standard errors."""
    if model.spec.engine != "statsmodels" or coefficients is None or "std.error" not in coefficients:
        return None
    from salsify.engines.statsmodels.own_errors import own_errors

    terms = coefficients.index[coefficients["std.error"].notna()]
    # Its Hessian can be singular where ours is not. Then there are no errors to compare.
    with quietly(), suppress(SalsifyError, ValueError):
        values, method = own_errors(model.extract_fit_engine())
        if len(values) == len(terms) and (values >= 0).all():
            return LibraryErrors(pd.Series(values, terms), method)
    return None
