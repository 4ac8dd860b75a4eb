"""New data on its way to a model. Each part is worked out once, however many candidates predict from it."""

from functools import cached_property
from typing import Any

import pandas as pd
from attrs import field, frozen

from salsify.core.arrays import Ints, Mask
from salsify.core.errors import ColumnError, listing
from salsify.data.table import Data
from salsify.design.design import Design
from salsify.formula.encoder import Encoder, SpecialRows
from salsify.formula.nodes import Name
from salsify.formula.values import Value


@frozen(eq=False, slots=False)
class NewRows:
    """The columns that a model reads, after any recipe.

    Attributes:
        labels: The rows' index in the user's frame.
        places: The rows' places in that frame, if a recipe dropped or moved some.
        is_shared: Whether many models will predict from these rows, which repays packing their design.
    """

    data: Data
    labels: "pd.Index[Any]"
    encoder: Encoder
    case_weights: str | None = None
    places: Ints | None = None
    is_shared: bool = False
    _specials: dict[int, SpecialRows] = field(init=False, factory=dict)

    @cached_property
    def _encoded(self) -> tuple[Design, Mask | None]:
        design, incomplete = self.encoder.encode(self.data)
        return design.packed() if self.is_shared else design, incomplete

    @property
    def design(self) -> Design:
        return self._encoded[0]

    @property
    def incomplete(self) -> Mask | None:
        """The rows with a missing predictor or a new level, if there are any. Their design holds anything."""
        return self._encoded[1]

    def special(self, place: int) -> SpecialRows:
        """One of the formula's special terms. The data needs its columns only if the model asks for it."""
        if place not in self._specials:
            self._specials[place] = self.encoder.specials[place].encode(self.data)
        return self._specials[place]

    @property
    def has_outcome(self) -> bool:
        return all(name in self.data.columns for name in self.encoder.outcome_columns)

    @property
    def outcome_name(self) -> str:
        node = self.encoder.terms.variables[self.encoder.terms.outcome or 0]
        return node.name if isinstance(node, Name) else node.text

    @cached_property
    def observed(self) -> Value:
        """The formula's left side."""
        if (observed := self.encoder.outcome(self.data)) is None:
            absent = [name for name in self.encoder.outcome_columns if name not in self.data.columns]
            raise ColumnError(f"metrics() needs the outcome's column {listing(absent)}, which is not in the new data.")
        return observed
