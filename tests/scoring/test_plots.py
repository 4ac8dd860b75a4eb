import numpy as np
import pandas as pd
import pytest
from plotnine import aes, geom_point, ggplot

from salsify import (
    ArgumentError,
    DataError,
    autoplot,
    conf_mat,
    coord_obs_pred,
    gain_curve,
    lift_curve,
    pr_curve,
    roc_curve,
)
from tests.reference.pairs import dataset


@pytest.mark.parametrize("curve", [roc_curve, pr_curve, gain_curve, lift_curve])
def test_a_curve_has_a_panel_for_each_class_and_a_line_for_each_group(curve):
    folds = dataset("modeldata::hpc_cv").query("Resample < 'Fold03'").groupby("Resample")
    plot = curve(folds, "obs", ["F", "L", "M", "VF"]).pipe(autoplot)
    assert [len(axes.lines) for axes in plot.draw().axes] == [2] * 4


@pytest.mark.parametrize("type", ["heatmap", "mosaic"])
def test_a_confusion_matrix_draws_its_levels_as_text(type):
    data = pd.DataFrame({"y": [r"$\oops$", "b", "b"], "guess": [r"$\oops$", r"$\oops$", "b"]})
    matrix = conf_mat(data, "y", "guess")
    assert matrix.table.to_numpy().tolist() == [[1, 1], [0, 1]]
    figure = autoplot(matrix, type=type).draw()
    figure.canvas.draw()
    assert len(figure.axes[0].get_xticklabels()) == 2


def test_groups_get_a_confusion_matrix_each(mtcars):
    matrices = conf_mat(mtcars.groupby("cyl"), "am", "vs")
    assert [matrix.table.to_numpy().sum() for matrix in matrices["conf_mat"]] == [11, 7, 14]


def test_what_is_no_curve_is_refused(mtcars):
    with pytest.raises(ArgumentError, match="roc_curve"):
        autoplot(mtcars)
    with pytest.raises(DataError, match="rows that are 1"):
        roc_curve(mtcars.query("am == 0"), "am", "wt")


def test_observed_and_predicted_share_their_range(mtcars):
    plot = ggplot(mtcars, aes("mpg", "wt")) + geom_point()
    axes = (plot + coord_obs_pred(expand=False)).draw().axes[0]
    assert axes.get_xlim() == axes.get_ylim() == (mtcars["wt"].min(), mtcars["mpg"].max())
    with pytest.raises(ArgumentError, match="two numbers"):
        coord_obs_pred(xlim=3)


def test_a_long_curve_is_thinned_and_keeps_its_corner():
    data = pd.DataFrame({"y": [1] * 3 + [0] * 50_000, "p": np.linspace(1, 0, 50_003)})
    points = autoplot(roc_curve(data, "y", "p")).data
    assert len(points) <= 2_000
    assert (points["y"] - points["x"]).max() > 0.998
