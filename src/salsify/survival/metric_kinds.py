"""The kinds of survival metric: one value for each evaluation time, their integral, or one for the predicted times."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

import numpy as np
from attrs import evolve, frozen

from salsify.core.errors import ArgumentError
from salsify.data.frames import Frame
from salsify.scoring.groups import Groups
from salsify.scoring.kinds import NumericMetric
from salsify.scoring.metric import Direction, Measure, Metric, ScoredColumns
from salsify.scoring.observations import Observations
from salsify.survival.observations import TIME, SurvivalObservations, read_survival

M = TypeVar("M", bound="SurvivalMetric")


@frozen(eq=False, repr=False, slots=False)
class SurvivalMetric(NumericMetric):
    """It is called as a numeric metric is. `fewest_times` is how many evaluation times it needs."""

    scores = "censored times"
    fewest_times: ClassVar[int]
    ranks_rows: ClassVar[bool] = False

    @classmethod
    def read(
        cls, metrics: Sequence[Metric], data: Frame, columns: ScoredColumns, caller: str
    ) -> tuple[Groups, Observations]:
        is_static = [isinstance(metric, StaticMetric) for metric in metrics]
        if columns.probabilities is not None or columns.event_level is not None:
            raise ArgumentError(f"{caller}() scores censored times, so it has no probabilities or event level.")
        if columns.estimate is not None and not any(is_static):
            raise ArgumentError(f"{caller}() finds the columns of survival by their names.", "Leave out `estimate`.")
        estimate = (columns.estimate or TIME) if any(is_static) else None
        return read_survival(data, columns.truth, estimate, columns.case_weights, caller, curves=not all(is_static))

    def check_times(self, count: int) -> None:
        if count < self.fewest_times:
            raise ArgumentError(
                f"{self.name} needs {'two or more times in ' if self.fewest_times > 1 else ''}`eval_time`.",
                "Give the times at which to judge the predicted survival, such as eval_time=[365, 730].",
            )

    def values(self, observations: Observations, na_rm: bool) -> list[float]:
        """The kernel's value at each evaluation time, or its one value. Each is missing if no row can be scored."""
        assert isinstance(observations, SurvivalObservations)
        self.check_times(len(observations.eval_time))
        own = evolve(observations, estimate=None) if self.fewest_times else evolve(observations, probabilities=None)
        count = len(own.eval_time) if self.fewest_times else 1
        if (incomplete := own.incomplete()) is not None:
            if not na_rm:
                return [math.nan] * count
            own = own.rows(~incomplete)
        if not (total := own.case_weights.sum()):
            return [self.missing("there are no complete rows with any weight")] * count
        if not self.fewest_times:
            value = self.kernel(own.times, own.estimate, own.case_weights)
            return [self.missing(self.undefined) if math.isnan(value) else value]
        return [self.kernel(*at_time, total) for at_time in own.at_each_time(by_survival=self.ranks_rows)]

    def compute(self, observations: Observations, estimator: str) -> float:
        return self.score(observations, estimator)

    def score(self, observations: Observations, estimator: str, *, na_rm: bool = True) -> float:
        """As in tune, a metric with several evaluation times is judged by the first."""
        return self.measure(observations, estimator, na_rm=na_rm)[0].estimate


@frozen(eq=False, repr=False, slots=False)
class TimedMetric(SurvivalMetric):
    """Its kernel takes whether each row has failed, its survival, its weight, and the sum of the case weights."""

    kind = "dynamic survival"
    fewest_times = 1

    def measure(self, observations: Observations, estimator: str, *, na_rm: bool = True) -> list[Measure]:
        assert isinstance(observations, SurvivalObservations)
        values = zip(self.values(observations, na_rm), observations.eval_time, strict=True)
        return [Measure(self.name, estimator, value, time) for value, time in values]


@frozen(eq=False, repr=False, slots=False)
class RankingMetric(TimedMetric):
    """Its kernel ranks the rows, which are sorted once for all times."""

    ranks_rows = True


@frozen(eq=False, repr=False, slots=False)
class IntegratedMetric(SurvivalMetric):
    """Its kernel is that of a `TimedMetric`."""

    kind = "integrated survival"
    fewest_times = 2

    def measure(self, observations: Observations, estimator: str, *, na_rm: bool = True) -> list[Measure]:
        assert isinstance(observations, SurvivalObservations)
        values, times = np.array(self.values(observations, na_rm)), observations.eval_time
        order = np.argsort(times)
        return [Measure(self.name, estimator, float(np.trapezoid(values[order], times[order]) / times.max()))]


@frozen(eq=False, repr=False, slots=False)
class StaticMetric(SurvivalMetric):
    """Its kernel takes the observed `Times`, the predicted times and the case weights."""

    kind = "static survival"
    fewest_times = 0

    def measure(self, observations: Observations, estimator: str, *, na_rm: bool = True) -> list[Measure]:
        (value,) = self.values(observations, na_rm)
        return [Measure(self.name, estimator, value)]


def metric_of(kind: type[M], *, direction: Direction, undefined: str = "") -> Callable[[Callable[..., float]], M]:
    return lambda kernel: kind(kernel.__name__, kernel, direction, undefined)
