"""Racing: dropping, resample by resample, the candidates that are clearly worse than the best."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from salsify.core.arguments import check_count, check_flag, check_level, verb
from salsify.core.errors import ArgumentError
from salsify.hyperparameters.parameters import ParameterSet
from salsify.resampling.splits import APPARENT, Resamples
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import Grid, candidates_of
from salsify.tuning.results import TuneResults
from salsify.tuning.search import Control, Search
from salsify.tuning.selection import badness
from salsify.workflows.workflow import Workflow


@verb
def tune_race_anova(
    workflow: Workflow,
    resamples: Resamples,
    grid: Grid = 10,
    metrics: MetricSet | Metric | None = None,
    param_info: ParameterSet | None = None,
    *,
    burn_in: int = 3,
    alpha: float = 0.05,
    num_ties: int = 10,
    randomize: bool = True,
    **control: Unpack[Control],
) -> TuneResults:
    """`tune_grid` that stops resampling a candidate once it is clearly worse than the best, by the first metric.

    Args:
        burn_in: The resamples that every candidate gets.
        alpha: The level of the one-sided test, in an analysis of variance by candidate and resample.
        num_ties: After so many rounds with just two candidates left, the better is kept.
        randomize: Whether to take the resamples in a random order.
    """
    search = Search.start("tune_race_anova", workflow, resamples, metrics, param_info, control)
    check_count("burn_in", burn_in, 2)
    check_count("num_ties", num_ties)
    check_level("alpha", alpha)
    check_flag("randomize", randomize)
    order = [place for place, split in enumerate(resamples) if split.id != APPARENT]
    if len(order) <= burn_in:
        raise ArgumentError(f"A race needs more resamples than burn_in={burn_in}, and has {len(order)}.")
    order = np.random.default_rng(search.job.seed).permutation(order).tolist() if randomize else order
    candidates = racing = candidates_of(grid, search.ranges, workflow, resamples)
    done, ties = burn_in, 0
    search.run(racing, order[:done])
    while done < len(order) and search.complete and search.record.scores:
        table = _badness_by_split(search.so_far(racing))
        ties += table.shape[1] == 2
        if table.size:
            racing = racing.loc[[table.mean().idxmin()] if ties > num_ties else _survivors(table, alpha)]
        splits = order[done:] if len(racing) == 1 else order[done : done + 1]
        search.run(racing, splits)
        done += len(splits)
    return search.finish(candidates, tuple(racing.index))


def _badness_by_split(results: TuneResults) -> pd.DataFrame:
    """Splits by candidates, over the splits where all that have any value have one."""
    metric = results.metric(None)
    scores = results.figures(results.scores, None)
    values = scores.assign(badness=badness(scores[".estimate"], metric).replace([np.inf, -np.inf], np.nan))
    return values.pivot(index="split", columns="candidate", values="badness").dropna(axis=1, how="all").dropna()


def _survivors(table: pd.DataFrame, alpha: float) -> list[Any]:
    """Those not shown to be worse than the best. For a full table, this is the test of finetune's mixed model."""
    (n_splits, n_candidates), means = table.shape, table.mean()
    df = (n_splits - 1) * (n_candidates - 1)
    residuals = (table - means).sub((table - means).mean(axis=1), axis=0)
    margin = stdtrit(df, 1 - alpha) * np.sqrt(2 * (residuals**2).to_numpy().sum() / df / n_splits) if df else np.inf
    return list(table.columns[means <= means.min() + margin])
