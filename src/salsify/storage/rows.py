"""What saving leaves out: the training rows, and whatever refers to them."""

from typing import Any, NoReturn, cast

import pandas as pd
from attrs import evolve, frozen

from salsify.core.errors import DataError
from salsify.formula.scope import Scope
from salsify.models.inputs.training import TrainingData
from salsify.models.model_fit import ModelFit
from salsify.recipes.prepared import PreparedRecipe
from salsify.recipes.recipe import Recipe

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


def without_rows(value: object) -> Any:
    """One of our objects as it is stored. What it holds is seen to in turn."""
    match value:
        case ModelFit():
            return evolve(value, native=None)
        case TrainingData():
            return TrainingData(cast(Any, NoRows("model")), value.terms, value.label, value.case_weights)
        case Recipe():
            return evolve(value, template=cast(Any, NoRows("recipe")), kind=None)
        case PreparedRecipe():
            return evolve(value, training=cast(Any, NoRows("recipe")), index=pd.RangeIndex(len(value.index)), kind=None)
        case Scope():
            # The caller's variables may have a value for each row. What new rows need of them is in the `Memory`.
            return Scope()
    return value
