"""Steps that apply a function to each value of a numeric column."""

import math
from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np
from scipy.special import logit

from salsify.core.arguments import check_count, check_number, is_number, refuse
from salsify.core.arrays import Floats, has_nan
from salsify.core.errors import ArgumentError, DataError, warn
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.encoder import check_finite
from salsify.recipes.step import StepOptions, check_strings, step
from salsify.recipes.trained import Derived, Mapped, NewColumns, report
from salsify.recipes.training import Training

# Within this of zero a power is taken for a log, and within this of a limit for no estimate. Both are recipes' rules.
NEARLY = 0.001


def logged(x: Floats, base: float, offset: float, signed: bool) -> Floats:
    result = np.log(np.maximum(np.abs(x), 1) if signed else x + offset if offset else x)
    if base != math.e:
        result /= math.log(base)
    return result * np.sign(x) + 0.0 if signed else result


@step
def step_log(
    training: Training,
    *terms: Selection,
    base: float = math.e,
    offset: float = 0,
    signed: bool = False,
    **_: Unpack[StepOptions],
) -> Mapped:
    """Take logarithms.

    Args:
        terms: The numeric columns.
        base: The base.
        offset: What to add first, to keep off zero.
        signed: Whether to take `sign(x) * log(|x|)`, which is 0 where `|x|` is below 1.
    """
    if not (is_number(base) and base > 0 and base != 1):
        raise refuse("base", base, "a positive number other than 1")
    check_number("offset", offset)
    if signed and offset:
        raise ArgumentError("A signed log has no `offset`.", "Give one or the other.")
    names = training.names(terms, "numeric")
    trained = Mapped.alike(logged, names, base=base, offset=offset, signed=signed).showing(base="base")
    return trained.warning_of("step_log() has no value for a negative number")


