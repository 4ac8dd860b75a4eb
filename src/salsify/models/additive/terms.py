"""A smooth term of the formula: what it learns in training, and its columns for any rows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from attrs import evolve, frozen

from salsify.additive.bases import MarginBasis, TensorProduct
from salsify.additive.smooths import Smooth, by_values, centering, smooth_of
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import FormulaError, listing
from salsify.core.memory import require_memory
from salsify.data.factors import Factor
from salsify.data.labels import Level, level_text
from salsify.design.block import FactorTerm
from salsify.design.design import Design
from salsify.formula.encoder import SpecialRows
from salsify.formula.memory import on_known_levels
from salsify.formula.values import Logical, Unusable, Value, as_factor, as_vector, missing_rows
from salsify.models.additive.calls import MarginSettings, SmoothCall
from salsify.models.additive.margins import basis_size, build_margin

# A fit holds about this many copies of the smooths' columns, and this many matrices of all columns against each other.
COLUMN_COPIES, SQUARE_COPIES = 3, 12


@frozen(eq=False)
class RandomLevels:
    """A column for each combination of the factors' `levels`, times the variables that are numbers, which have None."""

    levels: tuple[tuple[Level, ...] | None, ...]

    @property
    def width(self) -> int:
        return math.prod(len(levels) for levels in self.levels if levels is not None)

    def term(self, values: Sequence[Value]) -> FactorTerm:
        """A level that training lacked is in no column. The first factor's levels change fastest."""
        codes, stride = np.ones(len(values[0]), dtype=np.intp), 1
        multiplier = np.ones(len(codes))
        for value, levels in zip(values, self.levels, strict=True):
            if levels is None:
                multiplier = multiplier * as_vector(value)
            else:
                own = as_factor(value).recoded(levels).codes
                codes, stride = np.where((own < 0) | (codes == 0), 0, codes + stride * own), stride * len(levels)
        return FactorTerm(codes, self.width, None, multiplier)


@frozen(eq=False)
class SmoothTerm:
    """One call of `s()`, `te()` or `ti()`. By a factor it is a smooth for each level, and they share one basis.

    Attributes:
        label: mgcv's name for it, such as "s(x,z)".
        variables: The text of its variables.
        basis: Its functions.
        width: How many those are.
        ranges: The least and the greatest training value of each variable of a spline.
        by: The text of the variable that multiplies it, if any.
        by_levels: That variable's levels, if it is a factor.
        first_level: The first that has a smooth. It is 1 for an ordered factor, whose smooths are then differences.
    """

    label: str
    variables: tuple[str, ...]
    basis: MarginBasis | TensorProduct | RandomLevels
    width: int
    ranges: Floats
    by: str | None = None
    by_levels: tuple[Level, ...] = ()
    first_level: int = 0

    @property
    def is_random(self) -> bool:
        return isinstance(self.basis, RandomLevels)

    @property
    def labels(self) -> list[str]:
        """The name of each of its smooths."""
        if self.by is None:
            return [self.label]
        suffixes = [level_text(level) for level in self.by_levels[self.first_level :]] or [""]
        return [f"{self.label}:{self.by}{suffix}" for suffix in suffixes]

    def encode(self, values: Sequence[Value]) -> tuple[Design, Mask]:
        """The design of new rows, and which of them are incomplete. Any `by` variable comes last."""
        if self.by is not None and self.by_levels:
            values = [*values[:-1], on_known_levels(as_factor(values[-1]), self.by_levels, self.by)]
        own, incomplete = values[: len(self.variables)], np.logical_or.reduce([missing_rows(each) for each in values])
        if isinstance(self.basis, RandomLevels):
            return self.design(self.basis.term(own), values), incomplete
        return self.design(self.basis(np.where(incomplete, self.ranges[:, :1], self.points(own))), values), incomplete

    def points(self, values: Sequence[Value]) -> Floats:
        """A row for each variable of a spline."""
        return _numbers(values[: len(self.variables)], self.variables)

    def by_codes(self, values: Sequence[Value]) -> Ints:
        """The number of each row's smooth, by a factor. It is negative in a row that has none."""
        return as_factor(values[-1]).recoded(self.by_levels).codes - self.first_level

    def design(self, columns: Floats | FactorTerm, values: Sequence[Value]) -> Design:
        """The basis's columns once for each smooth, times what `by` gives it."""
        names = tuple(f"{label}.{number + 1}" for label in self.labels for number in range(self.width))
        n_rows, multipliers = len(values[0]), None
        if self.by_levels:
            multipliers = 1.0 * (self.by_codes(values) == np.arange(len(self.labels))[:, None])
        elif self.by is not None:
            multipliers = as_vector(values[-1])[None]
        if not isinstance(columns, FactorTerm):
            numeric = columns if multipliers is None else (multipliers[:, None] * columns).reshape(len(names), n_rows)
            return Design(n_rows, names, numeric)
        terms = [columns]
        if multipliers is not None:
            terms = [evolve(columns, multiplier=columns.multiplied(each)) for each in multipliers]
        return Design(n_rows, names, (), tuple(terms))


