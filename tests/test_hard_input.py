"""Every public verb, on hard frames: storage changes no result, and damage gives a result or our own error."""

import io
import warnings
from datetime import timedelta, timezone
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import salsify as sf
from salsify import SalsifyError, SalsifyWarning

N_ROWS = 48
LINEAR, LOGISTIC = sf.linear_reg(engine="sklearn"), sf.logistic_reg(engine="statsmodels")


def plain():
    rng = np.random.default_rng(0)
    x, z = rng.permutation(N_ROWS) + 1.0, rng.integers(1, 4, N_ROWS) * 1.0
    columns = {
        "y": (x / 9 + z + rng.normal(size=N_ROWS) + 2).round(),
        "x": x,
        "z": z,
        "p": rng.integers(1, 16, N_ROWS) / 16,
        "g": rng.choice(["a", "b", "c"], N_ROWS),
        "c": rng.choice(["no", "yes"], N_ROWS),
        "e": rng.choice(["no", "yes"], N_ROWS),
        "t": pd.date_range("2024-01-01", periods=N_ROWS, freq="3D"),
    }
    return pd.DataFrame(columns)


def steps(data, outcome="y"):
    start = sf.recipe(f"{outcome} ~ x + z + g", data).step_impute_median(sf.all_numeric_predictors())
    return start.step_dummy(sf.all_nominal_predictors()).step_normalize(sf.all_predictors())


def folds(data, **options):
    return sf.vfold_cv(data, v=2, seed=1, **options)


FITS = {
    "linear": (LINEAR, "y ~ x + z + g"),
    "bases": (sf.linear_reg(engine="statsmodels"), "y ~ poly(x, 2) + ns(p, 2) + scale(z) + cut(t, 'month')"),
    "torch": (sf.linear_reg(), "y ~ x * g + t"),
    "logistic": (LOGISTIC, "c ~ x + g"),
    "poisson": (sf.poisson_reg(), "y ~ x + g"),
    "multinomial": (sf.multinom_reg(), "g ~ x + z"),
    "lasso": (sf.linear_reg(penalty=0.1), "y ~ x + z + g"),
    "network": (sf.mlp(mode="regression", epochs=2, seed=1), "y ~ x + g"),
    "tree": (sf.decision_tree(mode="classification"), "c ~ x + g"),
    "forest": (sf.rand_forest(mode="regression", trees=3, seed=1), "y ~ x + z + g"),
    "boosting": (sf.boost_tree(mode="classification", trees=2, seed=1), "c ~ x + g"),
    "neighbours": (sf.nearest_neighbor(mode="regression"), "y ~ x + p + g"),
    "svm": (sf.svm_rbf(mode="regression", rbf_sigma=1), "y ~ x + g"),
    "bayes": (sf.naive_Bayes(), "c ~ x + g"),
    "discriminant": (sf.discrim_linear(), "c ~ x + g"),
}
STEPS = {
    **dict.fromkeys(("center", "scale", "normalize", "range", "log", "sqrt", "inverse", "BoxCox"), (["x"], {})),
    **dict.fromkeys(("YeoJohnson", "poly", "ns", "bs", "impute_mean", "impute_median", "impute_linear"), (["x"], {})),
    **dict.fromkeys(("corr", "lincomb", "pca", "pls"), (["x", "z"], {})),
    **dict.fromkeys(("dummy", "other", "novel", "unknown", "impute_mode", "lencode_glm"), (["g"], {})),
    **dict.fromkeys(("integer", "zv", "nzv", "naomit", "indicate_na", "impute_knn"), (["x", "g"], {})),
    **dict.fromkeys(("downsample", "upsample"), (["g"], {"seed": 1})),
    **dict.fromkeys(("date", "holiday"), (["t"], {"keep_original_cols": False})),
    "logit": (["p"], {}),
    "lag": (["x"], {"default": 0}),
    "cut": (["x"], {"breaks": 9}),
    "discretize": (["x"], {"min_unique": 2}),
    "num2factor": (["z"], {"levels": ["a", "b", "c"]}),
    "relevel": (["g"], {"ref_level": "b"}),
    "interact": (["~ x:g"], {}),
    "ratio": (["x"], {"denom": "z"}),
    "filter": (["x > 3"], {}),
    "mutate": ([], {"new": "log(x) - mean(z)"}),
    "impute_bag": (["x", "g"], {"trees": 2, "seed_val": 1}),
}


