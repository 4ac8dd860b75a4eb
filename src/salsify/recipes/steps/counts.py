"""Steps that count tokens into sparse numeric columns."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Unpack

import numpy as np

from salsify.core.arguments import check_choice, check_count, check_number
from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.data.collation import collated
from salsify.data.labels import numbered
from salsify.data.selectors import Selection
from salsify.data.sparse import sparse_columns
from salsify.data.table import Table
from salsify.data.tokens import Tokens
from salsify.recipes.step import StepOptions, check_strings, step, step_with
from salsify.recipes.text.reading import checked_words, texts_of, tokens_of
from salsify.recipes.trained import Combined, Derived, NewColumns, report
from salsify.recipes.training import Training

WEIGHT_SCHEMES = ("raw count", "binary", "term frequency", "log normalization", "double normalization")
# Under sparse="auto", a baked frame has ordinary columns if the training rows make at most this many numbers.
MOST_BAKED_DENSE = 10_000_000
# A step that is made to spell out more numbers than this, 16 GB, is refused.
MOST_DENSE = 2_000_000_000
MAX_HASH_TERMS = 2**22
# The seeds of MurmurHash3 with which R picks a token's column and its sign.
COLUMN_SEED, SIGN_SEED = 3120602769, 79193439


def storage_for(sparse: str, training: Training, n_columns: int) -> str:
    """What `sparse` comes to: "yes", "no", or "auto" for columns that are sparse until they are baked."""
    check_choice("sparse", sparse, ("auto", "yes", "no"))
    return "yes" if sparse == "auto" and len(training.table) * n_columns > MOST_BAKED_DENSE else sparse


def named_columns(names: Iterable[str], matrix: Any, storage: str) -> NewColumns:
    columns = _spelt_out(matrix).T if storage == "no" else sparse_columns(matrix, bakes_sparse=storage == "yes")
    return zip(names, columns, strict=True)


def _spelt_out(matrix: Any) -> Floats:
    n_rows, n_columns = matrix.shape
    if n_rows * n_columns > MOST_DENSE:
        raise DataError(
            f"{n_rows:,} rows by {n_columns:,} dense columns is past the limit of {MOST_DENSE:,} numbers.",
            "Keep fewer tokens with step_tokenfilter(), or let the columns be sparse.",
        )
    dense: Floats = matrix.toarray(order="F")
    return dense


def _vocabulary(tokens: Tokens, given: Collection[str] | None) -> list[str]:
    return collated(tokens.occurring()) if given is None else checked_words("vocabulary", given)


def _scale_rows(counts: Any, power: int) -> None:
    """Give each row that is not empty a norm of one, in place."""
    norms = np.bincount(counts.indices, counts.data**power, counts.shape[0]) ** (1 / power)
    counts.data /= norms[counts.indices]


def term_frequencies(
    table: Table, name: str, vocabulary: Sequence[str], scheme: str, weight: float, prefix: str, storage: str
) -> NewColumns:
    counts, names = tokens_of(table, name).counts(vocabulary), [f"{prefix}_{name}_{token}" for token in vocabulary]
    if scheme == "double normalization":
        dense = _spelt_out(counts)
        return zip(names, (weight + weight * dense / dense.max(axis=1, initial=1)[:, None]).T, strict=True)
    if scheme == "term frequency":
        _scale_rows(counts, 1)
    elif scheme != "raw count":
        counts.data = np.sign(counts.data) if scheme == "binary" else np.log1p(counts.data)
    return named_columns(names, counts, storage)


@step
def step_tf(
    training: Training,
    *terms: Selection,
    weight_scheme: str = "raw count",
    weight: float = 0.5,
    vocabulary: Collection[str] | None = None,
    prefix: str = "tf",
    sparse: str = "auto",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace tokens with a count of each one that the training rows have, as `tf_review_good`.

    Args:
        terms: The columns of tokens.
        weight_scheme: "raw count"; "binary"; "term frequency", a share of the row's counts; "log normalization",
            `log(1 + count)`; or "double normalization", `weight * (1 + count / the row's largest)`, which is dense.
        weight: That of "double normalization".
        vocabulary: The tokens to count, in place of those in training.
        prefix: The start of the new names.
        sparse: "yes" bakes sparse columns, "no" gives even the model dense ones, and "auto" bakes them sparse if the
            training rows make over ten million numbers.
        keep_original_cols: Whether to keep the tokens too.
    """
    check_choice("weight_scheme", weight_scheme, WEIGHT_SCHEMES)
    check_number("weight", weight)
    check_strings(prefix=prefix)
    learnt = {}
    for name in training.names(terms):
        words = _vocabulary(tokens_of(training.table, name), vocabulary)
        own = {"vocabulary": words, "scheme": weight_scheme, "weight": weight, "prefix": prefix}
        learnt[name] = {**own, "storage": storage_for(sparse, training, len(words))}
    return Derived(term_frequencies, learnt, keep_original=keep_original_cols).showing(value="scheme")


def tf_idf(
    table: Table,
    name: str,
    vocabulary: Sequence[str],
    idf: Floats,
    norm: str,
    sublinear: bool,
    prefix: str,
    storage: str,
) -> NewColumns:
    counts = tokens_of(table, name).counts(vocabulary)
    if sublinear:
        counts.data = 1 + np.log(counts.data)
    if norm != "none":
        _scale_rows(counts, 1 if norm == "l1" else 2)
    counts.data *= np.repeat(idf, np.diff(counts.indptr))
    return named_columns([f"{prefix}_{name}_{token}" for token in vocabulary], counts, storage)


