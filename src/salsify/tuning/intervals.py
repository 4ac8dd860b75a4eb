"""Bootstrap intervals."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import pandas as pd
from tqdm import tqdm

from salsify.core.arguments import check_choice, check_level, refuse, verb
from salsify.core.errors import ArgumentError, DataError, warn
from salsify.core.random import Seed
from salsify.data.frames import Frame, as_pandas
from salsify.models.regression.specs import linear_reg
from salsify.models.spec import ModelSpec
from salsify.resampling.random import bootstraps
from salsify.resampling.splits import Resamples, Split
from salsify.tuning.records import Note, noting
from salsify.tuning.running import PROGRESS_AFTER_SECONDS, report
from salsify.workflows.workflow import workflow

ENOUGH_RESAMPLES = 1_000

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


def _replicates(resamples: Resamples, statistic: Callable[[Split], Any]) -> pd.DataFrame:
    """The statistic on each bootstrap sample. One that fails is left out, with a warning."""
    notes: list[Note] = []
    tables, splits = [], [split for split in resamples if split.id != "Apparent"]
    for number, split in enumerate(tqdm(splits, unit="fit", delay=PROGRESS_AFTER_SECONDS, leave=False)):
        with noting(notes, number, (), "statistic"):
            tables.append(_as_table(statistic(split)))
    report(notes, succeeded=bool(tables), complete=True)
    return pd.concat(tables, ignore_index=True)


def _intervals(estimates: "pd.Series[float]", bounds: pd.DataFrame, alpha: float, method: str) -> pd.DataFrame:
    columns = {".lower": bounds.min(axis=1), ".estimate": estimates, ".upper": bounds.max(axis=1)}
    return pd.DataFrame({**columns, ".alpha": alpha, ".method": method}).reset_index()


def _quantiles(values: Any, alpha: float) -> pd.DataFrame:
    return pd.DataFrame({share: values.quantile(share) for share in (alpha / 2, 1 - alpha / 2)})


@verb
def int_pctl(resamples: Resamples, statistic: Callable[[Split], Any], alpha: float = 0.05) -> pd.DataFrame:
    """Percentile intervals, by term.

    Args:
        resamples: From `bootstraps`, with a thousand or more `times`.
        statistic: A function of a split, which works on `split.analysis()`. It returns a table with `term` and
            `estimate`, a Series or a dict by term, or one number.
        alpha: One less the coverage.
    """
    check_level("alpha", alpha)
    if not isinstance(resamples, Resamples) or not resamples.title.startswith("Bootstrap"):
        raise refuse("resamples", resamples, "bootstraps()")
    if not callable(statistic):
        raise refuse("statistic", statistic, "a function of a split")
    table = _replicates(resamples, statistic)
    estimates = table.groupby([key for key in _KEYS if key in table])["estimate"]
    if (fewest := estimates.count().min()) < ENOUGH_RESAMPLES:
        warn(f"An interval rests on {fewest} resamples. It takes about {ENOUGH_RESAMPLES:,} to settle.")
    return _intervals(estimates.mean(), _quantiles(estimates, alpha), alpha, "percentile")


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
    resamples, whole = (
        bootstraps(data, times or (1001 if type == "student-t" else 2001), seed=seed),
        flow.fit(data).tidy(),
    )
    if type == "percentile":
        found = int_pctl(resamples, lambda split: flow.fit(split.analysis()).tidy(), alpha)
    elif "std.error" not in whole:
        raise DataError("The model has no standard errors.", 'Use type="percentile".')
    else:
        keys = [key for key in _KEYS if key in whole]
        table, whole = (
            _replicates(resamples, lambda split: flow.fit(split.analysis()).tidy()).set_index(keys),
            whole.set_index(keys),
        )
        pivots = ((table["estimate"] - whole["estimate"].reindex(table.index)) / table["std.error"]).groupby(keys)
        bounds = _quantiles(pivots, alpha).mul(-whole["std.error"], axis=0).add(whole["estimate"], axis=0)
        found = _intervals(table["estimate"].groupby(keys).mean(), bounds, alpha, type)
    return found[found["term"] != "(Intercept)"].reset_index(drop=True)
