"""The course of a race, as a plot."""

from typing import TYPE_CHECKING

import pandas as pd

from salsify.core.arguments import refuse, verb
from salsify.core.plots import PALETTE, label, themed, whole_breaks
from salsify.tuning.results import TuneResults

if TYPE_CHECKING:
    from plotnine import ggplot

_FATES = {"dropped": "#999999", "finished": PALETTE[0]}


@verb
def plot_race(x: TuneResults) -> "ggplot":
    """Each candidate's running mean of the first metric, up to the resample after which it was dropped.

    Args:
        x: The result of `tune_race_anova`.
    """
    import plotnine as p9

    if not isinstance(x, TuneResults) or x.finishers is None:
        raise refuse("x", x, "the result of tune_race_anova()", "For other tuning results, use autoplot().")
    name = x.metric(None).name
    # The scores are numbered in the order in which they were run.
    scores = x.figures(x.scores, None).sort_index()
    stage, scores = pd.Series(scores["split"].factorize()[0] + 1, scores.index), scores.dropna(subset=".estimate")
    runs = scores.groupby("candidate")[".estimate"]
    points = scores[["candidate"]].assign(stage=stage, mean=runs.cumsum() / (runs.cumcount() + 1))
    points["fate"] = points["candidate"].isin(x.finishers).map({False: "dropped", True: "finished"})
    plot = p9.ggplot(points, p9.aes("stage", "mean", color="fate", group="candidate"))
    plot += [p9.geom_line(data=lines, size=0.6) for _, lines in points.groupby("fate")]
    plot += [
        p9.geom_point(data=points.drop_duplicates("candidate", keep="last"), size=1.6),
        p9.scale_color_manual(_FATES),
        p9.scale_x_continuous(breaks=whole_breaks),
        p9.labs(x="resamples so far", y=f"mean {label(name)}", color="candidate"),
    ]
    return themed(plot)
