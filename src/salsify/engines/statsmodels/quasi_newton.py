"""What statsmodels' likelihood models that are fitted by BFGS share."""

from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_count
from salsify.core.arrays import Floats
from salsify.design.design import Design

MAXITER = 1000
# On the mean score. Its default of 1e-5 leaves errors in the fourth digit.
GTOL = 1e-9


def bfgs_options(maxiter: int) -> dict[str, Any]:
    check_count("maxiter", maxiter)
    return {"method": "bfgs", "maxiter": maxiter, "gtol": GTOL, "skip_hessian": True, "disp": False}


def named_columns(design: Design, coef: Floats) -> pd.DataFrame:
    """The columns that have a coefficient."""
    kept = design.columns(np.flatnonzero(~np.isnan(coef)))
    return pd.DataFrame(kept.dense(), columns=kept.names)


def results_at(model: Any, params: Floats) -> Any:
    """A model's results at an optimum that is known."""
    return model.fit(params, method="bfgs", maxiter=0, disp=False)
