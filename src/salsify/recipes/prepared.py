"""Training a recipe's steps, and replaying them."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import verb
from salsify.core.errors import ColumnError, counted, listing
from salsify.core.no_rows import NoRows
from salsify.core.printing import Printable
from salsify.data.columns import Column, kind_of
from salsify.data.factors import Factor
from salsify.data.frames import (
    Frame,
    as_pandas,
    like,
    missing_column_fix,
    require_column,
    require_rows,
    with_own_columns,
)
from salsify.data.labels import Level
from salsify.data.row_use import RowUse
from salsify.data.selectors import Schema, Selection, select
from salsify.data.table import Stored, Table
from salsify.data.weights import FrequencyWeights, read_weights
from salsify.formula.memory import ColumnType, on_known_levels
from salsify.formula.nodes import Node
from salsify.formula.values import from_column, to_python
from salsify.partitions.lazy import lazy_on_dask
from salsify.recipes import tables
from salsify.recipes.free_text import FactorUse, tokenized_by_name, without_free_text
from salsify.recipes.outcomes import check_outcome, renamed
from salsify.recipes.step import Step, unused_role
from salsify.recipes.steps.encoding import polynomial_dummies
from salsify.recipes.steps.expressions import Mutated
from salsify.recipes.steps.products import polynomial_products
from salsify.recipes.trained import OnFrames, Removed, TableStep
from salsify.recipes.training import FREQUENCIES, WEIGHTS, Roles, Training, schema_of


@frozen(eq=False)
class TrainedStep:
    """`outcomes` are those that it changed in place, which are scored on that scale even if it is skipped."""

    step: Step
    trained: TableStep
    outcomes: tuple[str, ...]

    def apply(self, table: Table, *, scoring: bool) -> Table:
        with self.step.named_in_errors():
            if not self.step.skip:
                return self.trained.apply(table)
            if not (scoring and self.outcomes and all(name in table for name in self.outcomes)):
                return table
            changed = self.trained.apply(table)
            if changed.positions.equals(table.positions):
                return table.replaced({name: changed.get(name) for name in self.outcomes})
            # A step of the user's may drop rows too. They stay, with no outcome to be scored against.
            places = changed.places_of(table.positions)
            return table.replaced(
                {name: changed[name].reset_index(drop=True).reindex(places) for name in self.outcomes}
            )


@frozen(eq=False)
class Source:
    """What a column of the training data was. Predictors and outcomes of text are factors, with these `levels`.

    Free text has none, so that a trained recipe does not hold the documents.
    """

    type: ColumnType
    levels: tuple[Level, ...] | None = None
    ordered: bool = False

    def read(self, column: Column) -> Stored:
        if self.type.kind in ("other", "empty") or (self.type.kind == "nominal" and self.levels is None):
            return column
        if self.type.kind != "nominal" and kind_of(column) == self.type.kind:
            return column
        value = self.type.read(column)
        if isinstance(value, Factor):
            return evolve(value.led_by(self.levels or ()), ordered=self.ordered)
        is_as_stored = column.dtype.kind in "bMm" or self.type.kind == "duration"
        return column if is_as_stored else value if isinstance(value, np.ndarray) else to_python(value)


@frozen(eq=False, repr=False)
class PreparedRecipe(Printable):
    """A trained recipe.

    Attributes:
        training: The baked training rows.
        index: The index of the frame that it was trained on.
        kind: That frame if it is Polars or Arrow, and None if it is pandas.
        outcome: The formula's left side on the baked columns, if it joins several as `Surv(time, status)` does.
    """

    input_roles: Roles
    sources: Mapping[str, Source]
    steps: tuple[TrainedStep, ...]
    roles: Roles
    schema: Schema
    levels: Mapping[str, tuple[Level, ...]]
    excused: frozenset[str]
    training: Table
    index: "pd.Index[int]"
    kind: Frame
    outcome: Node | None = None

    def _advice(self, verb: str) -> str | None:
        if verb == "juice":
            return "bake(None) gives the training rows."
        is_earlier = verb.startswith("step_") or verb in ("prep", "update_role", "add_role", "remove_role")
        return "It is already trained. Call this on the recipe as it was before prep()." if is_earlier else None

    def with_role(self, role: str) -> list[str]:
        """The baked columns that a model gets in this role."""
        names = [name for name in self.training.stored if role in self.roles.get(name, ())]
        if tokens := [name for name in names if self.schema[name].kind == "tokens"]:
            raise ColumnError(
                f"{listing(tokens)} still holds tokens, which a model cannot read.",
                "Count them with step_tf(), step_tfidf() or step_texthash().",
            )
        return names

    def ignored_columns(self) -> set[str]:
        """The columns that are removed before any step reads them, so that their values cannot matter."""
        ignored: set[str] = set()
        read: set[str] = set()
        for each in self.steps:
            if isinstance(each.trained, OnFrames) or each.step.has_users_functions:
                break
            if isinstance(each.trained, Removed):
                ignored.update(set() if each.step.skip else set(each.trained.names) - read)
            elif isinstance(each.trained, Mutated):
                read.update(*(expression.memory.columns for expression in each.trained.expressions.values()))
            else:
                read.update(each.trained.tidy().get("terms", ()))
        return ignored

    def polynomial_factors(self, among: Collection[str]) -> list[str]:
        """The factors that have polynomial contrasts among these baked columns."""
        finders = (polynomial_dummies, polynomial_products)
        return [name for each in self.steps for find in finders for name in find(each.trained, among)]

    def row_use(self) -> RowUse:
        applied = [each for each in self.steps if not each.step.skip]
        users = [each for each in applied if isinstance(each.trained, OnFrames) or each.step.has_users_functions]
        return RowUse(
            across_rows=tuple(each.step.name for each in applied if each.step.is_across_rows),
            users_code=tuple(each.step.name for each in users),
        )

    def without_rows(self) -> Self:
        return evolve(self, training=cast(Any, NoRows("recipe")), index=pd.RangeIndex(len(self.index)), kind=None)

    def apply(self, data: pd.DataFrame, *, scoring: bool = False) -> Table:
        """The steps on new rows. Levels that training lacked are left for a step or the model to claim."""
        stored = {}
        for name, source in self.sources.items():
            if name in data.columns:
                stored[name] = source.read(data[name])
            elif name not in self.excused:
                users = [s.step.name for s in self.steps if name in s.trained.tidy().get("terms", pd.Series()).tolist()]
                needing = f"{users[0]}()" if users else "The recipe"
                raise ColumnError(
                    f"{needing} needs the column {name!r}, which the new data lacks.", missing_column_fix(name, data)
                )
        table = Table(stored, pd.RangeIndex(len(data)), self.excused, data.index)
        for step in self.steps:
            table = step.apply(table, scoring=scoring)
        return table

    def apply_to_predict(self, data: pd.DataFrame) -> Table:
        """`apply`, where an outcome that cannot be read, such as a column of "?", matters only if a step needs it."""
        try:
            return self.apply(data)
        except ColumnError:
            if outcomes := [name for name in data.columns if "outcome" in self.input_roles.get(name, ())]:
                with suppress(ColumnError):
                    return self.apply(data.drop(columns=outcomes))
            raise

    @verb
    @lazy_on_dask
    def bake(self, new_data: Frame | None, *terms: Selection) -> Frame:
        """Apply the steps to new rows, or with None get the training rows as `prep` left them.

        Args:
            new_data: A frame with the predictors. The outcome, and columns of other roles, may be absent.
            terms: The columns to return. All if none is given.
        """
        if new_data is None:
            table, index = self.training, self.index
        else:
            data = as_pandas(new_data, argument="new_data")
            table, index = self.apply(data), data.index
            known = {n: on_known_levels(table.factor(n), levels, n) for n, levels in self.levels.items() if n in table}
            table = table.replaced(known)
        if terms:
            table = evolve(table, stored={n: table.get(n) for n in select(terms, self.schema, caller="bake")})
        original = self.kind if new_data is None else new_data
        frame = table.to_pandas(table.labels(index), dense=not isinstance(original, pd.DataFrame | None))
        baked = like(original, frame, keep_factors=True)
        if isinstance(baked, pd.DataFrame):
            return baked
        return with_own_columns(baked, original, self._untouched(table, original), table.positions.to_numpy())

    def _untouched(self, table: Table, original: Frame) -> dict[str, str]:
        """The baked columns that still have the original's values, each with the name that it had there."""
        sources = {name: name for name, column in table.stored.items() if isinstance(column, pd.Series)}
        for each in reversed(self.steps):
            sources = {name: each.trained.origin(source) or source for name, source in sources.items()}
        sources = {name: source for name, source in sources.items() if source in self.sources}
        data, rows = as_pandas(original, only=set(sources.values())), table.positions.to_numpy()
        return {n: s for n, s in sources.items() if s in data.columns and table.holds(n, data[s].take(rows))}

    @verb
    def summary(self) -> pd.DataFrame:
        """Each baked column's type, roles and source."""
        return tables.of_columns(self.schema, self.input_roles)

    @verb
    def tidy(self, number: int | None = None, id: str | None = None, type: str | None = None) -> pd.DataFrame:
        """The steps, or what one learnt, by its `number`, counted from 1, or its `id`.

        For `step_pca`, `type` is "coef" or "variance".
        """
        steps = [each.step for each in self.steps]
        if number is None and id is None and type is None:
            return tables.of_steps(steps, trained=True)
        found = self.steps[tables.find_step(steps, number, id)]
        return found.trained.tidy(type).assign(id=found.step.id)

    def __str__(self) -> str:
        lines = []
        for each in self.steps:
            terms = dict.fromkeys(each.trained.tidy().get("terms", pd.Series()))
            lines.append(f"{each.step!r}: {listing(terms, quote=False) or 'no column'}")
        note = f"Trained on {counted(len(self.index), 'row')}, and makes {counted(len(self.schema), 'column')}"
        return tables.printout("Recipe [trained]", self.input_roles, lines, note)


