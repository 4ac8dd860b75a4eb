"""`LinearModel`: all that a model supplies to get hypotheses, marginal means and effects with standard errors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self, TypeAlias

import numpy as np
from attrs import field, frozen

from salsify.core.arrays import Floats, Ints, Mask
from salsify.data.table import Data
from salsify.design.design import Design
from salsify.glm.links import LINKS
from salsify.inference.coefficients import Coefficients

# The step of a central difference that balances its truncation error against rounding.
RELATIVE_STEP = 6e-6


@frozen(eq=False)
class LinearPredictor:
    """`design @ coefficients[places] + design.offset`, for some rows. It is missing in the `incomplete` ones.

    `LinearPredictor(*encoder.encode(data))` is that of a model whose coefficients are the encoder's columns. What is
    taken as known, such as a group's own effect, belongs in the offset.
    """

    design: Design
    incomplete: Mask | None = None
    places: Ints | slice = field(factory=lambda: slice(None))

    @classmethod
    def constant(cls, n_rows: int, places: Sequence[int], weights: Sequence[float] | None = None) -> Self:
        """The same sum of coefficients in every row, such as one threshold of an ordinal model."""
        row = np.ones(len(places)) if weights is None else np.asarray(weights, dtype=float)
        design = Design(n_rows, ("",) * len(row), np.broadcast_to(row[:, None], (len(row), n_rows)))
        return cls(design, None, np.asarray(places, dtype=np.intp))


Predictors: TypeAlias = Callable[[Data], Sequence[LinearPredictor]]


@frozen(eq=False)
class Scale:
    """A quantity that the model predicts for each row, as a function of its linear predictors.

    Attributes:
        predictors: The linear predictors of some rows, which have been through any recipe.
        function: From linear predictors by rows to groups by rows. None leaves them as they are.
        groups: The label of each value that a row gets, such as the classes. Empty where it gets one.
        jacobian: From linear predictors by rows to the derivatives of `function`, groups by linear predictors by rows.
            Central differences stand in for None.
        link: The link whose inverse is `function`, if there is one. A row's interval is then made on its scale.
        caveat: A warning for every table on this scale.
    """

    predictors: Predictors
    function: Callable[[Floats], Floats] | None = None
    groups: tuple[str, ...] = ()
    jacobian: Callable[[Floats], Floats] | None = None
    link: str | None = None
    caveat: str = ""

    @classmethod
    def inverting(cls, link: str, predictors: Predictors) -> Self:
        """The mean of a model with one linear predictor."""
        if link == "identity":
            return cls(predictors)
        inverse = LINKS[link].inverse
        return cls(predictors, lambda eta: inverse(eta).value, (), lambda eta: inverse(eta).slope[None], link)

    def values(self, eta: Floats) -> Floats:
        return eta if self.function is None else self.function(eta)

    def derivatives(self, eta: Floats) -> Floats:
        if self.function is None:
            return np.broadcast_to(np.eye(len(eta))[:, :, None], (len(eta), *eta.shape))
        if self.jacobian is not None:
            return self.jacobian(eta)
        slopes = []
        for place, step in enumerate(RELATIVE_STEP * np.maximum(np.abs(eta), 1)):
            shift = np.zeros_like(eta)
            shift[place] = step
            slopes.append((self.function(eta + shift) - self.function(eta - shift)) / (2 * step))
        return np.stack(slopes, axis=1)


@frozen(eq=False)
class LinearModel:
    """A model whose predictions are functions of linear predictors. An estimate makes it on request; it is never saved.

    Attributes:
        coefficients: The estimates, their covariance and their degrees of freedom.
        scales: What predictions, comparisons and slopes are of, by their `type=`. The first is the default.
        means: What `emmeans` averages. Its groups, if any, are a factor with the outcome's name.
        link: The link whose scale `means` is on, which `emmeans(type="response")` undoes.
        response: emmeans' name for a mean after that, such as "prob" or "rate".
        ratio: What an exponentiated coefficient is, such as "hazard ratio".
        means_df: The degrees of freedom of marginal means, where they are not those of the coefficients.
        columns: The columns that `means` reads and that have effects, where they are not all of the encoder's
            predictors. A mixed model leaves out its groups.
        term_places: The coefficient of each of the encoder's columns, with a row for each linear predictor that
            shares them, where the coefficients do not simply begin with those columns.
    """

    coefficients: Coefficients
    scales: Mapping[str, Scale]
    means: Scale
    link: str = "identity"
    response: str = "response"
    ratio: str = "ratio"
    means_df: float | None = None
    columns: tuple[str, ...] | None = None
    term_places: Ints | None = None

    @classmethod
    def with_link(cls, coefficients: Coefficients, predictors: Predictors, link: str, response: str) -> Self:
        """The usual model, with one linear predictor and the types "response" and "link"."""
        scales = {"response": Scale.inverting(link, predictors), "link": Scale(predictors)}
        return cls(coefficients, scales, scales["link"], link, response, "odds ratio" if link == "logit" else "ratio")