@step
def step_tfidf(
    training: Training,
    *terms: Selection,
    vocabulary: Collection[str] | None = None,
    smooth_idf: bool = True,
    norm: str = "l1",
    sublinear_tf: bool = False,
    prefix: str = "tfidf",
    sparse: str = "auto",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace tokens with each one's share of the row, times its inverse document frequency in the training rows.

    Args:
        terms: The columns of tokens.
        vocabulary: The tokens to count, in place of those in training.
        smooth_idf: Whether the idf of a token in `df` of `n` documents is `log(1 + n / df)`, or `log(n / df)`.
        norm: The norm that each row's counts are divided by, before the idf: "l1", "l2" or "none".
        sublinear_tf: Whether a count is first replaced with `1 + log(count)`.
        prefix: The start of the new names, as in `tfidf_review_good`.
        sparse: As in `step_tf`.
        keep_original_cols: Whether to keep the tokens too.
    """
    check_choice("norm", norm, ("l1", "l2", "none"))
    check_strings(prefix=prefix)
    learnt: dict[str, dict[str, Any]] = {}
    rows: list[tuple[str, str, float]] = []
    for name in training.names(terms):
        words = _vocabulary(tokens := tokens_of(training.table, name), vocabulary)
        rarity = len(tokens) / np.maximum(np.diff(tokens.counts(words).indptr), 1)
        idf = np.log1p(rarity) if smooth_idf else np.log(rarity)
        own = {"vocabulary": words, "idf": idf, "norm": norm, "sublinear": sublinear_tf, "prefix": prefix}
        learnt[name] = {**own, "storage": storage_for(sparse, training, len(words))}
        rows += [(name, word, weight) for word, weight in zip(words, idf.tolist(), strict=True)]
    return Derived(tf_idf, learnt, report(rows, "token", "weight"), keep_original=keep_original_cols)


def _hashed(tokens: Tokens, prefix: str, num_terms: int, signed: bool, storage: str) -> NewColumns:
    from sklearn.utils import murmurhash3_32

    keys = [token.encode(errors="replace") for token in tokens.vocabulary]
    columns = np.array([murmurhash3_32(key, COLUMN_SEED, positive=True) % num_terms for key in keys], dtype=np.intp)
    signs = np.array([-1.0 if signed and murmurhash3_32(key, SIGN_SEED) < 0 else 1.0 for key in keys])
    return named_columns(numbered(prefix, num_terms), tokens.totals(columns, signs, num_terms), storage)


def _hash_settings(training: Training, signed: bool, num_terms: int, prefix: str, sparse: str) -> dict[str, Any]:
    check_count("num_terms", num_terms)
    check_number("num_terms", num_terms, 1, MAX_HASH_TERMS)
    check_strings(prefix=prefix)
    storage = storage_for(sparse, training, num_terms)
    return {"prefix": prefix, "num_terms": int(num_terms), "signed": signed, "storage": storage}


def hashed_tokens(table: Table, name: str, prefix: str, **settings: Any) -> NewColumns:
    return _hashed(tokens_of(table, name), f"{prefix}_{name}_", **settings)


@step
def step_texthash(
    training: Training,
    *terms: Selection,
    signed: bool = True,
    num_terms: int = 1024,
    prefix: str = "texthash",
    sparse: str = "auto",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Count tokens in a fixed number of columns, each token in the one that its hash picks. No vocabulary is learnt.

    Args:
        terms: The columns of tokens.
        signed: Whether half of the tokens count as -1, so that those which share a column tend to cancel.
        num_terms: The number of columns.
        prefix: The start of the new names, as in `texthash_review_0001`.
        sparse: As in `step_tf`.
        keep_original_cols: Whether to keep the tokens too.
    """
    settings = _hash_settings(training, signed, num_terms, prefix, sparse)
    trained = Derived.alike(hashed_tokens, training.names(terms), **settings)
    return trained.keeping(keep_original_cols).showing(value="signed", length="num_terms")


def hashed_levels(table: Table, groups: Sequence[Sequence[str]], prefix: str, **settings: Any) -> NewColumns:
    """As in R, a group's values are pasted together, and each word of the result is hashed."""
    for names in groups:
        texts = list(map("".join, zip(*(texts_of(table, name, missing="NA") for name in names), strict=True)))
        yield from _hashed(Tokens.between_spaces(texts).filtered(bool), "_".join([prefix, *names, ""]), **settings)


@step_with(uses_levels=False)
def step_dummy_hash(
    training: Training,
    *terms: Selection,
    signed: bool = True,
    num_terms: int = 32,
    collapse: bool = False,
    prefix: str = "dummyhash",
    sparse: str = "auto",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Combined:
    """Replace each factor with a fixed number of indicators, shared among levels by their hashes, new levels too.

    Args:
        terms: The factors.
        signed: Whether half of the levels get -1 in place of 1.
        num_terms: The number of columns.
        collapse: Whether to hash each row's combination of levels into one set of columns.
        prefix: The start of the new names, as in `dummyhash_city_01`.
        sparse: As in `step_tf`.
        keep_original_cols: Whether to keep the factors too.
    """
    names = training.names(terms, "nominal")
    groups = [names] if collapse and names else [[name] for name in names]
    parameters = {"groups": groups, **_hash_settings(training, signed, num_terms, prefix, sparse)}
    table = report(((name, signed, num_terms, collapse) for name in names), "value", "num_terms", "collapse")
    return Combined(hashed_levels, parameters, [] if keep_original_cols else names, table)
