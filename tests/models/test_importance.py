import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import salsify as s

R = "regression"
RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"noise": RNG.normal(size=300), "x": RNG.normal(size=300), "g": RNG.choice(list("abc"), 300)})
DATA["y"] = -3 * DATA["x"] + 3 * (DATA["g"] == "b") + RNG.normal(size=300) / 2
TREES = [s.decision_tree(R), s.rand_forest(R, trees=20, seed=1), s.boost_tree(R), s.boost_tree(R, "xgboost")]


@pytest.mark.parametrize("spec", TREES)
def test_trees_rank_the_predictors(spec):
    table = spec.fit("y ~ .", DATA).vi(scale=True)
    assert table["Variable"].tolist() == ["x", "g", "noise"]
    assert table["Importance"][0] == pytest.approx(100)


def test_a_trees_importances_sum_to_the_squares_that_it_explains():
    fitted = s.decision_tree(R).fit("y ~ .", DATA)
    assert_allclose(fitted.vi()["Importance"].sum(), 300 * fitted.predict(DATA)[".pred"].var(ddof=0))


def test_a_regression_gives_the_size_and_sign_of_each_test():
    fitted = s.linear_reg(engine="sklearn").fit("y ~ x + noise", DATA)
    assert_allclose(fitted.vi()["Importance"], fitted.tidy()["statistic"][1:].abs())
    assert fitted.vi()["Sign"][0] == "NEG"
    assert s.linear_reg(engine="sklearn", penalty=0.5).fit("y ~ x + noise", DATA).vi()["Importance"][1] == 0


@pytest.mark.parametrize("spec", [s.svm_rbf(R, seed=1), s.mlp(R, "sklearn", epochs=30, seed=1)])
@pytest.mark.parametrize("metric", [None, s.rsq])
def test_permutation_ranks_the_columns_that_go_into_a_recipe(spec, metric):
    fitted = s.workflow(s.recipe("y ~ .", DATA).step_dummy("g"), spec).fit(DATA)
    table = fitted.vi("permute", DATA, metric, nsim=2, seed=1)
    assert table["Variable"].tolist() == ["x", "g", "noise"]
    assert table.equals(fitted.vi("permute", DATA, metric, nsim=2, seed=1))
    with pytest.raises(s.ArgumentError, match='method="permute"'):
        fitted.vi()


@pytest.mark.parametrize("mistake", [{"method": "shap"}, {"method": "permute"}, {"nsim": 3}, {"num_features": 0}])
def test_bad_arguments_are_refused(mistake):
    with pytest.raises(s.ArgumentError, match=next(iter(mistake))):
        TREES[0].fit("y ~ .", DATA).vip(**mistake)


def test_the_plot_has_the_most_important_on_top():
    plot = TREES[0].fit("y ~ .", DATA).vip(num_features=2)
    assert [label.get_text() for label in plot.draw().axes[0].get_yticklabels()] == ["g", "x"]
