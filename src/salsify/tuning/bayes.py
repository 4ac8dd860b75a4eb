"""Bayesian optimisation: a Gaussian process over the results so far proposes each next candidate."""

from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import ndtr

from salsify.core.arguments import check_number, refuse, verb
from salsify.core.arrays import Floats
from salsify.core.quiet import quietly
from salsify.hyperparameters.parameters import Parameter, ParameterSet
from salsify.resampling.splits import Resamples
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import Grid, finalized
from salsify.tuning.iterating import iterate, search_from, untried
from salsify.tuning.results import TuneResults
from salsify.tuning.search import Control
from salsify.workflows.workflow import Workflow

PROPOSALS = 2_000


@frozen
class ExpectedImprovement:
    trade_off: float

    def __call__(self, mean: Floats, spread: Floats, best: float) -> Floats:
        gain = best - self.trade_off - mean
        z = gain / np.maximum(spread, 1e-12)
        return np.asarray(gain * ndtr(z) + spread * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


@verb
def exp_improve(trade_off: float = 0) -> ExpectedImprovement:
    """Propose the candidate of greatest expected improvement. A `trade_off`, in the metric's units, explores more."""
    check_number("trade_off", trade_off, 0)
    return ExpectedImprovement(trade_off)


@verb
def tune_bayes(
    workflow: Workflow,
    resamples: Resamples,
    iter: int = 10,
    initial: Grid | TuneResults = 5,
    metrics: MetricSet | Metric | None = None,
    param_info: ParameterSet | None = None,
    *,
    objective: ExpectedImprovement = ExpectedImprovement(0),
    no_improve: int = 10,
    **control: Unpack[Control],
) -> TuneResults:
    """Search for the best values of the first metric, one candidate at a time. `.iter` says when each was tried.

    Args:
        iter: The most candidates to add.
        initial: A `grid` to start from, or the results of a search on the same resamples. Only the candidates
            that it resampled in full are kept.
        objective: What makes a candidate worth trying: `exp_improve()`.
        no_improve: Stop after so many candidates that are no better.
    """
    search = search_from("tune_bayes", workflow, resamples, initial, metrics, param_info, control)
    if not isinstance(objective, ExpectedImprovement):
        raise refuse("objective", objective, "exp_improve()")
    ranges, rng = finalized(search.ranges, workflow, resamples).known(), np.random.default_rng(search.job.seed)
    return iterate(search, initial, partial(_propose, ranges=ranges, objective=objective, rng=rng), iter, no_improve)


def _propose(
    tried: pd.DataFrame,
    badness: "pd.Series[float]",
    ranges: dict[str, Parameter],
    objective: ExpectedImprovement,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The untried candidate with the most promise, among points all over the ranges and points near the best."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    def positions(table: pd.DataFrame) -> Floats:
        return np.hstack([each.shares(table[id].tolist()) for id, each in ranges.items()])

    best = tried.loc[badness.nsmallest(1).index].iloc[0]
    columns = {}
    for id, each in ranges.items():
        near = rng.random(PROPOSALS) if each.values else each.shares([best[id]])[0] + rng.normal(0, 0.07, PROPOSALS)
        columns[id] = each.at(np.clip(np.append(rng.random(PROPOSALS), near), 0, 1))
    fresh = untried(pd.DataFrame(columns), tried)
    if fresh.empty:
        return fresh
    # A failed candidate counts as the worst, and the log keeps a few very bad ones from hiding the shape near the best.
    finite = badness[np.isfinite(badness)]
    excess = finite.reindex(tried.index, fill_value=finite.max()).to_numpy() - finite.min()
    unit, x = np.median(excess) or excess.max() or 1.0, positions(tried)
    kernel = kernels.ConstantKernel(1, (0.1, 10)) * kernels.Matern(np.full(x.shape[1], 0.4), (0.1, 3), nu=2.5)
    process = GaussianProcessRegressor(kernel + kernels.WhiteKernel(1e-3, (1e-6, 0.3)), normalize_y=True)
    with quietly():
        mean, spread = process.fit(x, np.log1p(excess / unit)).predict(positions(fresh), return_std=True)
    return fresh.iloc[[int(ExpectedImprovement(objective.trade_off / unit)(mean, spread, 0.0).argmax())]]
