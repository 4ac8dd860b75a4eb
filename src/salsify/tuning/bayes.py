"""Bayesian optimisation: a Gaussian process over the results so far proposes each next candidate."""

from typing import Unpack, cast

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import ndtr

from salsify.core.arguments import check_count, check_number, refuse, verb
from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.core.quiet import quietly
from salsify.data.labels import numbered
from salsify.hyperparameters.grids import check_candidates, distinct
from salsify.hyperparameters.parameters import Parameter, ParameterSet
from salsify.resampling.splits import Resamples
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import Grid, candidates_of, finalized
from salsify.tuning.results import TuneResults
from salsify.tuning.search import Control, Search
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
    if isinstance(initial, TuneResults):
        metrics = MetricSet(initial.metrics) if metrics is None else metrics
        control = cast("Control", {**initial.scoring.options, **control})
    search = Search.start("tune_bayes", workflow, resamples, metrics, param_info, control)
    check_count("iter", iter, 0)
    check_candidates(iter)
    check_count("no_improve", no_improve)
    if not isinstance(objective, ExpectedImprovement):
        raise refuse("objective", objective, "exp_improve()")
    ranges, rng = finalized(search.ranges, workflow, resamples).known(), np.random.default_rng(search.job.seed)
    candidates, since_better = _start(search, initial), 0
    first = int(candidates[".iter"].max()) + 1
    for step, config in list(enumerate(numbered("iter", first + iter - 1), 1))[first - 1 :]:
        if not search.complete or not search.record.scores or since_better >= no_improve:
            break
        before = search.so_far(candidates).ranked(None)[".badness"]
        try:
            proposal = _propose(candidates, before, ranges, objective, rng)
        except KeyboardInterrupt:
            search.complete = False
            break
        if proposal.empty:
            break
        proposal = proposal.set_axis([candidates.index.max() + 1])
        proposal[[".config", ".iter"]] = config, step
        candidates = pd.concat([candidates, proposal])
        search.run(proposal)
        since_better = (
            0 if search.so_far(candidates).ranked(None)[".badness"].min() < before.min() else since_better + 1
        )
    return search.finish(candidates)


def _start(search: Search, initial: Grid | TuneResults) -> pd.DataFrame:
    if not isinstance(initial, TuneResults):
        candidates = candidates_of(initial, search.ranges, search.job.workflow, search.resamples)
        search.run(candidates)
        return candidates.assign(**{".iter": 0})
    splits = zip(initial.resamples, search.resamples, strict=False)
    is_alike = len(initial.resamples) == len(search.resamples) and all(
        np.array_equal(a.assessment_rows, b.assessment_rows) for a, b in splits
    )
    ours, theirs = search.job.scoring, initial.scoring
    names = {metric.name for metric in ours.metrics}
    if (
        not is_alike
        or initial.ranges.keys() != search.ranges.keys()
        or not names <= {metric.name for metric in theirs.metrics}
        or not all(np.array_equal(value, theirs.options.get(name, ())) for name, value in ours.options.items())
    ):
        raise refuse("initial", initial, "results with the same resamples, parameters, metrics and their options")
    candidates = initial.candidates.loc[_resampled_in_full(initial)]
    record = initial.record.of_candidates(candidates.index)
    record.scores = [score for score in record.scores if score.measure.metric in names]
    search.record.extend(record)
    return candidates.assign(**{".iter": candidates.get(".iter", 0)})


def _resampled_in_full(results: TuneResults) -> "pd.Index[int]":
    """A candidate that a race dropped, or that an interruption cut short, may lead by luck on its few resamples."""
    numbers = results.candidates.index
    if results.finishers is not None:
        numbers = numbers[numbers.isin(results.finishers)]
    if not results.complete:
        n_splits = results.scores.groupby("candidate")["split"].nunique()
        numbers = numbers[numbers.isin(n_splits.index[n_splits == len(results.resamples)])]
    if numbers.empty:
        raise DataError("`initial` has no candidate that was resampled in full.", "Let that search finish first.")
    return numbers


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
    known = distinct(tried[list(ranges)])
    fresh = distinct(pd.concat([known, pd.DataFrame(columns)]))[len(known) :]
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
