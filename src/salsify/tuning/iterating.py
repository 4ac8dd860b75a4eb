"""What searches that try one candidate at a time share: where they start, and when they stop."""

from collections.abc import Callable
from typing import TypeAlias, cast

import numpy as np
import pandas as pd

from salsify.core.arguments import check_count, refuse
from salsify.core.errors import DataError
from salsify.data.labels import numbered
from salsify.hyperparameters.grids import check_candidates, distinct
from salsify.hyperparameters.parameters import ParameterSet
from salsify.resampling.splits import Resamples
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import Grid, candidates_of
from salsify.tuning.results import TuneResults
from salsify.tuning.search import Control, Search
from salsify.workflows.workflow import Workflow

Propose: TypeAlias = Callable[[pd.DataFrame, "pd.Series[float]"], pd.DataFrame]
"""From the candidates so far, and the badness of those that have one, to a table of the next candidate or of none."""


def search_from(
    caller: str,
    workflow: Workflow,
    resamples: Resamples,
    initial: Grid | TuneResults,
    metrics: MetricSet | Metric | None,
    param_info: ParameterSet | None,
    control: Control,
) -> Search:
    """Earlier results supply the metrics and their options, unless the call does."""
    if isinstance(initial, TuneResults):
        metrics = MetricSet(initial.metrics) if metrics is None else metrics
        control = cast("Control", {**initial.scoring.options, **control})
    return Search.start(caller, workflow, resamples, metrics, param_info, control)


def iterate(
    search: Search, initial: Grid | TuneResults, propose: Propose, iterations: int, no_improve: int | None
) -> TuneResults:
    check_count("iter", iterations, 0)
    check_candidates(iterations)
    if no_improve is not None:
        check_count("no_improve", no_improve)
    candidates, since_better = _start(search, initial), 0
    first = int(candidates[".iter"].max()) + 1
    for step, config in list(enumerate(numbered("iter", first + iterations - 1), 1))[first - 1 :]:
        if not search.complete or not search.record.scores or since_better == no_improve:
            break
        before = search.so_far(candidates).ranked(None)[".badness"]
        try:
            proposal = propose(candidates, before)
        except KeyboardInterrupt:
            search.complete = False
            break
        if proposal.empty:
            break
        proposal = proposal.set_axis([candidates.index.max() + 1])
        proposal[[".config", ".iter"]] = config, step
        candidates = pd.concat([candidates, proposal])
        search.run(proposal)
        is_better = search.so_far(candidates).ranked(None)[".badness"].min() < before.min()
        since_better = 0 if is_better else since_better + 1
    return search.finish(candidates)


def untried(proposals: pd.DataFrame, tried: pd.DataFrame) -> pd.DataFrame:
    known = distinct(tried[list(proposals.columns)])
    return distinct(pd.concat([known, proposals]))[len(known) :]


def assess_alike(first: Resamples, second: Resamples) -> bool:
    """Whether they hold out the same rows, split by split."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(np.array_equal(a.assessment_rows, b.assessment_rows) for a, b in pairs)


def _start(search: Search, initial: Grid | TuneResults) -> pd.DataFrame:
    if not isinstance(initial, TuneResults):
        candidates = candidates_of(initial, search.ranges, search.job.workflow, search.resamples)
        search.run(candidates)
        return candidates.assign(**{".iter": 0})
    ours, theirs = search.job.scoring, initial.scoring
    names = {metric.name for metric in ours.metrics}
    if (
        not assess_alike(initial.resamples, search.resamples)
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
