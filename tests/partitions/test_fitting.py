"""A regression on a Dask DataFrame is the one in memory, however the rows are partitioned."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import salsify as sf
from tests.partitions.frames import DATA, assert_same, split, unreadable


@pytest.fixture(autouse=True, scope="module")
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def fit_both(spec, formula, data=DATA, **options):
    spread, whole = spec.fit(formula, split(data), **options), spec.fit(formula, data, **options)
    assert_same(spread, whole)
    return spread, whole


def on_torch(model, **options):
    return model().set_engine("torch", **options)


@pytest.mark.parametrize(
    ("spec", "formula", "weights"),
    [
        (sf.linear_reg(), "y ~ x * group + z:rank + flag + when", None),
        (sf.linear_reg(), "y ~ 0 + group + x + offset(z)", "w"),
        (sf.linear_reg(), "y ~ x + z + I(x - 2 * z) + group", None),
        (sf.linear_reg(), "y ~ x + I(x + z / 3e4) + group", "w"),
        (sf.logistic_reg(), "answer ~ x + z + group", None),
        (sf.logistic_reg(), "cbind(wins, losses) ~ x + group", "w"),
        (sf.poisson_reg(), "count ~ x + group + offset(log(z))", "w"),
        (sf.multinom_reg(), "choice ~ x + flag", None),
        (on_torch(sf.logistic_reg, link="probit"), "answer ~ x", None),
        (on_torch(sf.linear_reg, family="gamma", link="log"), "size ~ x", "w"),
        (on_torch(sf.poisson_reg, family="quasipoisson"), "count ~ x", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unpenalised_fits_equal_those_in_memory(spec, formula, weights):
    spread, whole = fit_both(spec, formula, case_weights=weights)
    pd.testing.assert_frame_equal(spread.vcov(), whole.vcov(), rtol=1e-8, atol=1e-12)


def test_a_negative_binomial_finds_the_same_theta():
    spec = on_torch(sf.poisson_reg, family="negative_binomial")
    assert_same(spec.fit("count ~ x", split(DATA, [100])), spec.fit("count ~ x", DATA))


@pytest.mark.parametrize(
    ("spec", "formula", "weights"),
    [
        (sf.linear_reg(penalty=0.05, mixture=0.5), "y ~ x * group + offset(z)", "w"),
        (sf.linear_reg(penalty=0.01), "y ~ x + I(2 * x) + flag + group + I(0 * z + 0.1)", None),
        (sf.logistic_reg(penalty=0.02), "answer ~ x + z + group", None),
        (sf.multinom_reg(penalty=0.02, mixture=0), "choice ~ x + flag", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_penalised_fits_equal_those_in_memory(spec, formula, weights):
    fit_both(spec, formula, case_weights=weights)


@pytest.mark.parametrize(
    "terms",
    [
        "factor(k) + relevel(factor(group), 'a') + as.numeric(rank)",
        "scale(x) + scale(z, center = FALSE) + poly(k + z, 4)",
        "I(x - mean(x)) + I(z / sd(z) / length(z)) + I(k / max(k, z) * sum(z, 1)) + I(when > mean(when))",
        "ns(x, df = 3) + bs(pmax(z, 1.2), df = 6)",
        "cut(x, 3) + cut(z, quantile(z), include.lowest = TRUE) + I(k > median(k))",
        "poly(scale(x), z, degree = 2) + I(k / mad(x) / IQR(z)) + interaction(flag, k > 5, drop = TRUE)",
    ],
)
def test_a_formula_learns_from_all_partitions(terms):
    spread, whole = fit_both(sf.linear_reg(), f"y ~ {terms}")
    pd.testing.assert_frame_equal(spread.predict(DATA[::7]), whole.predict(DATA[::7]), rtol=1e-8)


@settings(max_examples=4, phases=[Phase.generate])
@given(st.lists(st.integers(0, len(DATA)), max_size=5).map(sorted), st.integers(0, 99))
def test_the_partitions_and_the_order_of_rows_do_not_matter(cuts, seed):
    formula, rows = "answer ~ scale(x) + group + factor(k)", DATA.sample(frac=1, random_state=seed) if seed else DATA
    assert_same(sf.logistic_reg().fit(formula, split(rows, cuts)), sf.logistic_reg().fit(formula, DATA))


def test_more_partitions_than_are_merged_at_once():
    formula = "y ~ poly(x, 2) + group"
    assert_same(sf.linear_reg().fit(formula, split(DATA, range(0, 300, 15))), sf.linear_reg().fit(formula, DATA))


@pytest.mark.parametrize("cuts", [[], [90, 289], [0, 90, 90, 289]])
@pytest.mark.parametrize("types", [{"group": "category"}, {"k": pd.CategoricalDtype(ordered=True)}])
def test_categories_that_differ_between_partitions_are_united(cuts, types):
    data = DATA[["y", *types]]
    spread = sf.linear_reg().fit("y ~ .", split(data, cuts).astype(types))
    assert_same(spread, sf.linear_reg().fit("y ~ .", data.astype(types)))


@pytest.mark.parametrize("options", [{}, {"dtype_backend": "pyarrow"}])
def test_a_declared_order_that_dask_does_not_know_is_kept(tmp_path, options):
    data = DATA[["y", "rank"]]
    split(data, [90, 289]).to_parquet(tmp_path)
    assert_same(sf.linear_reg().fit("y ~ .", dd.read_parquet(tmp_path, **options)), sf.linear_reg().fit("y ~ .", data))


def warned(spec, formula, data):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = spec.fit(formula, data)
    return fitted, [(each.category, str(each.message)) for each in caught]


def test_incomplete_rows_are_counted_over_all_partitions_and_take_their_levels_with_them():
    data = DATA.assign(x=DATA["x"].mask((DATA.index < 90) | (DATA["group"] == "a")), z=DATA["z"].mask(DATA["k"] == 2))
    (spread, said), (whole, expected) = (warned(sf.linear_reg(), "y ~ x + z + group", d) for d in (split(data), data))
    assert said == expected != []
    assert_same(spread, whole)


def test_separation_is_reported_as_in_memory():
    data = DATA.assign(answer=DATA["answer"].mask(DATA["group"] == "a", "no"))
    said, expected = (warned(sf.logistic_reg(), "answer ~ x + group", d)[1] for d in (split(data), data))
    assert said == expected != []


def test_verbs_that_read_the_rows_again():
    spread, whole = fit_both(sf.linear_reg(), "y ~ x + group", case_weights="w")
    assert spread.summary() == whole.summary()
    pd.testing.assert_frame_equal(spread.anova(), whole.anova(), rtol=1e-8)
    spread, whole = (sf.logistic_reg().fit("answer ~ x", data) for data in (split(DATA, []), DATA))
    pd.testing.assert_frame_equal(spread.drop1(), whole.drop1(), rtol=1e-8)
    pd.testing.assert_frame_equal(spread.tidy(conf_int=True), whole.tidy(conf_int=True), rtol=1e-8)


def test_workflows_fit_and_are_saved(tmp_path):
    for preprocessor in ("y ~ x + group", sf.workflow_variables("y", ["x", "group"])):
        flow = sf.workflow(preprocessor, sf.linear_reg()).add_case_weights("w")
        sf.save_fit(flow.fit(split(DATA)), tmp_path / "fit.zip")
        assert_same(sf.load_fit(tmp_path / "fit.zip"), flow.fit(DATA))
        (tmp_path / "fit.zip").unlink()


def demeaned(x):
    return x - x.mean()


each_row = np.arange(len(DATA))


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda data: sf.linear_reg(engine="sklearn").fit("y ~ x", data), "The sklearn engine"),
        (lambda data: on_torch(sf.linear_reg, optimizer="sgd").fit("y ~ x", data), "optimizer='sgd'"),
        (lambda data: sf.mlp(mode="regression").fit("y ~ x", data), r"mlp\(\)"),
        (lambda data: sf.linear_reg().fit("y ~ demeaned(x)", data), r"demeaned\(x\)"),
        (lambda data: sf.linear_reg().fit("y ~ I(x / prod(z))", data), r"prod\(z\)"),
        (lambda data: sf.linear_reg().fit("y ~ I(k %in% count)", data), "k %in% count"),
        (lambda data: sf.linear_reg().fit("y ~ each_row", data), "each_row"),
        (lambda data: sf.linear_reg().fit_xy(data[["x"]], data["y"]), "`x` is a Dask DataFrame"),
        (lambda data: sf.workflow(sf.recipe("y ~ x", DATA), sf.linear_reg()).fit(data), "A recipe"),
        (lambda data: sf.recipe("y ~ x", data), "Dask DataFrame"),
        (lambda data: sf.vfold_cv(data), "Dask DataFrame"),
        (lambda data: sf.initial_split(data), "Dask DataFrame"),
        (lambda data: sf.rmse(data, truth="y", estimate="x"), "Dask DataFrame"),
        (lambda data: sf.linear_reg().fit("y ~ x", DATA).metrics(data), "Dask DataFrame"),
    ],
)
def test_what_is_not_exact_by_partitions_is_refused_before_any_row_is_read(call, named):
    with pytest.raises(sf.SalsifyError, match=rf"(?s){named}.*\.compute\(\)"):
        call(unreadable())


@pytest.mark.parametrize(
    ("verb", "call"),
    [
        ("diagnostics", lambda fitted: fitted.diagnostics()),
        ("vcov", lambda fitted: fitted.vcov(vcov="HC1")),
        ("tidy", lambda fitted: fitted.tidy(cluster="k")),
        ("anova", lambda fitted: fitted.anova(fitted)),
    ],
)
def test_verbs_that_need_each_row_are_refused_by_name(verb, call):
    with pytest.raises(sf.DataError, match=rf"{verb}\(\) needs a value for each training row"):
        call(sf.linear_reg().fit("y ~ x", split(DATA, [])))


@pytest.mark.parametrize(
    ("spec", "formula", "data", "message"),
    [
        (sf.linear_reg(), "y ~ x", DATA[:0], "no rows"),
        (sf.linear_reg(), "y ~ scale(x)", DATA[:0], "no rows"),
        (sf.linear_reg(), "y ~ xx", DATA, "Did you mean 'x'"),
        (sf.linear_reg(), "y ~ x", DATA.assign(x=np.nan), "Every value of x is missing"),
        (sf.linear_reg(), "y ~ log(w)", DATA, r"log\(w\) is infinite in at least"),
        (sf.linear_reg(), "y ~ I(x - mean(x))", DATA.assign(x=DATA["x"].mask(DATA["flag"])), "129 of its values"),
        (sf.poisson_reg(), "count ~ x", DATA.assign(count=DATA["count"].mask(DATA.index == 150, -1)), "negative"),
        (sf.logistic_reg(), "choice ~ x", DATA, "has 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_in_any_partition_gets_the_usual_error(spec, formula, data, message):
    with pytest.raises(sf.SalsifyError, match=message):
        spec.fit(formula, split(data))


def test_rows_that_change_between_passes_are_refused():
    sizes = iter(range(300, 0, -1))
    shrinking = dd.from_map(lambda _: DATA[: next(sizes)], [0], meta=DATA.iloc[:0])
    with pytest.raises(sf.DataError, match="have changed"):
        sf.linear_reg().fit("y ~ x", shrinking)


def test_a_solver_that_reads_rows_itself_is_refused_and_gets_no_wrong_answer(monkeypatch):
    monkeypatch.setattr("salsify.partitions.design.PartitionedDesign.gram", lambda design, *_: design.dense())
    with pytest.raises(sf.DataError, match=r"fit\(\) needs a value for each training row"):
        sf.linear_reg().fit("y ~ x + group", split(DATA, []))


def test_a_special_term_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(type(sf.linear_reg().model), "specials", lambda _, node: [node])
    with pytest.raises(sf.EngineError, match=r"The term s\(x\) needs all the rows in memory"):
        sf.linear_reg().fit("y ~ z + s(x)", unreadable())
