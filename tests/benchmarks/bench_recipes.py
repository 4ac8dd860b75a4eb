"""Recipes and their steps, beside their scikit-learn twins."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from salsify import all_nominal_predictors, all_numeric_predictors, all_predictors, logistic_reg, recipe, workflow
from tests.benchmarks.bench_regression import factor_data, numeric_data
from tests.benchmarks.harness import benchmark, race, timed


def with_gaps(data, seed=0):
    return data.mask(np.random.default_rng(seed).random(data.shape) < 0.05)


@benchmark
def impute_normalize_dummy():
    numbers, text = with_gaps(numeric_data(1_000_000, 10).drop(columns="y")), factor_data(1_000_000, (20, 8, 3))
    text = text.drop(columns="y").astype(str)
    data = pd.concat([numbers, text], axis=1)
    rec = recipe("~ .", data).step_impute_mean(all_numeric_predictors()).step_normalize(all_numeric_predictors())
    twin = make_column_transformer(
        (make_pipeline(SimpleImputer(), pre.StandardScaler()), list(numbers.columns)),
        (pre.OneHotEncoder(drop="first", sparse_output=False), list(text.columns)),
    )
    ours = {"": lambda: rec.step_dummy(all_nominal_predictors()).prep().bake(None)}
    race("Impute, normalize and dummy, 1,000,000 rows", ours, {"ColumnTransformer": lambda: twin.fit_transform(data)})


@benchmark
def each_step():
    numeric = numeric_data(200_000, 10)
    x, y, text = numeric.drop(columns="y"), numeric["y"], factor_data(200_000, (20, 8, 3)).drop(columns="y").astype(str)
    gappy, positive = with_gaps(x), x.abs() + 0.1
    twins = [
        ("center", {}, x, pre.StandardScaler(with_std=False)),
        ("scale", {}, x, pre.StandardScaler(with_mean=False)),
        ("normalize", {}, x, pre.StandardScaler()),
        ("range", {}, x, pre.MinMaxScaler(clip=True)),
        ("log", {}, positive, pre.FunctionTransformer(np.log, validate=True)),
        ("BoxCox", {}, positive, pre.PowerTransformer("box-cox", standardize=False)),
        ("YeoJohnson", {}, x, pre.PowerTransformer(standardize=False)),
        ("bs", {"deg_free": 6}, x, pre.SplineTransformer(5, knots="quantile", include_bias=False)),
        ("interact", {"terms": "~ .^2"}, x, pre.PolynomialFeatures(interaction_only=True, include_bias=False)),
        ("discretize", {}, x, pre.KBinsDiscretizer(4, encode="ordinal", subsample=None)),
        ("dummy", {}, text, pre.OneHotEncoder(drop="first", sparse_output=False)),
        ("integer", {}, text, pre.OrdinalEncoder()),
        ("lencode_glm", {}, text, pre.TargetEncoder(target_type="continuous", smooth=0)),
        ("impute_mean", {}, gappy, SimpleImputer()),
        ("impute_median", {}, gappy, SimpleImputer(strategy="median")),
        ("impute_mode", {}, with_gaps(text), SimpleImputer(strategy="most_frequent")),
        ("impute_knn", {}, gappy[:10_000], KNNImputer()),
        ("indicate_na", {"keep_original_cols": False}, gappy, MissingIndicator()),
        ("zv", {}, x, VarianceThreshold()),
        ("pca", {"options": {"center": True}}, x, PCA(5)),
        ("pls", {}, x, PLSRegression(2)),
    ]
    print("\nEach step, trained on 200,000 rows (knn on 10,000) and applied to them")
    for name, args, data, twin in twins:
        outcome = y[: len(data)]
        whole, terms = data.assign(y=outcome), [] if name == "interact" else [all_predictors()]
        rec = getattr(recipe("y ~ .", whole), f"step_{name}")(*terms, **args)
        ours = timed(lambda rec=rec: rec.prep().bake(None))[0]
        theirs = timed(lambda twin=twin, data=data, outcome=outcome: twin.fit(data, outcome).transform(data))[0]
        print(f"  step_{name:<16}{ours * 1000:>9.1f} ms   {type(twin).__name__:<20}{theirs / ours:>7.2f}x", flush=True)


@benchmark
def correlations_with_gaps():
    data = with_gaps(numeric_data(5_000, 500).drop(columns="y"))
    rec = recipe("~ .", data).step_corr(all_predictors())
    race("step_corr, 5,000 rows by 500 with gaps", {"": rec.prep}, {"DataFrame.corr": data.corr}, compare=False)


@benchmark
def many_levels():
    data = factor_data(1_000_000, (2_000,))
    flow = workflow(recipe("y ~ .", data).step_dummy(all_nominal_predictors()), logistic_reg())
    seconds = timed(lambda: flow.fit(data), repeats=1)[0]
    tracemalloc.start()
    flow.fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"\nDummies of 2,000 levels, 1,000,000 rows, logistic: {seconds:.1f} s, NumPy's peak {peak / 1e6:.0f} MB")


def short_documents(n_documents, n_words=30_000, seed=0):
    """About 20 words each by Zipf's law, with capitals and punctuation, and a class that some of the words decide."""
    rng = np.random.default_rng(seed)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(rng.choice(letters, size)) for size in rng.integers(2, 10, n_words)], dtype=object)
    lengths, chances = rng.integers(8, 33, n_documents), 1 / np.arange(1, n_words + 1)
    codes = rng.choice(n_words, lengths.sum(), p=chances / chances.sum())
    pieces = words[codes] + rng.choice(
        np.array(["", ",", ".", "!"], dtype=object), len(codes), p=[0.88, 0.06, 0.05, 0.01]
    )
    effects = rng.normal(size=n_words) * (rng.random(n_words) < 0.1) * 2
    scores = np.add.reduceat(effects[codes], lengths.cumsum() - lengths)
    texts = [" ".join(document).capitalize() for document in np.split(pieces, lengths.cumsum()[:-1])]
    return pd.DataFrame({"text": texts, "y": np.where(scores + rng.logistic(size=n_documents) > 0, "yes", "no")})


@benchmark
def text_to_lasso():
    data = short_documents(100_000)
    tokens = recipe("y ~ text", data).step_tokenize("text")
    for label, most, rec in [
        ("every word", None, tokens),
        ("5,000 words", 5_000, tokens.step_tokenfilter("text", max_tokens=5_000)),
    ]:
        flow = workflow(rec.step_tfidf("text"), logistic_reg(penalty=0.003))
        # The two weight and scale the words differently. With these penalties they keep about as many.
        lasso = LogisticRegression(l1_ratio=1, solver="liblinear", C=0.45)
        twin = make_pipeline(TfidfVectorizer(max_features=most), lasso)
        ours, peers = (
            {"": partial(flow.fit, data)},
            {"TfidfVectorizer, LogisticRegression": partial(twin.fit, data["text"], data["y"])},
        )
        race(f"100,000 short documents to a lasso, {label}", ours, peers, compare=False)
