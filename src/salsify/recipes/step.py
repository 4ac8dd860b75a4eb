"""The untrained step, and the decorator that makes a recipe's method of the function that trains it."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeAlias, TypedDict, TypeVar, Unpack

import numpy as np
from attrs import field, frozen

from salsify.core.arguments import check_call, check_flag, check_names, refuse
from salsify.core.errors import ArgumentError, SalsifyError
from salsify.core.printing import call_text
from salsify.formula.nodes import Node
from salsify.formula.scope import Scope
from salsify.hyperparameters.marks import Mark, Tune, check_no_marks, marks
from salsify.recipes.trained import OnFrames, TableStep, Trained
from salsify.recipes.training import Training

P = ParamSpec("P")
Trainer: TypeAlias = Callable[Concatenate[Training, P], Trained]
Expressions: TypeAlias = Callable[[tuple[Any, ...], Mapping[str, Any]], Iterable[Node]]


class StepOptions(TypedDict, total=False):
    """What every step takes.

    Attributes:
        skip: Whether to apply it to the training rows alone.
        id: Its name in `tidy`.
        role: The role of the columns that it makes. "predictor" if not given.
    """

    skip: bool
    id: str
    role: str


@frozen(repr=False)
class Step:
    """A step that has not been trained. It holds its method and not its name, so that it can reach a worker."""

    method: Callable[..., Any]
    terms: tuple[Any, ...]
    args: Mapping[str, Any] = field(hash=False)
    skip: bool = False
    id: str = ""
    role: str = "predictor"
    scope: Scope = field(default=Scope(), eq=False)

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def type(self) -> str:
        return self.name.removeprefix("step_")

    @property
    def is_across_rows(self) -> bool:
        """Whether its result for a row depends on the other rows of the same frame."""
        return bool(getattr(self.method, "across_rows", False))

    @property
    def uses_levels(self) -> bool:
        """Whether it takes the text columns that it selects for factors, so that their levels must be kept."""
        return bool(getattr(self.method, "uses_levels", True))

    @property
    def has_users_functions(self) -> bool:
        return bool(self.scope.functions) or any(map(callable, [*self.terms, *self.args.values()]))

    def marks(self) -> list[Mark]:
        return marks(self.args, self.name)

    def train(self, training: Training) -> TableStep:
        check_no_marks([mark.id for mark in self.marks()], f"{self.name}()")
        trained = inspect.unwrap(self.method)(training, *self.terms, **self.args)
        if not hasattr(trained, "bake"):
            raise refuse("what a step returns", trained, "an object with a bake(data) method")
        return trained if isinstance(trained, TableStep) else OnFrames(trained)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except SalsifyError as error:
            if error.found.startswith(self.name):
                raise
            raise type(error)(f"{self.name}(): {error.found}", error.fix) from error.__cause__

    def __repr__(self) -> str:
        return call_text(self.name, {**self.args, **({"skip": True} if self.skip else {})}, *map(repr, self.terms))


class HasSteps(Protocol):
    def add_step(self, step: Step) -> Self: ...


R = TypeVar("R", bound=HasSteps)


class StepDecorator(Protocol):
    def __call__(self, train: Trainer[P], /) -> Callable[Concatenate[R, P], R]: ...


def step(train: Trainer[P]) -> Callable[Concatenate[R, P], R]:
    """Make a step of `train(training, *terms, **args)`, which returns an object with `bake(data)` and perhaps `tidy()`.

    The result takes a recipe first: call it as `my_step(rec, "x")` or `rec.pipe(my_step, "x")`.
    """
    return step_with()(train)


def step_with(
    *, skip: bool = False, expressions: Expressions | None = None, across_rows: bool = False, uses_levels: bool = True
) -> StepDecorator:
    """`step`, for a step that has more to declare.

    Args:
        skip: The step's default for `skip`.
        expressions: Parses its R code, so that the caller's variables in it are kept when the step is added.
        across_rows: Whether its result for a row depends on the other rows of the same frame.
        uses_levels: Whether it takes the text columns that it selects for factors.
    """

    def decorate(train: Trainer[P]) -> Callable[Concatenate[R, P], R]:
        signature = _method_signature(train, skip)
        flags = [name for name, parameter in signature.parameters.items() if isinstance(parameter.default, bool)]
        makes_columns = getattr(inspect.signature(train).return_annotation, "makes_columns", True)

        @wraps(train)
        def method(recipe: R, /, *terms: P.args, **args: P.kwargs) -> R:
            check_call(train.__name__, signature, (recipe, *terms), args)
            if (
                not terms
                and (selection := signature.parameters.get("terms"))
                and selection.kind is selection.VAR_POSITIONAL
            ):
                raise ArgumentError(f"{train.__name__}() selects no column.", "Give it names or selectors.")
            for name in args.keys() & flags:
                if not isinstance(args[name], Tune):
                    check_flag(name, args[name])
            options: dict[str, Any] = {name: args.pop(name) for name in StepOptions.__annotations__ if name in args}
            check_strings(**{name: value for name, value in options.items() if name != "skip"})
            if options.get("role", "predictor") != "predictor" and not makes_columns:
                raise unused_role(train.__name__)
            options.setdefault("skip", skip)
            scope = Scope().with_callers(expressions(terms, args)) if expressions else Scope()
            return recipe.add_step(Step(method, terms, args, scope=scope, **options))

        vars(method).update(__signature__=signature, across_rows=across_rows, uses_levels=uses_levels)
        return method

    return decorate


def unused_role(name: str) -> ArgumentError:
    return ArgumentError(
        f"{name}() makes no new column here, so it has none to give a `role`.", "Change a role with update_role()."
    )


def _method_signature(train: Callable[..., Any], skip: bool) -> inspect.Signature:
    """For help() and for checking calls: the recipe first, and the options spelt out."""
    parameter = inspect.Parameter
    _, *own = inspect.signature(train).parameters.values()
    dots = [p for p in own if p.kind is p.VAR_KEYWORD and p.name != "_" and p.annotation != Unpack[StepOptions]]
    defaults = {"skip": skip, "id": "", "role": "predictor"}
    options = [parameter(name, parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    named = [p for p in own if p.kind is not p.VAR_KEYWORD and p.name not in defaults]
    return inspect.Signature([parameter("self", parameter.POSITIONAL_ONLY), *named, *options, *dots])


def read_options(options: Mapping[str, Any] | None, **defaults: Any) -> dict[str, Any]:
    """R's `options = list(...)`, as a dict over its defaults."""
    if not isinstance(options, Mapping | None):
        raise refuse("options", options, "a dict")
    given = {name.rstrip(".").replace(".", "_"): value for name, value in (options or {}).items()}
    check_names(given, defaults, owner="`options`")
    for name in given:
        if isinstance(defaults[name], bool):
            check_flag(name, given[name])
    return defaults | given


def listed(argument: str, given: Any) -> list[Any]:
    """An argument that is one value or several, as a list."""
    values = list(given) if isinstance(given, list | tuple | range | np.ndarray) else [given]
    if not values:
        raise refuse(argument, given, "at least one value")
    return values


def check_strings(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise refuse(name, value, "a string")