@step
def step_sqrt(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Mapped:
    """Take square roots of the selected numeric columns."""
    return Mapped.alike(np.sqrt, training.names(terms, "numeric")).warning_of(
        "step_sqrt() has no value for a negative number"
    )


def log_odds(x: Floats, offset: float) -> Floats:
    return logit(np.where(x == 0, offset, np.where(x == 1, 1 - offset, x)) if offset else x)


@step
def step_logit(training: Training, *terms: Selection, offset: float = 0, **_: Unpack[StepOptions]) -> Mapped:
    """Take the log odds of proportions.

    Args:
        terms: The numeric columns.
        offset: How far to move values of exactly 0 and 1 inwards.
    """
    check_number("offset", offset, 0, 0.5)
    trained = Mapped.alike(log_odds, training.names(terms, "numeric"), offset=offset)
    return trained.warning_of("step_logit() has no value outside 0 to 1")


def inverted(x: Floats, offset: float) -> Floats:
    return 1 / (x + offset)


@step
def step_inverse(training: Training, *terms: Selection, offset: float = 0, **_: Unpack[StepOptions]) -> Mapped:
    """Take `1 / (x + offset)` of the selected numeric columns."""
    check_number("offset", offset)
    return Mapped.alike(inverted, training.names(terms, "numeric"), offset=offset)


def hinge(table: Table, name: str, shift: float, reverse: bool, smooth: bool, prefix: str) -> NewColumns:
    excess = shift - table.numbers(name) if reverse else table.numbers(name) - shift
    with np.errstate(invalid="ignore"):
        values = np.logaddexp(0, excess) if smooth else np.maximum(excess, 0)
    yield f"{prefix}{name}", values


@step
def step_relu(
    training: Training,
    *terms: Selection,
    shift: float = 0,
    reverse: bool = False,
    smooth: bool = False,
    prefix: str | None = None,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add a hinge of each column, `max(x - shift, 0)`, as `right_relu_x`.

    Args:
        terms: The numeric columns.
        shift: Where the hinge bends.
        reverse: Whether to take `max(shift - x, 0)`, as `left_relu_x`.
        smooth: Whether to round the bend, with `log(1 + exp(x - shift))`.
        prefix: The start of the new names, in place of those.
    """
    check_number("shift", shift)
    check_strings(prefix=(prefix := f"{'left' if reverse else 'right'}_relu_" if prefix is None else prefix))
    own = {"shift": shift, "reverse": reverse, "smooth": smooth, "prefix": prefix}
    trained = Derived.alike(hinge, training.names(terms, "numeric"), **own)
    return trained.keeping(True).showing(shift="shift", reverse="reverse")


def _powered(logs: Floats, power: float) -> Floats:
    """`(x^power - 1) / power`, from the logs of x."""
    return logs if abs(power) < NEARLY else np.expm1(power * logs) / power


def box_cox(x: Floats, power: float) -> Floats:
    return x if math.isnan(power) else _powered(np.log(x), power)


def yeo_johnson(x: Floats, power: float) -> Floats:
    if math.isnan(power):
        return x
    logs, negative = np.log1p(np.abs(x)), x < 0
    return (
        np.where(negative, -_powered(logs, 2 - power), _powered(logs, power))
        if negative.any()
        else _powered(logs, power)
    )


def _best_power(transformed: Callable[[float], Floats], mean_log: float, limits: Sequence[float]) -> float:
    """The power that makes the values likeliest under a normal distribution, found as R's `optimize` does."""
    from scipy.optimize import fminbound

    if not isinstance(limits, list | tuple) or len(limits) != 2 or not all(map(is_number, limits)):
        raise refuse("limits", limits, "two numbers")
    with np.errstate(all="ignore"):
        best = fminbound(
            lambda p: np.log(transformed(p).var()) / 2 - (p - 1) * mean_log, min(limits), max(limits), xtol=1e-4, disp=0
        )
    return math.nan if min(abs(best - limit) for limit in limits) <= NEARLY else float(best)


def _has_distinct(x: Floats, count: int) -> bool:
    check_count("num_unique", count)
    return len(np.unique(x[:1000])) >= count or len(np.unique(x)) >= count


def _finite(training: Training, terms: Selection) -> dict[str, Floats]:
    columns = training.present(terms)
    for name, x in columns.items():
        check_finite(x, repr(name))
    return columns


def _with_powers(function: Callable[..., Floats], powers: dict[str, float]) -> Mapped:
    estimated = [(name, power) for name, power in powers.items() if not math.isnan(power)]
    return Mapped(function, {name: {"power": power} for name, power in estimated}, report(estimated, "value"))


@step
def step_BoxCox(
    training: Training,
    *terms: Selection,
    limits: Sequence[float] = (-5, 5),
    num_unique: int = 5,
    **_: Unpack[StepOptions],
) -> Mapped:
    """Make positive columns more symmetric, with the Box-Cox power that suits each.

    Args:
        terms: The numeric columns. One that is not all positive is left as it is, with a warning.
        limits: The range of powers to search. A column whose best power is at a limit is left as it is.
        num_unique: The fewest distinct values that a column needs.
    """
    powers = {}
    for name, x in _finite(training, terms).items():
        if not _has_distinct(x, num_unique) or x.min() <= 0:
            warn(f"step_BoxCox() leaves {name!r} as it is: it needs {num_unique} distinct values, all positive.")
            continue
        # The best power does not depend on the scale, and on this one no power overflows.
        logs = np.log(x) - np.log(x).mean()
        powers[name] = _best_power(lambda power, logs=logs: _powered(logs, power), 0.0, limits)  # type: ignore[misc]
    return _with_powers(box_cox, powers).warning_of("step_BoxCox() has no value for a negative number")


@step
def step_YeoJohnson(
    training: Training,
    *terms: Selection,
    limits: Sequence[float] = (-5, 5),
    num_unique: int = 5,
    na_rm: bool = True,
    **_: Unpack[StepOptions],
) -> Mapped:
    """Make columns of any sign more symmetric, with the Yeo-Johnson power that suits each.

    Args:
        terms: The numeric columns.
        limits: The range of powers to search. A column whose best power is at a limit is left as it is.
        num_unique: A column with fewer distinct values is left as it is.
        na_rm: Whether to leave missing values out. Otherwise they are an error.
    """
    powers = {}
    for name, x in _finite(training, terms).items():
        if not na_rm and has_nan(training.table.numbers(name)):
            raise DataError(f"{name!r} has missing values.", "Use na_rm=True.")
        if _has_distinct(x, num_unique):
            powers[name] = _yeo_johnson_power(x, limits)
    return _with_powers(yeo_johnson, powers)


def _yeo_johnson_power(x: Floats, limits: Sequence[float]) -> float:
    above, below = np.log1p(x[x >= 0]), np.log1p(-x[x < 0])
    mean_log = (above.sum() - below.sum()) / len(x)
    return _best_power(lambda p: np.concatenate([_powered(above, p), -_powered(below, 2 - p)]), mean_log, limits)
