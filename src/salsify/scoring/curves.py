"""ROC, precision-recall, gain and lift curves."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from salsify.core.arguments import check_flag, verb
from salsify.core.arrays import Floats
from salsify.core.errors import DataError, counted
from salsify.data.frames import Frame
from salsify.scoring.groups import Groups
from salsify.scoring.observations import Observations, column_list, read_classes
from salsify.scoring.thresholds import Sweep, sweep

Points = dict[str, Floats]


class Curve(Protocol):
    def __call__(
        self,
        data: Frame,
        truth: str,
        estimate: str | Sequence[str],
        *,
        na_rm: bool = True,
        case_weights: str | None = None,
        event_level: str | None = None,
    ) -> pd.DataFrame: ...


def curve(points: Callable[[Sweep], Points]) -> Curve:
    """Add the frame, groups, missing values and weights. More than two classes get a curve each, under `.level`."""
    caller = points.__name__

    def table(
        data: Frame,
        truth: str,
        estimate: str | Sequence[str],
        *,
        na_rm: bool = True,
        case_weights: str | None = None,
        event_level: str | None = None,
    ) -> pd.DataFrame:
        check_flag("na_rm", na_rm)
        scores = column_list("estimate", estimate)
        groups = Groups.of(data, [truth, case_weights, *scores])
        observations = read_classes(groups.data, truth, None, scores, case_weights, event_level, caller)
        events = range(len(observations.levels)) if len(observations.levels) > 2 else [observations.scored_event]
        parts, owners = [], []
        for group, rows in enumerate(groups.rows):
            for event in events:
                with np.errstate(all="ignore"):
                    parts.append(points(_sweep(observations.rows(rows), event, na_rm, caller)))
                owners.append((group, event))
        if not parts:
            raise DataError(f"{caller}() has no rows to draw a curve of.")
        group_of, event_of = np.repeat(owners, [len(next(iter(part.values()))) for part in parts], axis=0).T
        level = {".level": pd.Index(observations.levels)[event_of]} if len(events) > 1 else {}
        return groups.table(
            level | {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, group_of
        )

    table.__name__, table.__qualname__, table.__doc__ = caller, caller, points.__doc__
    return verb(table)


def _sweep(observations: Observations, event: int, na_rm: bool, caller: str) -> Sweep:
    if (incomplete := observations.incomplete()) is not None:
        if not na_rm:
            raise DataError(
                f"{caller}() found missing values in {counted(int(incomplete.sum()), 'row')}.", "Use na_rm=True."
            )
        observations = observations.rows(~incomplete)
    if observations.probabilities is None:
        raise DataError(f"{caller}() needs the columns of predicted probabilities.")
    found = sweep(observations.truth == event, observations.probabilities[event], observations.case_weights)
    if not found.events.any() or (caller == "roc_curve" and not found.others.any()):
        name = repr(observations.levels[event]) if event < len(observations.levels) else "the event"
        raise DataError(f"{caller}() needs rows that are {name} and rows that are not, in every group.")
    return found


@curve
def roc_curve(found: Sweep) -> Points:
    """Specificity and sensitivity at each `.threshold`. `estimate` names the probability columns."""
    return {
        ".threshold": np.r_[-np.inf, found.thresholds[::-1], np.inf],
        "specificity": np.r_[0, 1 - found.others[::-1] / found.others[-1], 1],
        "sensitivity": np.r_[1, found.events[::-1] / found.events[-1], 0],
    }


@curve
def pr_curve(found: Sweep) -> Points:
    """Recall and precision at each `.threshold`. `estimate` names the probability columns."""
    recall, precision = found.recall_and_precision()
    return {".threshold": np.append(np.inf, found.thresholds), "recall": recall, "precision": precision}


def _gains(found: Sweep) -> Points:
    tested, events = np.append(0, found.events + found.others), np.append(0, found.events)
    return {
        ".n": tested,
        ".n_events": events,
        ".percent_tested": tested / tested[-1] * 100,
        ".percent_found": events / events[-1] * 100,
    }


@curve
def gain_curve(found: Sweep) -> Points:
    """The percentage of events found against that of rows tested, likeliest first."""
    return _gains(found)


@curve
def lift_curve(found: Sweep) -> Points:
    """How many times more events are found than by chance, against the percentage of rows tested."""
    points = _gains(found)
    percent_found = points.pop(".percent_found")
    return points | {".lift": percent_found / points[".percent_tested"]}