def prepare(
    roles: Roles,
    steps: Sequence[Step],
    data: pd.DataFrame,
    kind: Frame,
    case_weights: str | None = None,
    outcome: Node | None = None,
) -> PreparedRecipe:
    """Train the steps on `data`. The case weights follow the rows through them, and no step can select them."""
    require_rows(data)
    if outcome is not None:
        check_outcome(outcome, roles, "prep")
    if case_weights is not None:
        read_weights(data, case_weights, caller="fit")
        kinds = (WEIGHTS, FREQUENCIES) if isinstance(case_weights, FrequencyWeights) else (WEIGHTS,)
        roles = {**roles, str(case_weights): kinds}
    input_roles = roles
    stored = {name: require_column(data, name, caller="prep") for name in roles}
    documents = tokenized_by_name(steps)
    table = _with_factors(Table(stored, pd.RangeIndex(len(data)), source_index=data.index), roles, documents)
    sources = {name: _source(table, name) for name in roles}
    trained_steps, excused = [], {name for name, own in roles.items() if "predictor" not in own}
    readings = []
    for step in steps:
        training = Training(table, roles, step.name, step.scope)
        with step.named_in_errors():
            trained = step.train(training)
            before, table = table, trained.apply(table)
        outcomes = [name for name, own in roles.items() if "outcome" in own and name in table]
        changed = tuple(name for name in outcomes if name in before and trained.rewrites(name, before, table))
        trained_steps.append(TrainedStep(step, trained, changed))
        readings.append(FactorUse.of(training))
        roles = {name: roles.get(trained.origin(name) or name, (step.role,)) for name in table.stored}
        if outcome is not None:
            outcome = renamed(outcome, {old: name for name in table.stored if (old := trained.origin(name))})
            check_outcome(outcome, roles, step.name)
        if step.role != "predictor":
            _check_role_is_used(step, before, table, roles)
        excused |= {name for name, own in roles.items() if "predictor" not in own}
        table = _with_factors(table, roles, documents)
    levels = {name: column.levels for name, column in table.stored.items() if isinstance(column, Factor)}
    schema = schema_of(table, roles)
    factors, lean = without_free_text(steps, [each.trained for each in trained_steps], readings, levels)
    sources = {n: evolve(s, levels=()) if s.levels and n not in factors else s for n, s in sources.items()}
    return PreparedRecipe(
        input_roles,
        sources,
        tuple(evolve(each, trained=trained) for each, trained in zip(trained_steps, lean, strict=True)),
        roles,
        schema,
        levels,
        frozenset(excused),
        table,
        data.index,
        kind,
        outcome,
    )


def _check_role_is_used(step: Step, before: Table, after: Table, roles: Roles) -> None:
    changed = [name for name, column in after.stored.items() if column is not before.stored.get(name)]
    if changed and not any(step.role in roles[name] for name in changed):
        raise unused_role(step.name)


def _with_factors(table: Table, roles: Roles, documents: Collection[str]) -> Table:
    """Predictors and outcomes of text become factors. Documents and other text, such as identifiers, are left."""
    texts = [
        name
        for name, column in table.stored.items()
        if isinstance(column, pd.Series)
        and name not in documents
        and {"predictor", "outcome"} & set(roles[name])
        and table.kind(name) == "nominal"
    ]
    return table.replaced({name: from_column(table[name], "nominal") for name in texts})  # type: ignore[misc]


def _source(table: Table, name: str) -> Source:
    if isinstance(column := table.get(name), Factor):
        return Source(ColumnType("nominal", text=column.has_text), column.levels, column.ordered)
    return Source(ColumnType(table.kind(name), unit=1))
