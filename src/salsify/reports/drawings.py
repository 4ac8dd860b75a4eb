"""Which plots a comparison has, and what is written under each."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from salsify.core.plots import MOST_POINTS
from salsify.reports import model_plots, plots
from salsify.reports.findings import Findings
from salsify.reports.points import MOST_CLASSES

if TYPE_CHECKING:
    from plotnine import ggplot


class Drawing(NamedTuple):
    """`section` is the table that the plot goes with."""

    type: str
    section: str
    caption: str
    draw: Callable[[Findings], "ggplot"]


def drawings_of(found: Findings) -> dict[str, Drawing]:
    """The plots that this comparison has, by type."""
    parts = (_of_models, _of_estimates, _of_scores, _of_training)
    return {drawing.type: drawing for part in parts for drawing in part(found)}


def _of_models(found: Findings) -> Iterator[Drawing]:
    if found.ranking is not None:
        caption = "Each model's gap from the best. One whose interval crosses the line may be as good."
        yield Drawing("ranking", "Ranking", caption, model_plots.plot_ranking)
    if len(found.calibration):
        caption = "What was observed in each tenth of the predictions. A calibrated model follows the dotted line."
        yield Drawing("calibration", "Calibration", caption, model_plots.plot_calibration)
    if len(found.effects):
        caption = "Partial dependence: the mean prediction when every row is given one value of a predictor."
        yield Drawing("effects", "Effects", caption, model_plots.plot_dependence)


def _of_estimates(found: Findings) -> Iterator[Drawing]:
    if found.coefficients and (count := len(found.wide()) - len(found.variances)):
        most = plots.MOST_TERMS
        some = f", for the {most} terms that differ or matter most" if count > most + 1 else ""
        caption = f"Coefficients, with 95% Wald intervals where there are standard errors{some}."
        yield Drawing("coefficients", "Coefficients", caption, plots.plot_coefficients)
    if any(entry.smooths is not None and entry.smooths.curves for entry in found.entries):
        caption = f"The smooths of one predictor, up to {plots.MOST_SMOOTHS} of them."
        yield Drawing("smooths", "Smooths", caption, plots.plot_smooth_curves)


def _of_scores(found: Findings) -> Iterator[Drawing]:
    rows = f"the {found.scored_on} rows{', pooled' if found.n_resamples > 1 else ''}"
    if np.isfinite(found.scores[".estimate"]).any():
        by_resample = "Metrics by resample. A grey line joins one resample."
        yield Drawing(
            "metrics", "Metrics", by_resample if found.n_resamples > 1 else f"Metrics on {rows}.", plots.plot_metrics
        )
        if found.is_over_time:
            yield Drawing("over time", "Scores over time", "Metrics by evaluation time.", plots.plot_over_time)
    if drawn := [points for points in found.points.values() if len(points)]:
        section = "Scores over time" if found.is_over_time else "Metrics"
        if "level" in drawn[0]:
            some = f", for up to {MOST_CLASSES} events" if drawn[0]["level"].nunique() == MOST_CLASSES else ""
            yield Drawing("predictions", section, f"ROC curves on {rows}{some}.", plots.plot_roc)
        else:
            some = f" ({MOST_POINTS:,} of them)" if len(drawn[0]) == MOST_POINTS else ""
            yield Drawing("predictions", section, f"Observed and predicted values on {rows}{some}.", plots.plot_scatter)


def _of_training(found: Findings) -> Iterator[Drawing]:
    yield Drawing("timings", "Times", "The time of one fit, and of one prediction of all the rows.", plots.plot_timings)
    if any(entry.history is not None and "loss" in entry.history for entry in found.entries):
        caption = "The training loss by epoch. Each library has its own scale for it."
        yield Drawing("history", "Times", caption, plots.plot_losses)
