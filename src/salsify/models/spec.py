"""A model, before and after fitting: what to estimate, who computes it, and what was learnt."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import check_choice, check_names, check_number, verb
from salsify.core.errors import (
    ArgumentError,
    ConvergenceWarning,
    DataError,
    EngineError,
    SeparationWarning,
    listing,
    warn,
)
from salsify.core.no_rows import NoRows
from salsify.core.printing import Printable, Printout
from salsify.core.quiet import collecting
from salsify.data.frames import Frame
from salsify.engines.registry import Engine, engines_for, find_engine
from salsify.formula.scope import Formula
from salsify.formula.specials import without_removed_specials
from salsify.formula.terms import Terms
from salsify.hyperparameters.marks import Mark, check_no_marks, filled, marks
from salsify.hyperparameters.tunable import Tunable
from salsify.models.fits.fitted import Fitted
from salsify.models.fits.parts import FitParts
from salsify.models.inputs.partitioned import columns_of, with_partitions
from salsify.models.inputs.training import Prepared, TrainingData
from salsify.models.inputs.xy import as_training
from salsify.models.model import MODELS, Model, model_for, models_named
from salsify.models.r_engines import (
    PACKAGES,
    check_main_arguments,
    check_random_terms,
    package_named,
    translated,
    with_defaults,
)
from salsify.models.titles import title_for


@frozen(repr=False)
class ModelSpec(Printable, Tunable):
    """A model that has not been fitted. `linear_reg()` and its kin make one, and each verb returns a new one."""

    model: Model
    mode: str
    engine: str
    args: Mapping[str, Any] = field(hash=False)
    engine_args: Mapping[str, Any] = field(factory=dict, hash=False)
    # The engine itself and not only its name, so that a user's own reaches a worker.
    backend: Engine = field(eq=False)
    # R's name for the engine, if that is how it was asked for.
    package: str | None = field(default=None, kw_only=True)

    @backend.default
    def _find_engine(self) -> Engine:
        """An engine that lacks only this mode is refused at the fit, since `set_engine` may yet replace it."""
        usual, own = MODELS[self.model.name], [engine.name for engine in engines_for(self.model.problem)]
        if self.engine not in own and self.mode not in usual.modes:
            return find_engine(self.engine, usual.problem, self.model.described)
        return find_engine(self.engine, self.model.problem, self.model.described)

    @classmethod
    def of(
        cls, name: str, mode: str, engine: str, args: Mapping[str, Any], engine_args: Mapping[str, Any] | None = None
    ) -> Self:
        """The specification for a call of a model's function."""
        _check_mode(name, mode)
        package, engine_args = None, engine_args or {}
        if (found := package_named(engine, name)) is not None:
            package, engine, engine_args = engine, found.engine, translated(engine, engine_args)
        return cls(model_for(name, mode, engine_args), mode, engine, args, engine_args, package=package)

    def _on(self, model: Model, mode: str, args: Mapping[str, Any]) -> Self:
        """The same engine with another variant of the model, for which it is looked up again."""
        if model == self.model:
            return evolve(self, mode=mode, args=args)
        return type(self)(model, mode, self.engine, args, self.engine_args, package=self.package)

    @property
    def title(self) -> str:
        return title_for(self.model.title, self.engine_args)

    @property
    def engine_label(self) -> str:
        return self.engine if self.package is None else f"{self.engine} (for {self.package})"

    def __attrs_post_init__(self) -> None:
        if not self.marks():
            self.pose()

    def for_terms(self, terms: Terms | None) -> Self:
        """The same specification, on the model that fits such a formula."""
        model = model_for(self.model.name, self.mode, self.engine_args, terms)
        return self if model == self.model else self._on(model, self.mode, self.args)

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
        args = self.args if self.package is None else with_defaults(self.package, self.args)
        return self.model.pose(self.mode, {**args, **shared})

    def job(self) -> tuple[Any, Engine, dict[str, Any]]:
        """The problem, the engine and its own arguments, once they are known to go together."""
        self.settled_mode()
        check_no_marks([mark.id for mark in self.marks()], f"{self.model.name}()")
        self.model.check_settled(self.args)
        if self.package is not None:
            check_main_arguments(self.package, self.model.name, self.args)
        problem, engine = self.pose(), self.backend
        if engine.problem is not self.model.problem:
            able = listing((each.name for each in engines_for(self.model.problem)), last="or")
            raise EngineError(f"The {engine.name} engine has no mode {self.mode!r}.", f"Use engine={able}.")
        engine.require(problem, self.model.needs(problem), self.model.described)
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
        return self.of(self.model.name, self.mode, engine, self.args, engine_args)

    @verb
    def set_mode(self, mode: str, **mode_args: Any) -> Self:
        """Choose what kind of outcome to predict, such as "regression" or "classification"."""
        _check_mode(self.model.name, mode)
        args = {name: value for name, value in self.args.items() if name not in self.model.mode_args(self.mode)}
        model = model_for(self.model.name, mode, self.engine_args)
        check_names(mode_args, ["mode", *model.mode_args(mode)], owner=f"For {mode}, set_mode()")
        return self._on(model, mode, args | mode_args)

    @verb
    def set_args(self, **args: Any) -> Self:
        """Change arguments of the model, or engine arguments that are already set."""
        if self.package is not None:
            args = {PACKAGES[self.package].arguments.get(name, name): value for name, value in args.items()}
        check_names(args, [*self.args, *self.engine_args], owner=f"{self.model.name}()")
        main, engine = (
            {name: args.get(name, value) for name, value in old.items()} for old in (self.args, self.engine_args)
        )
        return evolve(self, args=main, engine_args=engine).for_terms(None)

    @verb
    def translate(self) -> str:
        """The specification, and the library call that `fit` will make."""
        problem, engine, engine_args = self.job()
        return Printout(f"{self}\n\nModel fit template:\n{engine.describe(problem, engine_args)}")

    @verb
    def fit(self, formula: str, data: Frame, case_weights: str | None = None) -> "ModelFit":
        """Fit the model. Incomplete rows are left out, with a warning.

        Args:
            formula: An R formula, such as `"mpg ~ wt + factor(cyl)"`.
            data: A pandas or Polars frame, or an Arrow table. A regression also takes a Dask DataFrame.
            case_weights: The column of weights, as R's `weights=`. It is not a predictor under `.`.
        """
        training = TrainingData.of_formula(Formula.read(formula), columns_of(data), case_weights)
        return self.train(with_partitions(training, data, self.for_terms(training.terms)))

    @verb
    def fit_xy(self, x: Frame, y: Any, case_weights: Any = None) -> "ModelFit":
        """Fit the model with an intercept and every column of `x`. Rows are matched by position.

        Args:
            x: A frame, or a matrix whose columns are then named V1, V2 and so on.
            y: The outcome: a vector, or a frame of one column.
            case_weights: A vector of weights, or the name of a column of `x` that holds them.
        """
        return self.train(TrainingData.of_columns(*as_training(x, y, case_weights)))

    def train(self, training: TrainingData) -> "ModelFit":
        return train_together([self], training)[0]

    def __str__(self) -> str:
        sections = [f"{self.title} Model Specification ({self.mode})"]
        for title, arguments in (("Main Arguments", self.args), ("Engine-Specific Arguments", self.engine_args)):
            if lines := [f"  {name} = {value!r}" for name, value in arguments.items() if value is not None]:
                sections.append("\n".join([f"{title}:", *lines]))
        return "\n\n".join([*sections, f"Computational engine: {self.engine_label}"])


