"""Training data in a Dask DataFrame. A formula learns from a few rows, and the solver gets a design in parts."""

from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import pandas as pd
from attrs import asdict, evolve, fields_dict, frozen

from salsify.core.errors import EngineError, FormulaError, WorkflowError, on_some_rows
from salsify.data.frames import Frame, as_pandas
from salsify.design.partwise import ON_A_SAMPLE, Partition
from salsify.engines.registry import Engine, engines_for
from salsify.formula.evaluator import Evaluator
from salsify.formula.memory import Memory
from salsify.formula.model_frame import ModelFrame
from salsify.formula.nodes import names_in
from salsify.formula.terms import Terms
from salsify.models.inputs.training import OutcomeReader, Prepared, TrainingData, warn_of_missing
from salsify.models.model import Model
from salsify.models.outcomes.classes import MAX_CLASSES
from salsify.partitions.calls import CallPlan, learn_calls
from salsify.partitions.design import PartitionedDesign, fields_of, rows_have_changed
from salsify.partitions.passes import is_dask, no_rows
from salsify.partitions.row_counts import RowCounter
from salsify.partitions.summary import PartitionSummary


class Fittable(Protocol):
    """What is asked of a model's specification."""

    @property
    def model(self) -> Model: ...

    @property
    def mode(self) -> str: ...

    def job(self) -> tuple[Any, Engine, dict[str, Any]]: ...


def columns_of(data: Frame) -> pd.DataFrame:
    """The frame as pandas, or only the columns of one that is on Dask."""
    return as_pandas(no_rows(data) if is_dask(data) else data)


def refuse_partitions(data: Frame) -> None:
    """For a workflow that has a recipe to train."""
    if is_dask(data):
        raise WorkflowError(
            "A recipe needs all its training rows in memory, and the data is a Dask DataFrame.",
            "prep() it on a sample, such as data.sample(frac=0.01).compute(), then bake() the Dask DataFrame and "
            "fit the model to that. Or use a formula, or call .compute() if the rows fit.",
        )


def with_partitions(training: TrainingData, data: Frame, spec: Fittable) -> TrainingData:
    """Give back to training data that was made of `columns_of(data)` the rows that Dask holds, if it holds them."""
    if not is_dask(data):
        return training
    _check_declared(spec, training.terms)
    _check_names(training)
    needed = {training.case_weights, *(name for node in training.terms.variables for name in names_in(node))}
    data = data[[name for name in data.columns if str(name) in needed]]
    if not all(isinstance(name, str) for name in data.columns):
        data = data.rename(columns={name: str(name) for name in data.columns})
    parts = asdict(training, recurse=False) | {"data": data}
    return PartitionedData(**parts, has_classes=spec.mode == "classification")


def _check_names(training: TrainingData) -> None:
    """Refuse a misspelt column while all the columns are at hand to suggest one. Other faults need rows to tell."""
    evaluator = Evaluator(training.data, Memory(), training.scope)
    known = {*training.data.columns, *training.scope.values}
    for node in training.terms.variables:
        if not known.issuperset(names_in(node)):
            with suppress(FormulaError):
                evaluator.expression(node)


def _check_declared(spec: Fittable, terms: Terms) -> None:
    """Only an engine that declares "partitions" gets them, and only with a formula of ordinary terms."""
    if special := next((node for node in terms.expressions if spec.model.specials(node)), None):
        raise _in_memory_only(f"The term {special.text[:80]}", "Leave it out")
    problem, engine, arguments = spec.job()
    if "partitions" not in engine.features(problem):
        if able := [each.name for each in engines_for(engine.problem) if "partitions" in each.features(problem)]:
            raise _in_memory_only(f"The {engine.name} engine", f'Use engine="{able[0]}"')
        raise _in_memory_only(
            f"{spec.model.name}() ({spec.model.title})",
            "Use a plain regression, such as linear_reg() or logistic_reg()",
        )
    if arguments.get("optimizer") is not None:
        raise _in_memory_only(f"optimizer={arguments['optimizer']!r}", "Leave out `optimizer`")
    if arguments.get("device") not in (None, "cpu"):
        raise _in_memory_only(f"device={arguments['device']!r}", "Leave out `device`")


def _in_memory_only(what: str, instead: str) -> EngineError:
    return EngineError(
        f"{what} needs all the rows in memory, and the data is a Dask DataFrame.", f"{instead}, or fit to {ON_A_SAMPLE}"
    )


@frozen(eq=False)
class PartitionedData(TrainingData):
    """`data` is a Dask DataFrame, with only the columns that are read."""

    has_classes: bool = False

    def _in_memory(self, summary: PartitionSummary) -> TrainingData:
        """The same way of reading data, on the representatives."""
        parts = {name: getattr(self, name) for name in fields_dict(TrainingData)}
        parts.update(data=summary.representatives, scope=summary.scope, reading=evolve(self.reading, runs=False))
        return TrainingData(**parts)

    def prepare(self, read_outcome: OutcomeReader, *, quiet: bool = False) -> Prepared:
        with on_some_rows():
            summary = learn_calls(self.data, CallPlan(self.terms, self.data.columns.tolist(), self.scope))
            most_classes = MAX_CLASSES + 1 if self.has_classes else 0
            counted_rows = RowCounter(summary, self.terms, self.case_weights, most_classes).over(self.data)
            summary = summary.joined_by(counted_rows.representatives)
            assert summary.representatives is not None
            local = self._in_memory(summary)
            example = local.prepare(read_outcome, quiet=True)
        if not quiet:
            if counted_rows.n_incomplete:
                names = [*(node.text for node in self.terms.variables), str(self.case_weights)]
                counts = {name: counted_rows.missing[name] for name in names if counted_rows.missing[name]}
                warn_of_missing(counted_rows.n_incomplete, counted_rows.n_rows, counts)
            self.warn_of_doubts(
                ModelFrame.evaluate(self.terms, summary.representatives, summary.scope), counted_rows.n_rows
            )
        read = partial(_read, local, summary, read_outcome, example.design.names, example.design.n_rows)
        design = PartitionedDesign.of(self.data, read, example.design)
        trials = design.spread.vector("trials")
        return evolve(example, design=design, trials=trials, rows=None, n_incomplete=counted_rows.n_incomplete)  # type: ignore[arg-type]


def _read(
    local: TrainingData,
    summary: PartitionSummary,
    read_outcome: OutcomeReader,
    names: tuple[str, ...],
    start: int,
    rows: pd.DataFrame,
    number: int,
) -> Partition:
    """Prepare the representatives and a partition as one frame, then drop the former: the first `start` rows."""
    prepared = evolve(local, data=summary.before(rows)).prepare(read_outcome, quiet=True)
    if prepared.design.names != names:
        raise rows_have_changed()
    trials = None if prepared.trials is None else prepared.trials[start:]
    return Partition(**fields_of(prepared.design.rows(slice(start, None))), number=number, trials=trials)
