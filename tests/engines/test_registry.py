import subprocess
import sys

import pytest

from salsify import ArgumentError, Glm, linear_reg, register_engine, show_engines


def test_importing_listing_and_refusing_load_no_engine():
    program = """
import sys
from salsify import logistic_reg, show_engines, train_nn, workflow
show_engines("linear_reg"), train_nn(hidden_neurons=3), print(workflow("y ~ x", logistic_reg(engine="sklearn")))
assert not {"torch", "sklearn", "statsmodels", "plotnine"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize("model", ["linear_reg", linear_reg, linear_reg()])
def test_show_engines_lists_the_default_first(model):
    assert show_engines(model)["engine"].tolist()[:3] == ["torch", "statsmodels", "sklearn"]


@pytest.mark.parametrize("mistake", [{"fit": 3}, {"supports": {"weights"}}, {"problem": "Glm"}, {"name": ""}])
def test_a_bad_registration_is_refused(mistake):
    with pytest.raises(ArgumentError, match=next(iter(mistake))):
        register_engine(**{"name": "mine", "problem": Glm, "fit": print} | mistake)
