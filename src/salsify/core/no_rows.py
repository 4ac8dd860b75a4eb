"""Fits and recipes without their training rows, as they are saved or sent to a worker.

A class that holds such rows has a method `without_rows()`, which returns a copy with `NoRows` in their place.
"""

from typing import Any, NoReturn

import attrs
from attrs import frozen

from salsify.core.errors import DataError

_FIXES = {
    "model": 'Call it before save_fit(), or fit the model again. For intervals, conf_method="wald" needs no rows.',
    "recipe": "Pass the rows themselves, as in bake(training).",
}


@frozen
class NoRows:
    """Stands in for the training rows of a loaded model or recipe. Any use of it says that they are gone."""

    owner: str

    def _refuse(self, *_: object) -> NoReturn:
        raise DataError(f"This needs the training rows, which a saved {self.owner} does not hold.", _FIXES[self.owner])

    __len__ = __getitem__ = __contains__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        # Pickling, copying and notebooks ask for private names, and expect the usual answer.
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()


def without_rows(value: Any) -> Any:
    """The value with no training rows in it or in anything that it holds. What has none is not copied."""
    if hasattr(type(value), "without_rows"):
        value = value.without_rows()
    if attrs.has(type(value)):
        fields = {field.alias: getattr(value, field.name) for field in attrs.fields(type(value)) if field.init}
        return attrs.evolve(value, **changed) if (changed := _changed(fields)) else value
    if type(value) is dict:
        return value | changed if (changed := _changed(value)) else value
    if type(value) in (list, tuple) and (changed := _changed(dict(enumerate(value)))):
        return type(value)(changed.get(place, item) for place, item in enumerate(value))
    return value


def _changed(parts: dict[Any, Any]) -> dict[Any, Any]:
    return {key: new for key, part in parts.items() if (new := without_rows(part)) is not part}
