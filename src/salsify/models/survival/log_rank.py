"""`survdiff`: the log-rank test."""

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import chdtrc

from salsify.core.arguments import check_number, verb
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError
from salsify.core.printing import Printable, text_table
from salsify.data.frames import Frame, frame_of
from salsify.inference.printing import aligned_numbers, notes, paragraphs
from salsify.models.survival.groups import read_groups
from salsify.models.survival.text import chi_squared
from salsify.survival.kaplan_meier import log_rank
from salsify.survival.proportionality import quadratic_form
from salsify.survival.risk_sets import RiskSets

MAX_GROUPS = 1_000


@frozen(eq=False, repr=False)
class LogRankTest(Printable):
    """`keys` has each variable's value in each group, and `covariance` is that of observed less expected events."""

    formula: str
    rho: float
    keys: dict[str, list[str]]
    counts: Ints
    observed: Floats
    expected: Floats
    covariance: Floats
    n_incomplete: int

    @verb
    def tidy(self) -> pd.DataFrame:
        """Each group's rows `N`, and its observed and expected events `obs` and `exp`."""
        return frame_of({**self.keys, "N": self.counts, "obs": self.observed, "exp": self.expected})

    @verb
    def glance(self) -> pd.DataFrame:
        """The chi-squared `statistic`, with its `df` and `p.value`. A group that is never at risk does not count."""
        tested = np.flatnonzero(self.expected > 0)[1:]
        statistic = quadratic_form((self.observed - self.expected)[tested], self.covariance[np.ix_(tested, tested)])
        p_value = chdtrc(len(tested), statistic) if len(tested) else np.nan
        return pd.DataFrame([{"statistic": statistic, "df": len(tested), "p.value": p_value}])

    def __str__(self) -> str:
        names = [
            ", ".join(map("=".join, zip(self.keys, row, strict=True))) for row in zip(*self.keys.values(), strict=True)
        ]
        squares = (self.observed - self.expected) ** 2
        with np.errstate(invalid="ignore"):
            numbers = [self.observed, self.expected, squares / self.expected, squares / self.covariance.diagonal()]
        table = text_table(
            ["", "N", "Observed", "Expected", "(O-E)^2/E", "(O-E)^2/V"],
            list(zip(names, map(str, self.counts), *(aligned_numbers(each, 3) for each in numbers), strict=True)),
        )
        title = f"Harrington-Fleming test, rho {self.rho:g}" if self.rho else "Log-rank test"
        test = chi_squared("Chisq", *self.glance().iloc[0])
        return paragraphs([title, f"Formula: {self.formula}"], [table], [test, *notes(self.n_incomplete, "converged")])


@verb
def survdiff(formula: str, data: Frame, rho: float = 0) -> LogRankTest:
    """Test whether the groups on the right of the formula have one survival curve.

    Args:
        formula: Such as `"Surv(time, status) ~ arm + strata(centre)"`. Groups are compared within each stratum.
        data: A pandas or Polars frame, or an Arrow table.
        rho: Each event weighs the pooled survival to this power: 0 is the log-rank test, and 1 Peto and Peto's.
    """
    check_number("rho", rho)
    rows = read_groups(formula, data, None, "survdiff", has_strata=True)
    if not 2 <= (n_groups := len(rows.groups.levels)) <= MAX_GROUPS:
        raise DataError(
            f"survdiff() compares from 2 to {MAX_GROUPS:,} groups, and {rows.formula} makes {n_groups:,}.",
            "Put a column of groups on the right of the formula. For a numeric predictor use proportional_hazards().",
        )
    if not rows.times.event.any():
        raise DataError(f"survdiff() needs events, and every row of {rows.formula} is censored.")
    firsts = np.unique(rows.groups.codes, return_index=True)[1]
    keys = {name: factor.rows(firsts).spread(factor.labels, "").tolist() for name, factor in rows.variables.items()}
    found = log_rank(RiskSets.of(rows.times), rows.groups.codes, rho)
    return LogRankTest(rows.formula, rho, keys, rows.groups.counts(), *found, rows.n_incomplete)
