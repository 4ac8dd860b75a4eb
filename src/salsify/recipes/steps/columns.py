"""Steps that remove or rename columns."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_number
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, DataError, listing
from salsify.data.frames import frame_of
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.design.design import Design
from salsify.glm.basis import ALIASED_IN_LM
from salsify.glm.rank import find_rank
from salsify.recipes.step import StepOptions, step, step_with
from salsify.recipes.trained import Removed, TableStep, report, tidy_frame
from salsify.recipes.training import Training


@step_with(uses_levels=False)
def step_rm(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Removed:
    """Remove the selected columns."""
    return Removed(training.names(terms))


@frozen(eq=False)
class Renamed(TableStep):
    makes_columns = False

    old_names: Mapping[str, str]

    def apply(self, table: Table) -> Table:
        new_names = {old: new for new, old in self.old_names.items()}
        return evolve(table, stored={}).added([(new_names.get(name, name), c) for name, c in table.stored.items()])

    def origin(self, name: str) -> str | None:
        return self.old_names.get(name)

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        return tidy_frame(report(self.old_names.items(), "value"), type)


@step_with(uses_levels=False)
def step_rename(training: Training, /, **columns: str) -> Renamed:
    """Rename columns, as `new="old"`. They keep their places and their roles."""
    old_names = {new: training.one(old, f"`{new}`") for new, old in columns.items()}
    for old in old_names.values():
        if len(new_names := [new for new, other in old_names.items() if other == old]) > 1:
            raise ArgumentError(
                f"{old!r} is renamed to both {listing(new_names)}.", "Copy a column with step_mutate()."
            )
    return Renamed(old_names)


def _counts(training: Training, name: str) -> Ints:
    """How often each distinct value occurs."""
    if training.table.kind(name) != "numeric":
        counts = training.table.factor(name).counts()
        return counts[counts > 0]
    x, weights, _ = training.tally(name)
    if weights is None:
        return np.unique(x, return_counts=True)[1]
    return np.bincount(np.unique(x, return_inverse=True)[1], weights).astype(np.intp)


def _is_constant(training: Training, name: str) -> bool:
    if training.table.kind(name) != "numeric":
        return len(_counts(training, name)) < 2
    x = training.tally(name)[0]
    return not len(x) or bool(x.min() == x.max())


@step_with(uses_levels=False)
def step_zv(training: Training, *terms: Selection, group: Selection | None = None, **_: Unpack[StepOptions]) -> Removed:
    """Remove the selected columns that have one value, missing ones aside.

    Args:
        terms: The columns, of any type.
        group: Columns that make groups. A column that is constant in any group is then removed.
    """
    if group is None:
        return Removed([name for name in training.names(terms) if _is_constant(training, name)])
    keys = training.names(group)
    names = [name for name in training.names(terms) if name not in keys]
    factors = frame_of({name: training.table.factor(name).to_pandas() for name in (*keys, *names)})
    distinct = factors.groupby(keys, observed=True)[names].nunique()
    return Removed([name for name in names if distinct[name].min() < 2])


@step_with(uses_levels=False)
def step_nzv(
    training: Training, *terms: Selection, freq_cut: float = 95 / 5, unique_cut: float = 10, **_: Unpack[StepOptions]
) -> Removed:
    """Remove the selected columns that are constant, or that have few distinct values and one that dominates.

    Args:
        terms: The columns, of any type.
        freq_cut: One value dominates if it is more than this many times as common as the next.
        unique_cut: Distinct values are few if they are at most this percentage of the rows.
    """
    check_number("freq_cut", freq_cut, 0)
    check_number("unique_cut", unique_cut, 0, 100)

    def is_nearly_constant(name: str) -> bool:
        if len(counts := _counts(training, name)) < 2:
            return True
        if 100 * len(counts) / len(training.table) > unique_cut:
            return False
        weighted = counts if training.frequencies is None else training.level_counts(training.table.factor(name))
        second, first = np.partition(weighted, -2)[-2:]
        return bool(not second or first / second > freq_cut)

    return Removed(list(filter(is_nearly_constant, training.names(terms))))


@step
def step_lincomb(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Removed:
    """Remove each selected numeric column that is a linear combination of earlier ones, on the complete rows."""
    names = training.names(terms, "numeric")
    if not names:
        return Removed([])
    x: Floats = np.array([training.table.numbers(name) for name in names])
    x = x[:, np.isfinite(x).all(axis=0)]
    if not x.size:
        raise DataError(f"No row has a value for all of {listing(names)}.", "Impute them first.")
    design = Design(x.shape[1], tuple(names), x)
    gram = design.gram()
    return Removed(np.delete(names, find_rank(design, gram, ALIASED_IN_LM * np.sqrt(gram.diagonal())).kept).tolist())
