"""What trees, neighbours, SVMs and the like promise, on each of their engines."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import salsify
from salsify import ArgumentError, EngineError, MissingRowsWarning, NewLevelWarning, recipe, show_engines, workflow

SEEDED = {"seed": 1}
ARGUMENTS = {
    "decision_tree": {},
    "bag_tree": SEEDED,
    "rand_forest": SEEDED | {"trees": 10},
    "boost_tree": SEEDED | {"trees": 5},
    "nearest_neighbor": {},
    "svm_linear": {},
    "svm_rbf": {"rbf_sigma": 0.2},
    "svm_poly": {"degree": 2},
    "naive_Bayes": {},
    "discrim_linear": {},
    "discrim_quad": {},
    "null_model": {},
    "mars": {},
}
PLOTTED = ("decision_tree", "bag_tree", "rand_forest", "boost_tree", "mars")
UNWEIGHTED = ("nearest_neighbor", "discrim_linear", "discrim_quad")
COMPLETE_ROWS = (*UNWEIGHTED, "svm_linear", "svm_rbf", "svm_poly", "mars")
OUTCOMES = {"regression": ["amount"], "classification": ["flag", "kind"]}
CASES = [
    (name, engine, mode, outcome)
    for name in ARGUMENTS
    for engine, mode in show_engines(name).to_numpy()
    for outcome in OUTCOMES.get(mode, ())
]


def simulate(seed=0, n_rows=160):
    rng = np.random.default_rng(seed)
    x, group = rng.normal(size=n_rows), rng.choice(list("abc"), n_rows)
    amount = 2 * x + 2 * (group == "b") + rng.normal(size=n_rows)
    kind = np.array(["low", "mid", "top"])[np.digitize(amount, [-0.5, 1.5])]
    predictors = {"x": x, "z": rng.normal(size=n_rows), "group": group, "w": rng.integers(0, 4, n_rows)}
    return pd.DataFrame(predictors | {"amount": amount, "flag": amount > 1, "kind": kind}, rng.permutation(n_rows))


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request):
    name, engine, mode, outcome = request.param
    spec = getattr(salsify, name)(mode=mode, engine=engine, **ARGUMENTS[name])
    if engine == "lightgbm":
        # Its own defaults suit many more rows and rounds, and bins of several rows are counted off from zero.
        spec = spec.set_args(learn_rate=0.3).set_engine(engine, min_data_in_bin=1)
    formula = f"{outcome} ~ x + z + group"
    return name, spec, formula, spec.fit(formula, simulate())


def numbers(fitted, data):
    return fitted.augment(data).filter(like=".pred").select_dtypes("float")


def test_predicts_new_rows_better_than_chance_in_their_order(case):
    name, spec, _, fitted = case
    new, is_numeric = simulate(1), spec.mode == "regression"
    predicted = numbers(fitted, new)
    assert predicted.index.equals(new.index)
    assert_allclose(numbers(fitted, new.iloc[[7], ::-1]), predicted.iloc[[7]], atol=1e-12)
    assert fitted.augment(new[:0]).columns.equals(fitted.augment(new).columns)
    assert is_numeric or np.allclose(predicted.sum(axis=1), 1)
    score = fitted.metrics(new, salsify.rsq_trad if is_numeric else salsify.kap)[".estimate"][0]
    assert abs(score) < 0.05 if name == "null_model" else score > 0.4


def test_gives_one_answer_however_the_data_arrives(case):
    _, spec, formula, fitted = case
    data = simulate()
    expected = numbers(fitted, data)
    assert_allclose(numbers(spec.fit(formula, pl.from_pandas(data)), data), expected)
    assert_allclose(numbers(workflow(recipe(formula, data), spec).fit(data), data), expected)
    assert_allclose(numbers(pickle.loads(pickle.dumps(fitted)), data), expected)
    assert_frame_equal(data, simulate())


def test_missing_predictors_are_used_or_their_rows_left_out(case):
    name, spec, formula, _ = case
    data = simulate()
    data.iloc[:3, 0], data.iloc[3:6, 2] = np.nan, None
    if name in COMPLETE_ROWS:
        with pytest.warns(MissingRowsWarning, match="6 rows"):
            fitted = spec.fit(formula, data)
    else:
        fitted = spec.fit(formula, data)
    assert fitted.predict(data).iloc[:, 0].isna().tolist() == [name in COMPLETE_ROWS] * 6 + [False] * 154


def test_a_new_level_has_no_prediction(case):
    with pytest.warns(NewLevelWarning, match="'d'"):
        predicted = case[3].predict(simulate()[:2].assign(group=["d", "a"]))
    assert predicted.iloc[:, 0].isna().tolist() == [True, False]


def test_weights_count_or_are_refused(case):
    name, spec, formula, _ = case
    data = simulate()
    if name in UNWEIGHTED:
        with pytest.raises(EngineError, match="case weights"):
            spec.fit(formula, data, case_weights="w")
        return
    weighted = numbers(spec.fit(formula, data, case_weights="w"), data)
    assert not np.allclose(weighted, numbers(spec.fit(formula, data[data["w"] > 0]), data))
    if name in ("naive_Bayes", "null_model") or (name.startswith("svm") and spec.mode == "regression"):
        assert_allclose(weighted, numbers(spec.fit(formula, data.loc[data.index.repeat(data["w"])]), data), atol=0.02)


def test_refuses_what_it_cannot_do_and_says_what_it_does(case):
    name, spec, formula, fitted = case
    with pytest.raises(EngineError, match="offset"):
        spec.fit(formula + " + offset(z)", simulate())
    with pytest.raises(ArgumentError, match="no argument 'nonsense'"):
        spec.set_engine(spec.engine, nonsense=1).fit(formula, simulate())
    for verb in ("tidy", "coef"):
        with pytest.raises(ArgumentError, match=rf"(?s){verb}\(\) does not apply.*predict\(\)"):
            getattr(fitted, verb)()
    if name in PLOTTED:
        assert len(fitted.autoplot().data)
    else:
        with pytest.raises(ArgumentError, match=r"(?s)autoplot\(\) does not apply.*plot_predictions"):
            fitted.autoplot()
    assert "160 rows" in fitted.summary()
    if name not in ("naive_Bayes", "mars"):
        assert type(fitted.extract_fit_engine()).__module__.startswith(spec.engine)
        assert spec.engine in spec.translate().splitlines()[-1]


@settings(max_examples=2, deadline=None, derandomize=True)
@given(units=st.sampled_from([(0, 2.0**-40), (2.0**31, 1)]))
def test_the_units_of_a_predictor_do_not_matter(case, units):
    _, spec, formula, fitted = case
    data = simulate().assign(x=lambda d: units[0] + units[1] * d["x"])
    gaps = np.abs(numbers(spec.fit(formula, data), data) - numbers(fitted, simulate()))
    assert gaps.to_numpy().mean() < 0.01
