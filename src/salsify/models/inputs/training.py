"""From a frame and a formula's terms to the rows and the Design that a model is fitted to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self, TypeAlias, cast

import numpy as np
from attrs import evolve, field, frozen

from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import DataError, FormulaError, MissingRowsWarning, SalsifyWarning, counted, listing, warn
from salsify.core.no_rows import NoRows
from salsify.data.frames import require_column, require_rows
from salsify.data.misread import check_text_levels
from salsify.data.table import Data, Table
from salsify.data.weights import read_weights
from salsify.design.design import Design
from salsify.formula.encoder import Encoder, SpecialRows, check_finite
from salsify.formula.model_frame import ModelFrame, any_of
from salsify.formula.nodes import Name, names_in
from salsify.formula.runs import with_runs
from salsify.formula.scope import Formula, Scope
from salsify.formula.specials import Special, SpecialFrame, ordinary_terms
from salsify.formula.terms import Terms, expand
from salsify.formula.values import Text, Value, is_clean, missing_rows, named_parts
from salsify.models.inputs.reading import Reading
from salsify.models.outcomes.base import Outcome, Response

OutcomeReader: TypeAlias = Callable[[Value, str, Ints | None, bool], Response]

MOST_IN_A_LABEL = 12


@frozen(eq=False)
class Prepared:
    """The data as an engine will have it. `rows` numbers those of the frame that it holds, and None is all.

    `specials` has the special terms on the same rows, in the order in which the model asked for them.
    """

    encoder: Encoder
    design: Design
    outcome: Outcome
    trials: Floats | None
    rows: Ints | None
    n_incomplete: int
    specials: tuple[SpecialRows, ...] = ()


@frozen(eq=False)
class TrainingData:
    """The training frame, and how to read it. `label` is the formula, for printing."""

    data: Data
    terms: Terms
    label: str
    case_weights: str | None = None
    scope: Scope = Scope()
    reading: Reading = field(default=Reading(), kw_only=True)
    specials: tuple[Special, ...] = field(default=(), kw_only=True)

    @classmethod
    def of_formula(cls, formula: Formula, data: Data, case_weights: str | None) -> Self:
        if formula.sides.left is None:
            raise FormulaError(f"The formula {formula} has no outcome.", "Put the outcome before the ~.")
        if case_weights is not None:
            require_column(data, case_weights, caller="fit")
        columns = data.columns.tolist()
        others = columns if case_weights is None else [name for name in columns if name != case_weights]
        terms = expand(formula.sides, tuple(others))
        return cls(_snapshot(data), terms, str(formula), case_weights, formula.with_callers(columns).scope)

    @classmethod
    def of_columns(cls, data: Data, outcome: str, predictors: list[str], case_weights: str | None) -> Self:
        shown = [Name(name).text for name in predictors[:MOST_IN_A_LABEL]]
        if len(predictors) > MOST_IN_A_LABEL:
            shown.append("...")
        label = f"{Name(outcome).text} ~ {' + '.join(shown) or 1}"
        return cls(_snapshot(data), Terms.of_columns(outcome, predictors), label, case_weights)

    def without_rows(self) -> "TrainingData":
        return TrainingData(cast(Data, NoRows("model")), self.terms, self.label, self.case_weights)

    def prepare(self, read_outcome: OutcomeReader, *, quiet: bool = False) -> Prepared:
        require_rows(self.data)
        weights = read_weights(self.data, self.case_weights, caller="fit")
        terms = ordinary_terms(self.terms, self.specials)
        frame = ModelFrame.evaluate(with_runs(terms, self.data) if self.reading.runs else terms, self.data, self.scope)
        special_frames = [SpecialFrame.evaluate(each, self.data, self.scope, self._dot()) for each in self.specials]
        complete = self._complete_rows(frame, [each.frame for each in special_frames], weights, quiet)
        if not quiet:
            self.warn_of_doubts(frame, frame.n_rows)
        encoder = self.reading.encoder(frame, complete, from_recipe=isinstance(self.data, Table))
        encoder = encoder.with_specials(tuple(each.learn(complete) for each in special_frames))

        # Rows of no weight still count towards the levels, as in R, but no engine sees them.
        rows = complete if weights is None else _having(complete, _taken(weights, complete) > 0)
        if rows is not None and not len(rows):
            raise DataError(f"Every case weight in {self.case_weights!r} is zero.", "Give some rows a positive weight.")
        place = frame.terms.outcome or 0
        response = read_outcome(frame.values[place], frame.terms.variables[place].text, rows, weights is not None)
        weights, values, trials = None if weights is None else _taken(weights, rows), response.values, response.trials
        if trials is not None:
            tried = trials > 0
            weights = (trials if weights is None else trials * weights)[tried]
            rows, values, trials = _having(rows, tried), values[tried], trials[tried]

        design = encoder.design(dict(enumerate(frame.values)), frame.n_rows)
        design = evolve(design if rows is None else design.rows(rows), outcome=values, weights=weights)
        n_incomplete = 0 if complete is None else frame.n_rows - len(complete)
        specials = tuple(each.rows(learnt, rows) for each, learnt in zip(special_frames, encoder.specials, strict=True))
        return Prepared(encoder, design, response.outcome, trials, rows, n_incomplete, specials)

    def _dot(self) -> tuple[str, ...]:
        """The columns that a dot stands for."""
        others = {self.case_weights, *names_in(self.terms.variables[self.terms.outcome or 0])}
        return tuple(name for name in self.data.columns.tolist() if name not in others)

    def warn_of_doubts(self, frame: ModelFrame, n_rows: int) -> None:
        """The frame has every level of the data, which has `n_rows` rows."""
        terms = frame.terms
        for place in terms.in_use:
            if isinstance(node := terms.variables[place], Name) and isinstance(text := frame.values[place], Text):
                check_text_levels(text.labels, node.name, n_rows)
        if (terms.outcome,) in terms.terms:
            warn("The outcome is also on the right of the formula, and is left out there.", SalsifyWarning)

    def _complete_rows(
        self, frame: ModelFrame, special_frames: Sequence[ModelFrame], weights: Floats | None, quiet: bool
    ) -> Ints | None:
        doubtful = {place: value for place, value in enumerate(frame.values) if not is_clean(value)}
        missing = {
            text: missing_rows(value)
            for place in sorted(doubtful.keys() - self.reading.optional(frame))
            for text, value in named_parts(doubtful[place], frame.terms.variables[place].text).items()
        }
        for special in special_frames:
            missing |= special.missing()
        missing |= {} if weights is None else {str(self.case_weights): np.isnan(weights)}
        missing = {name: rows for name, rows in missing.items() if rows.any()}
        incomplete = any_of(missing.values())
        complete = None if incomplete is None else np.flatnonzero(~incomplete)
        if complete is not None and not len(complete):
            raise _no_complete_rows(missing)
        for place in doubtful.keys() & frame.terms.in_use:
            check_finite(doubtful[place], frame.terms.variables[place].text, complete)
        for special in special_frames:
            for node, value in zip(special.terms.variables, special.values, strict=True):
                check_finite(value, node.text, complete)
        if complete is not None and not quiet:
            counts = {name: int(rows.sum()) for name, rows in missing.items()}
            warn_of_missing(frame.n_rows - len(complete), frame.n_rows, counts)
        return complete


def warn_of_missing(n_incomplete: int, n_rows: int, counts: Mapping[str, int]) -> None:
    dropped = counted(n_incomplete, "row")
    columns = listing((f"{name} ({count:,})" for name, count in counts.items()), quote=False, most=12)
    warn(f"The fit leaves out {dropped} of {n_rows:,}, for missing values in {columns}.", MissingRowsWarning)


def _snapshot(data: Data) -> Data:
    """The same memory, safe from columns that the user later adds or replaces."""
    return data if isinstance(data, Table) else data.copy(deep=False)


def _taken(values: Floats, rows: Ints | None) -> Floats:
    return values if rows is None else values[rows]


def _having(rows: Ints | None, condition: Mask) -> Ints | None:
    if condition.all():
        return rows
    return np.flatnonzero(condition) if rows is None else rows[condition]


def _no_complete_rows(missing: dict[str, Mask]) -> DataError:
    if empty := [name for name, rows in missing.items() if rows.all()]:
        return DataError(
            f"Every value of {listing(empty, quote=False)} is missing, so no row is complete.",
            "Drop it from the data and the formula.",
        )
    return DataError(
        f"No row is complete: each has a missing value in {listing(missing, quote=False, last='or')}.",
        "Leave out the sparsest columns, or impute them.",
    )
