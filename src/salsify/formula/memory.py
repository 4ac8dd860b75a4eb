"""What evaluating expressions on the training rows leaves behind, and how new columns are held to it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from salsify.core.errors import NewLevelWarning, counted, listing, warn
from salsify.data.columns import KIND_WORDS, Column, Kind, is_empty, kind_of, time_unit, wrong_kind
from salsify.data.factors import MISSING, Factor
from salsify.data.labels import Level
from salsify.data.misread import plain_spelling
from salsify.formula.registry import LearntFunction
from salsify.formula.values import Dates, Logical, Text, Value, as_factor, from_column


@frozen
class ColumnType:
    """What a column was in training. `text` is whether a nominal column's levels were text."""

    kind: Kind
    unit: int | None = None
    text: bool = False

    @classmethod
    def of(cls, column: Column) -> tuple["ColumnType", Value]:
        """The type of a training column, and its value."""
        kind = kind_of(column)
        unit = time_unit(column, kind) if kind in ("date", "duration") else None
        value = from_column(column, kind, unit)
        return cls(kind, unit, isinstance(value, Factor) and value.has_text), value

    def read(self, column: Column) -> Value:
        """The value of a new column, which must be of this type however it is stored."""
        kind = kind_of(column)
        if kind == self.kind != "nominal" or (kind, self.kind) == ("logical", "numeric"):
            return from_column(column, self.kind, self.unit)
        if kind != self.kind and is_empty(column):
            return self._missing(len(column))
        value = from_column(column, kind)
        if self.kind == "nominal" and ((factor := as_factor(value)).has_text == self.text or not factor.occurring()):
            return factor
        if self.kind == "logical" and kind == "numeric" and set(as_factor(value).levels) <= {0, 1}:
            return from_column(column, "logical")
        if self.kind in ("numeric", "logical") and isinstance(value, Factor) and not value.has_text:
            return from_column(column.astype(float), self.kind)
        wanted = KIND_WORDS[self.kind] if self.kind != "nominal" else "text" if self.text else "numbered categories"
        raise wrong_kind(column, f"{wanted}, as it did in training", fix="Give it the type that it had in training.")

    def _missing(self, n_rows: int) -> Value:
        if self.kind == "nominal":
            return Text(np.full(n_rows, MISSING), ())
        values = np.full(n_rows, np.nan)
        return (
            Logical(values)
            if self.kind == "logical"
            else Dates(values, self.unit or 1)
            if self.kind == "date"
            else values
        )


@frozen
class Levels:
    """The levels that an expression had in training."""

    levels: tuple[Level, ...]
    ordered: bool

    def impose(self, factor: Factor, name: str) -> Factor:
        """The factor on the training levels, followed by any new ones. An ordered factor has no place for those."""
        if self.ordered:
            return evolve(on_known_levels(factor, self.levels, name), ordered=True)
        return evolve(factor.led_by(self.levels), ordered=False)


def on_known_levels(factor: Factor, levels: Sequence[Level], name: str) -> Factor:
    """The factor on the given levels. Rows of any other level become missing, with a warning."""
    if not (known := set(levels)).issuperset(factor.levels):
        new = {level: count for level, count in factor.occurring().items() if level not in known}
        if new:
            spelt = {plain_spelling(level): level for level in levels}
            alike = [spelt[plain] for level in new if (plain := plain_spelling(level)) in spelt]
            hint = f" Training had {listing(alike)}, written in almost the same way." if alike else ""
            warn(
                f"{name} has {counted(len(new), 'level')} not seen in training, {listing(new)}, in "
                f"{counted(sum(new.values()), 'row')}. Their predictions are missing.{hint}",
                NewLevelWarning,
            )
    return factor.recoded(levels)


@frozen(eq=False)
class Memory:
    """All that is needed to evaluate the same expressions on new rows. Expressions are known by their text."""

    columns: dict[str, ColumnType] = field(factory=dict)
    fixed: dict[str, Value | None] = field(factory=dict)
    levels: dict[str, Levels] = field(factory=dict)
    learnt: dict[str, LearntFunction] = field(factory=dict)
    functions: dict[str, Callable[..., Any]] = field(factory=dict)
