"""Metrics by engine, and their paired differences across resamples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from salsify.reports.plan import Plan
from salsify.tuning.tasks import Score


def scores_table(scores: Sequence[Score], labels: Sequence[str], plan: Plan) -> pd.DataFrame:
    """A row for each engine, split and metric, indexed by the split's number."""
    scores = sorted(scores, key=lambda score: (score.candidate, score.split))
    rows = [
        {"engine": labels[score.candidate], **plan.splits[score.split].ids}
        | {".metric": score.metric, ".estimator": score.estimator, ".estimate": score.estimate, "set": plan.scored_on}
        for score in scores
    ]
    return pd.DataFrame(rows, index=pd.Index([score.split for score in scores], name="split"))


def summarised(scores: pd.DataFrame, baseline: str, conf_level: float) -> pd.DataFrame:
    """Each engine less the baseline is taken resample by resample, and gets the interval of a paired t test."""
    values = scores.set_index(".metric", append=True)
    base = values.loc[values["engine"] == baseline, ".estimate"].reindex(values.index)
    with np.errstate(invalid="ignore"):
        groups = scores.assign(diff=values[".estimate"].to_numpy() - base.to_numpy()).groupby(
            ["engine", ".metric"], sort=False
        )
        table = groups.agg(
            **{".estimator": (".estimator", "first")},
            mean=(".estimate", "mean"),
            n=(".estimate", "count"),
            std_err=(".estimate", "sem"),
            diff=("diff", "mean"),
        )
        margin = stdtrit(groups["diff"].count() - 1, (1 + conf_level) / 2) * groups["diff"].sem()
    bounds = {"conf.low": table["diff"] - margin, "conf.high": table["diff"] + margin}
    return table.assign(**bounds, baseline=baseline, set=groups["set"].first()).reset_index()
