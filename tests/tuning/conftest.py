import pandas as pd
import pytest

from salsify import linear_reg, recipe, tune, vfold_cv, workflow


@pytest.fixture
def folds(mtcars):
    return vfold_cv(mtcars, v=4, seed=1)


@pytest.fixture
def lasso():
    return workflow("mpg ~ wt + hp + qsec + disp", linear_reg(penalty=tune()))


@pytest.fixture
def splines(mtcars):
    return workflow(recipe("mpg ~ wt + hp", mtcars).step_ns("wt", deg_free=tune()), linear_reg(penalty=tune()))


@pytest.fixture
def both():
    return pd.DataFrame({"deg_free": [2, 2, 3, 3], "penalty": [0.01, 1] * 2})
