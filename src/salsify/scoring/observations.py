"""The columns to be scored, as arrays: truth, estimates, probabilities and weights."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import check_choice, refuse
from salsify.core.arrays import Floats, Ints, Mask, has_nan
from salsify.core.errors import ArgumentError, ColumnError, counted, listing
from salsify.data.columns import Column, has_fractions, is_empty, kind_of, require_numbers, wrong_kind
from salsify.data.factors import Factor, as_level, sorted_levels
from salsify.data.frames import require_column
from salsify.data.labels import Level, level_text
from salsify.data.weights import read_weights

PREFIX = ".pred_"
MAX_CLASSES = 5_000


@frozen(eq=False)
class Observations:
    """For a numeric outcome `truth` and `estimate` are numbers. For classes they are codes of `levels`, -1 if missing.

    Attributes:
        probabilities: A row for each level.
        event: The place of the event among two levels.
        scored_event: The event for probabilities, which a column named `.pred_<level>` can set.
        groups: The codes of the columns that fairness metrics compare by.
    """

    truth: Floats | Ints
    estimate: Floats | Ints | None = None
    probabilities: Floats | None = None
    weights: Floats | None = None
    levels: tuple[Level, ...] = ()
    event: int = 0
    scored_event: int = 0
    groups: Mapping[str, Ints] = field(factory=dict, kw_only=True)

    def rows(self, index: Ints | Mask | None) -> Self:
        if index is None:
            return self
        fields = ("truth", "estimate", "probabilities", "weights")
        arrays = {name: array[..., index] for name in fields if (array := getattr(self, name)) is not None}
        return evolve(self, groups={name: codes[index] for name, codes in self.groups.items()}, **arrays)

    def with_event(self, event_level: str | None) -> Self:
        if event_level is None:
            return self
        check_choice("event_level", event_level, ("first", "second"))
        return evolve(self, event=int(event_level == "second"), scored_event=int(event_level == "second"))

    def weighted(self, weights: Floats) -> Self:
        """With each row counted so many times. Counts of successes and failures have two observations for a row."""
        weights = np.resize(weights, self.truth.shape[-1])
        return evolve(self, weights=weights if self.weights is None else weights * self.weights)

    def incomplete(self) -> Mask | None:
        """The rows with a missing value, or None if there is none."""
        found = None
        for array in (self.truth, self.estimate, self.probabilities, self.weights):
            if array is not None and (has_nan(array) if array.dtype.kind == "f" else array.min(initial=0) < 0):  # type: ignore[arg-type]
                missing = np.atleast_2d(np.isnan(array) if array.dtype.kind == "f" else array < 0).any(axis=0)
                found = missing if found is None else found | missing
        return found  # type: ignore[return-value]

    @property
    def case_weights(self) -> Floats:
        return np.broadcast_to(1.0, len(self.truth)) if self.weights is None else self.weights

    def confusion(self) -> Floats:
        """The weight of each pair of predicted class, in rows, and true class, in columns."""
        size = len(self.levels)
        cells = np.bincount(self.estimate * size + self.truth, self.weights, size * size)  # type: ignore[operator]
        return cells.reshape(size, size).astype(np.float64)


def read_numeric(data: pd.DataFrame, truth: str, estimate: str, case_weights: str | None, caller: str) -> Observations:
    observed = require_numbers(require_column(data, truth, caller=caller), role=f"For {caller}(), the truth")
    predicted = require_numbers(require_column(data, estimate, caller=caller), role=f"For {caller}(), the estimate")
    return Observations(observed, predicted, weights=read_weights(data, case_weights, caller=caller))


def read_classes(
    data: pd.DataFrame,
    truth: str,
    estimate: str | None,
    probabilities: Sequence[str],
    case_weights: str | None,
    event_level: str | None,
    caller: str,
) -> Observations:
    if event_level is not None:
        check_choice("event_level", event_level, ("first", "second"))
    column = require_column(data, truth, caller=caller)
    observed = _classes(column, f"For {caller}(), the truth")
    guesses = None if estimate is None else require_column(data, estimate, caller=caller)
    predicted = None if guesses is None else _classes(guesses, f"For {caller}(), the estimate")
    scores = [require_numbers(require_column(data, n, caller=caller), role="The probability") for n in probabilities]

    is_binary_number = not _is_declared(column) and bool(observed.levels) and set(observed.levels) <= {0, 1}
    levels = _levels(column, observed, guesses, predicted, is_binary_number)
    levels = _with_scored_levels(levels, observed, probabilities, declared=_is_declared(column))
    if len(levels) > MAX_CLASSES:
        raise ColumnError(f"{truth!r} has {len(levels):,} classes, past the limit of {MAX_CLASSES:,}.")
    event = int(is_binary_number if event_level is None else event_level == "second")
    if event_level is None or len(scores) > 1:
        _check_named_levels(probabilities, levels, truth)
    matrix, scored = _probabilities(scores, probabilities, levels, event, truth) if scores else (None, event)
    return Observations(
        observed.recoded(levels).codes,
        None if predicted is None else predicted.recoded(levels).codes,
        matrix,
        read_weights(data, case_weights, caller=caller),
        tuple(levels),
        event,
        scored if event_level is None else event,
    )


def column_list(argument: str, names: str | Sequence[str] | None) -> list[str]:
    if names is not None and not isinstance(names, str | list | tuple | pd.Index):
        raise refuse(argument, names, "a column's name or a list of them")
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _is_declared(column: Column | None) -> bool:
    return column is not None and isinstance(column.dtype, pd.CategoricalDtype)


def _classes(column: Column, role: str) -> Factor:
    kind = kind_of(column)
    if kind == "numeric" and column.dtype.kind not in "iu" and has_fractions(require_numbers(column)):
        raise wrong_kind(column, "classes", role=role, fix="Probabilities go to a metric such as roc_auc().")
    if kind not in ("numeric", "logical", "nominal") and not is_empty(column):
        raise wrong_kind(column, "classes", role=role)
    return Factor.of(column)


def _levels(
    column: Column, observed: Factor, guesses: Column | None, predicted: Factor | None, is_binary_number: bool
) -> list[Level]:
    """The classes in order: the truth's declared ones, or else the estimate's, or else all that occur, sorted."""
    own = [*observed.levels, *(map(type(observed.levels[0]), (0, 1)) if is_binary_number else ())]
    if guesses is None or predicted is None:
        return list(own) if _is_declared(column) else sorted_levels(own)
    kinds = [{isinstance(level, str) for level in levels} for levels in (own, predicted.levels)]
    if all(kinds) and (kinds[0] != kinds[1] or (len(own) > 1 and set(own).isdisjoint(predicted.levels))):
        raise ColumnError(
            f"The truth {column.name!r} has the classes {listing(observed.levels)}, and the estimate "
            f"{guesses.name!r} has {listing(predicted.levels)}.",
            "Give both the same values.",
        )
    if _is_declared(column):
        # A fit drops the outcome's levels that never occur, and its predictions declare those that remain.
        unused = {*own} - {*predicted.levels, *observed.occurring()} if _is_declared(guesses) else set()
        return list(dict.fromkeys([*(level for level in own if level not in unused), *predicted.levels]))
    if _is_declared(guesses) and not is_binary_number:
        return list(dict.fromkeys([*predicted.levels, *own]))
    return sorted_levels([*own, *predicted.levels])


def _with_scored_levels(levels: list[Level], observed: Factor, names: Sequence[str], *, declared: bool) -> list[Level]:
    """Columns named `.pred_<level>` tell of classes that these rows lack, and of declared ones that a fit dropped."""
    if not names or not all(name.startswith(PREFIX) for name in names):
        return levels
    labels = [name.removeprefix(PREFIX) for name in names]
    known = {level_text(level): level for level in levels}
    if len(names) > 1 or len(levels) > 2:
        keep = {*observed.occurring(), *(known[label] for label in labels if label in known)}
        levels = [level for level in levels if level in keep] if len(keep) > 1 else levels
    lacking = [label for label in labels if label not in known]
    if not lacking or declared or len(levels) + len(lacking) != max(len(names), 2):
        return levels
    if all(isinstance(level, str) for level in levels):
        return sorted_levels([*levels, *lacking])
    numbers = pd.to_numeric(np.array(lacking, dtype=object), errors="coerce")
    return levels if np.isnan(numbers).any() else sorted_levels([*levels, *map(as_level, numbers)])


def named_place(name: str, levels: list[Level]) -> int | None:
    """The place of the level that a column is named for. TRUE is also written True, 1 or 1.0."""
    label, labels = name.removeprefix(PREFIX), [level_text(level) for level in levels]
    if label in labels:
        return labels.index(label)
    number = {"true": 1, "false": 0}.get(label.lower(), pd.to_numeric(label, errors="coerce"))
    return next((place for place, level in enumerate(levels) if level == number), None)


def _check_named_levels(names: Sequence[str], levels: list[Level], truth: str) -> None:
    for name in names if len(levels) >= max(len(names), 2) else ():
        if name.startswith(PREFIX) and named_place(name, levels) is None:
            raise ColumnError(
                f"{name!r} is named for the class {name.removeprefix(PREFIX)!r}, and {truth!r} has {listing(levels)}.",
                "Give the column of one of these classes, or rename it."
                + (" Or say which class it scores with event_level." if len(names) == 1 else ""),
            )


def _probabilities(
    scores: list[Floats], names: Sequence[str], levels: list[Level], event: int, truth: str
) -> tuple[Floats, int]:
    """A row of probabilities for each level, and the level that a lone column is about."""
    places = [named_place(name, levels) for name in names]
    if len(levels) <= 2 and len(scores) == 1:
        about = places[0] if places[0] is not None and names[0].startswith(PREFIX) else event
        return np.stack([scores[0], 1 - scores[0]][:: -1 if about else 1]), about
    if len(scores) != len(levels):
        raise ArgumentError(
            f"{truth!r} has {len(levels)} classes, {listing(levels)}, and there "
            f"{'is' if len(scores) == 1 else 'are'} {counted(len(scores), 'probability column')}.",
            "Give one for each class, or for two classes the event's alone.",
        )
    is_named = set(places) == set(range(len(levels)))
    return np.stack([scores[places.index(place)] for place in range(len(levels))] if is_named else scores), event
