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


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sf.linear_reg().set_engine("lmer", control="bobyqa"), "choose their own steps"),
        (lambda: sf.decision_tree().set_engine("rpart", control={}), "`cost_complexity`"),
        (lambda: sf.linear_reg().set_engine("glmnet", alpha=1), "`mixture`"),
        (lambda: sf.gen_additive_mod().set_engine("mgcv", select=True), "`select_features`"),
        (lambda: sf.proportional_hazards().set_engine("survival", cluster="id"), r"tidy\(cluster="),
        (lambda: sf.proportional_hazards().set_engine("survival", ties="efron", method="breslow"), "Give one"),
    ],
)
def test_an_argument_that_is_given_elsewhere_says_where(make, message):
    with pytest.raises(sf.ArgumentError, match=message):
        make()


@pytest.mark.parametrize("engine", ["lmer", "glmer"])
def test_a_mixed_engine_never_fits_a_plain_regression(mtcars, engine):
    flow = sf.workflow().add_recipe(sf.recipe("mpg ~ wt + cyl", mtcars))
    with pytest.raises(sf.FormulaError, match=r"add_model\(spec, formula="):
        flow.add_model(sf.linear_reg(engine=engine)).fit(mtcars)
    assert "Mixed" in str(flow.add_model(sf.linear_reg(engine=engine), formula="mpg ~ wt + (1 | cyl)").fit(mtcars))


def test_rangers_arguments_reach_the_forest(mtcars):
    spec = sf.rand_forest("regression", trees=20).set_engine("ranger", min_bucket=7, splitrule="variance")
    assert spec.fit("mpg ~ wt", mtcars).extract_fit_engine().min_samples_leaf == 7


def boosted(data, mtry=None, **engine_args):
    spec = sf.boost_tree("classification", trees=3, mtry=mtry, seed=1).set_engine("xgboost", **engine_args)
    return spec.fit("factor(am) ~ wt + hp + qsec + drat", data).predict(data, type="prob")[".pred_1"].tolist()


@pytest.mark.parametrize(
    ("in_r", "in_python"),
    [
        ({"lambda_": 5, "alpha": 1}, {"reg_lambda": 5, "reg_alpha": 1}),
        ({"lambda": 5, "objective": "binary:logistic", "verbose": 0}, {"reg_lambda": 5}),
        ({"counts": False, "colsample_bynode": 0.25}, {"mtry": 1}),
    ],
)
def test_xgboost_takes_parsnips_arguments(mtcars, in_r, in_python):
    assert boosted(mtcars, **in_r) == boosted(mtcars, **in_python) != boosted(mtcars)


def test_xgboosts_event_level_says_which_class_is_weighted(mtcars):
    first, second = (boosted(mtcars, event_level=level, scale_pos_weight=20) for level in ("first", "second"))
    assert sum(first) < sum(boosted(mtcars)) < sum(second)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"counts": False, "mtry": 1}, "always a count"),
        ({"counts": True, "colsample_bytree": 1}, "always shares"),
        ({"mtry": 1, "colsample_bynode": 0.5}, "`mtry`"),
        ({"alpha": 1, "reg_alpha": 2}, "twice"),
        ({"objective": "binary:hinge"}, "objective"),
    ],
)
def test_xgboost_refuses_what_would_mean_something_else(mtcars, arguments, message):
    with pytest.raises(sf.ArgumentError, match=message):
        boosted(mtcars, **arguments)


def test_xgboosts_arguments_have_dials_ranges():
    marked = dict.fromkeys(("lambda_", "alpha", "scale_pos_weight", "colsample_bynode"), sf.tune())
    ranges = sf.boost_tree().set_engine("xgboost", **marked).extract_parameter_set_dials()
    assert [ranges[name] for name in marked] == [
        sf.penalty_L2(),
        sf.penalty_L1(),
        sf.scale_pos_weight(),
        sf.mtry_prop(),
    ]


def test_nnets_name_brings_its_network():
    specs = sf.mlp("regression", engine="nnet"), sf.mlp("regression", hidden_units=5, activation="sigmoid")
    by_name, by_hand = (spec.translate().partition("Model fit template")[2] for spec in specs)
    assert by_name == by_hand != ""
