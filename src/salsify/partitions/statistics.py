"""The formula functions that learn moments or quantiles, which take a pass over all the rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.formula.functions.bases import Polynomial, Scaled, Spline
from salsify.formula.registry import Function
from salsify.formula.values import Dates, Logical, Unusable, Value, as_vector, one_flag
from salsify.partitions.moments import Moments, moments_of
from salsify.partitions.quantiles import quantiles_of
from salsify.partitions.summary import PartitionedNumbers


@frozen(eq=False)
class StatisticCall:
    """`dots` and `named` are the call's arguments on the representatives, and `numbers` are those on all the rows."""

    function: Function
    dots: list[Value]
    named: dict[str, Value]
    numbers: PartitionedNumbers
    constants: list[Value]

    def on_representatives(self, **changed: Value) -> Any:
        """The function's own checks, and a result of the right form."""
        return self.function.call(*self.dots, **(self.named | changed))

    def is_on(self, flag: str) -> bool:
        choice = self.named.get(flag)
        return choice is None or (isinstance(choice, Logical) and one_flag(choice, flag))

    def moments(self) -> Moments:
        """Those of all its numbers together."""
        given = [Moments.of(as_vector(value), 2) for value in self.constants]
        found = Moments.merged([*moments_of(self.numbers, 2), *given])
        if found.n_missing and not one_flag(self.named.get("na_rm", False), "na.rm"):
            raise Unusable(f"{found.n_missing:,} of its values are missing, so it is missing too", "Add na.rm = TRUE.")
        return found


def _of_moments(read: Callable[[Moments], float]) -> Callable[[StatisticCall], Value]:
    def settle(call: StatisticCall) -> Value:
        moments = call.moments()
        return _shaped(call.on_representatives(), np.array([read(moments)]))

    return settle


def _of_quantiles(compute: Callable[[StatisticCall], Floats]) -> Callable[[StatisticCall], Value]:
    return lambda call: _shaped(call.on_representatives(), compute(call))


def _shaped(form: Value, values: Floats) -> Value:
    return evolve(form, values=values) if isinstance(form, Dates) else values


def _length(call: StatisticCall) -> Value:
    return np.array([float(len(call.numbers.data))])


def _median(call: StatisticCall) -> Floats:
    return quantiles_of(call.numbers.reduce, np.array([0.5]))


def _mad(call: StatisticCall) -> Floats:
    middle = _median(call)
    return 1.4826 * quantiles_of(call.numbers.reduce, np.array([0.5]), lambda x: np.abs(x - middle))


def _quantile(call: StatisticCall) -> Floats:
    shares = as_vector(call.named.get("probs", np.linspace(0, 1, 5)))
    return quantiles_of(call.numbers.reduce, np.minimum(shares, 1))


def _scale(call: StatisticCall) -> Scaled:
    rough: Scaled = call.on_representatives()
    if not (call.is_on("center") or call.is_on("scale")):
        return rough
    columns = moments_of(call.numbers, 2)
    center = np.array([column.mean for column in columns]) if call.is_on("center") else rough.center
    squares = np.array(
        [c.squares_about(middle) / max(c.count - 1, 1) for c, middle in zip(columns, center, strict=True)]
    )
    return Scaled(center, np.sqrt(squares) if call.is_on("scale") else rough.scale)


def _poly(call: StatisticCall) -> Polynomial:
    rough: Polynomial = call.on_representatives()
    if rough.recurrences is None:
        return rough
    return evolve(rough, recurrences=tuple(each.recurrence() for each in moments_of(call.numbers, rough.degree + 1)))


def _spline(call: StatisticCall) -> Spline:
    rough: Spline = call.on_representatives(x=np.unique(as_vector(call.named["x"])))
    if "knots" in call.named or not rough.knots:
        return rough
    low, high = rough.boundary
    shares = np.linspace(0, 1, len(rough.knots) + 2)[1:-1]
    inner = quantiles_of(call.numbers.reduce, shares, lambda x: x[(low <= x) & (x <= high)])
    # Three of each make a column with these same quantiles, whatever the rounding of their places.
    exact: Spline = call.on_representatives(x=np.repeat([low, *inner, high], 3), Boundary_knots=np.array([low, high]))
    return exact


STATISTICS: dict[str, Callable[[StatisticCall], Any]] = {
    "length": _length,
    "sum": _of_moments(lambda moments: moments.total),
    "mean": _of_moments(lambda moments: moments.mean),
    "var": _of_moments(lambda moments: moments.variance),
    "sd": _of_moments(lambda moments: np.sqrt(moments.variance)),
    "median": _of_quantiles(_median),
    "mad": _of_quantiles(_mad),
    "quantile": _of_quantiles(_quantile),
    "IQR": _of_quantiles(lambda call: np.diff(quantiles_of(call.numbers.reduce, np.array([0.25, 0.75])))),
    "scale": _scale,
    "poly": _poly,
    "polym": _poly,
    "bs": _spline,
    "ns": _spline,
}
