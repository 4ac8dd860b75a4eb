"""The encoder: all that a formula learnt in training, which turns any rows into the same columns."""

from collections.abc import Mapping
from itertools import chain
from typing import Self

import numpy as np
from attrs import evolve, field, frozen

from salsify.core.arrays import Array, Ints, Mask
from salsify.core.errors import DataError, FormulaError, counted, listing
from salsify.data.factors import Factor
from salsify.data.labels import Level
from salsify.data.table import Coded, Data
from salsify.design.design import Design
from salsify.formula.assembly import Part, Term, assemble, check_size, column_names
from salsify.formula.evaluator import Evaluator
from salsify.formula.functions.contrasts import Coding, contrast_of
from salsify.formula.memory import Memory, on_known_levels
from salsify.formula.model_frame import ModelFrame, any_of
from salsify.formula.nodes import Name, Node
from salsify.formula.terms import Terms, fully_coded
from salsify.formula.values import (
    Logical,
    Matrix,
    RunColumns,
    Text,
    Unusable,
    Value,
    as_factor,
    as_numbers,
    is_clean,
    missing_rows,
)


@frozen(eq=False)
class Encoder:
    """A formula after training. `levels` holds those of each variable that is a factor.

    `terms` are the ordinary ones, and `specials` those that the model reads for itself.
    """

    terms: Terms
    memory: Memory
    levels: dict[int, tuple[Level, ...]]
    parts: tuple[Term, ...]
    names: tuple[str, ...]
    predictor_columns: tuple[str, ...]
    outcome_columns: tuple[str, ...]
    specials: tuple["SpecialEncoder", ...] = field(default=(), kw_only=True)

    @classmethod
    def learn(cls, frame: ModelFrame, complete: Ints | None, *, keep_unused: bool = False) -> Self:
        """Settle levels, contrasts and names on the complete rows. None means that all are."""
        terms = frame.terms
        in_terms = sorted({variable for term in terms.terms for variable in term})
        factors = {
            variable: _with_final_levels(value, complete, keep_unused, isinstance(terms.variables[variable], Name))
            for variable in in_terms
            if isinstance(value := frame.values[variable], Factor | Logical)
        }
        known: dict[tuple[int, bool], Part] = {}
        left_out = {(variable,) for variable in (terms.outcome, *terms.absorbed)}
        kept = [term for term in terms.terms if term not in left_out]
        parts = []
        for term, full in zip(terms.terms, fully_coded(terms.terms, factors, terms.intercept), strict=True):
            for key in ((variable, variable in full) for variable in term):
                known[key] = known.get(key) or _part(frame, *key, factors.get(key[0]))
            if term not in left_out:
                parts.append(tuple(known[variable, variable in full] for variable in term))
        check_size(parts, [terms.label(term) for term in kept], frame.n_rows)
        names = (*(["(Intercept)"] if terms.intercept else []), *chain.from_iterable(map(column_names, parts)))
        levels = {variable: factor.levels for variable, factor in factors.items()}
        terms = evolve(terms, terms=tuple(kept))
        columns = dict.fromkeys(chain.from_iterable(frame.columns[variable] for variable in terms.predictors))
        outcome_columns = () if terms.outcome is None else frame.columns[terms.outcome]
        return cls(terms, frame.memory, levels, tuple(parts), names, tuple(columns), outcome_columns)

    def with_specials(self, specials: tuple["SpecialEncoder", ...]) -> Self:
        columns = [*self.predictor_columns, *(name for special in specials for name in special.columns)]
        return evolve(self, specials=specials, predictor_columns=tuple(dict.fromkeys(columns))) if specials else self

    def design(self, values: Mapping[int, Value], n_rows: int) -> Design:
        """The design of every row. Those with a missing variable hold arbitrary numbers."""
        arrays: dict[int, Array] = {}
        for variable in self.terms.predictors:
            if variable in self.levels:
                arrays[variable] = np.maximum(as_factor(values[variable]).recoded(self.levels[variable]).codes, 0)
            else:
                value = values[variable]
                arrays[variable] = value if isinstance(value, Coded | RunColumns) else as_numbers(value)
        with np.errstate(all="ignore"):
            design = assemble(self.parts, self.names, arrays, n_rows, self.terms.intercept)
        offsets = [as_numbers(arrays[variable]).reshape(-1) for variable in self.terms.offsets]
        return evolve(design, offset=sum(offsets[1:], offsets[0])) if offsets else design

    def encode(self, data: Data) -> tuple[Design, Mask | None]:
        """The design of new rows, and which of them are incomplete, if any are."""
        evaluator = Evaluator(data, self.memory)
        values, missing = {}, []
        for variable in self.terms.predictors:
            node = self.terms.variables[variable]
            value = evaluator.variable(node)
            if variable in self.levels:
                value = on_known_levels(as_factor(value), self.levels[variable], node.text)
            if not is_clean(value):
                check_finite(value, node.text)
                missing.append(missing_rows(value))
            values[variable] = value
        return self.design(values, len(data)), any_of(missing)

    def outcome(self, data: Data) -> Value | None:
        """The left side on new rows, or None if they lack its columns."""
        if self.terms.outcome is None or not all(name in data.columns for name in self.outcome_columns):
            return None
        return Evaluator(data, evolve(self.memory, levels={})).variable(self.terms.variables[self.terms.outcome])


