"""What a model learnt, as the verbs of a fitted model see it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from salsify.core.arguments import check_choice
from salsify.core.arrays import Mask
from salsify.core.errors import ArgumentError, listing
from salsify.core.random import Seed
from salsify.design.design import Design
from salsify.effects.model import LinearModel
from salsify.formula.encoder import Encoder
from salsify.inference.terms import TermScope
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.source import FittedRows
from salsify.models.inputs.training import Prepared
from salsify.models.plots import plot_history
from salsify.models.prediction import Prediction, Request

if TYPE_CHECKING:
    from plotnine import ggplot

Reprepare = Callable[[], Prepared]
"""Reads the training frame again, for the few results that need its rows."""

Reread = Callable[[], FittedRows]
"""The same, with the way back to the user's frame."""


class Estimate(ABC):
    """What a model learnt, as plain data. The verbs that a kind of model lacks say which it has."""

    __slots__ = ()

    verbs: ClassVar[tuple[str, ...]] = ()
    options: ClassVar[tuple[str, ...]] = ()
    """The keywords that `predict` takes for this model alone. They arrive in `Request.options`."""
    tidy_options: ClassVar[tuple[str, ...]] = ()
    """The same for `tidy`, which gets them as keywords."""
    every_coefficient: ClassVar[Mapping[str, object]] = {}
    """The `tidy_options` that give a row for every coefficient, for `model_table` and the forest plot."""
    leads_comparisons: ClassVar[bool] = False
    """Whether its `anova` is the one to call when it is compared with fits of another kind."""

    @property
    def prediction_types(self) -> tuple[str, ...]:
        """The values that `predict` takes for `type`, beyond those that its outcome gives every model."""
        return ()

    @abstractmethod
    def predict(self, rows: NewRows, request: Request) -> Prediction:
        """A prediction of any type but "class". Incomplete rows may hold anything."""

    @abstractmethod
    def __str__(self) -> str: ...

    @property
    def is_random(self) -> bool:
        """Whether a prediction is made of draws."""
        return False

    def linear_model(self, encoder: Encoder) -> LinearModel | None:
        """All that hypotheses, marginal means and effects need, if the model has a covariance.

        It may take some of the model's `options` as keywords.
        """
        return None

    def model_columns(self, rows: NewRows) -> tuple[Design, Mask | None]:
        """The columns of `model_matrix`, and the incomplete rows."""
        return rows.design, rows.incomplete

    def importance(self) -> dict[str, float] | None:
        """The model's own measure of each predictor, if it has one and it is not the size of a coefficient."""
        return None

    def engine_object(self, native: object, names: Sequence[str]) -> object:
        """What `extract_fit_engine` gives for the engine's `native`. `names` are those of the design's columns."""
        return native

    def lacks(self, verb: str) -> ArgumentError:
        has = listing(
            (
                f"{name}()"
                for name in (
                    "predict",
                    "augment",
                    "metrics",
                    *self.verbs,
                    "vi",
                    "vip",
                    "predictions",
                    "comparisons",
                    "slopes",
                )
            ),
            quote=False,
            most=20,
        )
        return ArgumentError(f"{verb}() does not apply to this kind of model.", f"It has {has}.")

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        raise self.lacks("coef")

    def history(self) -> pd.DataFrame:
        raise self.lacks("history")

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", type or "history", ("history",))
        return plot_history(self.history())

    def vcov(self) -> pd.DataFrame:
        raise self.lacks("vcov")

    def with_robust_errors(self, type: str | None, clusters: Sequence[str], reread: Reread) -> "Estimate":
        """The same estimate, with a sandwich covariance behind its `vcov` and `tidy`."""
        raise ArgumentError(
            "`vcov` and `cluster` are for a regression with no penalty.", "Leave them out, or bootstrap the fit."
        )

    def anova(self, reread: Reread, others: Sequence[tuple["Estimate", Reread]], test: str | None) -> pd.DataFrame:
        raise self.lacks("anova")

    def term_tests(self, reread: Reread, type: int, test: str | None) -> pd.DataFrame | None:
        """The table of `anova(type=)`. None stands for Wald's tests, from `linear_model`."""
        return None

    def drop1(self, reread: Reread, test: str | None, scope: TermScope = None) -> pd.DataFrame:
        """`inference.terms.terms_to_drop` reads the scope."""
        raise self.lacks("drop1")

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float] | pd.DataFrame":
        raise self.lacks("residuals")

    def cox_zph(self, reread: Reread, transform: str, terms: bool) -> pd.DataFrame:
        raise self.lacks("cox_zph")

    def k_check(self, reread: Reread, seed: Seed) -> pd.DataFrame:
        raise self.lacks("k_check")

    def diagnostics(self, reread: Reread) -> pd.DataFrame:
        raise self.lacks("diagnostics")

    def plot_diagnostics(self, reread: Reread) -> "ggplot":
        raise self.lacks("diagnostics")

    def glance(self) -> pd.DataFrame:
        raise self.lacks("glance")

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        raise self.lacks("tidy")

    def summary(self, again: Reprepare) -> str:
        return str(self)
