"""A Cox fit back on its training rows, for residuals, robust errors and the test of proportional hazards."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import chdtrc

from salsify.core.arguments import check_choice, check_flag
from salsify.core.arrays import Floats, Mask
from salsify.core.errors import DataError
from salsify.core.plots import thinned
from salsify.data.frames import frame_of
from salsify.design.design import Design
from salsify.formula.functions.bases import ns
from salsify.formula.values import as_numbers
from salsify.glm.basis import Basis
from salsify.inference.terms import model_terms
from salsify.inference.wald import critical_value
from salsify.models.inputs.training import Prepared
from salsify.models.survival.plots import plot_effects_over_time
from salsify.models.survival.strata import timed_design
from salsify.survival.cox import CoxPoint
from salsify.survival.cox_solver import cox_basis
from salsify.survival.partial import PartialLikelihood
from salsify.survival.proportionality import TRANSFORMS, score_tests, time_scale

if TYPE_CHECKING:
    from plotnine import ggplot

RESIDUALS = ("martingale", "deviance", "score", "schoenfeld", "scaledsch", "dfbeta", "dfbetas")
MOST_PANELS = 24
# A trend is a natural spline with this many degrees of freedom beside its level, drawn at so many points, as in R.
TREND_DF, TREND_POINTS, TIME_BREAKS = 3, 40, 6


def without_intercept(design: Design) -> Design:
    return design.columns(np.arange(1, design.n_columns))


def linear_score(design: Design, coefficients: Floats, incomplete: Mask | None = None) -> Floats:
    """x'b plus any offset, where the design has an intercept that a Cox model does not use."""
    score: Floats = design.linear_predictor(np.append(0, coefficients)[None])[0]
    return score if incomplete is None else np.where(incomplete, np.nan, score)


