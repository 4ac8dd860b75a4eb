import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from salsify import (
    ArgumentError,
    DataError,
    cal_plot_breaks,
    fit_resamples,
    linear_reg,
    logistic_reg,
    plot_race,
    rmse,
    tune,
    tune_grid,
    tune_race_anova,
    vfold_cv,
    workflow,
    workflow_set,
)


def test_a_race_ends_at_each_candidates_mean(mtcars):
    flow, grid = workflow("mpg ~ .", linear_reg(penalty=tune())), pd.DataFrame({"penalty": [0.5, 1, 5]})
    raced = tune_race_anova(flow, vfold_cv(mtcars, v=6, seed=1), grid, rmse, seed=1)
    plot, means = plot_race(raced), raced.collect_metrics(all_configs=True)
    ends = plot.data.groupby("candidate").last()
    assert_allclose(ends[["mean", "stage"]], means[["mean", "n"]])
    assert ends["fate"].tolist() == ["finished", "finished", "dropped"]
    assert len(plot.draw().axes[0].lines) == 3
    with pytest.raises(ArgumentError, match="tune_race_anova"):
        plot_race(tune_grid(flow, vfold_cv(mtcars, v=2, seed=1), grid, rmse))


def test_tuning_plots_draw_with_titles_on_both_axes(mtcars):
    folds, net = vfold_cv(mtcars, v=2, seed=1), linear_reg(penalty=tune(), mixture=tune())
    flows = workflow_set({r"$\oops$": "mpg ~ wt + hp"}, {"lm": linear_reg(), "net": net})
    flows = flows.workflow_map(resamples=folds, grid=4, seed=1)
    path = linear_reg(penalty=1).fit("mpg ~ .", mtcars).autoplot()
    for plot in (flows.autoplot(), *(flows.autoplot(id=id) for id in flows.workflows), path):
        assert plot.labels.x
        assert plot.labels.y
        plot.draw().canvas.draw()


def test_calibration_of_resamples_is_that_of_their_predictions(mroz):
    results = fit_resamples(workflow("lfp ~ k5 + age", logistic_reg()), vfold_cv(mroz, v=2, seed=1), save_pred=True)
    plot = cal_plot_breaks(results)
    pd.testing.assert_frame_equal(plot.data, cal_plot_breaks(results.collect_predictions(), "lfp", ".pred_no").data)
    assert plot.data["events"].sum() == (mroz["lfp"] == "no").sum()
    assert cal_plot_breaks(results, event_level="second").data["events"].sum() == (mroz["lfp"] == "yes").sum()
    plot.draw().canvas.draw()


def test_calibration_has_a_line_for_each_group_and_refuses_other_scores(mtcars):
    data = mtcars.assign(p=np.linspace(0.01, 0.99, 32))
    assert cal_plot_breaks(data.groupby("vs"), "am", "p").data.groupby("line", observed=True)[
        "total"
    ].sum().tolist() == [18, 14]
    with pytest.raises(DataError, match="from 0 to 1"):
        cal_plot_breaks(data, "am", "wt")
    with pytest.raises(ArgumentError, match="probabilities"):
        cal_plot_breaks(data, "am")