def baking(name):
    terms, args = STEPS[name]
    formula = f"y ~ x + z + p + g{' + t' * (terms == ['t'])}"
    return lambda d: getattr(sf.recipe(formula, d), f"step_{name}")(*terms, **args).prep().bake(d)


@cache
def fitted(name):
    if name == "workflow":
        return sf.workflow(steps(plain()), LINEAR).fit(plain())
    spec, formula = FITS[name]
    return spec.fit(formula, plain())


def scoring(name, *columns):
    return lambda d: getattr(sf, name)(d, *columns)


def tuning(data):
    flow = sf.workflow(steps(data), sf.linear_reg(penalty=sf.tune()))
    return sf.tune_grid(flow, folds(data), grid=pd.DataFrame({"penalty": [0.01, 0.1]})).collect_metrics()


def held_out(split):
    return lambda d: frame(split(d).assessment())[["x"]]


NUMERIC_METRICS = ("rmse", "rsq", "rsq_trad", "mae", "mape", "smape", "mase", "ccc", "huber_loss", "poisson_log_loss")
CLASS_METRICS = ("accuracy", "kap", "mcc", "sens", "spec", "precision", "f_meas", "ppv", "npv", "bal_accuracy")
PROBABILITY_METRICS = ("roc_auc", "pr_auc", "average_precision", "mn_log_loss", "brier_class")
CURVES = ("roc_curve", "pr_curve", "gain_curve", "lift_curve")
VERBS = {
    **{f"fit {name}": lambda d, fit=fit: fit[0].fit(fit[1], d).predict(d) for name, fit in FITS.items()},
    **{f"predict {name}": lambda d, name=name: fitted(name).predict(d) for name in [*FITS, "workflow"]},
    **{f"metrics {name}": lambda d, name=name: fitted(name).metrics(d) for name in ("workflow", "logistic")},
    **{f"step_{name}": baking(name) for name in STEPS},
    **{name: scoring(name, "y", "x") for name in (*NUMERIC_METRICS, "metrics")},
    **{name: scoring(name, "c", "e") for name in CLASS_METRICS},
    **{name: scoring(name, "c", "p") for name in (*PROBABILITY_METRICS, *CURVES)},
    **{
        verb: lambda d, verb=verb: getattr(LINEAR.fit("y ~ x + g", d), verb)()
        for verb in ("tidy", "glance", "vcov", "anova", "drop1")
    },
    "diagnostics": lambda d: frame(LINEAR.fit("y ~ x + g", d).diagnostics())[[".hat", ".cooksd"]],
    "summary": lambda d: pd.DataFrame([str(LOGISTIC.fit("c ~ x + g", d).summary())]),
    "profile": lambda d: LOGISTIC.fit("c ~ x", d).tidy(conf_int=True),
    "cluster": lambda d: LINEAR.fit("y ~ x", d).tidy(cluster="g"),
    "weights": lambda d: LINEAR.fit("y ~ x", d, case_weights="z").glance(),
    "interval": lambda d: fitted("linear").predict(d, "pred_int"),
    "augment": lambda d: frame(fitted("workflow").augment(d))[[".pred", ".resid"]],
    "fit_xy": lambda d: LINEAR.fit_xy(frame(d)[["x", "g"]], d["y"]).tidy(),
    "model_matrix": lambda d: sf.model_matrix("~ x * g + factor(z) + t", d),
    "step_smote": lambda d: sf.recipe("c ~ x + p", d).step_smote("c", seed=1).prep().bake(None),
    "conf_mat": lambda d: sf.conf_mat(d, "c", "e").tidy(),
    "grouped": lambda d: sf.rmse(frame(d).groupby(frame(d)["g"].astype(str).to_numpy()), "y", "x"),
    "initial_split": held_out(lambda d: sf.initial_split(d, strata="x", seed=1)),
    "initial_time_split": held_out(sf.initial_time_split),
    "vfold_cv": held_out(lambda d: folds(d, strata="g")[0]),
    "group_vfold_cv": held_out(lambda d: sf.group_vfold_cv(d, group="g", seed=1)[0]),
    "bootstraps": held_out(lambda d: sf.bootstraps(d, times=2, strata="c", seed=1)[0]),
    "mc_cv": held_out(lambda d: sf.mc_cv(d, times=2, seed=1)[0]),
    "loo_cv": held_out(lambda d: sf.loo_cv(d, seed=1)[0]),
    "rolling_origin": held_out(lambda d: sf.rolling_origin(d)[0]),
    "sliding_period": held_out(lambda d: sf.sliding_period(d, "t", "month")[0]),
    "fit_resamples": lambda d: sf.fit_resamples(sf.workflow("c ~ x + g", LOGISTIC), folds(d)).collect_metrics(),
    "last_fit": lambda d: sf.last_fit(sf.workflow(steps(d), LINEAR), sf.initial_split(d, seed=1)).collect_predictions(),
    "tune_grid": tuning,
    "compare_engines": lambda d: sf.compare_engines(sf.workflow("y ~ x + g", LINEAR), d).tidy(),
}


