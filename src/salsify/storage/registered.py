"""What salsify already knows by a public name is stored as that name: models, engines and steps."""

from collections import ChainMap
from functools import partial
from typing import Any, NoReturn

from salsify.core.errors import EngineError
from salsify.core.random import RStream
from salsify.data.weights import FrequencyWeights, frequency_weights
from salsify.engines.registry import Engine, engines_for
from salsify.models.model import MODELS, VARIANTS, Model
from salsify.recipes.recipe import Recipe
from salsify.storage.codec import Codec, attributes
from salsify.storage.errors import listed

_STEPS = {name: step for name, step in vars(Recipe).items() if name.startswith("step_")}


def _find_engine(name: str, problem: type) -> Engine:
    """Predicting needs no engine, so one of the user's own may be absent until the spec is fitted again."""
    known = {engine.name: engine for engine in engines_for(problem)}
    return known.get(name) or Engine(name, problem, partial(_absent, name), partial(_absent, name), None, None, None)


def _absent(name: str, *_: Any, **__: Any) -> NoReturn:
    raise EngineError(
        f"The engine {name!r} was not registered when this fit was loaded.",
        "Call register_engine() before load_fit(), or choose another with set_engine().",
    )


def _is_step(value: object) -> bool:
    return any(value is step for step in _STEPS.values())


def _model_key(model: Model) -> dict[str, str]:
    return {"name": next((key for key, variant in VARIANTS.items() if variant == model), model.name)}


CODECS = (
    Codec("salsify.model", Model, _model_key, partial(listed, known=ChainMap(MODELS, VARIANTS))),
    Codec("salsify.engine", Engine, attributes("name", "problem"), _find_engine),
    Codec("salsify.step", _is_step, lambda step: {"name": step.__name__}, partial(listed, known=_STEPS)),
    Codec("salsify.frequency_weights", FrequencyWeights, lambda name: {"col": str(name)}, frequency_weights),
    Codec("salsify.r_stream", RStream, attributes("seed"), RStream),
)
