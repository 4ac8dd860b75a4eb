"""Steps that look for a regular expression in text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import regex
import scipy.sparse

from salsify.core.arguments import check_number
from salsify.core.errors import ArgumentError, listing
from salsify.data.collation import collated
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.data.tokens import Tokens
from salsify.recipes.names import level_columns, syntactic
from salsify.recipes.step import StepOptions, check_strings, read_options, step_with
from salsify.recipes.steps.counts import named_columns, storage_for
from salsify.recipes.text.reading import compiled, pieces_between, texts_of
from salsify.recipes.trained import Derived, NewColumns, report
from salsify.recipes.training import Training


def has_match(table: Table, name: str, pattern: str, result: str) -> NewColumns:
    search = compiled(pattern).search
    found = np.array([search(text) is not None for text in texts_of(table, name)], dtype=bool)
    yield result, (found & ~table.missing(name)).astype(np.float64)


def match_counts(table: Table, name: str, pattern: str, result: str, normalize: bool) -> NewColumns:
    texts, find = texts_of(table, name), compiled(pattern).findall
    counts = np.array([len(find(text)) for text in texts], dtype=np.float64)
    if normalize:
        counts /= [len(text) or np.nan for text in texts]
    yield result, np.where(table.missing(name), np.nan, counts)


def _searching(
    training: Training, terms: Selection, pattern: str, options: Mapping[str, Any] | None, result: str | None
) -> dict[str, dict[str, Any]]:
    """The column to search if one is selected, with the pattern that includes its options, and the new name."""
    check_strings(pattern=pattern)
    check_strings(result=(result := syntactic(pattern) if result is None else result))
    # The patterns are always Perl's, which take in R's other kind.
    settings = read_options(options, ignore_case=False, fixed=False, perl=True)
    compiled(pattern := regex.escape(pattern) if settings["fixed"] else pattern)
    if len(names := training.names(terms, "nominal")) > 1:
        raise ArgumentError(f"It searches one column, and is given {listing(names)}.", "Add a step for each.")
    return {
        name: {"pattern": f"(?i){pattern}" if settings["ignore_case"] else pattern, "result": result} for name in names
    }


@step_with(uses_levels=False)
def step_regex(
    training: Training,
    *terms: Selection,
    pattern: str = ".",
    options: Mapping[str, Any] | None = None,
    result: str | None = None,
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add a column that is 1 where the text has a match, and otherwise 0.

    Args:
        terms: One text column.
        pattern: A regular expression.
        options: `ignore_case`, and `fixed` for a pattern that is plain text.
        result: The new column's name. By default it is made of the pattern.
        keep_original_cols: Whether to keep the text too.
    """
    learnt = _searching(training, terms, pattern, options, result)
    return Derived(has_match, learnt, keep_original=keep_original_cols).showing(result="result")


@step_with(uses_levels=False)
def step_count(
    training: Training,
    *terms: Selection,
    pattern: str = ".",
    normalize: bool = False,
    options: Mapping[str, Any] | None = None,
    result: str | None = None,
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add a column that counts the matches in the text.

    Args:
        terms: One text column.
        pattern: A regular expression.
        normalize: Whether to divide by the number of characters.
        options: `ignore_case`, and `fixed` for a pattern that is plain text.
        result: The new column's name. By default it is made of the pattern.
        keep_original_cols: Whether to keep the text too.
    """
    found = _searching(training, terms, pattern, options, result)
    learnt = {name: {**own, "normalize": normalize} for name, own in found.items()}
    return Derived(match_counts, learnt, keep_original=keep_original_cols).showing(result="result")


def _elements(table: Table, name: str, sep: str | None, pattern: str | None) -> Tokens:
    texts = texts_of(table, name)
    if pattern is not None:
        find = compiled(pattern).finditer
        return Tokens.of([[match[0] for match in find(text) if match[0]] for text in texts])
    separator = compiled(str(sep), "sep")
    return Tokens.of([pieces_between(separator, text) for text in texts])


def extracted(
    table: Table,
    name: str,
    sep: str | None,
    pattern: str | None,
    levels: Sequence[str],
    names: Sequence[str],
    storage: str,
) -> NewColumns:
    """The last column counts the other elements. As in R, a missing value that is split is one of those."""
    elements = _elements(table, name, sep, pattern)
    counts = elements.counts(levels)
    others = elements.lengths - counts.sum(axis=1) + (table.missing(name) if pattern is None else 0)
    return named_columns(names, scipy.sparse.hstack([counts, scipy.sparse.csc_array(others[:, None])]), storage)


@step_with(uses_levels=False)
def step_dummy_extract(
    training: Training,
    *terms: Selection,
    sep: str | None = None,
    pattern: str | None = None,
    threshold: float = 0,
    other: str = "other",
    naming: Callable[[str, str], str] | None = None,
    sparse: str = "auto",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace text that lists several things, such as "red, blue", with a count of each, as `tags_red`.

    Args:
        terms: The text columns.
        sep: A regular expression for what lies between the elements.
        pattern: One for the elements themselves, in place of `sep`.
        threshold: The share of rows, or from 1 up their number, that an element must be in to get a column.
        other: The name for the rarer elements, and for those that training lacked.
        naming: Makes a column's name of the text column's name and the element.
        sparse: As in `step_tf`.
        keep_original_cols: Whether to keep the text too.
    """
    if (sep is None) == (pattern is None):
        raise ArgumentError("It needs either `sep` or `pattern`.", 'Give one of them, such as sep=", ".')
    compiled(sep if pattern is None else pattern, "sep" if pattern is None else "pattern")  # type: ignore[arg-type]
    check_number("threshold", threshold, 0)
    check_strings(other=other)
    weights = np.ones(len(training.table)) if training.frequencies is None else training.frequencies
    learnt, rows = {}, []
    for name in training.names(terms, "nominal"):
        elements = _elements(training.table, name, sep, pattern)
        found = collated(elements.vocabulary)
        times = weights @ elements.counts(found).sign() / (1 if threshold >= 1 else weights.sum())
        levels = [found[place] for place in np.argsort(-times, kind="stable") if times[place] >= threshold]
        names = level_columns(name, [*levels, other], naming)
        storage = storage_for(sparse, training, len(names))
        learnt[name] = {"sep": sep, "pattern": pattern, "levels": levels, "names": names, "storage": storage}
        rows += [(name, level) for level in levels]
    return Derived(extracted, learnt, report(rows, "columns"), keep_original=keep_original_cols)
