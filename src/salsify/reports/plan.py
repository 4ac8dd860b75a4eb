"""Which rows a comparison fits to, and which it scores."""

from typing import Literal, Self

import numpy as np
from attrs import frozen

from salsify.core.errors import ArgumentError, counted
from salsify.data.frames import Frame, as_pandas, require_rows
from salsify.resampling.splits import APPARENT, Resamples, Split, ValidationSplit


@frozen(eq=False)
class Plan:
    """`whole` gives the coefficients and the times. The metrics come from `resamples`, or without any from `whole`."""

    whole: Split
    resamples: tuple[Split, ...]
    scored_on: Literal["training", "testing", "validation", "assessment"]
    title: str

    @classmethod
    def of(cls, data: Frame | Split | ValidationSplit | Resamples) -> Self:
        if isinstance(data, Resamples):
            splits = tuple(split for split in data if split.id != APPARENT)
            if not splits:
                raise ArgumentError("`data` has no resample with held-out rows.", "Give the frame itself.")
            return cls(_all_rows(splits), splits, "assessment", f"{data.title}, {counted(len(splits), 'resample')}")
        if isinstance(data, ValidationSplit):
            split = Split(
                data.data, np.sort(data.training_rows), np.sort(data.validation_rows), "validation", group=data.group
            )
            return cls(split, (), "validation", counted(len(data.validation_rows), "validation row"))
        if isinstance(data, Split):
            return cls(data, (), "testing", counted(len(data.assessment_rows), "testing row"))
        require_rows(frame := as_pandas(data))
        return cls(Split(frame, range(len(frame)), range(len(frame)), "training"), (), "training", "the training rows")

    @property
    def splits(self) -> tuple[Split, ...]:
        """By the number of their task."""
        return (self.whole, *self.resamples)

    @property
    def scored(self) -> range:
        return range(bool(self.resamples), len(self.splits))

    @property
    def overlap(self) -> float:
        """Held-out rows over training rows. Resamples share their training rows, and this measures the cost."""
        ratios = [len(each.assessment_rows) / max(len(np.unique(each.analysis_rows)), 1) for each in self.resamples]
        return float(np.mean(ratios)) if ratios else 0.0


def _all_rows(splits: tuple[Split, ...]) -> Split:
    """Every row of the first split's frame that some resample uses."""
    data, used = splits[0].data, np.zeros(len(splits[0].data), dtype=bool)
    for split in splits:
        if split.data is data:
            used[split.analysis_rows] = used[split.assessment_rows] = True
    return Split(
        data,
        np.flatnonzero(used),
        np.flatnonzero(used),
        "training",
        group=splits[0].group,
        is_ordered=splits[0].is_ordered,
    )
