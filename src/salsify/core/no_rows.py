"""What a loaded fit has in place of its training rows."""

from typing import NoReturn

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
