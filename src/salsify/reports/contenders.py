"""Which specifications a comparison runs, by label."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TypeAlias

from salsify.core.arguments import refuse
from salsify.core.errors import ArgumentError, listing
from salsify.engines.registry import Engine, engines_for
from salsify.formula.scope import Formula
from salsify.formula.terms import expand
from salsify.hyperparameters.marks import check_no_marks
from salsify.models.spec import ModelSpec
from salsify.workflows.workflow import Workflow

Engines: TypeAlias = Sequence[str] | Mapping[str, ModelSpec | str] | None

_WANTED = "a list of engines' names, or a dict of labels to models"


def contenders_of(workflow: Workflow, engines: Engines) -> dict[str, ModelSpec]:
    if engines is None:
        own = _spec_for_formula(workflow)
        others = [each.name for each in engines_for(own.model.problem) if _is_installed(each)]
        engines = list(dict.fromkeys([own.engine, *others]))
    specs = {label: _spec(workflow, label, given) for label, given in _labelled(engines).items()}
    for spec in specs.values():
        check_no_marks(workflow.update_model(spec).extract_parameter_set_dials(), "The workflow")
    if len({spec.settled_mode() for spec in specs.values()}) > 1:
        modes = listing((f"{label!r} is for {spec.mode}" for label, spec in specs.items()), quote=False)
        raise ArgumentError(f"The models do not predict the same kind of thing: {modes}.", "Give them one mode.")
    return specs


def _spec_for_formula(workflow: Workflow) -> ModelSpec:
    """A formula's special terms can call for a variant of the model, which has engines of its own."""
    spec, formula = workflow.extract_spec_parsnip(), workflow.model_formula or workflow.preprocessor
    return spec.for_terms(expand(formula.sides, ())) if isinstance(formula, Formula) else spec


def _is_installed(engine: Engine) -> bool:
    """Our engines are named after their libraries. A user's own is always tried."""
    return not str(engine.deferred_fit).startswith("salsify.") or find_spec(engine.name) is not None


def _labelled(engines: object) -> Mapping[str, object]:
    if not isinstance(engines, Mapping | list | tuple) or not engines:
        raise refuse("engines", engines, _WANTED, f"Write [{engines!r}]." if isinstance(engines, str) else "")
    for label in engines:
        if not isinstance(label, str) or not label.strip():
            raise refuse("engines", label, _WANTED, "Each name or label must be text.")
    if isinstance(engines, Mapping):
        return engines
    if repeated := [name for name in dict.fromkeys(engines) if engines.count(name) > 1]:
        raise ArgumentError(f"`engines` repeats {listing(repeated)}.", "For variants, give a dict of labels to models.")
    return {name: name for name in engines}


def _spec(workflow: Workflow, label: str, given: object) -> ModelSpec:
    """Another engine gets the arguments that say what is estimated, and not those that say how."""
    if isinstance(given, ModelSpec):
        return given
    if not isinstance(given, str):
        raise refuse(f"engines[{label!r}]", given, "an engine's name, or a model that has not been fitted")
    own = _spec_for_formula(workflow)
    shared = {name: value for name, value in own.engine_args.items() if name in own.model.problem_args}
    return own if given == own.engine else own.set_engine(given, **shared)


def changed_arguments(ours: ModelSpec, theirs: ModelSpec) -> str:
    """What makes `theirs` a different model from `ours`, in words. A seed and an engine do not."""
    if ours.model.name != theirs.model.name:
        return f"{theirs.model.name}() against {ours.model.name}()"
    if repr(ours.pose()) == repr(theirs.pose()):
        return ""
    before, after = (
        {**spec.args, **{name: spec.engine_args.get(name) for name in spec.model.problem_args}, "seed": None}
        for spec in (ours, theirs)
    )
    return changed_settings(before, after)


def changed_settings(before: Mapping[str, object], after: Mapping[str, object]) -> str:
    values = {name: (repr(after.get(name)), repr(before.get(name))) for name in {**before, **after}}
    return listing((f"{name}={new} against {old}" for name, (new, old) in values.items() if new != old), quote=False)


def is_random(spec: ModelSpec) -> bool:
    """Whether fitting may draw random numbers, as a model with a seed may, and a descent by minibatches does."""
    return "seed" in spec.args or spec.engine_args.get("batch_size") is not None
