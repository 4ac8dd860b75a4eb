"""What the steps that impute a column from other columns share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError, counted, warn
from salsify.data.columns import time_numbers, wrong_kind
from salsify.data.factors import MISSING, Factor
from salsify.data.labels import Level
from salsify.data.selectors import Selection
from salsify.data.table import Stored, Table
from salsify.recipes.selectors import all_predictors
from salsify.recipes.training import Training

Helpers: TypeAlias = Mapping[str, tuple[Level, ...] | None]
"""The columns that another is imputed from, with the training levels of each that is a factor."""


def all_missing(name: str) -> DataError:
    return DataError(f"Every training value of {name!r} is missing, so there is nothing to impute from.", "Remove it.")


def helpers_of(training: Training, terms: Selection, impute_with: Selection | None) -> dict[str, list[str]]:
    """For each column to impute, the others that it is imputed from."""
    pool = training.names(all_predictors() if impute_with is None else impute_with)
    helpers = {name: [other for other in pool if other != name] for name in training.names(terms)}
    for name in pool:
        if training.table.kind(name) in ("tokens", "other"):
            raise wrong_kind(training.table[name], "numbers, text or dates", fix="Leave it out of impute_with.")
    for name, others in helpers.items():
        if training.table.kind(name) in ("date", "duration", "tokens", "other"):
            raise wrong_kind(training.table[name], "numbers or text", fix="Leave it out of the columns to impute.")
        if not others:
            raise DataError(f"There is no other column to impute {name!r} from.", "Add one to impute_with.")
        if training.table.missing(name).all():
            raise all_missing(name)
    return helpers


def levels_of(table: Table, names: Sequence[str]) -> dict[str, tuple[Level, ...] | None]:
    return {name: table.factor(name).levels if table.kind(name) == "nominal" else None for name in names}


def _measured(table: Table, name: str) -> Floats:
    kind = table.kind(name)
    return time_numbers(table[name], kind, 1) if kind in ("date", "duration") else table.numbers(name)


def as_matrix(table: Table, levels: Helpers) -> Floats:
    """Rows by columns, with a factor as its training codes. A level that training lacked has a code after those."""
    columns = [
        _measured(table, name)
        if known is None
        else (f := table.factor(name).led_by(known)).spread(range(len(f.levels)), np.nan)
        for name, known in levels.items()
    ]
    return np.array(columns, dtype=np.float64).T


def imputed(
    table: Table, name: str, guess: Callable[..., Floats], levels: tuple[Level, ...] | None, **learnt: Any
) -> Stored:
    """The column, with `guess(rows, **learnt)` where it is missing. For a factor the guesses are codes."""
    if not len(rows := np.flatnonzero(table.missing(name))):
        return table.get(name)
    return with_guesses(table, name, rows, guess(table.rows(rows), **learnt), levels)


def with_guesses(table: Table, name: str, rows: Ints, guesses: Floats, levels: tuple[Level, ...] | None) -> Stored:
    if left := int(np.isnan(guesses).sum()):
        warn(
            f"{name!r} stays missing in {counted(left, 'row')}, which lack what it is imputed from. Impute that first."
        )
    if levels is None:
        return _patched(table.numbers(name), rows, guesses)
    factor = table.factor(name).led_by(levels)
    return Factor(_patched(factor.codes, rows, np.nan_to_num(guesses, nan=MISSING)), factor.levels, factor.ordered)


def _patched(values: "np.ndarray[Any, Any]", rows: Ints, guesses: Floats) -> "np.ndarray[Any, Any]":
    patched = values.copy()
    patched[rows] = guesses
    return patched
