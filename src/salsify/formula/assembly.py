"""From the values of a term's variables to its columns in a Design."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import product

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Array, Floats, Ints
from salsify.core.errors import FormulaError
from salsify.data.table import Coded
from salsify.design.block import FactorTerm, SparseTerm
from salsify.design.design import Design
from salsify.formula.functions.contrasts import Coding
from salsify.formula.values import RunColumns, as_numbers

MAX_COLUMNS = 100_000
MAX_NUMBERS = 2_000_000_000
MAX_CONTRAST_CELLS = 50_000_000


@frozen(eq=False)
class Part:
    """A variable within a term: what each of its columns adds to the name, and for a factor its coding."""

    variable: int
    labels: tuple[str, ...]
    coding: Coding | None = None

    @property
    def is_compact(self) -> bool:
        """A single column is smaller and faster as numbers than as codes."""
        return self.coding is not None and len(self.labels) > 1


Term = tuple[Part, ...]


def column_names(term: Term) -> list[str]:
    """As in R, the first variable's columns vary fastest."""
    if len(term) == 1:
        return list(term[0].labels)
    return [":".join(reversed(labels)) for labels in product(*(part.labels for part in reversed(term)))]


def check_size(terms: Sequence[Term], labels: Sequence[str], n_rows: int) -> None:
    """Refuse interactions far larger than the data. Its own columns and levels are in memory already."""
    widths = [_width(term) if len(term) > 1 else 0 for term in terms]
    if sum(widths) > (limit := max(MAX_COLUMNS, n_rows)):
        widest = int(np.argmax(np.array(widths, dtype=float)))
        raise FormulaError(
            f"The formula's interactions make {sum(widths):,} columns, past the limit of {limit:,}. "
            f"The term {labels[widest][:80]} has {widths[widest]:,}.",
            "Leave out identifiers, pool rare levels, and check that no column of numbers was read as text.",
        )
    spelt_out = sum(_width([part for part in term if not part.is_compact]) for term in terms if len(term) > 1)
    if spelt_out * n_rows > MAX_NUMBERS:
        raise FormulaError(
            f"The formula's interactions make {spelt_out:,} columns of {n_rows:,} rows, past the limit of "
            f"{MAX_NUMBERS:,} numbers.",
            "Cross fewer terms.",
        )
    for term, label in zip(terms, labels, strict=True):
        codings = [part.coding for part in term if part.coding and part.is_compact]
        cells = math.prod(len(coding.suffixes) * (len(coding.suffixes) + 1) for coding in codings)
        if cells > MAX_CONTRAST_CELLS and any(coding.matrix is not None for coding in codings):
            raise FormulaError(
                f"The contrasts of {label[:80]} have {cells:,} entries, past the limit of {MAX_CONTRAST_CELLS:,}.",
                "Use treatment contrasts, or cross fewer factors.",
            )


def _width(parts: Sequence[Part]) -> int:
    return math.prod(len(part.labels) for part in parts)


def assemble(
    terms: Sequence[Term], names: tuple[str, ...], values: Mapping[int, Array], n_rows: int, intercept: bool
) -> Design:
    """The design of some terms. A factor's value is its codes, with none missing."""
    numeric = [np.broadcast_to(1.0, n_rows)] if intercept else []
    numeric_at = [0] if intercept else []
    factors: list[FactorTerm] = []
    factors_at: list[Ints] = []
    start = len(numeric)
    indicators: dict[int, list[tuple[int, Coded]]] = defaultdict(list)
    for term in terms:
        if len(term) == 1 and isinstance(coded := values[term[0].variable], Coded):
            indicators[id(coded.source)].append((start, coded))
            start += 1
            continue
        if len(term) == 1 and isinstance(run := values[term[0].variable], RunColumns):
            if isinstance(run.values, np.ndarray):
                numeric += list(run.values)
                numeric_at += range(start, start + len(run.names))
            else:
                factors.append(SparseTerm.of(run.values.T))
                factors_at.append(np.arange(start, start + len(run.names)))
            start += len(run.names)
            continue
        # The products so far, each with its place in the term; and the compact factors, with their columns' places.
        products: list[tuple[int, Floats | None]] = [(start, None)]
        crossed, places, stride = None, np.zeros(1, dtype=np.intp), 1
        for part in term:
            value = values[part.variable]
            if part.coding is not None and part.is_compact:
                crossed = _cross(crossed, _factor_term(value, part.coding))
                places = (stride * np.arange(len(part.labels))[:, None] + places).ravel()
            else:
                columns = _single_column(value, part.coding) if part.coding else np.atleast_2d(as_numbers(value))
                products = [
                    (place + stride * step, column if so_far is None else so_far * column)
                    for step, column in enumerate(columns)
                    for place, so_far in products
                ]
            stride *= len(part.labels)
        for place, multiplier in products:
            if crossed is not None:
                factors.append(evolve(crossed, multiplier=multiplier))
                factors_at.append(place + places)
            elif multiplier is not None:
                numeric.append(multiplier)
                numeric_at.append(place)
        start += stride
    for group in indicators.values():
        if len(group) == 1:
            numeric.append(group[0][1].values)
            numeric_at.append(group[0][0])
        else:
            factors.append(_gathered([coded for _, coded in group]))
            factors_at.append(np.array([place for place, _ in group]))
    layout = np.argsort(np.concatenate([np.array(numeric_at, dtype=np.intp), *factors_at]))
    in_order = np.array_equal(layout, np.arange(len(names)))
    return Design(n_rows, names, tuple(numeric), tuple(factors), None if in_order else layout, intercept=intercept)


def _gathered(columns: Sequence[Coded]) -> FactorTerm:
    """A recipe's columns of one factor, as one term again. Plain indicators need no matrix."""
    codes = np.maximum(columns[0].source.codes, 0)
    recoding = np.zeros(len(columns[0].by_level), dtype=np.intp)
    for code, column in enumerate(columns, 1):
        ones = np.flatnonzero(column.by_level)
        if np.any(column.by_level[ones] != 1) or recoding[ones].any():
            contrast = np.column_stack([column.by_level for column in columns])
            # A level with no finite value is in no row that is used, but would spoil sums over the levels.
            return FactorTerm(codes, len(columns), np.where(np.isfinite(contrast), contrast, 0))
        recoding[ones] = code
    return FactorTerm(recoding[codes], len(columns))


def _factor_term(codes: Ints, coding: Coding) -> FactorTerm:
    width = len(coding.suffixes)
    if coding.matrix is not None or coding.base == 0:
        return FactorTerm(codes, width, coding.matrix)
    if coding.base is None:
        return FactorTerm(codes + 1, width)
    return FactorTerm(np.insert(np.arange(1, width + 1), coding.base, 0)[codes], width)


def _single_column(codes: Ints, coding: Coding) -> Floats:
    column: Floats = _factor_term(codes, coding).dot(np.ones((1, 1)))
    return column


def _cross(fast: FactorTerm | None, slow: FactorTerm) -> FactorTerm:
    if fast is None:
        return slow
    width = fast.width * slow.width
    if fast.contrast is None and slow.contrast is None:
        return FactorTerm(np.where(fast.codes * slow.codes > 0, fast.codes + fast.width * (slow.codes - 1), 0), width)
    contrast = reduce(np.kron, (term.by_column(np.eye(term.n_codes)) for term in (slow, fast)))
    return FactorTerm(fast.codes + fast.n_codes * slow.codes, width, contrast)
