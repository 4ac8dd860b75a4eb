import pytest

import salsify as sf


def test_the_printouts_say_which_engine_runs(mtcars):
    spec = sf.linear_reg(engine="lm")
    assert "Computational engine: torch (for lm)" in str(spec)
    assert "engine torch (for lm)" in str(spec.fit("mpg ~ wt", mtcars))
    assert "(for" not in str(spec.set_engine("torch"))


def test_only_the_engines_that_compute_are_listed_and_compared(mtcars):
    assert "lm" not in set(sf.show_engines("linear_reg")["engine"])
    compared = sf.compare_engines(sf.workflow("mpg ~ wt", sf.linear_reg(engine="lm")), mtcars)
    assert compared.timings()["engine"].tolist() == ["torch", "statsmodels", "sklearn"]


def test_the_name_outlives_tuning_and_saving(mtcars, tmp_path):
    flow = sf.workflow("mpg ~ wt + hp", sf.linear_reg(penalty=sf.tune()).set_engine("glmnet"))
    sf.save_fit(sf.tune_grid(flow, sf.vfold_cv(mtcars, v=2, seed=1), grid=2).fit_best(), tmp_path / "fit.zip")
    assert "torch (for glmnet)" in str(sf.load_fit(tmp_path / "fit.zip"))


def test_an_argument_keeps_rs_name_in_set_args():
    spec = sf.rand_forest("regression").set_engine("ranger", num_threads=1).set_args(num_threads=2)
    assert "n_jobs=2" in spec.translate()


def test_an_engine_of_the_users_comes_before_rs_of_that_name(mtcars):
    sf.register_engine("glm", sf.Glm, fit=lambda design, problem: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sf.linear_reg(engine="glm").fit("mpg ~ wt", mtcars)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sf.linear_reg(engine="lm", penalty=1), "lm engine takes no `penalty`"),
        (lambda: sf.linear_reg(engine="glmnet"), "glmnet engine needs `penalty`"),
        (lambda: sf.linear_reg(engine="ranger"), r"does not have its method for linear_reg\(\)"),
        (lambda: sf.linear_reg(penalty=1).set_engine("glmnet", standardize=False), "`standardize` must be True"),
        (lambda: sf.linear_reg().set_engine("lm", family="gamma"), "lm engine has no argument 'family'"),
        (lambda: sf.linear_reg().set_engine("glm", family="Gamma(log)", link="inverse"), "Give one"),
    ],
)
def test_what_the_package_would_not_fit_is_refused(make, message, mtcars):
    with pytest.raises(sf.SalsifyError, match=message):
        make().fit("mpg ~ wt + hp", mtcars)
