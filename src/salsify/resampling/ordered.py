"""Splits that follow the order of the rows, and splits made by hand."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from attrs import evolve

from salsify.core.arguments import check_choice, check_count, check_flag, check_level, check_number, refuse, verb
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, DataError
from salsify.data.columns import Column, clock_time, has_time_zone, kind_of, utc_time, wrong_kind
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.resampling.splits import Resamples, Split, check_size, frame_to_split

# Each period as a NumPy unit and a count of it. Like R's, they are counted from 1970-01-01.
_PERIODS = {
    "year": ("Y", 1),
    "quarter": ("M", 3),
    "month": ("M", 1),
    "week": ("D", 7),
    "day": ("D", 1),
    "hour": ("s", 3600),
    "minute": ("s", 60),
    "second": ("s", 1),
}


@verb
def initial_time_split(data: Frame, prop: float = 3 / 4) -> Split:
    """The first `prop` of the rows for `training()`, and the rest for `testing()`."""
    check_level("prop", prop)
    if not (n_training := math.floor(len(data := frame_to_split(data)) * prop)):
        raise DataError(f"prop={prop:g} of {len(data):,} rows leaves none to fit to.", "Raise it.")
    return Split(data, range(n_training), is_ordered=True)


@verb
def rolling_origin(
    data: Frame, initial: int = 5, assess: int = 1, cumulative: bool = True, skip: int = 0, lag: int = 0
) -> Resamples:
    """Splits that move forward through the rows.

    Args:
        data: A frame, in time order.
        initial: The rows in the first analysis set.
        assess: The rows in each assessment set.
        cumulative: Whether the analysis set grows, or keeps its size.
        skip: How many origins to pass over after each one.
        lag: How many of the last analysis rows also start the assessment set, for lagged predictors.
    """
    for name, value, least in (("initial", initial, 1), ("assess", assess, 1), ("skip", skip, 0), ("lag", lag, 0)):
        check_count(name, value, least)
    check_number("lag", lag, 0, initial)
    check_flag("cumulative", cumulative)
    check_size(len(stops := range(initial, len(data := frame_to_split(data)) - assess + 1, skip + 1)), 1)
    splits = (
        Split(data, range(0 if cumulative else end - initial, end), range(end - lag, end + assess), is_ordered=True)
        for end in stops
    )
    return Resamples.numbered("Rolling origin resampling", "Slice", splits)


def _sliding(
    data: Frame, times: Ints, lookback: float, start: int, stop: int, complete: bool, step: int, skip: int
) -> list[Split]:
    """A split at each distinct time, with windows that are measured in those times."""
    for name, value, least in (
        ("assess_start", start, 1),
        ("assess_stop", stop, start),
        ("step", step, 1),
        ("skip", skip, 0),
    ):
        check_count(name, value, least)
    check_flag("complete", complete)
    if lookback != math.inf:
        check_count("lookback", lookback, 0)
    now = np.unique(times)
    has_past = (now - lookback >= times[0]) | (not complete or lookback == math.inf)
    now = now[has_past & (now + stop <= times[-1])][skip::step]
    check_size(len(now), 1)
    edges = (np.searchsorted(times, edge).tolist() for edge in (now - lookback, now + 1, now + start, now + stop + 1))
    return [Split(data, range(a, b), range(c, d), is_ordered=True) for a, b, c, d in zip(*edges, strict=True)]


@verb
def sliding_window(
    data: Frame,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: int = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
) -> Resamples:
    """A split at each row, with windows measured in rows.

    Args:
        data: A frame, in time order.
        lookback: How many earlier rows join each one in the analysis set. `math.inf` takes all.
        assess_start: How far ahead the assessment set starts.
        assess_stop: How far ahead it ends.
        complete: Whether to leave out the first splits, whose analysis sets are short.
        step: Keep every so many splits.
        skip: How many of the first splits to leave out.
    """
    data = frame_to_split(data)
    splits = _sliding(data, np.arange(len(data)), lookback, assess_start, assess_stop, complete, step, skip)
    return Resamples.numbered("Sliding window resampling", "Slice", splits)


@verb
def sliding_period(
    data: Frame,
    index: str,
    period: str,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: int = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
    every: int = 1,
    origin: Any = None,
) -> Resamples:
    """A split at each period, with windows measured in periods. The other arguments are those of `sliding_window`.

    Args:
        index: The column of dates, in increasing order.
        period: "year", "quarter", "month", "week", "day", "hour", "minute" or "second".
        every: How many of those make one period.
        origin: The date that periods are counted from. By default 1970-01-01, so weeks start on Thursdays.
    """
    check_choice("period", period, _PERIODS)
    check_count("every", every)
    data = frame_to_split(data)
    column = require_column(as_pandas(data, only=[str(index)]), index, caller="sliding_period")
    if kind_of(column) != "date":
        raise wrong_kind(column, "dates", fix="Convert it with pd.to_datetime().")
    if not utc_time(column).is_monotonic_increasing:
        raise DataError(f"{index!r} must be in increasing order, with no missing value.", "Sort the rows by it.")
    if pd.isna(zero := pd.to_datetime("1970-01-01" if origin is None else origin, errors="coerce")):
        raise refuse("origin", origin, "a date")
    unit, count = _PERIODS[period]
    elapsed = _seconds_since(zero, column) if unit == "s" else _calendar_units_since(zero, column, unit)
    times = elapsed // (count * every)
    splits = _sliding(data, times, lookback, assess_start, assess_stop, complete, step, skip)
    return Resamples.numbered("Sliding period resampling", "Slice", splits)


def _seconds_since(origin: pd.Timestamp, column: Column) -> Ints:
    """The time that has passed, whatever the clocks did. An origin with no time zone is in that of the first row."""
    if origin.tz is None:
        origin = origin.tz_localize(pd.Timestamp(column.iloc[0]).tz, ambiguous=True, nonexistent="shift_forward")
    seconds = utc_time(column).to_numpy().astype("datetime64[s]") - origin.to_datetime64().astype("datetime64[s]")
    return np.asarray(seconds.astype(np.intp))


def _calendar_units_since(origin: pd.Timestamp, column: Column, unit: str) -> Ints:
    """Days, months or years on the rows' own clocks. As in R, an origin with a time zone sets the clock for all."""
    if origin.tz is not None and has_time_zone(column):
        column = pd.Series(utc_time(column).tz_localize("UTC").tz_convert(origin.tz))
    dtype = f"datetime64[{unit}]"
    units = clock_time(column).to_numpy().astype(dtype) - origin.tz_localize(None).to_datetime64().astype(dtype)
    # A clock that goes back over midnight does not reopen the day before.
    return np.maximum.accumulate(units.astype(np.intp))


