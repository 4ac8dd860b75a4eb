"""Lines from R scripts, typed as they are: each works, or says what to write."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import salsify as sf


def lasso(data, penalty):
    return sf.workflow("mpg ~ wt + hp + qsec", sf.linear_reg(engine="glmnet", penalty=penalty)).fit(data)


def test_importance_is_taken_at_any_penalty(mtcars):
    assert_frame_equal(lasso(mtcars, 0.01).vi(lambda_=2), lasso(mtcars, 2).vi())
    plot = lasso(mtcars, 0.01).vip(lambda_=2, geom="point")
    assert plot.data["Importance"].max() == lasso(mtcars, 2).vi()["Importance"].max()
    assert type(plot.layers[0].geom).__name__ == "geom_point"


def test_the_survival_package_can_be_named_in_a_formula(mtcars):
    formulas = (f"{package}Surv(qsec, am) ~ hp + {package}strata(vs)" for package in ("survival::", ""))
    assert_frame_equal(*(sf.proportional_hazards().fit(formula, mtcars).tidy() for formula in formulas))


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (lambda d: sf.recipe("mpg ~ wt", d).step_meanimpute, r"step_impute_mean\("),
        (lambda d: sf.grid_latin_hypercube, "grid_space_filling"),
        (lambda d: lasso(d, 1).pull_workflow_fit, "extract_fit_parsnip"),
        (lambda d: lasso(d, 1).TukeyHSD, "emmeans"),
        (lambda d: lasso(d, 1).tidy(penalty=pd.Series([0.1])), r"\.item\(\)"),
        (lambda d: sf.linear_reg().fit("mpg ~ wt", d).vi(lambda_=1), "penalised"),
        (lambda d: lasso(d, 1).vi("permute", d, lambda_=1), "own importance"),
        (lambda d: sf.roc_auc(d, "cyl", "wt", "hp", "qsec"), r"roc_auc\(\)(?s:.*)one list"),
        (lambda d: sf.rmse(d, "mpg", "wt", "hp"), r"rmse\(\) cannot be called so"),
        (lambda d: sf.tune_grid(sf.linear_reg(), "mpg ~ wt", resamples=sf.vfold_cv(d)), r"workflow\(preprocessor"),
        (lambda d: sf.proportional_hazards().fit("Surv(qsec, am) ~ hp", d).predict(d, type="lp"), "other sign"),
    ],
)
def test_a_line_that_does_not_port_says_what_to_write(mtcars, line, advice):
    with pytest.raises(sf.SalsifyError, match=advice):
        line(mtcars)
