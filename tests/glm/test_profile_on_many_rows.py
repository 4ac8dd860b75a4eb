import numpy as np
import pandas as pd
import pytest

from salsify import logistic_reg


def test_intervals_on_many_rows_equal_those_of_the_same_rows_counted_by_weights():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400), "rare": np.arange(400) < 6, "y": np.arange(400) % 2, "w": 30})
    repeated = logistic_reg().fit("y ~ x + rare", data.loc[data.index.repeat(30)]).tidy(conf_int=True)
    weighted = logistic_reg().fit("y ~ x + rare", data, case_weights="w").tidy(conf_int=True)
    for bound in ("conf.low", "conf.high"):
        assert repeated[bound].to_numpy() == pytest.approx(weighted[bound].to_numpy(), abs=1e-7)
