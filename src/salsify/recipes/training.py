"""What a step sees when it is trained."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
from attrs import field, frozen

from salsify.core.arrays import Floats, has_nan
from salsify.core.errors import ArgumentError, ColumnError, listing
from salsify.data.columns import KIND_WORDS, Kind, is_empty, wrong_kind
from salsify.data.factors import Factor
from salsify.data.frames import frame_of
from salsify.data.misread import check_text_levels
from salsify.data.selectors import ColumnInfo, Selection, select
from salsify.data.sparse import SparseColumn
from salsify.data.table import Coded, Table
from salsify.formula.scope import Scope
from salsify.formula.values import Text

Roles: TypeAlias = Mapping[str, tuple[str, ...]]

WEIGHTS = "case_weights"
FREQUENCIES = "frequency_weights"

_FIXES: dict[Kind, str] = {
    "numeric": "Select numeric columns, as all_numeric_predictors() does, or put step_dummy() first.",
    "nominal": "Select factors, as all_nominal_predictors() does, or convert the column with step_mutate().",
    "date": "Convert it with pd.to_datetime().",
}


def schema_of(table: Table, roles: Roles) -> dict[str, ColumnInfo]:
    """What selectors choose from. Case weights are not for steps to change."""
    # Thousands of columns share a few descriptions.
    described = cache(ColumnInfo)
    return {
        name: described(table.kind(name), roles.get(name, ()), isinstance(column, Factor) and column.ordered)
        for name, column in table.stored.items()
        if WEIGHTS not in roles.get(name, ())
    }


@frozen(eq=False)
class Training:
    """The training rows as the earlier steps left them, with each column's roles.

    `selected` gathers the columns that the step has asked for, which tells whether a text column's levels are used.
    """

    table: Table
    roles: Roles
    caller: str
    scope: Scope = Scope()
    selected: set[str] = field(factory=set, init=False)

    @cached_property
    def schema(self) -> dict[str, ColumnInfo]:
        return schema_of(self.table, self.roles)

    @property
    def data(self) -> pd.DataFrame:
        """Every column, as a frame."""
        return self.table.to_pandas()

    @property
    def weights(self) -> Floats | None:
        """The workflow's case weights, if it has any."""
        return next((self.table.numbers(name) for name, roles in self.roles.items() if WEIGHTS in roles), None)

    @cached_property
    def frequencies(self) -> Floats | None:
        """The same, if they are frequency weights. Only those reach a step that does not look at the outcome."""
        return None if self.frequency_column is None else np.nan_to_num(self.table.numbers(self.frequency_column))

    @cached_property
    def frequency_column(self) -> str | None:
        return next((name for name, roles in self.roles.items() if FREQUENCIES in roles), None)

    def names(self, terms: Selection, kind: Kind | None = None) -> list[str]:
        """The selected columns, which must be of a kind if one is given."""
        names = select(terms, self.schema, caller=self.caller)
        self.selected.update(names)
        for name in names:
            if kind is not None and self.schema[name].kind != kind and not is_empty(self.table[name]):
                if self.schema[name].kind == "tokens":
                    found = f"The column {name!r} must hold {KIND_WORDS[kind]}, but it holds tokens."
                    raise ColumnError(found, "Put this step before step_tokenize(), or after step_tf().")
                raise wrong_kind(self.table[name], KIND_WORDS[kind], fix=_FIXES[kind])
        return names

    def one(self, terms: Selection, argument: str, kind: Kind | None = None) -> str:
        """The one selected column."""
        if len(names := self.names(terms, kind)) != 1:
            raise ArgumentError(f"{argument} must be one column, and is {listing(names) or 'none'}.")
        return names[0]

    def numeric(self, terms: Selection) -> pd.DataFrame:
        """The selected columns, which must be numeric, as float64."""
        return frame_of({name: self.table.numbers(name).copy() for name in self.names(terms, "numeric")})

    def nominal(self, terms: Selection) -> pd.DataFrame:
        """The selected columns, which must be text or categories, as categoricals."""
        return frame_of({name: factor.to_pandas() for name, factor in self.factors(terms).items()})

    def factors(self, terms: Selection) -> dict[str, Factor]:
        return {name: self.factor(name) for name in self.names(terms, "nominal")}

    def factor(self, name: str) -> Factor:
        """A column of any kind as a factor. Text is checked for signs that it was misread."""
        if isinstance(factor := self.table.factor(name), Text):
            check_text_levels(factor.labels, name, len(factor))
        return factor

    def present(self, terms: Selection) -> dict[str, Floats]:
        """The values of each selected numeric column that are not missing."""
        columns = {name: self.table.numbers(name) for name in self.names(terms, "numeric")}
        return {name: x[~np.isnan(x)] if has_nan(x) else x for name, x in columns.items()}

    def level_counts(self, factor: Factor) -> Floats:
        """How many rows have each level, or the sum of their frequency weights."""
        if self.frequencies is None:
            return factor.counts().astype(np.float64)
        return np.bincount(factor.codes + 1, self.frequencies, len(factor.levels) + 1)[1:].astype(np.float64)

    def weighted(self, name: str) -> tuple[Floats, Floats]:
        """A numeric column's values that are there, in order, with their frequency weights, which are above zero."""
        x = self.table.numbers(name)
        weights = np.ones(len(x)) if self.frequencies is None else self.frequencies
        rows = np.flatnonzero(~np.isnan(x) & (weights > 0))
        rows = rows[np.argsort(x[rows], kind="stable")]
        return x[rows], weights[rows]

    def tally(self, name: str) -> tuple[Floats, Floats | None, bool]:
        """A numeric column's values that are there, their counts unless all are one, and whether any is missing."""
        if isinstance(column := self.table.get(name), Coded):
            counts = column.source.counts()
            there = (counts > 0) & ~np.isnan(column.by_level)
            return column.by_level[there], counts[there].astype(np.float64), bool(counts[there].sum() < len(column))
        if isinstance(column, SparseColumn) and len(column.rows) < len(column) and not has_nan(column.sp_values):
            counts = np.append(len(column) - len(column.rows), np.ones(len(column.rows)))
            return np.append(0.0, column.sp_values), counts.astype(np.float64), False
        x = self.table.numbers(name)
        return (x[~np.isnan(x)], None, True) if has_nan(x) else (x, None, False)