@verb
def make_splits(
    x: Mapping[str, Sequence[int]] | Frame, data: Frame | None = None, *, assessment: Frame | None = None
) -> Split:
    """A split of your own.

    Either `make_splits({"analysis": rows, "assessment": rows}, data)`, with positions from 0 as in `iloc`, or
    `make_splits(training_frame, assessment=testing_frame)`.
    """
    if not isinstance(x, Mapping):
        second: Frame = data if assessment is None else assessment
        names = [as_pandas(frame, argument=name).columns for name, frame in (("x", x), ("assessment", second))]
        if type(x) is not type(second) or not names[0].equals(names[1]):
            raise ArgumentError("The two frames must be of one kind, with the same columns in the same order.")
        if isinstance(x, pd.DataFrame):
            return Split(pd.concat([x, second]), range(len(x)))
        parts: list[nw.DataFrame[Any]] = [nw.from_native(frame, eager_only=True) for frame in (x, second)]
        return Split(nw.concat(parts).to_native(), range(len(parts[0])))
    if set(x) != {"analysis", "assessment"}:
        raise refuse("x", list(x), 'a dict of "analysis" and "assessment"')
    data, rows = frame_to_split(data), [np.array(x[part]) for part in ("analysis", "assessment")]
    for part in rows:
        if part.size and (part.ndim != 1 or part.dtype.kind not in "iu" or part.min() < 0 or part.max() >= len(data)):
            raise refuse("the rows", part.tolist(), f"positions from 0 to {len(data) - 1}")
    return Split(data, rows[0].astype(np.intp), rows[1].astype(np.intp))


@verb
def manual_rset(splits: Sequence[Split], ids: Sequence[str]) -> Resamples:
    """Resamples of your own splits, with an id for each."""
    if not isinstance(splits, Sequence) or not splits or not all(isinstance(split, Split) for split in splits):
        raise refuse("splits", splits, "a list of splits")
    if isinstance(ids, str) or len(set(ids)) != len(ids) or len(ids) != len(splits):
        raise refuse("ids", ids, f"{len(splits)} distinct names")
    return Resamples(
        "Manual resampling", tuple(evolve(s, id=str(name), repeated=False) for s, name in zip(splits, ids, strict=True))
    )
