"""The model specification: what to estimate, and who computes it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import check_choice, check_names, verb
from salsify.core.errors import ArgumentError, DataError, listing
from salsify.core.printing import Text
from salsify.core.stages import Staged
from salsify.data.frames import Frame
from salsify.engines.registry import Engine, engines_for, find_engine
from salsify.formula.scope import Formula
from salsify.hyperparameters.marks import Mark, check_no_marks, filled, marks
from salsify.hyperparameters.tunable import Tunable
from salsify.models.fitted import Fitted
from salsify.models.inputs.partitioned import columns_of, with_partitions
from salsify.models.inputs.training import TrainingData
from salsify.models.inputs.xy import as_outcome, as_predictors
from salsify.models.model import Model
from salsify.models.model_fit import ModelFit

MODELS: dict[str, Model] = {}


@frozen(repr=False)
class ModelSpec(Staged, Tunable):
    """A model that has not been fitted. `linear_reg()` and its kin make one, and each verb returns a new one."""

    model: Model
    mode: str
    engine: str
    args: Mapping[str, Any] = field(hash=False)
    engine_args: Mapping[str, Any] = field(factory=dict, hash=False)
    # The engine itself and not only its name, so that a user's own reaches a worker.
    backend: Engine = field(eq=False)

    @backend.default
    def _find_engine(self) -> Engine:
        return find_engine(self.engine, self.model.problem, self.model.name)

    def __attrs_post_init__(self) -> None:
        check_choice("mode", self.mode, self.model.modes)
        if not self.marks():
            self.pose()

    def _advice(self, verb: str) -> str | None:
        return "Call fit() first, as in .fit(formula, data)." if hasattr(Fitted, verb) else None

    def marks(self) -> list[Mark]:
        return marks({**self.args, **self.engine_args}, self.model.name)

    def filled(self, values: Mapping[str, Any]) -> Self:
        return evolve(self, args=filled(self.args, values), engine_args=filled(self.engine_args, values))

    def settled_mode(self) -> str:
        if self.mode == "unknown":
            raise ArgumentError(
                f"{self.model.name}() has no mode yet.", 'Give it mode="regression" or mode="classification".'
            )
        return self.mode

    def pose(self) -> Any:
        """The problem. Some engine arguments belong to it, since they change what is estimated."""
        shared = {name: value for name, value in self.engine_args.items() if name in self.model.problem_args}
        return self.model.pose(self.mode, {**self.args, **shared})

    def job(self) -> tuple[Any, Engine, dict[str, Any]]:
        """The problem, the engine and its own arguments, once they are known to go together."""
        self.settled_mode()
        check_no_marks([mark.id for mark in self.marks()], f"{self.model.name}()")
        problem, engine = self.pose(), self.backend
        engine.require(problem, self.model.needs(problem), f"{self.model.name}()")
        engine.check_arguments(self.engine_args, also=self.model.problem_args)
        return problem, engine, {n: v for n, v in self.engine_args.items() if n not in self.model.problem_args}

    @verb
    def set_engine(self, engine: str, **engine_args: Any) -> Self:
        """Choose the library that computes the fit, with arguments of its own. These replace any earlier ones."""
        if main := [name for name in engine_args if name in self.args]:
            raise ArgumentError(
                f"{listing(main)} belongs to {self.model.name}(), not to its engine.",
                f"Pass it to {self.model.name}() or to set_args().",
            )
        return type(self)(self.model, self.mode, engine, self.args, engine_args)

    @verb
    def set_mode(self, mode: str) -> Self:
        """Choose between "regression" and "classification", for a model that has both."""
        return evolve(self, mode=mode)

    @verb
    def set_args(self, **args: Any) -> Self:
        """Change arguments of the model, or engine arguments that are already set."""
        check_names(args, [*self.args, *self.engine_args], owner=f"{self.model.name}()")
        main, engine = (
            {name: args.get(name, value) for name, value in old.items()} for old in (self.args, self.engine_args)
        )
        return evolve(self, args=main, engine_args=engine)

    @verb
    def translate(self) -> str:
        """The specification, and the library call that `fit` will make."""
        problem, engine, engine_args = self.job()
        return Text(f"{self}\n\nModel fit template:\n{engine.describe(problem, engine_args)}")

    @verb
    def fit(self, formula: str, data: Frame, case_weights: str | None = None) -> ModelFit:
        """Fit the model. Incomplete rows are left out, with a warning.

        Args:
            formula: An R formula, such as `"mpg ~ wt + factor(cyl)"`.
            data: A pandas or Polars frame, or an Arrow table. A regression also takes a Dask DataFrame.
            case_weights: The column of weights, as R's `weights=`. It is not a predictor under `.`.
        """
        training = TrainingData.of_formula(Formula.read(formula), columns_of(data), case_weights)
        return self.train(with_partitions(training, data, self))

    @verb
    def fit_xy(self, x: Frame, y: Any, case_weights: Any = None) -> ModelFit:
        """Fit the model with an intercept and every column of `x`. Rows are matched by position.

        Args:
            x: A frame, or a matrix whose columns are then named V1, V2 and so on.
            y: The outcome: a vector, or a frame of one column.
            case_weights: A vector of weights, or the name of a column of `x` that holds them.
        """
        data = as_predictors(x, argument="x").copy(deep=False)
        predictors = [
            name for name in data.columns.tolist() if not (isinstance(case_weights, str) and name == case_weights)
        ]
        outcome = _add_column(data, y, "y", "..y")
        if case_weights is not None and not isinstance(case_weights, str):
            case_weights = _add_column(data, case_weights, "case_weights", "..weights")
        return self.train(TrainingData.of_columns(data, outcome, predictors, case_weights))

    def train(self, training: TrainingData) -> ModelFit:
        return train_together([self], training)[0]

    def __str__(self) -> str:
        sections = [f"{self.model.title} Model Specification ({self.mode})"]
        for title, arguments in (("Main Arguments", self.args), ("Engine-Specific Arguments", self.engine_args)):
            if lines := [f"  {name} = {value!r}" for name, value in arguments.items() if value is not None]:
                sections.append("\n".join([f"{title}:", *lines]))
        return "\n\n".join([*sections, f"Computational engine: {self.engine}"])


def train_together(specs: Sequence[ModelSpec], training: TrainingData) -> list[ModelFit]:
    """Fit specifications that differ only in their main arguments. The data is prepared once."""
    problems, (_, engine, engine_args), model = [spec.job()[0] for spec in specs], specs[0].job(), specs[0].model
    training = evolve(training, reading=model.reading(problems[0], engine))
    prepared = training.prepare(partial(model.read_outcome, problems[0]))
    present = {"case_weights": prepared.design.weights, "offset": prepared.design.offset}
    for problem in problems:
        needed = {feature for feature, array in present.items() if array is not None} | model.needs(problem)
        engine.require(problem, needed, f"{model.name}()")
    trained = model.train(problems, prepared, engine, engine_args)
    return [
        ModelFit(spec, prepared.encoder, prepared.outcome, estimate, training, native)
        for spec, (estimate, native) in zip(specs, trained, strict=True)
    ]


def _add_column(data: pd.DataFrame, values: Any, argument: str, unnamed: str) -> str:
    column = as_outcome(values, argument=argument)
    if len(column) != len(data):
        raise DataError(
            f"`x` has {len(data):,} rows, and `{argument}` has {len(column):,}.", "Give both the same rows."
        )
    name = column.name if isinstance(column.name, str) and column.name else unnamed
    if name in data.columns and data[name].array.equals(column.array):
        raise DataError(f"`x` has the column {name!r}, which is `{argument}` itself.", "Drop it from `x`.")
    while name in data.columns:
        name = f".{name}"
    data[name] = column.array
    return name


@verb
def show_engines(x: object) -> pd.DataFrame:
    """The engines of a model, the default first, with its modes.

    Args:
        x: The model: its name such as `"linear_reg"`, its function or a specification.
    """
    name = x.model.name if isinstance(x, ModelSpec) else getattr(x, "__name__", x)
    check_choice("the model", name, MODELS)
    model = MODELS[str(name)]
    rows = [(engine.name, mode) for engine in engines_for(model.problem) for mode in model.modes if mode != "unknown"]
    return pd.DataFrame(rows, columns=["engine", "mode"])
