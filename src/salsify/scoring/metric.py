"""What every metric shares: the frame, groups, missing values, weights and the result table."""

import inspect
import math
import pkgutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import check_choice, check_flag, check_names
from salsify.core.errors import ArgumentError, UndefinedMetricWarning, warn
from salsify.data.frames import Frame
from salsify.scoring.groups import Groups
from salsify.scoring.observations import Observations, column_list, read_classes, read_numeric

Direction: TypeAlias = Literal["minimize", "maximize", "zero"]
Kind: TypeAlias = Literal["numeric", "class", "probability"]


@frozen(eq=False, repr=False, slots=False)
class Metric(ABC):
    """A measure of how well predictions match the truth. Call it on a frame, or put it in a `metric_set`."""

    kind: ClassVar[Kind]

    name: str
    kernel: Callable[..., Any]
    direction: Direction = field()
    undefined: str
    options: Mapping[str, Any] = field(factory=dict)

    @direction.validator
    def _check_direction(self, _: object, direction: str) -> None:
        check_choice("direction", direction, ("minimize", "maximize", "zero"))

    def __attrs_post_init__(self) -> None:
        # For help(), notebooks and pandas' pipe.
        vars(self).update(__doc__=self.kernel.__doc__, __name__=self.name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """One of ours is pickled by name: its kernel cannot be, since the metric took the kernel's name."""
        module = self.kernel.__module__
        if module.startswith("salsify.") and getattr(sys.modules[module], self.name, None) is self:
            return pkgutil.resolve_name, (f"{module}:{self.name}",)
        return object.__reduce_ex__(self, protocol)

    def __repr__(self) -> str:
        return f"<{self.kind} metric {self.name}: {self.direction}>"

    @abstractmethod
    def estimators(self, observations: Observations) -> Sequence[str]:
        """The estimators that it has for this outcome, the default first."""

    @abstractmethod
    def compute(self, observations: Observations, estimator: str) -> float:
        """The value on complete rows."""

    @cached_property
    def option_names(self) -> list[str]:
        return [p.name for p in inspect.signature(self.kernel).parameters.values() if p.kind is p.KEYWORD_ONLY]

    def with_options(self, options: Mapping[str, Any]) -> "Metric":
        if not options:
            return self
        shared = [
            "truth",
            "estimate",
            "na_rm",
            "case_weights",
            *(["estimator", "event_level"] * (self.kind != "numeric")),
        ]
        check_names(options, [*shared, *self.option_names], owner=f"{self.name}()")
        return evolve(self, options={**self.options, **options})

    def estimator(self, observations: Observations, asked: str | None, *, strict: bool = True) -> str:
        known = self.estimators(observations)
        if asked is not None and strict:
            check_choice("estimator", asked, known)
        return asked if asked is not None and asked in known else known[0]

    def score(self, observations: Observations, estimator: str, *, na_rm: bool = True) -> float:
        own = evolve(observations, **{"estimate" if self.kind == "probability" else "probabilities": None})  # type: ignore[arg-type]
        if (incomplete := own.incomplete()) is not None:
            if not na_rm:
                return math.nan
            own = own.rows(~incomplete)
        if not len(own.truth) or (own.weights is not None and not own.weights.any()):
            return self.missing("there are no complete rows with any weight")
        with np.errstate(all="ignore"):
            value = float(self.compute(own, estimator))
        return self.missing(self.undefined) if math.isnan(value) else value

    def missing(self, why: str) -> float:
        warn(f"{self.name} is undefined, and so missing: {why}.", UndefinedMetricWarning)
        return math.nan


def score_frame(
    metrics: Sequence[Metric],
    data: Frame,
    truth: str | None,
    estimate: str | None,
    probabilities: str | Sequence[str] | None,
    *,
    caller: str,
    estimator: str | None = None,
    na_rm: bool = True,
    case_weights: str | None = None,
    event_level: str | None = None,
) -> pd.DataFrame:
    """The table of some metrics, which are all numeric or all for classes."""
    check_flag("na_rm", na_rm)
    kinds = {metric.kind for metric in metrics}
    if kinds == {"probability"} and probabilities is None:
        estimate, probabilities = None, estimate
    scores = column_list("probabilities", probabilities)
    _require(truth is not None, caller, "`truth`, the column of observed values")
    _require(estimate is not None or kinds == {"probability"}, caller, "`estimate`, the column of predictions")
    argument = "estimate" if caller == metrics[0].name else "probabilities"
    _require(bool(scores) or "probability" not in kinds, caller, f"`{argument}=`, the columns of class probabilities")
    if kinds == {"numeric"} and (scores or estimator or event_level):
        raise ArgumentError(f"{caller}() scores numbers, so it has no probabilities, estimator or event level.")
    groups = Groups.of(data, [truth, estimate, case_weights, *scores])
    if kinds == {"numeric"}:
        observations = read_numeric(groups.data, truth, estimate, case_weights, caller)  # type: ignore[arg-type]
    else:
        observations = read_classes(groups.data, truth, estimate, scores, case_weights, event_level, caller)  # type: ignore[arg-type]
    return score_groups(metrics, observations, groups, estimator=estimator, na_rm=na_rm)


def _require(given: bool, caller: str, what: str) -> None:
    if not given:
        raise ArgumentError(f"{caller}() needs {what}.")


def in_report_order(metrics: Sequence[Metric]) -> list[Metric]:
    """As in yardstick, those of classes come before those of probabilities."""
    return sorted(metrics, key=lambda metric: metric.kind == "probability")


def score_groups(
    metrics: Sequence[Metric], observations: Observations, groups: Groups, *, estimator: str | None, na_rm: bool
) -> pd.DataFrame:
    metrics = in_report_order(metrics)
    # In a set, an estimator goes to the metrics that have it.
    strict = not any(estimator in metric.estimators(observations) for metric in metrics)
    estimators = [metric.estimator(observations, estimator, strict=strict) for metric in metrics]
    parts = [observations.rows(rows) for rows in groups.rows]
    values = [m.score(part, e, na_rm=na_rm) for m, e in zip(metrics, estimators, strict=True) for part in parts]
    columns = {
        ".metric": [metric.name for metric in metrics for _ in parts],
        ".estimator": [name for name in estimators for _ in parts],
        ".estimate": np.array(values, dtype=np.float64),
    }
    return groups.table(columns, list(range(len(parts))) * len(metrics))
