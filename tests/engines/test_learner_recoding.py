"""Engines get codes and rescaled values. The user's arguments and results must not show it."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor

import salsify as sf
from salsify import bag_tree, boost_tree, decision_tree, rand_forest, svm_rbf

R, C = "regression", "classification"
each_booster = pytest.mark.parametrize("engine", ["sklearn", "xgboost"])

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.normal(size=300), "group": RNG.choice(list("abc"), 300), "z": RNG.normal(size=300)})
DATA["y"] = DATA.x + DATA.x * DATA.z + (DATA.group == "b") * DATA.z + RNG.normal(size=300) / 2
DATA["high"] = (DATA.y > 0.8).astype(int)
DATA["rate"] = np.exp(DATA.y / 2) / 1e5
GRID = pd.DataFrame({"x": np.linspace(-2, 2, 30), "group": "b", "z": 0.5})


def predicted(spec, formula, data=DATA, new=None):
    fitted, new = spec.fit(formula, data), data if new is None else new
    return fitted.predict(new, "numeric" if spec.mode == R else "prob")


@pytest.mark.parametrize(
    "spec", [decision_tree(C), rand_forest(C, trees=20, min_n=60, seed=1), boost_tree(C), svm_rbf(C, rbf_sigma=0.5)]
)
@pytest.mark.parametrize("values", [(2, 1), ("yes", "no"), (True, False)])
def test_class_weights_go_by_the_outcomes_values(spec, values):
    data = DATA.assign(high=np.array(values)[DATA.high])
    plain, weighted = (
        (spec.set_engine("sklearn", **given).fit("high ~ x", data).predict(data)[".pred_class"] == values[1]).mean()
        for given in ({}, {"class_weight": {values[1]: 20}})
    )
    assert weighted > plain + 0.1


def test_a_forest_with_class_weights_is_the_librarys_own():
    data = DATA.assign(high=DATA.high + 1)
    spec = rand_forest(C, trees=5, seed=1).set_engine("sklearn", class_weight={1: 3, 2: 1})
    bare = RandomForestClassifier(5, min_samples_split=10, class_weight={1: 3, 2: 1}, random_state=1)
    expected = bare.fit(data[["x", "z"]], data.high).predict_proba(data[["x", "z"]])
    assert_allclose(predicted(spec, "high ~ x + z", data), expected)


def test_class_cost_favours_the_first_class():
    shares = [
        predicted(bag_tree(C, class_cost=cost, seed=1), "high ~ z", new=GRID.assign(z=GRID.x)) for cost in (1, 20)
    ]
    assert shares[1][".pred_0"].mean() > shares[0][".pred_0"].mean() + 0.1


@pytest.mark.parametrize(("values", "event"), [((0, 1), "1"), ((False, True), "TRUE"), (("b", "a"), "a")])
def test_xgboost_weighs_and_constrains_the_event(values, event):
    spec = boost_tree(C).set_engine("xgboost", scale_pos_weight=4, monotone_constraints={"x": 1})
    found = predicted(spec, "high ~ z + x", DATA.assign(high=np.array(values)[DATA.high]))[f".pred_{event}"]
    bare = xgboost.XGBClassifier(n_estimators=15, scale_pos_weight=4, monotone_constraints={"x": 1})
    assert_allclose(found, bare.fit(DATA[["z", "x"]], DATA.high).predict_proba(DATA[["z", "x"]])[:, 1], atol=1e-6)


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (decision_tree(cost_complexity=0), "monotonic_cst"),
        (rand_forest(trees=10, seed=1), "monotonic_cst"),
        (boost_tree(), "monotonic_cst"),
        (boost_tree(engine="xgboost"), "monotone_constraints"),
    ],
)
@pytest.mark.parametrize("constraint", [(0, 0, 1), {"x": 1}])
def test_a_monotone_constraint_is_on_the_users_column(spec, name, constraint):
    spec = spec.set_engine(spec.engine, **{name: constraint})
    data = DATA.assign(answer=pd.Categorical.from_codes(1 - DATA.high, ["yes", "no"]))
    for mode, outcome, column in [(R, "y", ".pred"), (C, "high", ".pred_1"), (C, "answer", ".pred_yes")]:
        curve = predicted(spec.set_mode(mode), f"{outcome} ~ z + group + x", data, GRID)[column].to_numpy()
        assert np.all(np.diff(curve) >= -1e-12)
        assert curve[-1] > curve[0] + 0.1


@pytest.mark.parametrize(
    ("engine", "given"),
    [
        ("sklearn", {"interaction_cst": [[0], [1, 2]]}),
        ("sklearn", {"interaction_cst": [{"group", "z"}]}),
        ("sklearn", {"interaction_cst": "no_interactions"}),
        ("xgboost", {"interaction_constraints": "[[0], [1, 2]]"}),
        ("xgboost", {"interaction_constraints": [["group", "z"]]}),
    ],
)
def test_an_interaction_constraint_is_on_the_users_columns(engine, given):
    fitted = boost_tree(R).set_engine(engine, **given).fit("y ~ x + group + z", DATA[:100])
    gap = fitted.predict(GRID)[".pred"] - fitted.predict(GRID.assign(group="a", z=-1))[".pred"]
    assert np.ptp(gap) < 1e-5


@pytest.mark.parametrize(
    ("engine", "given", "message"),
    [
        ("sklearn", {"class_weight": {"0": 2}}, "'0', which is not one of the outcome's values"),
        ("sklearn", {"monotonic_cst": {"xx": 1}}, "Did you mean 'x'"),
        ("sklearn", {"monotonic_cst": [1]}, "for each of the 2 predictors"),
        ("sklearn", {"monotonic_cst": {"group": 1}}, "'group', whose levels"),
        ("sklearn", {"interaction_cst": [[0, 2]]}, "has 2, which is neither"),
        ("xgboost", {"monotone_constraints": "(0, 1)"}, "'group', whose levels"),
        ("xgboost", {"interaction_constraints": "x:group"}, "a list of lists"),
        ("xgboost", {"quantile_alpha": 0.9}, "is for objective='reg:quantileerror'"),
    ],
)
def test_an_argument_that_fits_no_class_or_column_is_refused(engine, given, message):
    with pytest.raises(sf.ArgumentError, match=message):
        boost_tree(C).set_engine(engine, **given).fit("high ~ x + group", DATA)


def test_a_weight_of_the_positive_class_needs_two_classes():
    with pytest.raises(sf.ArgumentError, match="outcome of two classes"):
        boost_tree(C).set_engine("xgboost", scale_pos_weight=3).fit("group ~ x", DATA)


@pytest.mark.parametrize(
    ("outcome", "given"),
    [
        ("y", {"objective": "reg:quantileerror", "quantile_alpha": 0.9}),
        ("rate", {"objective": "reg:tweedie", "tweedie_variance_power": 1.9}),
        ("y", {"objective": "reg:pseudohubererror", "huber_slope": 3}),
    ],
)
def test_xgboosts_objectives_take_their_arguments(outcome, given):
    x = DATA[["x", "z"]]
    expected = xgboost.XGBRegressor(n_estimators=15, **given).fit(x, DATA[outcome]).predict(x)
    assert_allclose(predicted(boost_tree(R).set_engine("xgboost", **given), f"{outcome} ~ x + z")[".pred"], expected)


@pytest.mark.parametrize("given", [{"criterion": "poisson"}, {"min_impurity_decrease": 1e-12}, {"ccp_alpha": 1e-12}])
def test_a_forest_of_small_rates_is_the_librarys_own(given):
    x, bare = DATA[["x", "z"]], RandomForestRegressor(5, max_features=1, min_samples_split=40, random_state=1, **given)
    spec = rand_forest(R, trees=5, min_n=40, seed=1).set_engine("sklearn", **given)
    assert_allclose(predicted(spec, "rate ~ x + z")[".pred"], bare.fit(x, DATA.rate).predict(x), rtol=1e-6)


def test_boosting_with_large_levels_and_gaps_is_the_librarys_own():
    data = DATA.assign(group=DATA.group.astype("category").where(DATA.index % 7 > 0), z=DATA.z.where(DATA.y < 1))
    settings = {"max_depth": 6, "learning_rate": 0.3, "max_leaf_nodes": None, "min_samples_leaf": 1}
    x, bare = data[["x", "group", "z"]], HistGradientBoostingRegressor(max_iter=15, l2_regularization=1, **settings)
    assert_allclose(predicted(boost_tree(R), "y ~ x + group + z", data)[".pred"], bare.fit(x, data.y).predict(x))


@each_booster
@pytest.mark.parametrize(("offset", "unit"), [(0, 2.0**-20), (0, 2.0**140), (2.0**30, 1)])
def test_boosting_is_free_of_the_outcomes_units(engine, offset, unit):
    def in_units(offset, unit):
        spec = boost_tree(R, trees=60, tree_depth=2, stop_iter=4, seed=1).set_engine(engine, validation=0.3)
        spec = spec.set_args(loss_reduction=0.5 * unit**2) if engine == "xgboost" else spec
        return (predicted(spec, "y ~ x + z", DATA.assign(y=offset + unit * DATA.y)) - offset) / unit

    assert_allclose(in_units(offset, unit), in_units(0, 1), atol=1e-4)


def test_poisson_boosting_is_free_of_a_rates_units():
    spec = boost_tree(R, tree_depth=2).set_engine("sklearn", loss="poisson")
    assert_allclose(predicted(spec, "rate ~ x + z") * 1024, predicted(spec, "I(rate * 1024) ~ x + z"))


@pytest.mark.parametrize(("n_levels", "size", "trees"), [(30, 8, 15), (60, 2, 40), (400, 3, 150)])
def test_boosting_tells_small_levels_apart(n_levels, size, trees):
    codes = np.repeat(np.arange(n_levels), size)
    data = pd.DataFrame({"g": codes.astype(str), "y": np.random.default_rng(1).normal(size=n_levels)[codes]})
    assert boost_tree(R, trees=trees).fit("y ~ g", data).metrics(data, sf.rsq_trad)[".estimate"][0] > 0.95


def test_boosting_finds_one_small_level_among_large_ones():
    data = DATA.assign(group=np.where(DATA.index < 4, "rare", DATA.group), y=DATA.y + 50 * (DATA.index < 4))
    fitted = boost_tree(R, trees=30).fit("y ~ x + group", data)
    assert (fitted.predict(GRID.assign(group="rare"))[".pred"] > 40).all()
    assert fitted.vi()["Variable"].tolist() == ["group", "x"]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=12, unique=True), st.booleans())
def test_a_tree_can_split_any_two_numbers(values, has_neighbours):
    x = np.unique([*values, *np.nextafter(values, 0)] if has_neighbours else values)
    data = pd.DataFrame({"x": x, "y": np.arange(len(x))})
    for spec in (
        decision_tree(R, min_n=1, cost_complexity=0),
        rand_forest(R, trees=1, min_n=1).set_engine("sklearn", bootstrap=False),
        boost_tree(R, trees=1, learn_rate=1, tree_depth=20).set_engine("xgboost", reg_lambda=0),
    ):
        assert_allclose(predicted(spec, "y ~ x", data)[".pred"], data.y, atol=1e-4)


def test_a_cut_far_from_zero_is_halfway_and_a_value_on_it_goes_right():
    data = pd.DataFrame({"time": 2.0**40 + np.repeat([0, 10, 11], 20), "y": np.repeat([0, 1, 1], 20)})
    new = pd.DataFrame({"time": 2.0**40 + np.array([4.99, 5])})
    assert predicted(decision_tree(R), "y ~ time", data, new)[".pred"].tolist() == [0, 1]


def test_bagged_imputation_splits_what_single_precision_cannot():
    data = pd.DataFrame({"time": 1.7e9 + np.arange(60.0), "y": np.repeat([1e-12, 2e-12], 30)})
    gappy = data.assign(y=data.y.where(data.index % 10 != 5))
    baked = sf.recipe(gappy).step_impute_bag("y", impute_with="time", trees=5, seed_val=1).prep().bake(gappy)
    assert_allclose(baked.y, data.y)
