"""Learning the formula's smooth terms from the training rows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from attrs import frozen

from salsify.additive.nesting import without_repeats
from salsify.additive.smooths import Smooth, by_values, centering, smooth_of
from salsify.core.arrays import Floats
from salsify.core.errors import FormulaError
from salsify.core.memory import require_memory
from salsify.data.factors import Factor
from salsify.data.labels import Level
from salsify.design.design import Design
from salsify.formula.encoder import SpecialRows
from salsify.formula.values import Logical, Unusable, Value, as_factor, as_vector
from salsify.models.additive.calls import MarginSettings, SmoothCall
from salsify.models.additive.margins import basis_size, build_margin
from salsify.models.additive.terms import RandomLevels, SmoothTerm, as_points

# A fit holds about this many copies of the smooths' columns, and this many matrices of all columns against each other.
COLUMN_COPIES, SQUARE_COPIES = 3, 12


@frozen(eq=False)
class TrainedTerm:
    """A term with its design on the training rows. `penalties` and `natural` are those of each of its smooths."""

    term: SmoothTerm
    design: Design
    penalties: Floats
    natural: Floats
    smooth: Smooth | None = None


def train_terms(
    calls: Sequence[SmoothCall], rows: Sequence[SpecialRows], knots: Mapping[str, Floats], *, select: bool
) -> list[TrainedTerm]:
    """Those of fewer variables are built first, since a smooth leaves to them what it shares with them."""
    trained: dict[int, TrainedTerm] = {}
    for place, call in sorted(enumerate(calls), key=lambda pair: len(pair[1].variables)):
        smaller = [each.smooth for own, each in trained.items() if each.smooth and calls[own].overlaps(call)]
        try:
            trained[place] = _train(call, rows[place], knots, smaller, select)
        except Unusable as error:
            raise FormulaError(f"{call.node.text[:120]} cannot be built: {error.found}.", error.fix) from None
    return [trained[place] for place in range(len(calls))]


def _train(
    call: SmoothCall, rows: SpecialRows, knots: Mapping[str, Floats], smaller: list[Smooth], select: bool
) -> TrainedTerm:
    margins, values = call.margins(rows.settings), rows.values[: len(call.variables)]
    by_levels, first_level, centered = _read_by(call, rows.values[-1])
    by, count = None if call.by is None else call.by.text, max(len(by_levels) - first_level, 1)
    if any(margin.basis == "re" for margin in margins):
        if call.is_tensor or margins[0].k is not None or margins[0].m or margins[0].fixed:
            raise Unusable(
                "bs = 're' is only for s(), and takes no `k`, `m` or `fx`",
                "For a curve in each group, use s(x, by = g).",
            )
        basis = RandomLevels(tuple(_levels(value) for value in values))
        _check_memory(call, 0, basis.width * count)
        term = SmoothTerm(call.label, call.names, basis, basis.width, np.zeros((0, 2)), by, by_levels, first_level)
        design = term.design(basis.term(values), rows.values)
        return TrainedTerm(term, design, np.ones((1, basis.width)), np.eye(basis.width))
    x = as_points(values, call.names)
    _check_memory(call, x.shape[1], math.prod(map(basis_size, margins)) * count)
    smooth = _spline(call, margins, x, knots, centered, select)
    if smaller:
        smooth = without_repeats(smooth, smaller)
    ranges = np.column_stack([x.min(axis=1), x.max(axis=1)])
    term = SmoothTerm(call.label, call.names, smooth.basis, len(smooth.columns), ranges, by, by_levels, first_level)
    return TrainedTerm(term, term.design(smooth.columns, rows.values), smooth.penalties, smooth.natural, smooth)


def _read_by(call: SmoothCall, value: Value) -> tuple[tuple[Level, ...], int, bool]:
    """The levels of `by`, the first with a smooth, and whether that is centred: always, except by a varying number."""
    if call.by is None:
        return (), 0, True
    if (levels := _levels(value)) is None:
        return (), 0, bool(np.ptp(as_vector(value)) == 0)
    return levels, int(as_factor(value).ordered and len(levels) > 1), True


def _levels(value: Value) -> tuple[Level, ...] | None:
    return as_factor(value).without_unused().levels if isinstance(value, Factor | Logical) else None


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
