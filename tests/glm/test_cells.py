import numpy as np
import pandas as pd
import pytest

from salsify import SeparationWarning, logistic_reg, poisson_reg


def levels_only(n_rows=6000):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 12, n_rows), rng.integers(0, 4, n_rows)
    columns = {"a": a.astype(str), "b": pd.Categorical(b, ordered=True), "w": rng.integers(1, 4, n_rows)}
    return pd.DataFrame(columns | {"y": (rng.random(n_rows) < 0.2 + a / 30 + b / 20) * 1}).astype({"a": "category"})


@pytest.mark.parametrize("model", [logistic_reg, poisson_reg])
@pytest.mark.parametrize(("formula", "weights"), [("y ~ a + b", None), ("y ~ 0 + a * b", "w")])
def test_pooling_rows_by_their_levels_changes_no_table(newton_runs, model, formula, weights):
    ours, row_by_row = (model(engine=e).fit(formula, levels_only(), weights) for e in ("torch", "statsmodels"))
    assert [likelihood.design.n_rows for likelihood in newton_runs] == [12 * 4]
    pd.testing.assert_frame_equal(ours.tidy(), row_by_row.tidy(), rtol=1e-6)
    pd.testing.assert_frame_equal(ours.glance(), row_by_row.glance(), rtol=1e-10)


def test_a_level_with_no_event_is_still_seen_to_separate():
    data = levels_only().assign(y=lambda d: d["y"] * (d["a"] != "3"))
    with pytest.warns(SeparationWarning, match="a3"):
        logistic_reg().fit("y ~ a + b", data)
