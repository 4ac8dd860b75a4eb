"""Metrics of predicted survival: Brier scores, time-dependent ROC curves and concordance."""

import numpy as np
import pandas as pd

from salsify.core.arguments import check_flag, verb
from salsify.core.arrays import Floats, Mask
from salsify.core.errors import ArgumentError, DataError, UndefinedMetricWarning, counted, warn
from salsify.data.frames import Frame
from salsify.scoring.probabilities import roc_auc
from salsify.scoring.thresholds import sweep
from salsify.survival.concordance import concordance
from salsify.survival.metric_kinds import IntegratedMetric, RankingMetric, StaticMetric, TimedMetric, metric_of
from salsify.survival.observations import read_survival
from salsify.survival.risk_sets import RiskSets, Times


@metric_of(TimedMetric, direction="minimize")
def brier_survival(has_failed: Mask, survival: Floats, weights: Floats, total: float) -> float:
    """The mean squared error of the probability of surviving each time, weighted for censoring as Graf et al. do."""
    return float(weights @ (survival - ~has_failed) ** 2 / total)


@metric_of(IntegratedMetric, direction="minimize")
def brier_survival_integrated(has_failed: Mask, survival: Floats, weights: Floats, total: float) -> float:
    """The area under the Brier score from the first evaluation time to the last, divided by the last."""
    return float(brier_survival.kernel(has_failed, survival, weights, total))


@metric_of(RankingMetric, direction="maximize")
def roc_auc_survival(has_failed: Mask, survival: Floats, weights: Floats, total: float) -> float:
    """The chance that a row with an event by each time has a lower predicted survival than one that outlives it."""
    failed = weights * has_failed
    survived = weights - failed
    if n_pairs := failed.sum() * survived.sum():
        if (survival[1:] < survival[:-1]).any():
            return float(roc_auc.kernel(has_failed, -survival, weights))
        # The rows are in order already, so one running sum counts the pairs.
        if (is_tied := survival[1:] == survival[:-1]).any():
            firsts = np.flatnonzero(np.append(True, ~is_tied))
            failed, survived = np.add.reduceat(failed, firsts), np.add.reduceat(survived, firsts)
        return float((survived @ np.cumsum(failed) - survived @ failed / 2) / n_pairs)
    if np.ptp(survival):
        warn(
            "roc_auc_survival is 0.5, as in yardstick, at an eval_time that no event precedes or no row outlives.",
            UndefinedMetricWarning,
        )
    return 0.5


@metric_of(StaticMetric, direction="maximize", undefined="no row has its event while another is at risk")
def concordance_survival(truth: Times, estimate: Floats, weights: Floats) -> float:
    """Of the pairs of rows whose order of events is known, the share that the predicted times put in that order."""
    return concordance(RiskSets.of(truth, weights), -estimate)


@verb
def roc_curve_survival(data: Frame, truth: str, *, na_rm: bool = True, case_weights: str | None = None) -> pd.DataFrame:
    """Specificity and sensitivity at each `.eval_time`, when a survival of at most `.threshold` predicts an event.

    Args:
        data: The result of `augment(new_data, eval_time=)`, or that frame grouped.
        truth: The outcome, such as `"Surv(time, status)"`.
        na_rm: Whether to leave out incomplete rows. Otherwise they are an error.
        case_weights: The column of weights.
    """
    check_flag("na_rm", na_rm)
    groups, observations = read_survival(data, truth, None, case_weights, "roc_curve_survival", curves=True)
    curves, owners = [], []
    for group, rows in enumerate(groups.rows):
        own = observations.rows(rows)
        if (incomplete := own.incomplete()) is not None:
            if not na_rm:
                count = counted(int(incomplete.sum()), "row")
                raise DataError(f"roc_curve_survival() found missing values in {count}.", "Use na_rm=True.")
            own = own.rows(~incomplete)
        for time, at_time in zip(own.eval_time, own.at_each_time(), strict=True):
            curves.append(_roc_points(*at_time).assign(**{".eval_time": time}))
            owners += [group] * len(curves[-1])
    if not curves:
        raise ArgumentError("roc_curve_survival() has no rows to draw a curve of.")
    return groups.table({str(name): column.to_numpy() for name, column in pd.concat(curves).items()}, owners)


def _roc_points(has_failed: Mask, survival: Floats, weights: Floats) -> pd.DataFrame:
    """Every distinct prediction is a threshold, even that of a row with no weight."""
    thresholds, found = np.unique(survival), sweep(has_failed, -survival, weights)
    reached = np.searchsorted(-found.thresholds, thresholds, side="right")
    events, others = np.append(0, found.events), np.append(0, found.others)
    with np.errstate(invalid="ignore"):
        specificity, sensitivity = 1 - others[reached] / others[-1], events[reached] / events[-1]
    return pd.DataFrame(
        {
            ".threshold": np.r_[-np.inf, thresholds, np.inf],
            "specificity": np.r_[1, specificity, 0],
            "sensitivity": np.r_[0, sensitivity, 1],
        }
    )
