"""`Surv()` and `strata()` in a formula."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.core.errors import counted, listing
from salsify.data.factors import MISSING, Factor
from salsify.formula.registry import learner, rowwise
from salsify.formula.values import Dates, Matrix, Unusable, Value, as_factor, as_vector, common_length, one_text
from salsify.survival.risk_sets import Times

RIGHT_CENSORED, START_STOP = ("time", "status"), ("start", "stop", "status")

_STATUS_FIX = (
    "Code it as 0/1, 1/2 or FALSE/TRUE, with the event second, or name the event, as in Surv(time, status == 2)."
)


@frozen
class StatusCoding:
    """What the status of a censored row was in training: 0, or 1 where an event is 2."""

    censored: int

    def apply(self, *values: Value) -> Value:
        """The columns `RIGHT_CENSORED` or `START_STOP`, with a status of 0 or 1."""
        n_rows = common_length(*values)
        times = [_time(value) for value in values[: max(len(values) - 1, 1)]]
        status = self._status(_codes(values[-1])) if len(values) > 1 else np.ones(1)
        if len(times) > 1 and (count := int((times[1] <= times[0]).sum())):
            raise Unusable(
                f"the stop time is not after the start in {counted(count, 'row')}",
                "A row is at risk after its start, up to its stop. Mend or remove those rows.",
            )
        columns = np.array([np.broadcast_to(column, n_rows) for column in (*times, status)])
        return Matrix(columns, START_STOP if len(times) > 1 else RIGHT_CENSORED)

    def _status(self, codes: Floats) -> Floats:
        status = codes - self.censored
        if (is_unknown := (status != 0) & (status != 1) & ~np.isnan(status)).any():
            raise Unusable(
                f"the status is {_listed(codes[is_unknown], 'or')} in {counted(int(is_unknown.sum()), 'row')}, and in "
                f"training {self.censored} meant censored and {self.censored + 1} an event",
                "Give it the codes that it had in training.",
            )
        return status


def _listed(codes: Floats, last: str) -> str:
    return listing((f"{code:g}" for code in np.unique(codes[~np.isnan(codes)])), quote=False, last=last)


def _time(value: Value) -> Floats:
    if isinstance(value, Dates):
        raise Unusable("its time is a date", "Subtract the date of entry, to give the time since then.")
    return as_vector(value)


def _codes(status: Value) -> Floats:
    if isinstance(status, Factor):
        if status.has_text:
            raise Unusable(
                f"the status holds text, such as {listing(status.levels[:3])}",
                f'Name the event, as in Surv(time, status == "{status.labels[-1]}").',
            )
        return status.spread(status.levels, np.nan).astype(np.float64)
    return as_vector(status)


@learner("Surv", rows="time time2 event")
def surv(
    time: Value, time2: Value | None = None, event: Value | None = None, type: Value | None = None
) -> StatusCoding:
    given = [value for value in (time2, event) if value is not None]
    if type is not None and (kind := one_text(type, "type")) != ("counting" if len(given) == 2 else "right"):
        raise Unusable(
            f"type = {kind!r} is not supported here", "Write Surv(time, status) or Surv(start, stop, status)."
        )
    codes = _codes(given[-1]) if given else np.ones(1)
    for censored in (0, 1):
        if ((codes == censored) | (codes == censored + 1) | np.isnan(codes)).all():
            return StatusCoding(censored)
    raise Unusable(f"the status has the codes {_listed(codes, 'and')}", _STATUS_FIX)


def is_surv(value: Value) -> bool:
    return isinstance(value, Matrix) and value.names in (RIGHT_CENSORED, START_STOP)


def times_of(columns: Floats) -> Times:
    """The times in the columns that `Surv()` gives."""
    return Times(columns[-2], columns[-1] == 1, columns[0] if len(columns) == len(START_STOP) else None)


def combinations(values: Sequence[Value], prefixes: Sequence[str]) -> Factor:
    """A level such as `sex=1, arm=B` for each combination that occurs. The first variable varies slowest."""
    factors = [as_factor(value) for value in values]
    rows = np.flatnonzero(~np.any([factor.missing for factor in factors], axis=0))
    cells, firsts = np.zeros(len(rows), dtype=np.intp), rows[:0]
    for factor in factors:
        _, firsts, cells = np.unique(
            cells * len(factor.levels) + factor.codes[rows], return_index=True, return_inverse=True
        )
    codes = np.full(len(factors[0]), MISSING)
    codes[rows] = cells
    parts = [
        factor.rows(rows[firsts]).spread([prefix + label for label in factor.labels], "").tolist()
        for factor, prefix in zip(factors, prefixes, strict=True)
    ]
    return Factor(codes, tuple(map(", ".join, zip(*parts, strict=True))))


@rowwise("strata", rows="factors")
def strata(*factors: Value) -> Value:
    return as_factor(factors[0]) if len(factors) == 1 else combinations(factors, [""] * len(factors))
