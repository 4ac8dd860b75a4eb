"""`survfit`: Kaplan-Meier curves."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_flag, check_level, verb
from salsify.core.arrays import Floats
from salsify.core.printing import Printable, text_table
from salsify.data.frames import Frame, frame_of
from salsify.inference.printing import aligned_numbers, notes, paragraphs
from salsify.models.survival.groups import read_groups
from salsify.models.survival.plots import plot_curves, time_breaks
from salsify.scoring.wide import distinct_numbers
from salsify.survival import kaplan_meier
from salsify.survival.risk_sets import TIED, RiskSets

if TYPE_CHECKING:
    from plotnine import ggplot

# What each column of a curve is before its first time.
_AT_THE_OUTSET = {"estimate": 1.0, "std.error": 0.0, "conf.high": 1.0, "conf.low": 1.0}


@frozen(eq=False)
class SurvivalCurve:
    """One group's columns of `tidy()`, with what each time adds to Greenwood's variance."""

    columns: dict[str, Floats]
    greenwood_terms: Floats
    n_rows: int

    def at(self, times: Floats) -> dict[str, Floats]:
        """The curve at rising times, with the events and censorings since the time before."""
        own, slack = self.columns, TIED * np.maximum(np.abs(times), 1)
        passed = np.searchsorted(own["time"], times + slack, side="right")
        counts = {
            name: np.diff(np.append(0, own[name].cumsum())[passed], prepend=0) for name in ("n.event", "n.censor")
        }
        n_risk = np.append(own["n.risk"], 0)[np.searchsorted(own["time"], times - slack)]
        values = {name: np.append(first, own[name])[passed] for name, first in _AT_THE_OUTSET.items()}
        return {"time": times, "n.risk": n_risk} | counts | values

    def summary(self, span: tuple[float, float]) -> dict[str, float]:
        own = self.columns
        mean, error = kaplan_meier.restricted_mean(own["time"], own["estimate"], self.greenwood_terms, span)
        names = {"median": "estimate", "conf.low": "conf.low", "conf.high": "conf.high"}
        sizes = {"records": self.n_rows, "n.max": own["n.risk"].max(), "n.start": own["n.risk"][0]}
        medians = {name: kaplan_meier.median_time(own["time"], own[column]) for name, column in names.items()}
        means = {"events": own["n.event"].sum(), "rmean": mean, "rmean.std.error": error}
        return sizes | means | medians | {"nobs": self.n_rows}


@frozen(eq=False, repr=False)
class KaplanMeier(Printable):
    """A Kaplan-Meier curve for each group, by its name. A lone curve has an empty name."""

    formula: str
    curves: dict[str, SurvivalCurve]
    conf_level: float
    n_incomplete: int

    @property
    def _span(self) -> tuple[float, float]:
        times = [curve.columns["time"] for curve in self.curves.values()]
        return min(0.0, *(each[0] for each in times)), max(each[-1] for each in times)

    def _stacked(self, tables: list[dict[str, Floats]]) -> pd.DataFrame:
        columns: dict[str, Any] = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        if "" not in self.curves:
            columns["strata"] = np.repeat(list(self.curves), [len(table["time"]) for table in tables]).tolist()
        return frame_of(columns)

    @verb
    def tidy(self, times: Any = None, extend: bool = False) -> pd.DataFrame:
        """Each curve at each of its times, with the numbers at risk, the standard error and the interval.

        Args:
            times: The times to report in their place. Events and censorings are then those since the time before.
            extend: Whether a curve has rows for the `times` after its own last time.
        """
        check_flag("extend", extend)
        if times is None and not extend:
            return self._stacked([curve.columns for curve in self.curves.values()])
        wanted = _rising(times)
        tables = [curve.at(wanted) for curve in self.curves.values()]
        if not extend:
            tables = [{name: column[table["n.risk"] > 0] for name, column in table.items()} for table in tables]
        return self._stacked(tables)

    @verb
    def glance(self) -> pd.DataFrame:
        """For each curve, the median with its interval, and the mean up to the last time of any curve."""
        table = pd.DataFrame([curve.summary(self._span) for curve in self.curves.values()])
        if "" not in self.curves:
            table.insert(0, "strata", list(self.curves))
        return table

    @verb
    def autoplot(
        self, conf_int: bool = True, mark_time: bool = True, risk_table: bool = True, times: Any = None
    ) -> "ggplot":
        """A plotnine plot of the curves.

        Args:
            conf_int: Whether to draw the confidence bands.
            mark_time: Whether to mark the times at which rows are censored.
            risk_table: Whether to show the numbers at risk below the curves.
            times: The breaks of the time axis, at which those numbers are counted.
        """
        for name, flag in (("conf_int", conf_int), ("mark_time", mark_time), ("risk_table", risk_table)):
            check_flag(name, flag)
        breaks = time_breaks(*self._span) if times is None else _rising(times)
        at_risk = [curve.at(breaks)["n.risk"] for curve in self.curves.values()] if risk_table else None
        outset = {"time": self._span[0], "n.censor": 0.0} | _AT_THE_OUTSET
        tables = {
            name: pd.DataFrame({column: np.append(first, curve.columns[column]) for column, first in outset.items()})
            for name, curve in self.curves.items()
        }
        return plot_curves(tables, breaks, at_risk, bands=conf_int, marks=mark_time)

    def __str__(self) -> str:
        table, level = self.glance(), f"{self.conf_level:g}"
        counts = ([f"{count:.6g}" for count in table[name]] for name in ("records", "events"))
        medians = (aligned_numbers(table[name].to_numpy(), 3) for name in ("median", "conf.low", "conf.high"))
        text = text_table(
            ["", "n", "events", "median", f"{level}LCL", f"{level}UCL"],
            list(zip(self.curves, *counts, *medians, strict=True)),
        )
        return paragraphs(
            ["Kaplan-Meier curves", f"Formula: {self.formula}"], [text, *notes(self.n_incomplete, "converged")]
        )


def _rising(times: Any) -> Floats:
    return np.sort(distinct_numbers("times", times, "one or more finite times"))


@verb
def survfit(
    formula: str, data: Frame, case_weights: str | None = None, conf_int: float = 0.95, conf_type: str = "log"
) -> KaplanMeier:
    """Kaplan-Meier curves: one for each combination of the variables on the right of the formula.

    Args:
        formula: Such as `"Surv(time, status) ~ sex"`, or `~ 1` for one curve. Start-stop rows allow late entry.
        data: A pandas or Polars frame, or an Arrow table.
        case_weights: The column of weights. As in R, weights that are not whole numbers give jackknife errors.
        conf_int: The coverage of the intervals.
        conf_type: Their scale: "log", "log-log", "plain", "logit" or "arcsin".
    """
    check_level("conf_int", conf_int)
    check_choice("conf_type", conf_type, kaplan_meier.INTERVALS)
    rows = read_groups(formula, data, case_weights, "survfit", has_strata=False)
    sets = RiskSets.of(evolve(rows.times, strata=rows.groups.codes), rows.weights, every_time=True)
    survival, terms = kaplan_meier.product_limit(sets), kaplan_meier.greenwood_terms(sets)
    log_error = np.sqrt(kaplan_meier.jackknife_variance(sets) if sets.has_sampling_weights else sets.running_sum(terms))
    low, high = kaplan_meier.limits(survival, log_error, conf_int, conf_type)
    columns = {
        "time": sets.time,
        "n.risk": sets.n_risk,
        "n.event": sets.n_event,
        "n.censor": sets.leaving(sets.weights * ~sets.event),
        "estimate": survival,
        "std.error": np.where(survival > 0, survival * log_error, np.nan),
        "conf.high": high,
        "conf.low": low,
    }
    slots = [slice(opening + 1, end) for opening, end in pairwise([*sets.openings, sets.n_slots])]
    curves = {
        label: SurvivalCurve({name: column[own] for name, column in columns.items()}, terms[own], int(count))
        for label, own, count in zip(rows.groups.labels, slots, rows.groups.counts(), strict=True)
    }
    return KaplanMeier(rows.formula, curves, conf_int, rows.n_incomplete)
