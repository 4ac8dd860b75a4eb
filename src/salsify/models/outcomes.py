"""Reading the left side of a formula as a model's outcome."""

from typing import Literal, TypeAlias

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError, counted, listing
from salsify.data.factors import Factor
from salsify.data.labels import Level, level_text
from salsify.formula.values import Dates, Logical, Matrix, Text, Value, as_factor, as_numbers

Form: TypeAlias = Literal["numbers", "classes", "shares", "counts"]

MAX_CLASSES = 1_000


@frozen
class Outcome:
    """What the outcome was in training.

    Attributes:
        name: The left side, as text.
        form: Numbers, classes, shares of successes, or `cbind` counts of successes and failures.
        levels: The classes. Shares and counts have 0 and 1.
        event: The place of the class that metrics take for the event: 1 or True if there is one, or else the first.
    """

    name: str
    form: Form = "numbers"
    levels: tuple[Level, ...] = ()
    event: int = 0
    ordered: bool = False

    @property
    def labels(self) -> list[str]:
        return [level_text(level) for level in self.levels]


@frozen(eq=False)
class Response:
    """The outcome on the rows in use: numbers, class codes or shares. Counts come with their numbers of trials."""

    outcome: Outcome
    values: Floats
    trials: Floats | None = None


def read_numbers(value: Value, name: str, rows: Ints | None, model: str) -> Response:
    if isinstance(value, Factor):
        raise DataError(
            f"{model}() needs a numeric outcome, and {name} holds text or categories, "
            f"such as {listing(sorted(value.labels, key=lambda label: label[:1].isdigit())[:3])}.",
            "For classes use a classification model. If these are numbers, convert them with pd.to_numeric().",
        )
    columns = _columns(value, rows)
    if len(columns) > 1:
        raise DataError(f"{model}() takes one outcome, and {name} has {len(columns)} columns.", "Fit a model to each.")
    return Response(Outcome(name), columns[0])


def read_classes(value: Value, name: str, rows: Ints | None, model: str) -> Response:
    if not isinstance(value, Factor | Logical):
        numbers = read_numbers(value, name, rows, model).values
        if isinstance(value, Dates) or np.any(numbers != np.rint(numbers)):
            raise DataError(
                f"{model}() needs classes, and the outcome {name} holds "
                f"{'dates' if isinstance(value, Dates) else 'fractions'}.",
                "For a numeric outcome use a regression model. In logistic_reg(), proportions need their numbers of "
                "trials as case_weights.",
            )
        found = _whole_numbers(numbers)
    else:
        found = (as_factor(value) if rows is None else as_factor(value).rows(rows)).without_unused()
    _check_classes(found.levels, name, model)
    is_declared = isinstance(value, Factor) and not isinstance(value, Text)
    event = int(not is_declared and found.levels == (0, 1))
    return Response(Outcome(name, "classes", found.levels, event, found.ordered), found.codes.astype(np.float64))


def _whole_numbers(numbers: Floats) -> Factor:
    is_binary = (numbers.min(), numbers.max()) == (0, 1)
    return Factor(numbers.astype(np.intp), (0, 1)) if is_binary else Factor.of(numbers)


def _check_classes(levels: tuple[Level, ...], name: str, model: str) -> None:
    if len(levels) < 2:
        raise DataError(
            f"The outcome {name} has only one class, {listing(levels)}, in the rows that are used.",
            f"{model}() needs rows of at least two classes.",
        )
    if len(levels) > MAX_CLASSES:
        raise DataError(
            f"The outcome {name} has {len(levels):,} classes, past the limit of {MAX_CLASSES:,}.",
            "For a numeric outcome use a regression model.",
        )
    if "class" in levels:
        raise DataError(
            f"The outcome {name} has a level 'class', whose probability would have the name of .pred_class.",
            "Rename that level.",
        )


def read_successes(value: Value, name: str, rows: Ints | None, model: str, *, weighted: bool) -> Response:
    """Two classes, shares of successes with case weights, or `cbind(successes, failures)`."""
    if isinstance(value, Matrix) and len(value.values) == 2:
        successes, failures = counts = _columns(value, rows)
        check_not_negative(counts.min(axis=0), name)
        trials = successes + failures
        return _shares(Outcome(name, "counts", (0, 1), 1), successes / np.where(trials > 0, trials, 1), trials, model)
    if weighted and not isinstance(value, Factor | Dates):
        shares = read_numbers(value, name, rows, model).values
        if 0 <= shares.min() <= shares.max() <= 1 and np.any(shares % 1 > 0):
            return _shares(Outcome(name, "shares", (0, 1), 1), shares, None, model)
    response = read_classes(value, name, rows, model)
    if len(levels := response.outcome.levels) > 2:
        raise DataError(
            f"{model}() takes two classes, and the outcome {name} has {len(levels)}: {listing(levels)}.",
            "Use multinom_reg(), or reduce the outcome to two classes.",
        )
    return response


def _shares(outcome: Outcome, shares: Floats, trials: Floats | None, model: str) -> Response:
    tried = shares if trials is None else shares[trials > 0]
    _check_classes(tuple(level for level in (0, 1) if np.any(tried != 1 - level)), outcome.name, model)
    return Response(outcome, shares, trials)


def check_not_negative(values: Floats, name: str) -> None:
    if negative := int((values < 0).sum()):
        raise DataError(
            f"The outcome {name} is negative in {counted(negative, 'row')}.", "Counts must be zero or more."
        )


def _columns(value: Value, rows: Ints | None) -> Floats:
    columns = np.atleast_2d(as_numbers(value))
    return columns if rows is None else columns[:, rows]
