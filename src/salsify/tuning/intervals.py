"""Bootstrap intervals."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from tqdm import tqdm

from salsify.core.arguments import check_choice, check_level, refuse, verb
from salsify.core.errors import ArgumentError, DataError, warn
from salsify.core.random import Seed
from salsify.data.frames import Frame, as_pandas
from salsify.models.regression.specs import linear_reg
from salsify.models.spec import ModelSpec
from salsify.resampling.random import bootstraps
from salsify.resampling.splits import APPARENT, Resamples, Split
from salsify.tuning.records import Note, noting
from salsify.tuning.reporting import report
from salsify.tuning.running import PROGRESS_AFTER_SECONDS
from salsify.workflows.workflow import workflow

ENOUGH_RESAMPLES = 1_000
ENOUGH_FOR_T = 500

Statistic: TypeAlias = Callable[[Split], Any]

_KEYS = ("y.level", "class", "term")


def _as_table(result: Any) -> pd.DataFrame:
    if isinstance(result, Real):
        result = {"statistic": result}
    if isinstance(result, Mapping | pd.Series):
        return pd.DataFrame(dict(result).items(), columns=["term", "estimate"])
    table = as_pandas(result, argument="what `statistic` returns").rename(
        columns={".metric": "term", ".estimate": "estimate"}
    )
    if not {"term", "estimate"} <= set(table.columns):
        raise ArgumentError("`statistic` must return the columns term and estimate, as tidy() does, or a Series.")
    return table


def _replicates(splits: Iterable[Split], statistic: Statistic) -> pd.DataFrame:
    """The statistic on each sample but the apparent one, by term. One that fails is left out, with a warning."""
    notes: list[Note] = []
    tables, splits = [], [split for split in splits if split.id != APPARENT]
    for number, split in enumerate(tqdm(splits, unit="fit", delay=PROGRESS_AFTER_SECONDS, leave=False)):
        with noting(notes, number, (), "statistic"):
            tables.append(_as_table(statistic(split)))
    report(notes, succeeded=bool(tables), complete=True)
    return _by_term(pd.concat(tables, ignore_index=True))


def _by_term(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index([key for key in _KEYS if key in table])


def _grouped(values: "pd.Series[Any]") -> Any:
    return values.groupby(level=list(values.index.names))


def _check(resamples: Resamples, statistic: Statistic, alpha: float) -> None:
    check_level("alpha", alpha)
    if not isinstance(resamples, Resamples) or not resamples.is_bootstrap:
        raise refuse("resamples", resamples, "bootstraps()")
    if not callable(statistic):
        raise refuse("statistic", statistic, "a function of a split")


def _apparent(resamples: Resamples, statistic: Statistic, caller: str) -> pd.DataFrame:
    if resamples[-1].id != APPARENT:
        raise ArgumentError(f"{caller}() needs the apparent sample.", "Make the bootstraps with apparent=True.")
    return _by_term(_as_table(statistic(resamples[-1])))


def _warn_if_few(estimates: Any, enough: int) -> None:
    if (fewest := estimates.count().min()) < enough:
        warn(f"An interval rests on {fewest} resamples. It takes about {enough:,} to settle.")


def _intervals(estimates: "pd.Series[float]", bounds: pd.DataFrame, alpha: float, method: str) -> pd.DataFrame:
    columns = {".lower": bounds.min(axis=1), ".estimate": estimates, ".upper": bounds.max(axis=1)}
    return pd.DataFrame({**columns, ".alpha": alpha, ".method": method}).reset_index()


def _quantiles(values: Any, alpha: float) -> pd.DataFrame:
    return pd.DataFrame({share: values.quantile(share) for share in (alpha / 2, 1 - alpha / 2)})


@verb
def int_pctl(resamples: Resamples, statistic: Statistic, alpha: float = 0.05) -> pd.DataFrame:
    """Percentile intervals, by term.

    Args:
        resamples: From `bootstraps`, with a thousand or more `times`.
        statistic: A function of a split, which works on `split.analysis()`. It returns a table with `term` and
            `estimate`, a Series or a dict by term, or one number.
        alpha: One less the coverage.
    """
    _check(resamples, statistic, alpha)
    estimates = _grouped(_replicates(resamples, statistic)["estimate"])
    _warn_if_few(estimates, ENOUGH_RESAMPLES)
    return _intervals(estimates.mean(), _quantiles(estimates, alpha), alpha, "percentile")


@verb
def int_t(resamples: Resamples, statistic: Statistic, alpha: float = 0.05) -> pd.DataFrame:
    """Studentised intervals, by term. The arguments are those of `int_pctl`.

    The bootstraps need `apparent=True`, and the statistic's table a column `std.error`, as `tidy()` gives.
    """
    _check(resamples, statistic, alpha)
    whole = _apparent(resamples, statistic, "int_t")
    if "std.error" not in whole:
        raise DataError("The statistic has no standard errors, in a column std.error.", "Use percentile intervals.")
    table = _replicates(resamples, statistic)
    _warn_if_few(estimates := _grouped(table["estimate"]), ENOUGH_FOR_T)
    pivots = _grouped((table["estimate"] - whole["estimate"].reindex(table.index)) / table["std.error"])
    bounds = _quantiles(pivots, alpha).mul(-whole["std.error"], axis=0).add(whole["estimate"], axis=0)
    return _intervals(estimates.mean(), bounds, alpha, "student-t")


@verb
def int_bca(resamples: Resamples, statistic: Statistic, alpha: float = 0.05) -> pd.DataFrame:
    """Efron's bias-corrected and accelerated intervals, by term. The arguments are those of `int_pctl`.

    The bootstraps need `apparent=True`. The statistic is also worked out once without each row, for the acceleration.
    """
    _check(resamples, statistic, alpha)
    whole, data = _apparent(resamples, statistic, "int_bca")["estimate"], resamples[-1].data
    values = _replicates(resamples, statistic)["estimate"].dropna()
    _warn_if_few(estimates := _grouped(values), ENOUGH_RESAMPLES)
    bias = _grouped(values <= whole.reindex(values.index)).mean().map(ndtri)
    jackknife = _replicates((Split(data, None, range(row, row + 1)) for row in range(len(data))), statistic)["estimate"]
    influence = _grouped(jackknife).transform("mean") - jackknife
    acceleration = _grouped(influence**3).sum() / (6 * _grouped(influence**2).sum() ** 1.5)
    shifted = [bias + ndtri(tail) for tail in (alpha / 2, 1 - alpha / 2)]
    shares = np.transpose([ndtr(bias + z / (1 - acceleration.reindex(bias.index) * z)) for z in shifted])
    bounds = [
        np.quantile(own, tails) if np.isfinite(tails).all() else [np.nan, np.nan]
        for (_, own), tails in zip(estimates, shares, strict=True)
    ]
    # rsample gives these in the statistic's own order, and the other kinds in order of name.
    order = whole.index.intersection(bias.index, sort=False)
    return _intervals(estimates.mean()[order], pd.DataFrame(bounds, bias.index).loc[order], alpha, "BCa")


@verb
def reg_intervals(
    formula: str,
    data: Frame,
    model_fn: ModelSpec | None = None,
    type: str = "student-t",
    times: int | None = None,
    alpha: float = 0.05,
    seed: Seed = None,
) -> pd.DataFrame:
    """Bootstrap intervals for a regression's coefficients, less the intercept.

    Args:
        formula: An R formula.
        data: A frame.
        model_fn: The model, such as `logistic_reg()`. By default, `linear_reg()`.
        type: "student-t" or "percentile".
        times: The number of samples. By default 1,001, or 2,001 for percentiles.
        alpha: One less the coverage.
        seed: As in `bootstraps`.
    """
    check_choice("type", type, ("student-t", "percentile"))
    check_level("alpha", alpha)
    flow = workflow(formula, linear_reg() if model_fn is None else model_fn)
    times = (1001 if type == "student-t" else 2001) if times is None else times
    intervals = int_t if type == "student-t" else int_pctl
    resamples = bootstraps(data, times, apparent=True, seed=seed)
    found = intervals(resamples, lambda split: flow.fit(split.analysis()).tidy(), alpha)
    return found[found["term"] != "(Intercept)"].reset_index(drop=True)
