import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salsify import (
    SalsifyError,
    deg_free,
    grid_random,
    grid_regular,
    grid_space_filling,
    linear_reg,
    mixture,
    mlp,
    mtry,
    penalty,
    recipe,
    train_nn,
    tune,
    workflow,
)


@settings(max_examples=5)
@given(st.integers(2, 40))
def test_a_space_filling_grid_spreads_evenly_along_each_parameter(size):
    grid = grid_space_filling(penalty(), mixture(), size=size)
    assert np.sort(np.log10(grid["penalty"])) == pytest.approx(np.linspace(-10, 0, size))
    assert np.sort(grid["mixture"]) == pytest.approx(np.linspace(0, 1, size))


def test_a_space_filling_grid_keeps_its_points_further_apart_than_a_random_one():
    def least_distance(grid):
        points = np.column_stack([np.log10(grid["penalty"]) / 10, grid["mixture"]])
        return np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(len(points), 1)].min()

    random = [least_distance(grid_random(penalty(), mixture(), size=20, seed=seed)) for seed in range(20)]
    assert least_distance(grid_space_filling(penalty(), mixture(), size=20)) > max(random)


def test_a_workflow_lists_its_marks_with_their_ranges(mtcars):
    steps = recipe("mpg ~ wt", mtcars).step_ns("wt", deg_free=tune("bends"))
    flow = workflow(steps, linear_reg(penalty=tune()))
    ranges = flow.extract_parameter_set_dials().update(bends=deg_free([2, 3]))
    assert grid_regular(ranges, levels=2).to_dict("list") == {"penalty": [1e-10, 1] * 2, "bends": [2, 2, 3, 3]}
    assert flow.extract_parameter_dials("penalty") == penalty()


def test_a_mark_may_stand_inside_an_argument():
    spec = train_nn("regression", hidden_neurons=[tune("first"), 4], optimizer_args={"weight_decay": tune()})
    assert list(spec.extract_parameter_set_dials()) == ["first", "weight_decay"]


def test_an_unknown_end_comes_from_the_predictors(mtcars):
    with pytest.raises(SalsifyError, match="finalize"):
        grid_regular(mtry())
    assert grid_regular(mtry().finalize(mtcars[["wt", "hp", "am"]]))["mtry"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: penalty([1, 0]), "lower and an upper"),
        (lambda: penalty([0.001, 1000]), "exponents"),
        (lambda: grid_regular(penalty(), mixture(), levels=10**5), "limit"),
        (lambda: grid_regular("penalty"), "parameter"),
        (lambda: mlp("regression", penalty=tune("a"), dropout=tune("a")).extract_parameter_set_dials(), "'a'"),
        (lambda: linear_reg(penalty=tune()).extract_parameter_dials("penalti"), "penalty"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(SalsifyError, match=message):
        call()
