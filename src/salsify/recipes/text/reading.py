"""Reading a column as text or as tokens, and checking the words and patterns that a step is given."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import regex

from salsify.core.arguments import refuse
from salsify.core.errors import ArgumentError
from salsify.data.columns import is_empty, wrong_kind
from salsify.data.table import Table
from salsify.data.tokens import Tokens


def texts_of(table: Table, name: str, missing: str = "") -> list[str]:
    """Each row's text."""
    column = table.get(name)
    if table.kind(name) != "nominal" and not is_empty(table[name]):
        raise wrong_kind(table[name], "text")
    if isinstance(column, pd.Series) and not isinstance(column.dtype, pd.CategoricalDtype):
        values = np.where(table.missing(name), missing, column.to_numpy(dtype=object))
    else:
        factor = table.factor(name)
        values = np.array([*factor.labels, missing], dtype=object)[factor.codes]
    texts: list[str] = values.tolist()
    return texts


def tokens_of(table: Table, name: str) -> Tokens:
    """A column that `step_tokenize` made, or one that holds a list of strings in each row."""
    if isinstance(column := table.get(name), Tokens):
        return column
    documents: list[Any] = [
        [] if gap else value for value, gap in zip(table[name].tolist(), table.missing(name), strict=True)
    ]
    if not all(map(is_words, documents)):
        raise wrong_kind(table[name], "tokens", fix="Put step_tokenize() before this step.")
    return Tokens.of(documents)


def is_words(value: Any) -> bool:
    """Whether it is a collection of strings."""
    is_collection = isinstance(value, list | tuple | set | frozenset | np.ndarray | pd.Series | pd.Index)
    return is_collection and all(isinstance(word, str) for word in value)


def checked_words(argument: str, words: Iterable[str]) -> list[str]:
    """The distinct words, in their order if they have one."""
    if not is_words(words):
        raise refuse(argument, words, "a list of strings")
    return list(dict.fromkeys(map(str, sorted(words) if isinstance(words, set | frozenset) else words)))


def compiled(pattern: str, argument: str = "pattern") -> "regex.Pattern[str]":
    """A regular expression. As in R, it may have classes such as `[[:digit:]]`."""
    if not isinstance(pattern, str):
        raise refuse(argument, pattern, "a string")
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise ArgumentError(
            f"`{argument}`, {pattern!r}, is not a regular expression: {error}.",
            "Put a backslash before a character such as ( or + to match it as it is.",
        ) from None


def pieces_between(separator: "regex.Pattern[str]", text: str) -> list[str]:
    """`separator.split(text)`, without empty pieces or the separator's own groups."""
    return [piece for piece in separator.split(text)[:: separator.groups + 1] if piece]
