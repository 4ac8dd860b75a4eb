"""Text steps: their arithmetic, their sparseness, and what a saved recipe holds."""

import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import salsify as sf

SECRET = "quokka"


def notes(n_rows=60, n_words=30):
    """Only whole documents have the secret word next to another, in any case."""
    rng = np.random.default_rng(0)
    texts = [f"Dear {SECRET} " + " ".join(f"w{k}" for k in rng.integers(n_words, size=6)) for _ in range(n_rows)]
    x = rng.normal(size=n_rows)
    return pd.DataFrame({"y": x + rng.normal(size=n_rows), "x": x, "text": texts, "g": rng.choice(["a", "b"], n_rows)})


def n_letters(frame):
    return frame["text"].str.len()


def counted(steps, name="text"):
    return steps.step_tokenize(name).step_tf(name)


WITHOUT_DOCUMENTS = {
    "tokenized": counted,
    "by a selector": lambda r: r.step_tokenize(sf.starts_with("te")).step_tfidf("text"),
    "removed": lambda r: r.step_rm("text"),
    "renamed": lambda r: counted(r.step_rename(note="text"), "note"),
    "filled": lambda r: counted(r.step_unknown(sf.all_nominal_predictors()).step_zv(sf.all_predictors())),
    "pasted": lambda r: counted(r.step_mutate(both="paste(g, text)").step_rm("text"), "both"),
    "measured": lambda r: r.step_mutate(n=n_letters).step_rm("text"),
    "searched": lambda r: r.step_regex("text", pattern="w1 ").step_count("text", pattern="2").step_rm("text"),
    "hashed": lambda r: r.step_dummy_hash("text"),
    "an identifier": lambda r: r.update_role("text", new_role="id"),
}


@pytest.mark.parametrize("dtype", ["object", "category"])
@pytest.mark.parametrize("name", WITHOUT_DOCUMENTS)
def test_a_saved_workflow_holds_no_document(name, dtype, tmp_path):
    data, new = notes().astype({"text": dtype}), notes(70).tail(5)
    steps = WITHOUT_DOCUMENTS[name](sf.recipe("y ~ .", data))
    fitted = sf.workflow(steps, sf.linear_reg(penalty=0.01)).fit(data)
    sf.save_fit(fitted, path := tmp_path / "fit.zip")
    with zipfile.ZipFile(path) as archive:
        assert not any(f"{SECRET} w".encode() in archive.read(part) for part in archive.namelist())
    assert_frame_equal(sf.load_fit(path, [n_letters]).predict(new), fitted.predict(new))
    assert_frame_equal(fitted.extract_recipe().bake(data), fitted.extract_recipe().bake(None))


@pytest.mark.parametrize("code", ["as.integer(g)", lambda frame: frame["g"].cat.codes + 1])
def test_a_removed_factor_keeps_the_levels_that_gave_its_codes(code):
    trained = sf.recipe("y ~ g", notes()).step_mutate(code=code).step_rm("g").prep()
    assert trained.bake(pd.DataFrame({"g": ["b"]}))["code"].tolist() == [2]


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "a_b", "é"]), max_size=6), min_size=1, max_size=5), st.integers(1, 4)
)
def test_ngrams_are_the_runs_within_each_document(documents, n):
    data = pd.DataFrame({"text": [" ".join(words) for words in documents]})
    baked = sf.recipe("~ text", data).step_tokenize("text").step_ngram("text", num_tokens=n, min_num_tokens=1).prep()
    for words, found in zip(documents, baked.bake(None)["text"], strict=True):
        runs = (words[start : start + size] for size in range(1, n + 1) for start in range(len(words) - size + 1))
        assert found == ["_".join(run) for run in runs]


