"""What tasks give back: scores, predictions, extracts and notes."""

import builtins
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from attrs import define, field

from salsify.core.arrays import Ints
from salsify.core.quiet import collecting
from salsify.scoring.metric import Measure, measure_columns
from salsify.scoring.observations import Observations


class Note(NamedTuple):
    """An error or a warning. `candidates` are those that it is about."""

    split: int
    candidates: tuple[int, ...]
    location: str
    type: str
    category: builtins.type
    text: str


class Score(NamedTuple):
    split: int
    candidate: int
    measure: Measure


class Predicted(NamedTuple):
    split: int
    candidate: int
    rows: Ints
    columns: Mapping[str, Any]
    outcome: Mapping[str, Any]
    observations: Observations


class Extract(NamedTuple):
    split: int
    candidate: int
    value: Any


@define(eq=False)
class RunLog:
    """What some tasks gave."""

    scores: list[Score] = field(factory=list)
    predictions: list[Predicted] = field(factory=list)
    extracts: list[Extract] = field(factory=list)
    notes: list[Note] = field(factory=list)
    # Which class the metrics took for the event, in words.
    event: str = ""

    def extend(self, other: "RunLog") -> None:
        self.scores += other.scores
        self.predictions += other.predictions
        self.extracts += other.extracts
        self.notes += other.notes
        self.event = self.event or other.event

    def of_candidates(self, numbers: Collection[int]) -> "RunLog":
        wanted = set(numbers)
        notes = [note._replace(candidates=tuple(n for n in note.candidates if n in wanted)) for note in self.notes]
        return RunLog(
            [score for score in self.scores if score.candidate in wanted],
            [predicted for predicted in self.predictions if predicted.candidate in wanted],
            [extract for extract in self.extracts if extract.candidate in wanted],
            [note for note in notes if note.candidates],
            self.event,
        )


@contextmanager
def noting(notes: list[Note], split: int, candidates: Sequence[int], location: str) -> Iterator[None]:
    """Note warnings, and an error that ends the block, so that the other candidates and splits go on."""
    about = (split, tuple(candidates), location)
    with collecting() as caught:
        try:
            yield
        except Exception as error:  # noqa: BLE001  A user's step, metric or engine can raise anything.
            notes.append(Note(*about, "error", type(error), str(error)))
    notes += [Note(*about, "warning", each.category, each.text) for each in caught]


def scores_frame(scores: Sequence[Score]) -> pd.DataFrame:
    """`split` and `candidate`, and then yardstick's columns."""
    numbers = np.array([(score.split, score.candidate) for score in scores], dtype=np.intp).reshape(-1, 2)
    columns = measure_columns([score.measure for score in scores])
    return pd.DataFrame({"split": numbers[:, 0], "candidate": numbers[:, 1], **columns})


def over_resamples(scores: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """For each setting of the keys, the `mean` of its scores, their number `n`, and the mean's `std_err`."""
    estimates = scores.groupby(keys, dropna=False)[".estimate"]
    return pd.DataFrame({"mean": estimates.mean(), "n": estimates.count(), "std_err": estimates.sem()}).reset_index()


def metric_keys(table: pd.DataFrame) -> list[str]:
    """The columns that tell one figure of a candidate from another."""
    return [name for name in (".metric", ".by", ".eval_time") if name in table]


def figure_names(table: pd.DataFrame) -> "pd.Series[str]":
    """Each row's metric, with its groups or its time if it has any, as in "brier_survival at 365"."""
    names = table[".metric"]
    for key, words in ((".by", " by {}"), (".eval_time", " at {:g}")):
        if key in table:
            names = names + table[key].map(words.format, na_action="ignore").fillna("")
    return names