def _check_mode(name: str, mode: str) -> None:
    check_choice("mode", mode, dict.fromkeys(each for model in models_named(name) for each in model.modes))


@frozen(eq=False, repr=False)
class ModelFit(FitParts, Fitted):
    """A fitted model."""

    spec: ModelSpec

    @property
    def kind(self) -> Model:
        return self.spec.model

    @verb
    def extract_fit_parsnip(self) -> "ModelFit":
        """The fit itself, so that a model and a workflow can be treated alike."""
        return self

    @verb
    def extract_spec_parsnip(self) -> ModelSpec:
        """The specification that was fitted."""
        return self.spec

    def without_rows(self) -> Self:
        """As it is saved or sent to a worker. The library's object may refer to the training rows."""
        return evolve(self, native=None, summaries=self.inputs().summaries())

    def prepare_again(self) -> Prepared:
        return self.training.prepare(partial(self.kind.read_outcome, self.spec.pose()), quiet=True)

    def at_penalty(self, penalty: float | None) -> "ModelFit":
        if penalty is None:
            return self
        check_number("penalty", penalty, 0)
        if penalty == self.spec.args["penalty"]:
            return self
        if isinstance(self.training.data, NoRows):
            raise DataError(
                "Another `penalty` is solved for on the training rows, which a saved fit does not hold, nor one that "
                "is sent to Dask's workers.",
                "Fit the model at that penalty.",
            )
        with collecting() as caught:
            refitted = self.spec.set_args(penalty=penalty).train(self.training)
        # What was wrong with the rows was said at the first fit.
        for each in caught:
            if issubclass(each.category, ConvergenceWarning | SeparationWarning):
                warn(each.text, each.category)
        return refitted

    def header(self) -> str:
        lines = [f"{self.spec.title}, engine {self.spec.engine_label}", f"Formula: {self.training.label}"]
        if self.training.case_weights is not None:
            lines.append(f"Weights: {self.training.case_weights}")
        return "\n".join(lines)

    def __str__(self) -> str:
        return f"{self.header()}\n\n{self.estimate}"


