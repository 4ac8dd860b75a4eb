"""What saving leaves out: the training rows, and whatever refers to them."""

from typing import Any, cast

import pandas as pd
from attrs import evolve

from salsify.core.no_rows import NoRows
from salsify.formula.scope import Scope
from salsify.recipes.prepared import PreparedRecipe
from salsify.recipes.recipe import Recipe


def without_rows(value: Any) -> Any:
    """One of our objects as it is stored. The caller applies this to each of its fields in turn."""
    if hasattr(type(value), "without_rows"):
        return value.without_rows()
    match value:
        case Recipe():
            return evolve(value, template=cast(Any, NoRows("recipe")), kind=None)
        case PreparedRecipe():
            return evolve(value, training=cast(Any, NoRows("recipe")), index=pd.RangeIndex(len(value.index)), kind=None)
        case Scope():
            # The caller's variables may have a value for each row. What new rows need of them is in the `Memory`.
            return Scope()
    return value
