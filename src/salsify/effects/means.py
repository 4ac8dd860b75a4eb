"""`MarginalMeans`: estimated marginal means, or contrasts of them, as in R's emmeans."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from scipy.linalg import orth

from salsify.core.arguments import check_choice, check_flag, check_level, verb
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, ColumnError, did_you_mean, listing, warn
from salsify.core.printing import Printable
from salsify.effects import plots
from salsify.effects.averages import check_gradient_size, chunks
from salsify.effects.back_transforms import BackTransform
from salsify.effects.columns import value_text
from salsify.effects.contrasts import contrasts_of
from salsify.effects.grids import beside, listed_names
from salsify.effects.means_printing import adjustment_note, means_text
from salsify.inference.coefficients import REDUNDANT, Coefficients
from salsify.inference.multiplicity import ADJUSTMENTS, FamilyOfTests

if TYPE_CHECKING:
    from plotnine import ggplot

MAX_CONTRASTS = 2_000_000

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_COLUMN_ORDER = ("estimate", "std.error", "df", "conf.low", "conf.high", "null", "statistic", "p.value")


@frozen(eq=False, repr=False)
class MarginalMeans(Printable):
    """Estimated marginal means or trends, or contrasts of them. `emmeans` and `emtrends` make one.

    The rows come in families, one for each value of the `by` columns, which are compared and adjusted apart.
    """

    labels: pd.DataFrame
    by: tuple[str, ...]
    coefficients: Coefficients
    # Families by means, and the same by coefficients. A contrast applies `weights` to the means of each family.
    means: Floats
    gradient: Floats
    weights: Floats | None = None
    name: str = "estimate"
    term: str | None = None
    adjust: str = "none"
    is_pairwise: bool = False
    notes: tuple[str, ...] = ()
    scale: BackTransform | None = None
    on_response: bool = False
    outcome: str = ""

    @verb
    def tidy(self, conf_int: bool = False, conf_level: float = 0.95, adjust: str | None = None) -> pd.DataFrame:
        """broom's table. A value that cannot be estimated is missing, and an adjusted p-value is `adj.p.value`.

        Args:
            conf_int: Whether to add `conf.low` and `conf.high`, which are adjusted as the tests are.
            conf_level: The coverage of the intervals.
            adjust: Another adjustment than the object's own.
        """
        check_flag("conf_int", conf_int)
        check_level("conf_level", conf_level)
        means = self if adjust is None else evolve(self, adjust=_adjustment(adjust, self.is_pairwise))
        columns = means._columns(conf_level if conf_int else None)
        names = {"estimate": self.name, "p.value": "adj.p.value" if means._is_adjusted else "p.value"}
        ours = {names.get(name, name): column for name, column in columns.items()}
        if self.term is None:
            return beside(ours, self.labels).assign(**ours)
        ours = {"term": self.term, "contrast": self.labels.iloc[:, 0].to_numpy(), "null.value": 0.0} | ours  # type: ignore[assignment]
        return beside(ours, self.labels.iloc[:, 1:]).assign(**ours)

    @verb
    def pairs(
        self, adjust: str | None = None, reverse: bool = False, by: str | Sequence[str] | None = None
    ) -> "MarginalMeans":
        """Every difference of two means in each group: ratios, for means on the response scale of a log or a logit.

        Args:
            adjust: As in `contrast`. Tukey's if not given.
            reverse: Whether to subtract the earlier level from the later.
            by: As in `contrast`.
        """
        check_flag("reverse", reverse)
        return self.contrast("revpairwise" if reverse else "pairwise", adjust, by=by)

    @verb
    def contrast(
        self,
        method: str | Mapping[str, Sequence[float]] = "eff",
        adjust: str | None = None,
        ref: str | int | None = None,
        by: str | Sequence[str] | None = None,
    ) -> "MarginalMeans":
        """Contrasts of the means in each group.

        Args:
            method: "pairwise", "revpairwise", "trt.vs.ctrl", "trt.vs.ctrlk", "consec", "mean_chg", "poly", "eff" or
                "del.eff", or a dict with the weights of each contrast of your own.
            adjust: "tukey", "dunnettx", "mvt", "bonferroni", "sidak", "scheffe", "holm", "hochberg", "hommel", "fdr",
                "BY" or "none". The default is R's for the method.
            ref: The control of "trt.vs.ctrl": its label, or its place counted from 1. The first if not given.
            by: The columns that make the groups, in place of those after the |. An empty list compares all the rows.
        """
        source = self._regrouped(self.by if by is None else tuple(listed_names("by", by)))
        n_families, n_means = source.means.shape
        compared = source.labels.drop(columns=list(source.by))
        contrasts = contrasts_of(method, _cell_names(compared.iloc[:n_means]), ref)
        if (count := n_families * len(contrasts.weights)) > MAX_CONTRASTS:
            raise ArgumentError(f"There are {count:,} contrasts, past the limit of {MAX_CONTRASTS:,}.", "Use `at`.")
        is_ratio = bool(self.on_response and self.scale and self.scale.ratio) and _sum_to_zero(contrasts.weights)
        names = [(" / " if is_ratio else " - ").join(label) for label in contrasts.labels]
        families = source.labels[list(source.by)].take(np.repeat(np.arange(n_families) * n_means, len(names)))
        labels = beside({"contrast": None}, families)
        labels.insert(0, "contrast", names * n_families)
        return evolve(
            source,
            labels=labels,
            by=tuple(labels.columns[1:]),
            weights=contrasts.weights,
            name=str(self.scale.ratio) if is_ratio and self.scale else "estimate",
            term="*".join(compared.columns),
            adjust=_adjustment(contrasts.adjust if adjust is None else adjust, contrasts.adjust == "tukey"),
            is_pairwise=contrasts.adjust == "tukey",
            scale=self.scale.of_differences() if is_ratio and self.scale else self.scale,
            on_response=is_ratio,
        )

    @verb
    def autoplot(self, conf_level: float = 0.95) -> "ggplot":
        """Each mean or contrast with its interval, in a panel for each group."""
        check_level("conf_level", conf_level)
        shown = self.labels.drop(columns=list(self.by))
        null = None if self.term is None else float(self.on_response)
        is_of_outcome = self.term is None and (self.on_response or self.scale is None)
        title = self.outcome if is_of_outcome and self.name in ("estimate", "response") else self.name
        return plots.plot_means(self._columns(conf_level), shown, self.labels[list(self.by)], title, conf_level, null)

    def _regrouped(self, by: tuple[str, ...]) -> "MarginalMeans":
        """The same rows as plain means, in the families of these columns."""
        for name in by:
            if name not in self.labels.columns:
                fix = did_you_mean(name, self.labels.columns) or f"They are {listing(self.labels.columns)}."
                raise ColumnError(f"`by` names {name!r}, which is not among the factors of these means.", fix)
        means, gradient = self.means, self.gradient
        if self.weights is not None:
            check_gradient_size(len(self.labels), gradient.shape[-1], "Compare fewer contrasts.")
            means, gradient = self._contrasts_of(means), self.weights @ gradient
        codes = [pd.factorize(self.labels[name])[0] for name in by]
        order = np.lexsort([np.arange(len(self.labels)), *codes])
        n_families = int(np.prod([own.max() + 1 for own in codes]))
        return evolve(
            self,
            labels=self.labels.take(order).reset_index(drop=True),
            by=by,
            means=means.ravel()[order].reshape(n_families, -1),
            gradient=gradient.reshape(len(order), -1)[order].reshape(n_families, len(order) // n_families, -1),
            weights=None,
        )

    def _contrasts_of(self, means: Floats) -> Floats:
        """A missing mean spoils only the contrasts that it is in."""
        if self.weights is None:
            return means
        return np.where(np.isnan(means) @ (self.weights != 0).T, np.nan, np.nan_to_num(means) @ self.weights.T)

    @cached_property
    def _wald(self) -> Floats:
        """The estimates, their standard errors and their degrees of freedom, each as families by rows."""
        families = map(self._of_family, self._contrasts_of(self.means), self.gradient)
        return np.stack(list(families), axis=1)

    def _of_family(self, estimates: Floats, gradient: Floats) -> Floats:
        coefficients, weights = self.coefficients, self.weights
        if weights is None:
            errors = coefficients.std_errors(gradient)
        else:
            # There are far more pairs than means, so they take their variances from the means' covariance.
            centred = gradient - gradient.mean(axis=0) if _sum_to_zero(weights) else gradient
            variances = np.einsum("ij,ij->i", weights @ coefficients.covariance_of(centred), weights)
            errors = np.sqrt(np.where(variances >= 0, variances, np.nan))
        known = ~np.isnan(estimates)
        df = np.full(len(estimates), np.nan if callable(coefficients.df) else coefficients.df, dtype=float)
        if callable(coefficients.df) or not coefficients.kept.all():
            for run in chunks(len(estimates), gradient.shape[1]):
                rows = gradient[run] if weights is None else weights[run] @ gradient
                known[run] &= coefficients.is_estimable(rows)
                df[run][known[run]] = coefficients.df_of(rows[known[run]])
        return np.where(known, [estimates, errors, df], np.nan)

    def _tests(self, family: int) -> tuple[Any, FamilyOfTests]:
        """The rows of a family that have a test, and their adjustment."""
        estimates, errors, df = self._wald[:, family]
        tested = ~np.isnan(estimates) & (errors > 0) & (df > 0)

        def covariance() -> Floats:
            gradient = self.gradient[family]
            return self.coefficients.covariance_of(
                gradient[tested] if self.weights is None else self.weights[tested] @ gradient
            )

        def rank() -> int:
            gradient = self.gradient[family]
            spanning = gradient[tested] if self.weights is None else orth(self.weights[tested].T).T @ gradient
            variances = np.linalg.eigvalsh(self.coefficients.covariance_of(spanning))
            return int((variances > REDUNDANT * variances.max()).sum())

        return tested, FamilyOfTests(self.adjust, df[tested], covariance, rank)

    @property
    def _is_adjusted(self) -> bool:
        return self.adjust != "none" and self._wald.shape[2] > 1

    def _columns(self, conf_level: float | None) -> dict[str, Floats]:
        estimates, errors, df = self._wald
        with np.errstate(all="ignore"):
            statistics = estimates / errors
        p_values, margins = np.full((2, *estimates.shape), np.nan)
        for family in range(len(estimates)):
            tested, tests = self._tests(family)
            p_values[family, tested] = tests.p_values(statistics[family, tested])
            if conf_level is not None:
                margins[family, tested] = tests.critical_values(conf_level) * errors[family, tested]
        columns = {"estimate": estimates, "std.error": errors, "df": df, "statistic": statistics, "p.value": p_values}
        if conf_level is not None:
            columns |= {"conf.low": estimates - margins, "conf.high": estimates + margins}
        columns = {name: column.flatten() for name, column in columns.items()}
        if self.on_response and self.scale:
            columns = self.scale.apply(columns)
        return {name: columns[name] for name in _COLUMN_ORDER if name in columns}

    def __str__(self) -> str:
        is_contrast = self.term is not None
        notes = list(self.notes)
        if self.scale and not self.on_response:
            notes.append(f"Results are given on the {self.scale.name} (not the response) scale.")
        if not is_contrast:
            notes.append("Confidence level used: 0.95")
        if self._is_adjusted:
            notes.append(adjustment_note([self._tests(family)[1] for family in range(len(self.means))]))
        if self.scale and self.on_response:
            what = "Tests are performed on" if is_contrast else "Intervals are back-transformed from"
            notes.append(f"{what} the {self.scale.name} scale")
        name = "emmean" if self.name == "estimate" and not is_contrast else self.name
        return means_text(self.labels, self.by, self._columns(None if is_contrast else 0.95), name, notes)


def _sum_to_zero(weights: Floats) -> bool:
    return bool((np.abs(weights.sum(axis=1)) <= 1e-9 * np.abs(weights).sum(axis=1)).all())


def _adjustment(adjust: str, is_pairwise: bool) -> str:
    check_choice("adjust", adjust, ADJUSTMENTS)
    if adjust == "tukey" and not is_pairwise:
        warn('Tukey\'s adjustment is only for all the pairs of a set of means, so as in R it is changed to "sidak".')
        return "sidak"
    return adjust


def _cell_names(cells: pd.DataFrame) -> list[str]:
    """Each row's levels. Those that look like numbers get their factor's name, as in `cyl4`."""
    columns = []
    for name, column in cells.items():
        labels = [value_text(value) for value in column]
        columns.append([f"{name}{label}" for label in labels] if all(map(_NUMBER.fullmatch, labels)) else labels)
    return [" ".join(row) for row in zip(*columns, strict=True)] or ["overall"] * len(cells)