def train_together(specs: Sequence[ModelSpec], training: TrainingData) -> list[ModelFit]:
    """Fit specifications that differ only in their main arguments. The data is prepared once."""
    if specs[0].package is not None:
        check_random_terms(specs[0].package, training.terms)
    specs = [spec.for_terms(training.terms) for spec in specs]
    jobs, model = [spec.job() for spec in specs], specs[0].model
    problems, (_, engine, engine_args) = [problem for problem, _, _ in jobs], jobs[0]
    specials = tuple(special for node in training.terms.expressions for special in model.specials(node))
    # Columns are read in runs only if that suits every problem.
    reading = min((model.reading(problem, engine) for problem in problems), key=lambda reading: reading.runs)
    terms = without_removed_specials(training.terms, model.specials)
    training = evolve(training, terms=terms, reading=reading, specials=specials)
    prepared = training.prepare(partial(model.read_outcome, problems[0]))
    present = {"case_weights": prepared.design.weights, "offset": prepared.design.offset}
    for problem in problems:
        needed = {feature for feature, array in present.items() if array is not None} | model.needs(problem)
        engine.require(problem, needed, model.described)
    trained = model.train(problems, prepared, engine, engine_args)
    return [
        ModelFit(prepared.encoder, prepared.outcome, estimate, training, native, spec)
        for spec, (estimate, native) in zip(specs, trained, strict=True)
    ]


@verb
def show_engines(x: object) -> pd.DataFrame:
    """The engines of a model, the default first, with its modes.

    Args:
        x: The model: its name such as `"linear_reg"`, its function or a specification.
    """
    name = x.model.name if isinstance(x, ModelSpec) else getattr(x, "__name__", x)
    check_choice("the model", name, MODELS)
    rows = dict.fromkeys(
        (engine.name, mode)
        for model in models_named(str(name))
        for engine in engines_for(model.problem)
        for mode in model.modes
        if mode != "unknown"
    )
    return pd.DataFrame(list(rows), columns=["engine", "mode"])