@frozen(eq=False)
class TrainedTerm:
    """A term with its design on the training rows. `penalties` and `natural` are those of each of its smooths."""

    term: SmoothTerm
    design: Design
    penalties: Floats
    natural: Floats


def train_term(call: SmoothCall, rows: SpecialRows, knots: Mapping[str, Floats], *, select: bool) -> TrainedTerm:
    try:
        return _train(call, rows, knots, select)
    except Unusable as error:
        raise FormulaError(f"{call.node.text[:120]} cannot be built: {error.found}.", error.fix) from None


def _train(call: SmoothCall, rows: SpecialRows, knots: Mapping[str, Floats], select: bool) -> TrainedTerm:
    margins, values = call.margins(rows.settings), rows.values[: len(call.variables)]
    by_levels, first_level, centered = _read_by(call, rows.values[-1])
    by, count = None if call.by is None else call.by.text, max(len(by_levels) - first_level, 1)
    if any(margin.basis == "re" for margin in margins):
        if call.is_tensor or margins[0].k is not None or margins[0].m or margins[0].fixed:
            raise Unusable("a random effect is made by s(), with no `k`, `m` or `fx`")
        basis = RandomLevels(tuple(_levels(value) for value in values))
        _check_memory(call, 0, basis.width * count)
        term = SmoothTerm(call.label, call.names, basis, basis.width, np.zeros((0, 2)), by, by_levels, first_level)
        design = term.design(basis.term(values), rows.values)
        return TrainedTerm(term, design, np.ones((1, basis.width)), np.eye(basis.width))
    x = _numbers(values, call.names)
    _check_memory(call, x.shape[1], math.prod(map(basis_size, margins)) * count)
    smooth, ranges = _spline(call, margins, x, knots, centered, select), np.column_stack([x.min(axis=1), x.max(axis=1)])
    term = SmoothTerm(call.label, call.names, smooth.basis, len(smooth.columns), ranges, by, by_levels, first_level)
    return TrainedTerm(term, term.design(smooth.columns, rows.values), smooth.penalties, smooth.natural)


def _read_by(call: SmoothCall, value: Value) -> tuple[tuple[Level, ...], int, bool]:
    """The levels of `by`, the first with a smooth, and whether that is centred: always, except by a varying number."""
    if call.by is None:
        return (), 0, True
    if (levels := _levels(value)) is None:
        return (), 0, bool(np.ptp(as_vector(value)) == 0)
    return levels, int(as_factor(value).ordered and len(levels) > 1), True


def _levels(value: Value) -> tuple[Level, ...] | None:
    return as_factor(value).without_unused().levels if isinstance(value, Factor | Logical) else None


def _numbers(values: Sequence[Value], names: Sequence[str]) -> Floats:
    for value, name in zip(values, names, strict=True):
        if isinstance(value, Factor):
            raise Unusable(
                f"a smooth needs numbers, and {name} holds text or categories, such as {listing(value.levels[:3])}",
                f"Enter it as a plain term, as `by = {name}` in a smooth, or as a random effect with bs = 're'.",
            )
    return np.array([as_vector(value) for value in values])


def _spline(
    call: SmoothCall,
    settings: list[MarginSettings],
    x: Floats,
    knots: Mapping[str, Floats],
    centered: bool,
    select: bool,
) -> Smooth:
    """`ti()` centres each margin, which takes out the main effects, and then needs no centring of its own."""
    margins, is_interaction = [], call.node.function == "ti"
    for own in settings:
        values = x[own.variables]
        margin = build_margin(own, values, [call.names[place] for place in own.variables], knots)
        if is_interaction:
            margin = margin.combined(centering(margin.columns))
        if call.is_tensor and len(values) == 1 and own.basis not in ("cr", "cs", "cc"):
            margin = by_values(margin, values)
        margins.append(margin)
    sizes, penalized = [len(own.variables) for own in settings], [not own.fixed for own in settings]
    return smooth_of(margins, sizes, penalized, centered=centered and not is_interaction, select=select)


def _check_memory(call: SmoothCall, n_rows: int, width: int) -> None:
    require_memory(
        width * (COLUMN_COPIES * n_rows + SQUARE_COPIES * width),
        f"{call.node.text[:80]}, with {width:,} columns,",
        "Lower k, or pool rare levels. For a random effect with very many levels, use a mixed model.",
    )
