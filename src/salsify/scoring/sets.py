"""Several metrics at once."""

from collections.abc import Sequence
from typing import Any, TypeVar

import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_flag, check_names, refuse, verb
from salsify.core.errors import ArgumentError, listing
from salsify.core.printing import Printable, text_table
from salsify.data.columns import kind_of
from salsify.data.frames import Frame, require_column
from salsify.scoring.classes import accuracy, kap
from salsify.scoring.groups import Groups
from salsify.scoring.metric import Metric, score_frame
from salsify.scoring.numeric import mae, rmse, rsq
from salsify.scoring.probabilities import mn_log_loss, roc_auc

M = TypeVar("M", bound=Metric)


@frozen(repr=False)
class MetricSet(Printable):
    """Metrics that are computed together. Call it as one would a metric."""

    metrics: tuple[Metric, ...]

    @verb
    def __call__(
        self,
        data: Frame,
        truth: str,
        estimate: str | None = None,
        probabilities: str | Sequence[str] | None = None,
        *,
        estimator: str | None = None,
        na_rm: bool = True,
        case_weights: str | None = None,
        event_level: str | None = None,
    ) -> pd.DataFrame:
        return score_frame(
            self.metrics,
            data,
            truth,
            estimate,
            probabilities,
            caller="metric_set",
            estimator=estimator,
            na_rm=na_rm,
            case_weights=case_weights,
            event_level=event_level,
        )

    def __str__(self) -> str:
        return text_table(
            ["metric", "kind", "direction"], [[m.name, m.kind, m.direction] for m in self.metrics], left=3
        )


@verb
def metric_set(*metrics: Metric) -> MetricSet:
    """Combine metrics: all numeric, or any for classes and probabilities. Those for classes are reported first."""
    for metric in metrics or [None]:
        if not isinstance(metric, Metric):
            raise refuse("each of the metrics", metric, "a metric such as rmse, with no quotes or brackets")
    names: dict[str, list[str]] = {}
    for metric in metrics:
        names.setdefault(metric.scores, []).append(metric.name)
    if len(names) > 1:
        (one, of_one), (other, of_other), *_ = names.items()
        raise ArgumentError(
            f"A metric set cannot mix metrics for {one}, {listing(of_one)}, "
            f"with those for {other}, {listing(of_other)}.",
            "Make a set of each.",
        )
    return MetricSet(metrics)


@verb
def metric_tweak(name: str, metric: M, **arguments: Any) -> M:
    """A metric under a new name with some arguments fixed, for a set or a tuner: `metric_tweak("f2", f_meas, beta=2)`.

    Args:
        name: What results will call it.
        metric: The metric to start from.
        arguments: Its own options, or `estimator`, `event_level` and `na_rm`.
    """
    if not isinstance(name, str) or not name:
        raise refuse("name", name, "a string", "The new name comes first.")
    if not isinstance(metric, Metric):
        raise refuse("metric", metric, "a metric such as f_meas, with no quotes or brackets")
    shared: list[str] = [each for each in ("estimator", "event_level", "na_rm") if each in metric.arguments]
    check_names(arguments, [*metric.option_names, *shared], owner=f"A tweak of {metric.name}()")
    given = {argument: value for argument, value in arguments.items() if value is not None}
    settings = {argument: given.pop(argument) for argument in shared if argument in given}
    check_flag("na_rm", settings.get("na_rm", True))
    return evolve(metric, name=name, options={**metric.options, **given}, settings={**metric.settings, **settings})


FOR_NUMBERS = metric_set(rmse, rsq, mae)
FOR_CLASSES = metric_set(accuracy, kap)
FOR_PROBABILITIES = metric_set(accuracy, kap, mn_log_loss, roc_auc)


@verb
def metrics(
    data: Frame,
    truth: str,
    estimate: str,
    probabilities: str | Sequence[str] | None = None,
    *,
    na_rm: bool = True,
    case_weights: str | None = None,
    event_level: str | None = None,
) -> pd.DataFrame:
    """yardstick's default metrics: rmse, rsq and mae for numbers, and accuracy and kap for classes.

    Args:
        data: A frame, or a grouped one.
        truth: The column of observed values.
        estimate: The column of predicted values or classes.
        probabilities: The columns of class probabilities, which add mn_log_loss and roc_auc.
        na_rm: Whether to leave out incomplete rows. Otherwise they make the metric missing.
        case_weights: The column of weights.
        event_level: Which of two classes is the event: "first" or "second".
    """
    table = Groups.of(data, [truth, estimate]).data
    kinds = {kind_of(require_column(table, name, caller="metrics")) for name in (truth, estimate)}
    is_numeric = "numeric" in kinds and "nominal" not in kinds and estimate != ".pred_class"
    chosen = FOR_PROBABILITIES if probabilities is not None else FOR_NUMBERS if is_numeric else FOR_CLASSES
    return score_frame(
        chosen.metrics,
        data,
        truth,
        estimate,
        probabilities,
        caller="metrics",
        na_rm=na_rm,
        case_weights=case_weights,
        event_level=event_level,
    )