@frozen(eq=False)
class CoxRevisit:
    """`point` is the fit in the working `basis`, and `coefficients` are those of the columns that are not aliased."""

    prepared: Prepared
    basis: Basis
    point: CoxPoint
    coefficients: Floats

    @classmethod
    def of(cls, prepared: Prepared, ties: str, coefficients: Floats) -> Self:
        design = timed_design(prepared)
        partial = PartialLikelihood.of_design(design, ties)
        basis = cox_basis(design, partial)
        kept = coefficients[basis.kept]
        return cls(prepared, basis, CoxPoint.at(basis.design, partial, basis.to_working(kept)), kept)

    @cached_property
    def _to_original(self) -> Floats:
        """The matrix that takes working coefficients to those of the user's columns."""
        return self.basis.to_original(np.eye(len(self.coefficients))).T

    @cached_property
    def _moves(self) -> Floats:
        """The matrix that takes a change in the working score to the change in the user's coefficients."""
        return np.asarray(self._to_original @ np.linalg.pinv(self.point.information(), hermitian=True))

    @property
    def _variances(self) -> Floats:
        return np.asarray((self._moves * self._to_original).sum(axis=1))

    def influence(self) -> Floats:
        return self._moves @ (self.point.score_residuals() * self.point.sets.weights)

    def _scaled_schoenfeld(self) -> Floats:
        """For each event, an estimate of the coefficients at its time."""
        residuals = self.point.schoenfeld_residuals()
        return np.asarray(self._moves @ residuals * residuals.shape[1] + self.coefficients[:, None])

    def residuals(self, type: str, labels: "pd.Index[Any]") -> "pd.Series[float] | pd.DataFrame":
        """Schoenfeld residuals have a row for each event, by stratum and time."""
        check_choice("type", type, RESIDUALS)
        point, sets = self.point, self.point.sets
        if type in ("martingale", "deviance"):
            values = point.hazards.martingale if type == "martingale" else point.hazards.deviance_residuals()
            return pd.Series(values, labels, name=type)
        if type in ("dfbeta", "dfbetas"):
            columns = self.influence() / (np.sqrt(self._variances)[:, None] if type == "dfbetas" else 1)
        elif type == "scaledsch":
            columns = self._scaled_schoenfeld()
        else:
            working = point.score_residuals() if type == "score" else point.schoenfeld_residuals()
            columns = np.asarray(np.linalg.solve(self._to_original.T, working))
        if type in ("schoenfeld", "scaledsch"):
            order = np.argsort(sets.exit[sets.event], kind="stable")
            columns, labels = columns[:, order], labels[sets.event][order]
        return frame_of(dict(zip(self.basis.design.names, columns, strict=True)), labels)

    def _time_scale(self, transform: str) -> Floats:
        if not len(self.coefficients):
            raise DataError("The model has no coefficients, so there are no hazard ratios to follow over time.")
        return time_scale(self.basis.design.outcome, self.point.sets, transform)  # type: ignore[arg-type]

    def test_proportionality(self, transform: str, by_term: bool) -> pd.DataFrame:
        check_choice("transform", transform, TRANSFORMS)
        check_flag("terms", by_term)
        scale, kept = self._time_scale(transform), self.basis.kept + 1
        if by_term:
            chosen = {term.label: np.isin(kept, term.columns) for term in model_terms(self.prepared.encoder)}
        else:
            chosen = {name: kept == column for name, column in zip(self.basis.design.names, kept, strict=True)}
        tested = [*((label, own) for label, own in chosen.items() if own.any()), ("GLOBAL", kept > 0)]
        # Each of the user's columns as a combination of the working ones, at a length of one.
        columns = np.linalg.inv(self._to_original).T
        columns /= np.linalg.norm(columns, axis=1, keepdims=True)
        chisq = score_tests(self.point, scale, [np.linalg.qr(columns[own].T).Q.T for _, own in tested])
        df = np.array([own.sum() for _, own in tested])
        return frame_of(
            {"term": [label for label, _ in tested], "chisq": chisq, "df": df, "p.value": chdtrc(df, chisq)}
        )

    def plot_proportionality(self) -> "ggplot":
        """Scaled Schoenfeld residuals against time on the Kaplan-Meier scale, with a spline through them."""
        sets = self.point.sets
        slots = sets.exit[sets.event]
        x, times = self._time_scale("km")[slots], sets.time[slots]
        if len(self.coefficients) > MOST_PANELS or len(np.unique(x)) <= TREND_DF + 1:
            raise DataError(
                f"This plot needs over {TREND_DF + 1} event times and at most {MOST_PANELS} coefficients.",
                'Use cox_zph(), or draw residuals(type="scaledsch") yourself.',
            )
        grid, order = np.linspace(x.min(), x.max(), TREND_POINTS), np.argsort(x)
        spline = ns(np.append(grid, x), df=np.array([float(TREND_DF)]))
        on_grid, on_events = (np.vstack([np.ones(len(at)), as_numbers(spline.apply(at))]).T for at in (grid, x))
        inverse = np.linalg.pinv(on_events.T @ on_events, hermitian=True)
        spread = critical_value(0.95) * np.sqrt(((on_grid @ inverse) * on_grid).sum(axis=1) * len(x))
        points, trends = [], []
        for name, y, constant, variance in zip(
            self.basis.design.names, self._scaled_schoenfeld(), self.coefficients, self._variances, strict=True
        ):
            trend, margin = on_grid @ inverse @ (y @ on_events), spread * np.sqrt(variance)
            band = {"effect": trend, "low": trend - margin, "high": trend + margin, "constant": constant}
            trends.append(pd.DataFrame({"term": name, "time": grid} | band))
            points.append(thinned(pd.DataFrame({"term": name, "time": x[order], "effect": y[order]})))
        evenly = np.interp(np.linspace(x.min(), x.max(), 2 * TIME_BREAKS + 1)[1::2], x[order], times[order])
        shown = sorted({float(f"{time:.2g}") for time in evenly})
        return plot_effects_over_time(
            pd.concat(points), pd.concat(trends), np.interp(shown, times[order], x[order]), shown
        )
