"""How a model wants its predictors read, and the encoder for those that take factors as codes."""

from collections.abc import Mapping

import numpy as np
from attrs import asdict, evolve, frozen

from salsify.core.arrays import Floats, Ints, Mask
from salsify.data.factors import Factor
from salsify.data.labels import Level
from salsify.data.table import Coded, Data
from salsify.design.design import Design
from salsify.formula.encoder import Encoder, check_finite
from salsify.formula.evaluator import Evaluator
from salsify.formula.memory import on_known_levels
from salsify.formula.model_frame import ModelFrame, any_of
from salsify.formula.values import Logical, Value, as_factor, is_clean, missing_rows


@frozen
class Reading:
    """The default is R's model matrix, of complete rows.

    Attributes:
        codes: Whether a factor becomes one column of its codes. One that is part of an interaction never does.
        missing: Whether a row with missing predictors is used, with NaN in their place. It needs `codes`.
        intercept: Whether the formula's intercept is kept. Without it, the first factor has a column for every level.
        runs: Whether neighbouring numeric columns are read as one term, which is far quicker on a wide frame and keeps
            sparse columns sparse. The encoder's `terms` and `parts` then no longer have an entry for each.
    """

    codes: bool = False
    missing: bool = False
    intercept: bool = True
    runs: bool = False

    def optional(self, frame: ModelFrame) -> set[int]:
        """The variables that a row can do without."""
        if not self.missing:
            return set()
        needed = {frame.terms.outcome, *frame.terms.offsets, *_factors(frame, crossed=True)}
        return set(range(len(frame.values))) - needed

    def encoder(self, frame: ModelFrame, complete: Ints | None, *, from_recipe: bool = False) -> Encoder:
        """A recipe's levels all get a code, since a step such as `step_novel` adds one for new rows alone."""
        if not self.intercept:
            frame = evolve(frame, terms=evolve(frame.terms, intercept=False))
        if not self.codes:
            return Encoder.learn(frame, complete)
        places = _factors(frame, crossed=False) - _factors(frame, crossed=True) - {frame.terms.outcome}
        factors = {place: as_factor(frame.values[place]) for place in sorted(places)}
        coded = {
            place: (
                factor
                if from_recipe or isinstance(frame.values[place], Logical)
                else (factor if complete is None else factor.rows(complete)).without_unused()
            ).levels
            for place, factor in factors.items()
        }
        as_numbers = tuple(np.empty(0) if place in coded else value for place, value in enumerate(frame.values))
        plain = asdict(Encoder.learn(evolve(frame, values=as_numbers), complete), recurse=False)
        ordered = tuple(place for place, factor in factors.items() if factor.ordered)
        return CodeEncoder(**plain, coded=coded, ordered=ordered, optional=tuple(sorted(self.optional(frame))))


def _factors(frame: ModelFrame, *, crossed: bool) -> set[int]:
    places = {place for term in frame.terms.terms if (len(term) > 1) == crossed for place in term}
    return {place for place in places if isinstance(frame.values[place], Factor | Logical)}


@frozen(eq=False)
class CodeEncoder(Encoder):
    """`coded` has the levels of the factors that become codes, and `optional` the variables that may be missing."""

    coded: dict[int, tuple[Level, ...]]
    ordered: tuple[int, ...]
    optional: tuple[int, ...]

    def design(self, values: Mapping[int, Value], n_rows: int) -> Design:
        numbers = {place: _codes(values[place], levels) for place, levels in self.coded.items()}
        for place in self.optional:
            # A design has no way to say that a recipe's compact indicators are missing.
            if isinstance(value := values.get(place), Coded) and not value.is_finite:
                numbers[place] = value.values
        return Encoder.design(self, {**values, **numbers}, n_rows)

    def encode(self, data: Data) -> tuple[Design, Mask | None]:
        """A level that training lacked is not a missing value, so its row has no prediction."""
        evaluator, levels = Evaluator(data, self.memory), self.levels | self.coded
        values, unusable = {}, []
        for place in self.terms.predictors:
            node = self.terms.variables[place]
            given = value = evaluator.variable(node)
            if place in levels:
                value = on_known_levels(given := as_factor(given), levels[place], node.text)
            if not is_clean(value):
                check_finite(value, node.text)
                unusable.append(missing_rows(value) & ~(missing_rows(given) & (place in self.optional)))
            values[place] = value
        return self.design(values, len(data)), any_of(rows for rows in unusable if rows.any())


def _codes(value: Value, levels: tuple[Level, ...]) -> Floats:
    return np.append(np.arange(len(levels)), np.nan)[as_factor(value).recoded(levels).codes]
