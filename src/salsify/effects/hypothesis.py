"""marginaleffects' `hypothesis=`: equations among a table's rows, or a formula that compares them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, ColumnError, did_you_mean, listing
from salsify.effects.averages import check_gradient_size, grouped
from salsify.effects.columns import value_text
from salsify.effects.estimates import Averaging, Estimates
from salsify.effects.grids import split_at_bar
from salsify.formula.parser import parse_formula
from salsify.inference.hypotheses import parse_hypotheses

MAX_PAIRS = 1_000_000

_COMPARED = {"difference": ("-", operator.sub, 0.0), "ratio": ("/", operator.truediv, 1.0)}
# Each gives the places of the low and the high row of every pair.
_PAIRS: dict[str, Callable[[int], Any]] = {
    "pairwise": lambda count: np.triu_indices(count, 1),
    "reference": lambda count: (np.zeros(count - 1, dtype=np.intp), np.arange(1, count)),
    "sequential": lambda count: (np.arange(count - 1), np.arange(1, count)),
    "revpairwise": lambda count: np.tril_indices(count, -1),
    "revreference": lambda count: _PAIRS["reference"](count)[::-1],
    "revsequential": lambda count: _PAIRS["sequential"](count)[::-1],
}
_METHODS = (*_PAIRS, "meandev")


def apply_hypothesis(
    hypothesis: str | Sequence[str], labels: pd.DataFrame, estimates: Estimates
) -> tuple[pd.DataFrame, Estimates, float]:
    """The new rows' labels, their estimates, and the value that these have under the null hypothesis."""
    if isinstance(hypothesis, str) and "~" in hypothesis and "=" not in hypothesis:
        return _of_formula(hypothesis, labels, estimates)
    if isinstance(hypothesis, str) and hypothesis in _METHODS:
        raise ArgumentError(f"hypothesis={hypothesis!r} lacks its ~.", f'Write hypothesis="~ {hypothesis}".')
    terms = labels["term"].tolist() if "term" in labels.columns and labels["term"].is_unique else []
    equations = parse_hypotheses(hypothesis, terms, len(labels))
    draws, gradient = np.column_stack([equation.value(estimates.draws) for equation in equations]), None
    if estimates.gradient is not None:
        chain = np.array([equation.gradient(estimates.draws[0]) for equation in equations])
        # A missing estimate spoils only the equations that name it.
        gradient = chain @ np.nan_to_num(estimates.gradient)
    return pd.DataFrame({"hypothesis": [equation.label for equation in equations]}), Estimates(draws, gradient), 0.0


def _of_formula(source: str, labels: pd.DataFrame, estimates: Estimates) -> tuple[pd.DataFrame, Estimates, float]:
    sides = parse_formula(source)
    method, by = split_at_bar(sides.right)
    comparison = "difference" if sides.left is None else sides.left.text
    check_choice("the left side of `hypothesis`", comparison, _COMPARED)
    check_choice("the right side of `hypothesis`", method.text, _METHODS)
    for name in by:
        if name not in labels.columns:
            fix = did_you_mean(name, labels.columns) or f"They are {listing(labels.columns) or 'none'}. Add it to `by`."
            raise ColumnError(f"`hypothesis` groups by {name!r}, which is not among the table's labels.", fix)
    symbol, function, null = _COMPARED[comparison]
    codes, keys = grouped(labels[by])
    names = np.array([*_row_names(labels.drop(columns=by)), *["Mean"] * len(keys)], dtype=object)
    low, high = _pairs(method.text, codes, len(keys))
    width = len(estimates.draws) if estimates.gradient is None else estimates.gradient.shape[1]
    check_gradient_size(len(low), width, 'Compare fewer rows, or use "~ reference".')
    estimates = Estimates.joined([estimates, estimates.combined(Averaging.of(codes, None, len(keys)).matrix())])
    table = keys.take(codes[high]).reset_index(drop=True)
    table.insert(0, "hypothesis", names[high] + f" {symbol} " + names[low])
    return table, estimates.take(high).compared(estimates.take(low), function), null


def _pairs(method: str, codes: Ints, n_groups: int) -> tuple[Ints, Ints]:
    """The low and the high row of each pair. The rows after the table's own are its groups' means."""
    if method == "meandev":
        return len(codes) + codes, np.arange(len(codes))
    sizes = np.bincount(codes, minlength=n_groups)
    if sizes.max(initial=0) < 2:
        raise ArgumentError(f'hypothesis="~ {method}" needs at least two rows to compare.', "Add `by` or `variables`.")
    if method.endswith("pairwise") and (count := int((sizes * (sizes - 1) // 2).sum())) > MAX_PAIRS:
        raise ArgumentError(f"The rows make {count:,} pairs, past the limit of {MAX_PAIRS:,}.", "Average them first.")
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    low, high = np.concatenate([rows[np.array(_PAIRS[method](len(rows)))] for rows in members], axis=1)
    return low, high


def _row_names(labels: pd.DataFrame) -> list[str]:
    """Each row by the labels in which the rows differ, or by its place if those are the data's own row numbers."""
    varying = [column for _, column in labels.items() if column.nunique(dropna=False) > 1]
    if not varying or "rowid" in labels.columns:
        return [f"(b{place})" for place in range(1, len(labels) + 1)]
    return [f"({' '.join(map(value_text, row))})" for row in zip(*varying, strict=True)]