def test_sparse_and_dense_columns_give_one_fit_through_later_steps():
    data = notes(200, 40).assign(y=lambda d: np.where(d["y"] > 0.5, "yes", "no"))

    def predicted(sparse):
        steps = sf.recipe("y ~ text + x", data).step_tokenize("text").step_tfidf("text", sparse=sparse)
        steps = steps.step_nzv(sf.all_predictors()).step_scale(sf.all_predictors()).step_downsample("y", seed=1)
        return sf.workflow(steps, sf.logistic_reg(penalty=0.02)).fit(data).predict(data, type="prob")

    assert_frame_equal(predicted("auto"), predicted("no"), atol=1e-7)


def test_a_wide_vocabulary_is_never_spelt_out():
    data = notes(4_000, 6_000)
    steps = counted(sf.recipe("y ~ text + x", data))
    flow = sf.workflow(steps, sf.linear_reg(penalty=0.05))
    flow.fit(data)
    tracemalloc.start()
    fitted = flow.fit(data)
    fitted.predict(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(data) * len(fitted.tidy()) / 5
    assert isinstance(fitted.extract_recipe().bake(data.head(), "tf_text_dear").dtypes.iloc[0], pd.SparseDtype)


def test_sparse_columns_are_spelt_out_for_polars():
    steps = sf.recipe("y ~ text", notes()).step_tokenize("text").step_tf("text", sparse="yes").prep()
    assert steps.bake(pl.from_pandas(notes()))["tf_text_dear"].sum() == len(notes())


def test_your_own_functions_split_stem_and_filter():
    data = pd.DataFrame({"text": ["ab;abc;x", None]})
    steps = sf.recipe("~ text", data).step_tokenize("text", custom_token=lambda text: text.split(";"))
    steps = steps.step_stem("text", custom_stemmer=lambda token: token[:2])
    steps = steps.step_tokenfilter("text", filter_fun=lambda token: len(token) > 1).step_tf("text")
    assert steps.prep().bake(None).to_dict("list") == {"tf_text_ab": [2, 0]}


def test_lists_of_strings_are_tokens_already():
    data = pd.DataFrame({"text": [["a", "b", "a"], [], None]})
    assert sf.recipe("~ text", data).step_tf("text").prep().bake(None)["tf_text_a"].tolist() == [2, 0, 0]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda r: r.step_tokenize("x"), "must hold text"),
        (lambda r: r.step_tokenize("text", token="word"), "Did you mean 'words'"),
        (lambda r: r.step_tokenize("text", options={"n": 2}), "no argument 'n'"),
        (lambda r: r.step_tokenize("text", options={"lowercase": "no"}), "True or False"),
        (lambda r: r.step_tokenize("text").step_tokenize("text"), "holds tokens"),
        (lambda r: r.step_stem("text"), r"Put step_tokenize\(\) before"),
        (lambda r: r.step_tokenize("text").step_stopwords("text", custom_stopword_source="the"), "list of strings"),
        (lambda r: r.step_tokenize("text").step_ngram("text", num_tokens=2, min_num_tokens=3), "from 1 to 2"),
        (lambda r: r.step_regex("text", pattern="(a"), "not a regular expression"),
        (lambda r: r.step_dummy_extract("text"), "either `sep` or `pattern`"),
    ],
)
def test_mistakes_are_explained(add, message):
    with pytest.raises(sf.SalsifyError, match=message):
        add(sf.recipe("y ~ .", notes())).prep()


def test_a_loaded_workflow_makes_grids_without_the_text_that_it_removed(tmp_path):
    steps = sf.recipe("y ~ .", notes()).step_rm("text").step_dummy("g")
    sf.save_fit(fitted := sf.workflow(steps, sf.linear_reg()).fit(notes()), path := tmp_path / "fit.zip")
    loaded = sf.load_fit(path)
    np.testing.assert_allclose(loaded.emmeans("g").tidy()["estimate"], fitted.emmeans("g").tidy()["estimate"])
    assert_frame_equal(loaded.predict(loaded.datagrid(x=[0, 1])), fitted.predict(fitted.datagrid(x=[0, 1])))