def stored(dtype, *names):
    return lambda d: d.astype(dict.fromkeys(names, dtype))


def in_arrow(data):
    return pa.Table.from_pandas(data).to_pandas(types_mapper=pd.ArrowDtype)


NUMBER_TYPES = ("int8", "uint16", "float16", "float32", "Int64", "Float32", "int32[pyarrow]", object, "Sparse[float]")
TEXT_TYPES = (object, "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.large_string()), "category")
# These change how the frame is stored, and so no result.
STORAGES = {
    **{f"numbers as {dtype}": stored(dtype, "y", "x", "z") for dtype in NUMBER_TYPES},
    **{f"text as {dtype}": stored(dtype, "g", "c", "e") for dtype in TEXT_TYPES},
    **{f"dates as {dtype}": stored(dtype, "t") for dtype in ("datetime64[s]", "date32[pyarrow]", object)},
    "text as a dictionary": lambda d: in_arrow(d.astype(dict.fromkeys("gce", "category"))),
    "offsets": lambda d: d.assign(t=[t.replace(tzinfo=timezone(timedelta(hours=t.month % 2))) for t in d["t"]]),
    "decimals": lambda d: d.assign(x=d["x"].map(Decimal), p=d["p"].map(Decimal)),
    "time zone": lambda d: d.assign(t=d["t"].dt.tz_localize("Asia/Tokyo")),
    "repeated index": lambda d: d.set_axis(np.arange(len(d)) % 3),
    "MultiIndex": lambda d: d.set_axis(pd.MultiIndex.from_arrays([np.arange(len(d)) % 2] * 2, names=["x", "g"])),
    "integer names": lambda d: d.join(d[["x", "g"]].set_axis([0, 1], axis=1)),
    "Polars": pl.from_pandas,
    "Arrow": lambda d: pa.Table.from_pandas(d[::-1].set_axis(np.arange(len(d)) ** 2)[::-1]),
}
DAMAGES = {
    "no rows": lambda d, name: d[:0],
    "one row": lambda d, name: d[:1],
    "two rows": lambda d, name: d[:2],
    "constant": lambda d, name: d.assign(**{name: d[name][0]}),
    "all missing": lambda d, name: d.assign(**{name: d[name].where(d.index < 0)}),
    "all None": lambda d, name: d.assign(**{name: None}),
    "some missing": lambda d, name: d.assign(**{name: d[name].where(d.index % 7 > 0)}),
    "infinite": lambda d, name: d.assign(**{name: d["x"].where(d.index > 1, [np.inf, -np.inf] * (N_ROWS // 2))}),
    "distinct text": lambda d, name: d.assign(**{name: [f"id {row}" for row in range(len(d))]}),
    "booleans": lambda d, name: d.assign(**{name: pd.array([True, False, None] * (N_ROWS // 3))}),
    "numbered categories": lambda d, name: d.assign(**{name: d["z"].astype("category")}),
    "dates": lambda d, name: d.assign(**{name: d["t"] + pd.Timedelta(hours=1)}),
    "durations": lambda d, name: d.assign(**{name: d["t"].diff()}),
    "periods": lambda d, name: d.assign(**{name: d["t"].dt.to_period("M")}),
    "intervals": lambda d, name: d.assign(**{name: pd.cut(d["x"], 3).astype("interval")}),
    "complex": lambda d, name: d.assign(**{name: d["x"] * 1j}),
    "lists": lambda d, name: d.assign(**{name: [[1]] * len(d)}),
    "mixed": lambda d, name: d.assign(**{name: [1, "n/a", 2.5] * (N_ROWS // 3)}),
}


# A row with a missing predictor gets a missing prediction, and no frame is too short.
ALWAYS_PREDICTED = {"no rows", "one row", "two rows", "constant", "all missing", "all None", "some missing"}


def frame(data):
    return data if isinstance(data, pd.DataFrame) else data.to_pandas()


def run(verb, data):
    """Our own warnings are allowed, and a library's are errors."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SalsifyWarning)
        return frame(VERBS[verb](data)).reset_index(drop=True)


def values(result):
    numbers = {name: pd.to_numeric(column.astype(object), errors="coerce") for name, column in result.items()}
    return pd.DataFrame(
        {name: x.astype(float) if x.notna().any() else result[name].astype(str) for name, x in numbers.items()}
    )


@cache
def expected(verb):
    return values(run(verb, plain()))


def check_storage(verb, storage):
    assert_frame_equal(values(run(verb, STORAGES[storage](plain()))), expected(verb), rtol=1e-6)


def attempt(verb, data):
    """The result, or our own error."""
    try:
        return run(verb, data)
    except SalsifyError as error:
        return error


@cache
def can_do_without(verb, name):
    """Whether the verb runs with no such column, and gives the same result."""
    try:
        return values(run(verb, plain().drop(columns=name))).equals(expected(verb))
    except (SalsifyError, KeyError):  # Some of the verbs above pick columns themselves.
        return False


def check_damage(verb, damage, name):
    data = DAMAGES[damage](plain(), name)
    before = data.copy()
    assert len(expected(verb))
    result = attempt(verb, data)
    if len(data) == N_ROWS and can_do_without(verb, name):
        assert isinstance(result, pd.DataFrame), result
        assert_frame_equal(values(result), expected(verb), rtol=1e-6)
    elif isinstance(result, SalsifyError):
        assert len(result.found.split()) > 3
        assert not (verb.startswith("predict") and damage in ALWAYS_PREDICTED), result
    elif verb.startswith("predict"):
        assert len(result) == len(data)
    assert_frame_equal(data, before)


@settings(max_examples=120)
@given(st.sampled_from(list(VERBS)), st.sampled_from(list(STORAGES)))
def test_how_a_frame_is_stored_changes_no_result(verb, storage):
    check_storage(verb, storage)


@settings(max_examples=250)
@given(st.sampled_from(list(VERBS)), st.sampled_from(list(DAMAGES)), st.sampled_from(list("yxgcpt")))
def test_a_hard_frame_gives_a_result_or_our_own_error(verb, damage, name):
    check_damage(verb, damage, name)


def with_gaps(name, gap):
    column = pa.array([gap if row % 7 == 0 else value for row, value in enumerate(plain()[name].tolist())])
    return plain().assign(**{name: pd.arrays.ArrowExtensionArray(column)})


@settings(max_examples=40)
@given(st.sampled_from(list(VERBS)), st.sampled_from(list("yx")), st.sampled_from([None, np.nan]))
def test_every_way_to_store_a_missing_value_gives_one_result(verb, name, gap):
    result, wanted = attempt(verb, with_gaps(name, gap)), attempt(verb, DAMAGES["some missing"](plain(), name))
    if isinstance(wanted, SalsifyError):
        assert type(result) is type(wanted)
    else:
        assert_frame_equal(values(result), values(wanted), rtol=1e-6)


@pytest.mark.parametrize("name", FITS)
def test_rows_with_no_outcome_are_fitted_as_if_they_were_absent(name):
    spec, formula = FITS[name]
    # What a basis learns comes from every row, as in R, so the rows that are added repeat none of its inputs.
    blank = plain()[:5].assign(y=np.nan, c=None, g=None, x=np.nan, z=np.nan, p=np.nan)
    with pytest.warns(sf.MissingRowsWarning, match="5 rows"):
        padded = spec.fit(formula, pd.concat([plain(), blank]))
    assert_frame_equal(padded.predict(plain()), fitted(name).predict(plain()), rtol=1e-6)


def from_csv(change=str, **options):
    return pd.read_csv(io.StringIO(change(plain()[["y", "x", "p", "g"]].to_csv(**{"index": False, **options}))))


FROM_FILE = {
    "formula": lambda d: LINEAR.fit("y ~ .", d).coef(),
    "recipe": lambda d: sf.workflow(sf.recipe("y ~ .", d).step_dummy(sf.all_nominal()), LINEAR).fit(d).coef(),
}


@pytest.mark.parametrize("job", FROM_FILE.values(), ids=FROM_FILE)
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (from_csv(sep=";"), "sep=';'"),
        (from_csv(sep=";", decimal=","), "sep=';'.*decimal=','"),
        (from_csv(sep="\t"), "sep="),
        (from_csv(decimal=","), "read as text.*decimal="),
        (from_csv(lambda text: f"Sales in 2024\n{text}"), "skiprows="),
        (from_csv(lambda text: f"Sales in 2024,,,\n,,,\n{text}"), "skiprows="),
        (from_csv(lambda text: f"sep=;\n{text}", sep=";"), "skiprows="),
        (from_csv(lambda text: text.replace("\n", ",\n")), "'Unnamed: 4'.*separator"),
        (from_csv(index=True), "'Unnamed: 0'.*index_col="),
        (from_csv(lambda text: text.replace(",17.0,", ",#DIV/0!,")), "'x'.*'#DIV/0!'"),
        (from_csv(lambda text: text.replace(",a\n", ", A\n", 1)), "differ only in case"),
        (from_csv(lambda text: text.replace(",a\n", ",a.\n", 1)), "final full stop"),
        (from_csv().assign(day=plain()["t"].astype(str)), "'day' looks like dates"),
        (from_csv().assign(day=plain()["t"].dt.strftime("%d.%m.%Y")), "'day' looks like dates"),
    ],
)
def test_a_misread_file_gets_a_message_that_names_the_cause(job, data, cause):
    with pytest.raises((SalsifyError, SalsifyWarning), match=f"(?s){cause}"):
        job(data)


@pytest.mark.filterwarnings("ignore::salsify.MissingRowsWarning")
@pytest.mark.parametrize("job", FROM_FILE.values(), ids=FROM_FILE)
@pytest.mark.parametrize("line_end", ["\r\n", "\n\n", "\n,,,\n"])
def test_empty_rows_change_nothing(job, line_end):
    assert job(from_csv(lambda text: text.replace("\n", line_end))).equals(job(from_csv()))


def test_an_identifier_and_a_respelt_level_are_pointed_out():
    with pytest.warns(SalsifyWarning, match="'g' has a different value in each"):
        steps(DAMAGES["distinct text"](plain(), "g")).prep()
    with pytest.warns(sf.NewLevelWarning, match="'A '.*Training had 'a'"):
        fitted("linear").predict(plain().assign(g="A "))
