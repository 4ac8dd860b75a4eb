"""From a fit to a list of objects in JSON, each after those that it holds, with its arrays and attachments."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

import attrs

from salsify.core.arrays import Array
from salsify.formula.memory import Memory
from salsify.formula.scope import Scope
from salsify.models.learners.estimate import LearnerEstimate
from salsify.models.networks.estimate import NetworkEstimate
from salsify.models.spec import ModelFit, ModelSpec
from salsify.recipes.prepared import TrainedStep
from salsify.recipes.step import Step
from salsify.storage import catalogue
from salsify.storage.arrays import Buffer
from salsify.storage.codec import Attachment, codec_for, codec_named
from salsify.storage.errors import StorageError, Unsavable
from salsify.storage.own import LAMBDA, own_name, split_instance
from salsify.storage.records import Entry

_STRING_FORMS = {"step_mutate": 'step_mutate({}="log(x / y)")', "step_filter": 'step_filter("x > 0 & y < 1")'}


class Writer:
    def __init__(self) -> None:
        self.objects: list[Entry] = []
        self.arrays: dict[str, Array] = {}
        self.attachments: dict[str, bytes] = {}
        # Each value is kept beside its place, so that its id is not used again.
        self._places: dict[int, tuple[int, object]] = {}
        self.own: dict[str, object] = {}
        # The objects and keys that lead to the value in hand. A failure leaves them for its message.
        self._trail: list[object] = []

    def write(self, fitted: object) -> None:
        try:
            self._encode(fitted)
        except Unsavable as error:
            raise self._explained(error) from None
        except RecursionError:
            raise self._explained(Unsavable("an object that holds itself")) from None

    def _encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if kind in (list, tuple):
            items = [self._encode(item) for item in value]
            return items if kind is list else {"tuple": items}
        if kind is dict:
            return {"dict": [[self._encode(key), self._within(key, item)] for key, item in value.items()]}
        if kind is Buffer:
            self.arrays[name := str(len(self.arrays))] = value.values
            return {"array": name}
        if kind is Attachment:
            self.attachments[name := f"{len(self.attachments)}.{value.suffix}"] = value.content
            return {"file": name}
        if id(value) not in self._places:
            self.objects.append(self._entry(value))
            self._places[id(value)] = (len(self.objects) - 1, value)
        return {"object": self._places[id(value)][0]}

    def _within(self, holder: object, value: object) -> Any:
        self._trail.append(holder)
        encoded = self._encode(value)
        self._trail.pop()
        return encoded

    def _encode_each(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._encode(value) for name, value in fields.items()}

    def _entry(self, value: Any) -> Entry:
        self._trail.append(value)
        name, fields = self._split(value)
        # What cannot be saved is best described by the model's argument that holds it, so the spec goes first.
        encoded = self._encode_each({"spec": value.spec} | fields if isinstance(value, ModelFit) else fields)
        if isinstance(value, ModelFit):
            encoded["native"] = self._native(value)
        self._trail.pop()
        return {"type": name, "fields": encoded}

    def _native(self, fit: ModelFit) -> Any:
        """The library's object may hold rows, so it is kept only if prediction holds it too, or can make it again."""
        if isinstance(fit.estimate, NetworkEstimate) and catalogue.library_of(type(fit.native)) == "salsify":
            network = codec_named("torch.network")
            fields = network.split(fit.estimate.fit.outputs)
            self.objects.append({"type": network.name, "fields": self._encode_each(fields)})
            return {"object": len(self.objects) - 1}
        is_kept = isinstance(fit.estimate, LearnerEstimate) or id(fit.native) in self._places
        return self._encode(fit.native) if is_kept else None

    def _split(self, value: Any) -> tuple[str, dict[str, Any]]:
        if (codec := codec_for(value)) is not None:
            return codec.name, dict(codec.split(value))
        if isinstance(value, type) or inspect.isroutine(value) or (callable(value) and hasattr(value, "__name__")):
            if catalogue.library_of(value) == "salsify":
                return "listed", {"name": catalogue.declaration_of(value).name}
            return "own", {"name": self._claim(value)}
        if catalogue.library_of(type(value)) == "salsify":
            cls = type(stored := _as_stored(value))
            declaration = catalogue.declaration_of(cls)
            fields = {field.alias: getattr(stored, field.name) for field in attrs.fields(cls) if field.init}
            return declaration.name, declaration.as_in_files(fields)
        self._claim(type(value))
        return "instance", split_instance(value)

    def _claim(self, thing: object) -> str:
        name = own_name(thing)
        if self.own.setdefault(name, thing) is not thing:
            raise Unsavable(f"a second function or class named {name!r}", "They are stored by name, so rename one.")
        return name

    def _explained(self, error: Unsavable) -> StorageError:
        holder = "The fit"
        keys: list[str] = []
        for part in self._trail:
            if isinstance(part, Step | TrainedStep | ModelSpec):
                step = part.step if isinstance(part, TrainedStep) else part
                holder, keys = f"{step.model.name if isinstance(step, ModelSpec) else step.name}()", []
            elif isinstance(part, Memory) and holder == "The fit":
                holder = "The formula"
            elif isinstance(part, str):
                keys.append(part)
        fix, form = error.fix, _STRING_FORMS.get(holder.removesuffix("()"))
        if error.what == LAMBDA and form:
            fix = f"Write it as R code in a string, as in {form.format(*keys)}. Or {fix[0].lower()}{fix[1:]}"
        where = f" in `{keys[0]}`" if keys else ""
        return StorageError(f"{holder} holds {error.what}{where}, which cannot be saved.", fix)


def _as_stored(value: Any) -> Any:
    # The caller's variables may have a value for each row. What new rows need of them is in the `Memory`.
    if isinstance(value, Scope):
        return Scope()
    return value.without_rows() if hasattr(type(value), "without_rows") else value
