"""Metrics by engine, and their paired differences across resamples."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from salsify.reports.agreement import DIGITS_TO_AGREE
from salsify.reports.plan import Plan
from salsify.tuning.records import Score, metric_keys, scores_frame


def scores_table(scores: Sequence[Score], labels: Sequence[str], plan: Plan) -> pd.DataFrame:
    """A row for each engine, split and metric, indexed by the split's number."""
    table = scores_frame(scores).sort_values(["candidate", "split"], kind="stable", ignore_index=True)
    about = [
        {"engine": labels[candidate], **plan.splits[split].ids} for split, candidate in table.iloc[:, :2].to_numpy()
    ]
    table = pd.concat([pd.DataFrame(about), table.drop(columns="candidate")], axis=1)
    return table.assign(set=plan.scored_on).set_index("split")


def summarised(scores: pd.DataFrame, baseline: str, conf_level: float, overlap: float) -> pd.DataFrame:
    """Each engine less the baseline is taken resample by resample, and gets the interval of a paired t test.

    Over J resamples, its variance is s² (1 / J + `overlap`), which is Nadeau and Bengio's correction.
    """
    keys = metric_keys(scores)
    values = scores.set_index(keys, append=True)
    base = values.loc[values["engine"] == baseline, ".estimate"].reindex(values.index)
    with np.errstate(invalid="ignore"):
        groups = scores.assign(diff=values[".estimate"].to_numpy() - base.to_numpy()).groupby(
            ["engine", *keys], sort=False, dropna=False
        )
        table = groups.agg(
            **{".estimator": (".estimator", "first")},
            mean=(".estimate", "mean"),
            n=(".estimate", "count"),
            std_err=(".estimate", "sem"),
            diff=("diff", "mean"),
        )
        count = groups["diff"].count()
        margin = stdtrit(count - 1, (1 + conf_level) / 2) * groups["diff"].std() * np.sqrt(1 / count + overlap)
    bounds = {"conf.low": table["diff"] - margin, "conf.high": table["diff"] + margin}
    return table.assign(**bounds, baseline=baseline, set=groups["set"].first()).reset_index()


def is_level(row: Mapping[Hashable, Any]) -> bool:
    """Whether a difference, with all its interval, lies beyond the digits that count."""
    sizes = np.abs([row["diff"], row["conf.low"], row["conf.high"]])
    return bool(not np.isnan(sizes[0]) and np.nanmax(sizes) <= 10.0**-DIGITS_TO_AGREE * abs(row["mean"]))
