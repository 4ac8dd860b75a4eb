"""The kinds of metric, and the decorators that make one from its mathematics."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import verb
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, UndefinedMetricWarning, counted, listing, warn
from salsify.data.frames import Frame
from salsify.scoring.groups import Groups
from salsify.scoring.metric import Direction, Metric, ScoredColumns, score_frame, with_groups
from salsify.scoring.observations import Observations, column_list, read_classes, read_numeric

Kernel: TypeAlias = Callable[..., Any]

_NO_VALUE = "its formula has no value on these rows"


@frozen(eq=False, repr=False, slots=False)
class NumericMetric(Metric):
    kind = "numeric"
    scores = "numbers"

    @verb
    def __call__(
        self,
        data: Frame,
        truth: str | None = None,
        estimate: str | None = None,
        *,
        na_rm: bool = True,
        case_weights: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        metrics = [self.with_options(options)]
        return score_frame(
            metrics, data, truth, estimate, None, caller=self.name, na_rm=na_rm, case_weights=case_weights
        )

    @classmethod
    def read(
        cls, metrics: Sequence[Metric], data: Frame, columns: ScoredColumns, caller: str
    ) -> tuple[Groups, Observations]:
        truth, estimate, probabilities, weights, event_level = columns
        if estimate is None:
            raise ArgumentError(f"{caller}() needs `estimate`, the column of predictions.")
        if column_list("probabilities", probabilities) or event_level:
            raise ArgumentError(f"{caller}() scores numbers, so it has no probabilities or event level.")
        groups = Groups.of(data, [truth, estimate, weights])
        return groups, read_numeric(groups.data, truth, estimate, weights, caller)

    def compute(self, observations: Observations, estimator: str) -> float:
        return float(self.kernel(observations.truth, observations.estimate, observations.case_weights, **self.options))


class Counts(NamedTuple):
    """True and false positives and negatives. Each is an array, with an entry for each class taken as the event."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats


