"""What every metric shares: the frame, groups, missing values, weights and the result table."""

import inspect
import math
import pkgutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import check_choice, check_flag, check_names
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, UndefinedMetricWarning, listing, warn
from salsify.core.results import as_results
from salsify.core.verbs import Pipeable
from salsify.data.factors import Factor
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.data.labels import level_text
from salsify.scoring.groups import Groups
from salsify.scoring.observations import Observations

Direction: TypeAlias = Literal["minimize", "maximize", "zero"]


class Measure(NamedTuple):
    """A row of a metric's table. For a censored outcome `eval_time` is the time that it is about, or NaN for all.

    `by` is the column whose groups a fairness metric compares.
    """

    metric: str
    estimator: str
    estimate: float
    eval_time: float | None = None
    by: str | None = None


class ScoredColumns(NamedTuple):
    """What a call of a metric or a set says of its frame."""

    truth: str
    estimate: str | None
    probabilities: str | Sequence[str] | None
    case_weights: str | None
    event_level: str | None


@frozen(eq=False, repr=False, slots=False)
class Metric(Pipeable, ABC):
    """A measure of how well predictions match the truth. Call it on a frame, or put it in a `metric_set`."""

    kind: ClassVar[str]
    # What it is a measure of, such as "numbers". Metrics that share this can be in one set.
    scores: ClassVar[str]
    # The arguments that every metric of its kind takes.
    arguments: ClassVar[tuple[str, ...]] = ("truth", "estimate", "na_rm", "case_weights")

    name: str
    kernel: Callable[..., Any]
    direction: Direction = field()
    undefined: str
    options: Mapping[str, Any] = field(factory=dict)
    # What `metric_tweak` fixed of the arguments that every metric of its kind takes.
    settings: Mapping[str, Any] = field(factory=dict, kw_only=True)
    # A column of the data whose groups it compares.
    by: str | None = field(default=None, kw_only=True)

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

    @classmethod
    @abstractmethod
    def read(
        cls, metrics: Sequence["Metric"], data: Frame, columns: ScoredColumns, caller: str
    ) -> tuple[Groups, Observations]:
        """The frame's groups, and what these metrics need of its columns."""

    def estimators(self, observations: Observations) -> Sequence[str]:
        """The estimators that it has for this outcome, the default first."""
        return ("standard",)

    @abstractmethod
    def compute(self, observations: Observations, estimator: str) -> float:
        """The value on complete rows."""

    @cached_property
    def option_names(self) -> list[str]:
        return [p.name for p in inspect.signature(self.kernel).parameters.values() if p.kind is p.KEYWORD_ONLY]

    def with_options(self, options: Mapping[str, Any]) -> "Metric":
        if not options:
            return self
        check_names(options, [*self.arguments, *self.option_names], owner=f"{self.name}()")
        return evolve(self, options={**self.options, **options})

    def event_of(self, observations: Observations) -> int | None:
        """The place of the class that it takes for the event, if it has one."""
        return None

    def measure(self, observations: Observations, estimator: str, *, na_rm: bool = True) -> list[Measure]:
        """Its rows in a table of results."""
        return [Measure(self.name, estimator, self.score(observations, estimator, na_rm=na_rm), by=self.by)]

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
    """The table of some metrics, which all score the same kind of outcome."""
    check_flag("na_rm", na_rm)
    if truth is None:
        raise ArgumentError(f"{caller}() needs `truth`, the column of observed values.")
    if len(metrics) == 1:
        event_level = event_level or metrics[0].settings.get("event_level")
    columns = ScoredColumns(truth, estimate, probabilities, case_weights, event_level)
    groups, observations = metrics[0].read(metrics, data, columns, caller)
    return score_groups(metrics, observations, groups, estimator=estimator, na_rm=na_rm)


def with_groups(
    observations: Observations, metrics: Sequence[Metric], data: Frame, rows: Ints | None = None
) -> Observations:
    """The observations with the groups that fairness metrics compare. `rows` are their places in the frame."""
    if not (names := [metric.by for metric in metrics if metric.by is not None]):
        return observations
    frame = as_pandas(data, only=names)
    codes = {name: Factor.of(require_column(frame, name, caller="a fairness metric")).codes for name in names}
    # Counts of successes and failures have two observations for each row.
    size = observations.truth.shape[-1]
    return evolve(observations, groups={n: np.resize(c if rows is None else c[rows], size) for n, c in codes.items()})


def measured(
    metrics: Sequence[Metric], parts: Sequence[Observations], estimator: str | None = None, na_rm: bool = True
) -> Iterator[tuple[int, Measure]]:
    """Each metric on each part. As in yardstick, metrics of classes come before those of probabilities."""
    for metric in sorted(metrics, key=lambda metric: metric.kind == "probability"):
        settings = metric.settings
        for place, part in enumerate(parts):
            known = metric.estimators(part)
            # In a set, an estimator goes to the metrics that have it.
            own = settings.get("estimator", estimator if estimator in known else known[0])
            check_choice("estimator", own, known)
            rows = part.with_event(settings.get("event_level"))
            yield from ((place, measure) for measure in metric.measure(rows, own, na_rm=settings.get("na_rm", na_rm)))


def measure_columns(measures: Sequence[Measure]) -> dict[str, Any]:
    """yardstick's columns. Only a censored outcome has `.eval_time`."""
    columns: dict[str, Any] = {".metric": [measure.metric for measure in measures]}
    if any(measure.by is not None for measure in measures):
        columns[".by"] = [measure.by for measure in measures]
    columns[".estimator"] = [measure.estimator for measure in measures]
    if any(measure.eval_time is not None for measure in measures):
        columns[".eval_time"] = np.array([measure.eval_time for measure in measures], dtype=np.float64)
    return columns | {".estimate": np.array([measure.estimate for measure in measures], dtype=np.float64)}


def score_groups(
    metrics: Sequence[Metric], observations: Observations, groups: Groups, *, estimator: str | None, na_rm: bool
) -> pd.DataFrame:
    if estimator is not None:
        known = dict.fromkeys(name for metric in metrics for name in metric.estimators(observations))
        check_choice("estimator", estimator, known)
    found = list(measured(metrics, [observations.rows(rows) for rows in groups.rows], estimator, na_rm))
    table = groups.table(measure_columns([measure for _, measure in found]), [place for place, _ in found])
    return as_results(table, event_note(metrics, observations))


def event_note(metrics: Sequence[Metric], observations: Observations) -> str:
    """Which of two classes was the event, for the metrics that depend on it."""
    names: dict[str, list[str]] = {}
    for metric in metrics if len(observations.levels) == 2 else ():
        if (event := metric.event_of(observations.with_event(metric.settings.get("event_level")))) is not None:
            names.setdefault(level_text(observations.levels[event]), []).append(metric.name)
    if len(names) == 1:
        return f"The event is {next(iter(names))!r}."
    return " ".join(f"The event is {level!r} for {listing(own, quote=False)}." for level, own in names.items())
