"""Metrics for a numeric outcome."""

import numpy as np
from scipy.special import gammaln

from salsify.core.arguments import check_count, check_flag, check_number, check_positive
from salsify.core.arrays import Floats
from salsify.scoring.kinds import numeric_metric


def mean(values: Floats, weights: Floats) -> Floats:
    """The weighted mean along the last axis, with no temporary. Absent weights are one number, broadcast."""
    if weights.strides == (0,):
        return np.asarray(np.einsum("...i->...", values) / len(weights))
    return np.asarray(np.einsum("...i,i", values, weights) / weights.sum())


def _centred(values: Floats, weights: Floats) -> Floats:
    """Shifting by the first value makes a constant exactly zero."""
    shifted = values - values[..., :1]
    shifted -= mean(shifted, weights)[..., None]
    return shifted


def _correlation(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    truth, estimate = _centred(truth, weights), _centred(estimate, weights)
    return mean(truth * estimate, weights) / np.sqrt(mean(truth**2, weights) * mean(estimate**2, weights))


def _unbiased_share(weights: Floats) -> float:
    """What a weighted mean square is divided by to give a variance: (n - 1) / n for equal weights."""
    return float(1 - ((weights / weights.sum()) ** 2).sum())


@numeric_metric(direction="minimize")
def rmse(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """Root mean squared error, in the units of the outcome."""
    return np.sqrt(mean((estimate - truth) ** 2, weights))


@numeric_metric(direction="maximize", undefined="the truth or the estimate is constant")
def rsq(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """The squared correlation of the truth and the estimate."""
    return _correlation(truth, estimate, weights) ** 2


@numeric_metric(direction="minimize")
def mae(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """Mean absolute error, in the units of the outcome."""
    return mean(abs(estimate - truth), weights)


@numeric_metric(direction="maximize", undefined="the truth is constant")
def rsq_trad(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """One less the residual sum of squares over the total. It is negative for predictions worse than the mean."""
    return 1 - mean((estimate - truth) ** 2, weights) / mean(_centred(truth, weights) ** 2, weights)


@numeric_metric(direction="minimize", undefined="a truth of zero is predicted exactly")
def mape(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """Mean absolute error as a percentage of the truth. A truth of zero makes it infinite."""
    return 100 * mean(abs((estimate - truth) / truth), weights)


@numeric_metric(direction="minimize", undefined="a truth of zero is predicted exactly")
def smape(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """Mean absolute error as a percentage of the mean size of the truth and the estimate."""
    return 200 * mean(abs(estimate - truth) / (abs(truth) + abs(estimate)), weights)


@numeric_metric(direction="minimize", undefined="the truth has too few rows, or never changes")
def mase(truth: Floats, estimate: Floats, weights: Floats, *, m: int = 1, mae_train: float | None = None) -> Floats:
    """Mean absolute error over that of repeating the value `m` rows back, or over `mae_train` if it is given."""
    check_count("m", m)
    if mae_train is not None:
        check_positive("mae_train", mae_train)
    changes = abs(truth[m:] - truth[:-m])
    return mean(abs(estimate - truth), weights) / (mae_train or changes.sum() / len(changes))


@numeric_metric(direction="maximize", undefined="there is one row, or the truth and the estimate are one constant")
def ccc(truth: Floats, estimate: Floats, weights: Floats, *, bias: bool = False) -> Floats:
    """Lin's concordance: how closely the points follow the line of equality. `bias=True` divides variances by n."""
    check_flag("bias", bias)
    correction = np.divide(1 - 1 / weights.sum() if bias else 1, _unbiased_share(weights))
    gap, truth, estimate = mean(estimate - truth, weights), _centred(truth, weights), _centred(estimate, weights)
    return np.asarray(
        2 * mean(truth * estimate, weights) / (mean(truth**2 + estimate**2, weights) + gap**2 / correction)
    )


@numeric_metric(direction="minimize")
def huber_loss(truth: Floats, estimate: Floats, weights: Floats, *, delta: float = 1) -> Floats:
    """Half the squared error for errors up to `delta`, and growing only in proportion beyond."""
    check_number("delta", delta, 0)
    errors = abs(estimate - truth)
    within = np.minimum(errors, delta)
    return mean(within * (errors - within / 2), weights)


@numeric_metric(direction="minimize")
def huber_loss_pseudo(truth: Floats, estimate: Floats, weights: Floats, *, delta: float = 1) -> Floats:
    """A smooth form of `huber_loss`."""
    check_positive("delta", delta)
    return delta**2 * mean(np.hypot(1, (estimate - truth) / delta) - 1, weights)


@numeric_metric(direction="zero")
def msd(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """Mean signed deviation: the truth less the estimate, so it is positive where predictions are too low."""
    return mean(truth - estimate, weights)


@numeric_metric(direction="zero", undefined="a truth of zero is predicted exactly, or missed on both sides")
def mpe(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """Mean signed deviation as a percentage of the truth. A truth of zero makes it infinite."""
    return 100 * mean((truth - estimate) / truth, weights)


@numeric_metric(direction="maximize", undefined="there is one row, or a constant is predicted exactly")
def rpd(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """The ratio of performance to deviation: the truth's standard deviation over `rmse`."""
    variance = mean(_centred(truth, weights) ** 2, weights) / _unbiased_share(weights)
    return np.asarray(np.sqrt(variance) / rmse.kernel(truth, estimate, weights))


@numeric_metric(direction="maximize", undefined="the truth's quartiles are equal, and it is predicted exactly")
def rpiq(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """The truth's interquartile range over `rmse`. Weighted quartiles interpolate the running share of the weight."""
    quartiles = np.array([0.25, 0.75])
    if weights.strides == (0,):
        lower, upper = np.quantile(truth, quartiles)
    else:
        order = np.argsort(truth, kind="stable")
        order = order[weights[order] > 0]
        lower, upper = np.interp(quartiles * weights.sum(), weights[order].cumsum(), truth[order])
    return np.asarray((upper - lower) / rmse.kernel(truth, estimate, weights))


@numeric_metric(direction="maximize", undefined="all errors have one sign, or the truth or the estimate is constant")
def iic(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """The index of ideality of correlation, which shrinks it where errors of one sign are larger than the others."""
    errors = truth - estimate
    below, above = (
        mean(abs(errors) * side, weights) / mean(side.astype(float), weights) for side in (errors < 0, errors >= 0)
    )
    return np.asarray(_correlation(truth, estimate, weights) * np.minimum(below, above) / np.maximum(below, above))


@numeric_metric(direction="minimize", undefined="a count or an estimate is negative")
def poisson_log_loss(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """The mean negative log-likelihood of counts, under Poisson distributions with the estimates as means."""
    if not (truth.min() >= 0 and estimate.min() >= 0 and (largest := truth.max()) < 2**53):
        return np.full(estimate.shape[:-1], np.nan)
    counts = truth.astype(np.intp)
    # Counts repeat, so their log factorials are looked up where that is shorter.
    factorials = gammaln(np.arange(largest + 1) + 1).take(counts) if largest < len(counts) else gammaln(counts + 1)
    logs = np.log(estimate if estimate.all() else estimate + (counts == 0))
    logs *= counts
    return mean(estimate, weights) - mean(logs, weights) + mean(factorials, weights)
