"""The standard errors that statsmodels itself computes, for a comparison of engines to check ours against."""

from typing import Any, NamedTuple

import numpy as np
from statsmodels.discrete.count_model import GenericZeroInflated
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.mixed_linear_model import MixedLM

from salsify.core.arrays import Floats

_BY_DIFFERENCES = "takes its Hessian by finite differences"


class OwnErrors(NamedTuple):
    """`values` are in the order of `tidy()`. `method` is given where it keeps them from matching ours in full."""

    values: Floats
    method: str = ""


def own_errors(results: Any) -> OwnErrors:
    """`results` is what `extract_fit_engine()` gives: for quantiles a dict by level, and for a hurdle by part."""
    if isinstance(results, dict) and "count" not in results:
        by_level = np.concatenate([each.bse for each in results.values()])
        return OwnErrors(by_level, "estimates the density at the quantile by a kernel")
    if isinstance(results, dict):
        return OwnErrors(np.append(_count_errors(results["count"], 0), results["zero"].bse), _BY_DIFFERENCES)
    model = results.model
    if isinstance(model, MixedLM):
        method = "inverts the Hessian of all the parameters, where salsify and lme4 hold the variances fixed"
        return OwnErrors(np.asarray(results.bse_fe), method)
    if isinstance(model, GenericZeroInflated):
        zero = np.asarray(results.bse)[: model.k_inflate]
        is_joined = model.hessian(np.asarray(results.params))[: model.k_inflate, model.k_inflate :].any()
        method = _BY_DIFFERENCES if is_joined else "leaves the terms that join the two parts out of its Hessian"
        return OwnErrors(np.append(_count_errors(results, model.k_inflate), zero), method)
    if isinstance(model, OrderedModel):
        return OwnErrors(_ordinal_errors(results), _BY_DIFFERENCES)
    # A multinomial model's have a column for each class.
    return OwnErrors(np.asarray(results.bse).T.ravel())


def _count_errors(results: Any, start: int) -> Floats:
    """By the delta method, the error of log(theta) is that of alpha over alpha."""
    errors = np.array(results.bse)[start:]
    if results.model.k_extra:
        errors[-1] /= np.asarray(results.params)[-1]
    return errors


def _ordinal_errors(results: Any) -> Floats:
    """Each threshold is the first plus some exponentials, so its error comes by the delta method."""
    params, first = np.asarray(results.params), results.model.k_vars
    jacobian = np.eye(len(params))
    jacobian[first:, first:] = np.tri(len(params) - first) * np.append(1, np.exp(params[first + 1 :]))
    variances: Floats = np.diag(jacobian @ np.asarray(results.cov_params()) @ jacobian.T)
    return np.sqrt(variances)
