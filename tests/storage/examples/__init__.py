"""A small fit of every kind. Each is saved and loaded by the tests, and kept as a fixture of each format.

Every module here may add to these. Fits are made on `basic.TRAINING`, and predict `basic.NEW`.

    EXAMPLES      a function that fits, by the example's name; None takes out one that `basic` makes for each model
    STEPS         the calls of a step that needs more than the column "z"
    PREDICT_ARGS  the arguments that a type of prediction needs
"""

import contextlib
import warnings
from functools import cache, partial
from importlib import import_module
from pkgutil import iter_modules

import salsify as sf
from tests.storage.examples import basic
from tests.storage.examples.basic import NEW, OWN, TRAINING

__all__ = ["EXAMPLES", "NEW", "OWN", "TRAINING", "example", "results"]

MODULES = [basic, *(import_module(f"{__name__}.{m.name}") for m in iter_modules(__path__) if m.name != "basic")]


def _gathered(table):
    entries = {name: entry for module in MODULES for name, entry in getattr(module, table, {}).items()}
    return {name: entry for name, entry in entries.items() if entry is not None}


def _step(name):
    steps = sf.recipe("two ~ x + z" if name == "step_smote" else "y ~ .", data=TRAINING)
    for call in STEPS.get(name, [("z",)]):
        *terms, arguments = call if isinstance(call[-1], dict) else (*call, {})
        steps = getattr(steps, name)(*terms, **arguments)
    return steps.prep()


STEPS, PREDICT_ARGS = _gathered("STEPS"), _gathered("PREDICT_ARGS")
EXAMPLES = {name: partial(_step, name) for name in vars(sf.Recipe) if name.startswith("step_")} | _gathered("EXAMPLES")


@cache
def example(name):
    with warnings.catch_warnings(action="ignore", category=sf.SalsifyWarning):
        return EXAMPLES[name]()


def results(fitted, rows=NEW):
    """The tables that a fit gives without its training rows, by name."""
    if isinstance(fitted, sf.PreparedRecipe):
        verbs = {"bake": partial(fitted.bake, rows), "tidy": partial(fitted.tidy, 1), "summary": fitted.summary}
    else:
        types = fitted.abilities.types
        # A mixed model has intervals only for the population.
        arguments = PREDICT_ARGS | ({"conf_int": {"re_form": "~0"}} if "re_form" in fitted.abilities.options else {})
        verbs = {
            f"predict {type}": partial(fitted.predict, rows, type, **arguments.get(type, {}))
            for type in types
            if type != "draws"
        }
        names = [name for name in ("tidy", "glance", "history") if hasattr(fitted, name)]
        verbs |= {name: partial(_if_it_applies, getattr(fitted, name)) for name in names}
    with warnings.catch_warnings(action="ignore", category=sf.SalsifyWarning):
        return {name: table for name, verb in verbs.items() if (table := verb()) is not None}


def _if_it_applies(verb):
    with contextlib.suppress(sf.ArgumentError):
        return verb()