@frozen(eq=False)
class SpecialRows:
    """A special term on some rows: the values of its variables, and the design of its formula.

    On new rows a factor among the `values` has the levels of those rows, and any value may be missing. `incomplete`
    marks the rows that the design cannot be trusted on. Only training rows come with the `settings`.
    """

    values: tuple[Value, ...]
    design: Design
    incomplete: Mask | None = None
    settings: Mapping[str, Value] = field(factory=dict)


@frozen(eq=False)
class SpecialEncoder:
    """A special term after training. `encoder` is its formula's, and `columns` are all that the term reads."""

    node: Node
    variables: tuple[Node, ...]
    encoder: Encoder
    columns: tuple[str, ...]

    def encode(self, data: Data) -> SpecialRows:
        evaluator = Evaluator(data, evolve(self.encoder.memory, levels={}))
        values = tuple(evaluator.variable(node) for node in self.variables)
        for node, value in zip(self.variables, values, strict=True):
            check_finite(value, node.text)
        return SpecialRows(values, *self.encoder.encode(data))


def check_finite(value: Value, name: str, rows: Ints | None = None) -> None:
    """Refuse infinite values, among `rows` if given."""
    if isinstance(value, RunColumns):
        for label, column in value.doubtful.items():
            check_finite(column, label, rows)
        return
    if isinstance(value, Factor) or (isinstance(value, Coded) and not np.isinf(value.by_level).any()):
        return
    infinite = np.asarray(np.isinf(np.atleast_2d(as_numbers(value))).any(axis=0))
    if count := int((infinite if rows is None else infinite[rows]).sum()):
        raise DataError(
            f"{name} is infinite in {counted(count, 'row')}.",
            "Remove those rows or set the values to missing. A log of zero or a division by zero is the usual cause.",
        )


def _with_final_levels(value: Factor | Logical, complete: Ints | None, keep_unused: bool, is_column: bool) -> Factor:
    factor = as_factor(value)
    # Like R, a logical always has both levels, and text that an expression made has only those that occur.
    if isinstance(value, Logical) or (keep_unused and (is_column or not isinstance(value, Text))):
        return factor
    return (factor if complete is None else factor.rows(complete)).without_unused()


def _part(frame: ModelFrame, variable: int, full: bool, factor: Factor | None) -> Part:
    name, value = frame.terms.variables[variable].text, frame.values[variable]
    if isinstance(value, RunColumns):
        return Part(variable, value.names)
    if factor is None:
        suffixes = value.names if isinstance(value, Matrix) and len(value.names) > 1 else ("",)
        return Part(variable, tuple(name + suffix for suffix in suffixes))
    if len(factor.levels) < 2:
        raise DataError(
            f"{name} has {f'only the level {listing(factor.levels)}' if factor.levels else 'no level'} in the rows "
            "that are used, and a factor needs at least two.",
            "Take it out of the formula, or fit to rows where it varies.",
        )
    try:
        coding = Coding(tuple(factor.labels)) if full else contrast_of(factor).coding(factor.labels)
    except Unusable as error:
        raise FormulaError(f"{name} cannot be coded: {error.found}.", error.fix) from None
    return Part(variable, tuple(name + suffix for suffix in coding.suffixes), coding)
