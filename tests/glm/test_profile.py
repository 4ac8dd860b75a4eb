"""Profile intervals where the likelihood is flat."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2

from salsify import SeparationWarning, logistic_reg, poisson_reg

pytestmark = pytest.mark.filterwarnings("ignore::salsify.SeparationWarning")


def rise(model, data, others, bound):
    """The deviance gained by holding the slope of x at `bound`."""
    held = model().fit(f"y ~ {others} + offset(held)", data.assign(held=bound * data["x"]))
    return held.glance()["deviance"][0] - model().fit(f"y ~ {others} + x", data).glance()["deviance"][0]


@settings(max_examples=12)
@given(
    model=st.sampled_from([logistic_reg, poisson_reg]),
    sizes=st.tuples(st.integers(2, 60), st.integers(2, 60), st.integers(1, 40)),
    unit=st.sampled_from([1e-4, 1, -1, 1e5]),
    others=st.sampled_from(["1", "z"]),
)
def test_an_empty_cell_has_the_true_bound_on_one_side_and_none_on_the_other(model, sizes, unit, others):
    data = pd.DataFrame({"x": np.repeat([0, 0, unit], sizes), "y": np.repeat([1, 0, 0], sizes)})
    data["z"] = np.arange(len(data)) % 2
    row = model().fit(f"y ~ {others} + x", data).tidy(conf_int=True).iloc[-1]
    open_end, bound = row[["conf.low", "conf.high"][:: 1 if unit > 0 else -1]]
    assert np.isnan(open_end)
    assert (bound - row["estimate"]) * unit > 0
    assert rise(model, data, others, bound) == pytest.approx(chi2.ppf(0.95, 1), rel=1e-4)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("center", [0, 100])
def test_complete_separation_bounds_the_slope_from_below(link, center):
    x = np.random.default_rng(0).normal(size=40)
    data = pd.DataFrame({"x": x + center, "y": (x > 0.2) * 1})

    def model():
        return logistic_reg().set_engine("torch", link=link)

    row = model().fit("y ~ x", data).tidy(conf_int=True).iloc[-1]
    assert np.isnan(row["conf.high"])
    assert rise(model, data.assign(x=x), "1", row["conf.low"]) == pytest.approx(chi2.ppf(0.95, 1), rel=1e-4)


def test_a_plot_draws_an_open_end_as_an_arrow():
    data = pd.DataFrame({"x": [0] * 40 + [1] * 10, "z": np.arange(50) % 3, "y": [1] * 10 + [0] * 40})
    with pytest.warns(SeparationWarning):
        plot = logistic_reg().fit("y ~ x + z", data).autoplot()
    (arrows,) = [layer.geom for layer in plot.layers if layer.geom.aes_params.get("shape") == "<"]
    assert arrows.data["term"].tolist() == ["x"]
    assert arrows.data["conf.low"].item() < plot.data["estimate"].min()
    plot.draw()