@frozen(eq=False, repr=False, slots=False)
class ClassifierMetric(Metric):
    """With `by_class`, the kernel is for one event against the rest, and more classes are averaged over."""

    scores = "classes"
    arguments = (*Metric.arguments, "estimator", "event_level")

    by_class: bool = False
    omits_undefined: bool = False

    @verb
    def __call__(
        self,
        data: Frame,
        truth: str | None = None,
        estimate: str | Sequence[str] | None = None,
        *,
        estimator: str | None = None,
        na_rm: bool = True,
        case_weights: str | None = None,
        event_level: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        columns: tuple[Any, Any] = (estimate, None) if self.kind == "class" else (None, estimate)
        return score_frame(
            [self.with_options(options)],
            data,
            truth,
            *columns,
            caller=self.name,
            estimator=estimator,
            na_rm=na_rm,
            case_weights=case_weights,
            event_level=event_level,
        )

    @classmethod
    def read(
        cls, metrics: Sequence[Metric], data: Frame, columns: ScoredColumns, caller: str
    ) -> tuple[Groups, Observations]:
        (truth, estimate, probabilities, weights, event_level), kinds = columns, {metric.kind for metric in metrics}
        if "class" in kinds and estimate is None:
            raise ArgumentError(f"{caller}() needs `estimate`, the column of predictions.")
        if "class" not in kinds and probabilities is None:
            estimate, probabilities = None, estimate
        scores = column_list("probabilities", probabilities)
        if "probability" in kinds and not scores:
            argument = "estimate" if caller == metrics[0].name else "probabilities"
            raise ArgumentError(f"{caller}() needs `{argument}=`, the columns of class probabilities.")
        groups = Groups.of(data, [truth, estimate, weights, *scores, *(metric.by for metric in metrics)])
        observations = read_classes(groups.data, truth, estimate, scores, weights, event_level, caller)
        return groups, with_groups(observations, metrics, groups.data)

    def averages(self, observations: Observations) -> Sequence[str]:
        return ("macro", "macro_weighted")

    def estimators(self, observations: Observations) -> Sequence[str]:
        is_binary = len(observations.levels) <= 2
        if not self.by_class:
            return ("binary",) if is_binary else ("multiclass",)
        return ("binary", *self.averages(observations)) if is_binary else self.averages(observations)

    def event_of(self, observations: Observations) -> int | None:
        return observations.scored_event if self.kind == "probability" else observations.event

    def average(self, values: Floats, observations: Observations, estimator: str) -> float:
        """The mean over classes. yardstick leaves a class with no value out of some metrics, and not of others."""
        defined = ~np.isnan(values)
        sizes = np.bincount(observations.truth, observations.weights, len(values))
        weights = sizes if estimator == "macro_weighted" else np.ones(len(values))
        if weights[~defined].any() and not (self.omits_undefined or estimator == "hand_till"):
            return np.nan
        weights = weights[defined]
        if weights.any() and not defined.all():
            left_out = listing(level for level, has in zip(observations.levels, defined, strict=False) if not has)
            warn(
                f"{self.name} is undefined with {left_out} as the event, so the average leaves that out: "
                f"{self.undefined}.",
                UndefinedMetricWarning,
            )
        return float(values[defined] @ weights / weights.sum())


@frozen(eq=False, repr=False, slots=False)
class ClassMetric(ClassifierMetric):
    kind = "class"

    def averages(self, observations: Observations) -> Sequence[str]:
        return ("macro", "macro_weighted", "micro")

    def compute(self, observations: Observations, estimator: str) -> float:
        table = observations.confusion()
        if not self.by_class:
            return float(self.kernel(table, **self.options))
        table = np.pad(table, (0, max(2 - len(table), 0)))
        tp, predicted, observed = table.diagonal(), table.sum(axis=1), table.sum(axis=0)
        counts = np.array([tp, predicted - tp, observed - tp, (table.sum() - predicted) - (observed - tp)])
        # Sums of fractional weights leave a rounding error where a count is zero.
        counts[counts < 1e-13 * table.sum()] = 0
        values = self.kernel(
            Counts(*(counts.sum(axis=1, keepdims=True) if estimator == "micro" else counts)), **self.options
        )
        if estimator in ("binary", "micro"):
            return float(values[observations.event if estimator == "binary" else 0])
        return self.average(values, observations, estimator)


@frozen(eq=False, repr=False, slots=False)
class ProbabilityMetric(ClassifierMetric):
    """With `pairwise`, more classes are by default averaged over their pairs, as Hand and Till do."""

    kind = "probability"
    pairwise: bool = False

    def averages(self, observations: Observations) -> Sequence[str]:
        averages = ("macro", "macro_weighted")
        return ("hand_till", *averages) if self.pairwise and observations.weights is None else averages

    def compute(self, observations: Observations, estimator: str) -> float:
        truth, weights, n_levels = observations.truth, observations.case_weights, len(observations.levels)
        probabilities: Any = observations.probabilities
        if not self.by_class:
            self._check_range(probabilities)
            return float(self.kernel(truth, probabilities, weights, **self.options))

        def of(event: int, rows: Any = slice(None)) -> float:
            return float(self.kernel(truth[rows] == event, probabilities[event][rows], weights[rows], **self.options))

        if estimator == "binary":
            return of(observations.scored_event)
        if estimator != "hand_till":
            return self.average(np.array([of(event) for event in range(n_levels)]), observations, estimator)
        members = [np.flatnonzero(truth == event) for event in range(n_levels)]
        sums = np.zeros(n_levels)
        present = [event for event in range(n_levels) if len(members[event])]
        for event, other in permutations(present, 2):
            sums[event] += of(event, np.concatenate([members[event], members[other]]))
        values = np.where(np.isin(range(n_levels), present), sums / (len(present) - 1), np.nan)
        return self.average(values, observations, estimator)

    def _check_range(self, probabilities: Floats) -> None:
        """A metric that only ranks the rows takes any score. The others need probabilities, to within rounding."""
        if probabilities.min() < -1e-6 or probabilities.max() > 1 + 1e-6:
            outside = (np.abs(probabilities - 0.5) > 0.5 + 1e-6).any(axis=0)
            raise DataError(
                f"{self.name}() needs probabilities from 0 to 1, and found others in "
                f"{counted(int(outside.sum()), 'row')}.",
                'Give it the columns of predict(type="prob"), and not percentages or log odds.',
            )


@verb
def numeric_metric(*, direction: Direction, undefined: str = _NO_VALUE) -> Callable[[Kernel], NumericMetric]:
    """Make a metric of `kernel(truth, estimate, weights)`, which reduces the last axis of its arrays.

    Args:
        direction: Whether to "minimize" or "maximize" it, or bring it to "zero".
        undefined: When its value is NaN, in words that finish the warning.
    """
    return lambda kernel: NumericMetric(kernel.__name__, kernel, direction, undefined)


@verb
def class_metric(
    *, direction: Direction, by_class: bool = False, omits_undefined: bool = False, undefined: str = _NO_VALUE
) -> Callable[[Kernel], ClassMetric]:
    """Make a metric of predicted classes, from `kernel(table)` with predictions in rows and the truth in columns.

    Args:
        direction: Whether to "minimize" or "maximize" it, or bring it to "zero".
        by_class: Whether it is instead `kernel(counts)` for one event, with `counts.tp`, `.fp`, `.fn` and `.tn`.
            It then gains `event_level` and the macro and micro averages.
        omits_undefined: Whether a macro average leaves out a class with no value. Otherwise it is missing.
        undefined: When its value is NaN, in words that finish the warning.
    """
    return lambda kernel: ClassMetric(
        kernel.__name__, kernel, direction, undefined, by_class=by_class, omits_undefined=omits_undefined
    )


@verb
def probability_metric(
    *, direction: Direction, by_class: bool = False, pairwise: bool = False, undefined: str = _NO_VALUE
) -> Callable[[Kernel], ProbabilityMetric]:
    """Make a metric of `kernel(truth, probabilities, weights)`: codes from 0, and a row of probabilities for each.

    Args:
        direction: Whether to "minimize" or "maximize" it, or bring it to "zero".
        by_class: Whether it is instead `kernel(is_event, score, weights)` for one event.
            It then gains `event_level` and the macro averages.
        pairwise: Whether a `by_class` metric also has the Hand-Till average, as its default.
        undefined: When its value is NaN, in words that finish the warning.
    """
    return lambda kernel: ProbabilityMetric(
        kernel.__name__, kernel, direction, undefined, by_class=by_class, pairwise=pairwise
    )
