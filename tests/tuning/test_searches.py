import numpy as np
import pandas as pd
import pytest

from salsify import (
    SalsifyError,
    grid_random,
    grid_regular,
    linear_reg,
    mixture,
    parameters,
    penalty,
    rmse,
    tune,
    tune_bayes,
    tune_grid,
    tune_race_anova,
    vfold_cv,
    workflow,
)

NET = workflow("y ~ .", linear_reg(penalty=tune(), mixture=tune()))
RANGES = parameters(penalty([-4, 1]), mixture())


def sparse_signal(seed, n_rows=80):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, 40))
    return pd.DataFrame(x).add_prefix("x").assign(y=x[:, :3].sum(axis=1) + rng.normal(size=n_rows))


def test_bayes_beats_random_search_at_equal_cost():
    gains = []
    for seed in range(6):
        folds = vfold_cv(sparse_signal(seed), v=3, seed=seed)
        guided = tune_bayes(NET, folds, iter=10, initial=5, metrics=rmse, param_info=RANGES, seed=seed)
        blind = tune_grid(NET, folds, grid_random(RANGES, size=15, seed=seed), rmse)
        assert len(guided.collect_metrics()) <= 15
        gains.append(blind.show_best()["mean"][0] - guided.show_best()["mean"][0])
    assert np.mean(gains) > 0
    assert sum(gain > 0 for gain in gains) >= 4


def test_bayes_goes_on_from_a_grid():
    folds = vfold_cv(sparse_signal(0), v=3, seed=1)
    start = tune_grid(NET, folds, 4, rmse, RANGES)
    guided = tune_bayes(NET, folds, iter=2, initial=start, param_info=RANGES, seed=1)
    assert guided.collect_metrics()[".iter"].tolist() == [0, 0, 0, 0, 1, 2]
    assert len(guided.autoplot(type="performance").data) == 6
    with pytest.raises(SalsifyError, match="same resamples"):
        tune_bayes(NET, vfold_cv(sparse_signal(0), v=3, seed=2), initial=start)


@pytest.mark.parametrize("seed", range(3))
def test_a_race_ends_near_the_best_with_under_half_the_fits(seed):
    folds, grid = vfold_cv(sparse_signal(seed, 150), v=10, repeats=2, seed=seed), grid_regular(RANGES, levels=[8, 3])
    full, race = tune_grid(NET, folds, grid, rmse).show_best(n=24), tune_race_anova(NET, folds, grid, rmse, seed=seed)
    winner = full.merge(race.select_best()[[".config"]])
    assert winner["mean"][0] <= full["mean"][0] + full["std_err"][0]
    assert race.collect_metrics(all_configs=True)["n"].sum() < 24 * 20 / 2
    assert (race.collect_metrics()["n"] == 20).all()


def test_a_search_takes_no_score_from_a_candidate_that_was_filtered_out(lasso, folds):
    initial = tune_grid(lasso, folds, grid=4).filter_parameters("penalty < max(penalty)")
    table = tune_bayes(lasso, folds, iter=2, initial=initial, seed=1).collect_metrics()
    assert table[".config"].nunique() == 5
    assert set(table["n"]) == {len(folds)}
