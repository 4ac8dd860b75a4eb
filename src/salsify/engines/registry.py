"""The registry of engines, by problem and name."""

import inspect
import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from attrs import frozen

from salsify.core.arguments import check_names, refuse, verb
from salsify.core.errors import EngineError, did_you_mean, listing
from salsify.core.printing import call_text

EngineFunction: TypeAlias = Callable[..., Any] | str
Supports: TypeAlias = Collection[str] | Callable[[Any], Collection[str]]

FEATURES = {
    "case_weights": "case weights",
    "offset": "an offset",
    "zero_offset": "an offset in the zero part",
    "penalty": "a penalty",
    "lasso": "a lasso penalty",
    "penalty_factor": "a penalty_factor",
    "family": "this family",
    "link": "this link",
    "missing": "missing predictors",
    "sample_size": "a sample_size",
    "loss_reduction": "a loss_reduction",
    "dropout": "dropout",
    "architecture": "layers other than linear ones with a bias",
    "activations": "activations other than one of relu, tanh, sigmoid and linear",
    "loss": "a loss other than the default",
    "optimizer": "a rate_schedule, optimizer_args, or an optimizer other than adam or sgd",
    "validation": "validation or stop_iter",
    "device": "a device other than the CPU",
    "partitions": "a Dask DataFrame",
}
# An engine that lacks a feature lacks its kinds too, which then need no saying.
KIND_OF = {"lasso": "penalty"}


@frozen(eq=False)
class Engine:
    name: str
    problem: type
    deferred_fit: EngineFunction
    supports: Supports
    deferred_describe: EngineFunction | None
    scaled: Callable[[Mapping[str, Any]], bool] | None
    deferred_fit_many: EngineFunction | None

    @cached_property
    def fit(self) -> Callable[..., Any]:
        return _load(self.deferred_fit)

    @cached_property
    def defaults(self) -> dict[str, Any] | None:
        """What `set_engine` accepts, or None if it accepts anything."""
        parameters = inspect.signature(self.fit).parameters.values()
        if any(p.kind is p.VAR_KEYWORD for p in parameters):
            return None
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    def fit_all(self, design: object, problems: Sequence[object], arguments: Mapping[str, Any]) -> list[Any]:
        if self.deferred_fit_many is not None and len(problems) > 1:
            return list(_load(self.deferred_fit_many)(design, problems, **arguments))
        return [self.fit(design, problem, **arguments) for problem in problems]

    def check_arguments(self, arguments: Mapping[str, Any], also: Collection[str] = ()) -> None:
        if self.defaults is not None:
            check_names(arguments, [*self.defaults, *also], owner=f"The {self.name} engine")

    def features(self, problem: object) -> Collection[str]:
        return self.supports(problem) if callable(self.supports) else self.supports

    def require(self, problem: object, needed: Collection[str], model: str) -> None:
        """Refuse what this engine cannot do, and name those that can."""
        lacking = [feature for feature in needed if feature not in self.features(problem)]
        if names := [FEATURES[feature] for feature in lacking if KIND_OF.get(feature) not in lacking]:
            able = [e.name for e in engines_for(self.problem) if set(needed) <= set(e.features(problem))]
            raise EngineError(
                f"The {self.name} engine cannot fit {model} with {listing(names, quote=False)}.",
                f"Use engine={listing(able, last='or')}." if able else "No registered engine can.",
            )

    def describe(self, problem: object, arguments: Mapping[str, Any]) -> str:
        """The call that a fit will make."""
        settled = {**(self.defaults or {}), **arguments}
        if self.deferred_describe is None:
            return call_text(getattr(self.fit, "__name__", "fit"), settled, "design", repr(problem))
        return str(_load(self.deferred_describe)(problem, **settled))


def _load(deferred: EngineFunction) -> Callable[..., Any]:
    try:
        return pkgutil.resolve_name(deferred) if isinstance(deferred, str) else deferred
    except (ImportError, AttributeError, ValueError) as error:
        raise EngineError(f"The engine function {deferred!r} cannot be loaded: {error}.") from error


_ENGINES: dict[type, dict[str, Engine]] = {}


@verb
def register_engine(
    name: str,
    problem: type,
    *,
    fit: EngineFunction,
    fit_many: EngineFunction | None = None,
    supports: Supports = (),
    describe: EngineFunction | None = None,
    scaled: Callable[[Mapping[str, Any]], bool] | None = None,
) -> None:
    """Make an engine available to every model that poses `problem`. A name that is taken is replaced.

    Args:
        name: What `set_engine` will call it.
        problem: The class of problem that it solves, such as `Glm`.
        fit: `fit(design, problem, **engine_args)`, or its `"module:function"` to import on first use.
            Its keyword-only parameters are what `set_engine` accepts.
        fit_many: `fit_many(design, problems, **engine_args)`, which returns a list, for an engine that can share work
            between problems on one design.
        supports: What it can do beyond a plain fit, such as "case_weights" and "offset", or a function of the problem
            that says so. Whatever is not listed is refused before `fit` is called.
        describe: `describe(problem, **engine_args)`, which gives the text of `translate()`.
        scaled: Says from the engine arguments whether a `Glm`'s columns should be scaled. By default they are.
    """
    if not isinstance(name, str) or not name:
        raise refuse("name", name, "a string")
    if not isinstance(problem, type):
        raise refuse("problem", problem, "a class of problem, such as Glm")
    if not (callable(fit) or isinstance(fit, str)):
        raise refuse("fit", fit, 'a function, or its "module:function"')
    if not callable(supports) and not set(supports) <= FEATURES.keys():
        raise refuse("supports", sorted(supports), f"a set of {listing(FEATURES, last='or')}")
    _ENGINES.setdefault(problem, {})[name] = Engine(name, problem, fit, supports, describe, scaled, fit_many)


def engines_for(problem: type) -> list[Engine]:
    return list(_ENGINES.get(problem, {}).values())


def find_engine(name: object, problem: type, model: str) -> Engine:
    known = _ENGINES.get(problem, {})
    if not isinstance(name, str):
        raise refuse("engine", name, f"one of {listing(known, last='or')}")
    if name not in known:
        raise EngineError(
            f"{model} has no engine {name!r}.", did_you_mean(name, known) or f"Its engines are {listing(known)}."
        )
    return known[name]
