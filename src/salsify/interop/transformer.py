"""A recipe as a transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from salsify.interop.base import EstimatorError, Wrapper, add_column, inside_sklearn
from salsify.recipes.prepared import PreparedRecipe
from salsify.recipes.recipe import Recipe


class RecipeTransformer(TransformerMixin, Wrapper):  # type: ignore[misc]
    """It gives the baked predictors. `prepared_` is the trained recipe."""

    holds = "recipe"

    def __init__(self, recipe: Recipe, **marks: Any) -> None:
        self.recipe = recipe
        self.set_marks(marks)

    @classmethod
    def of_prepared(cls, prepared: PreparedRecipe) -> Self:
        steps = tuple(each.step for each in prepared.steps)
        transformer = cls(Recipe(pd.DataFrame(), prepared.input_roles, steps=steps))
        transformer.remember_columns([name for name, roles in prepared.input_roles.items() if "predictor" in roles])
        transformer.prepared_ = prepared
        return transformer

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` becomes the recipe's outcome, for the steps that learn from it."""
        with inside_sklearn():
            recipe: Recipe = self.settled()
            data = self.training_frame(X, [name for name, roles in recipe.roles.items() if "predictor" in roles])
            outcomes = [name for name, roles in recipe.roles.items() if "outcome" in roles]
            if y is not None and len(outcomes) == 1:
                add_column(data, outcomes[0], y, "y")
            roles = {name: own for name, own in recipe.roles.items() if name in data.columns or "predictor" in own}
            self.prepared_ = evolve(recipe, roles=roles).prep(data)
        return self

    def transform(self, X: Any) -> Any:
        """A matrix if every column is numeric, and otherwise a frame, which keeps the factors."""
        data = self.new_frame(X)
        with inside_sklearn():
            baked = self.prepared_.bake(data, self.get_feature_names_out().tolist())
        if len(baked) != len(data):
            raise EstimatorError(
                "The recipe drops new rows, and scikit-learn needs them all.", "Give that step skip=True."
            )
        is_numeric = all(dtype.kind in "biuf" for dtype in baked.dtypes)
        return baked.to_numpy(np.float64, na_value=np.nan, copy=True) if is_numeric else baked

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        return np.array(
            [name for name in self.prepared_.schema if "predictor" in self.prepared_.roles.get(name, ())], dtype=object
        )
