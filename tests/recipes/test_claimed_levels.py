"""A level that a step adds for new rows is one that a model of level codes can predict."""

import numpy as np
import pandas as pd
import pytest

import salsify as sf


@pytest.mark.parametrize(
    "spec",
    [
        sf.decision_tree(),
        sf.rand_forest(trees=3),
        sf.bag_tree(),
        sf.boost_tree(trees=2),
        sf.nearest_neighbor(),
        sf.naive_Bayes(),
    ],
    ids=lambda spec: spec.model.name,
)
def test_a_claimed_level_is_predicted(warpbreaks, spec):
    steps = sf.recipe("wool ~ .", warpbreaks).step_novel("tension").step_unknown("tension")
    fitted = sf.workflow(steps, spec.set_mode("classification")).fit(warpbreaks)
    predicted = fitted.predict(pd.DataFrame({"breaks": 20, "tension": ["XL", None, "L"]}), type="prob")
    np.testing.assert_allclose(predicted.sum(axis=1), 1)
