"""Smaller models, fitted together from the whole model's optimum."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose

from salsify import linear_reg, logistic_reg, multinom_reg, poisson_reg
from salsify.models.regression import revisit
from tests.engines.test_contract import simulate

SPECS = [
    (linear_reg(), "amount"),
    (logistic_reg(), "flag"),
    (poisson_reg(), "count"),
    (linear_reg().set_engine("torch", family="gamma", link="log"), "exp(amount)"),
    (multinom_reg(), "kind"),
]


def deviance(spec, formula):
    return spec.fit(formula, simulate(), "w").glance()["deviance"][0]


@pytest.mark.parametrize(("spec", "outcome"), SPECS)
def test_a_smaller_model_has_the_deviance_of_its_own_fit(spec, outcome):
    fitted = spec.fit(f"{outcome} ~ x + z + group", simulate(), "w")
    fit = revisit.Revisit.of(fitted.estimate, fitted.estimate.statistics, fitted.prepare_again())
    with patch.object(revisit, "solve", wraps=revisit.solve) as afresh:
        found = fit.refit([np.array([0, 1]), np.array([0, 2, 3, 4])])
        found += fit.refit_under([np.array([[0, 0, 0, 1.0, -1]]), np.eye(5)[[0, 2]]])
    rights = ["x", "z + group", "x + z + I(group != 'a')", "0 + x + I(1 * (group == 'b')) + I(1 * (group == 'c'))"]
    assert_allclose([each.deviance for each in found], [deviance(spec, f"{outcome} ~ {r}") for r in rights], 1e-10)
    assert [each.rank / len(fit.coef) for each in found] == [2, 4, 4, 3]
    assert afresh.call_count == (4 if outcome == "kind" else 0)
