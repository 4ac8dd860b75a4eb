"""A split holds row numbers into one frame, and resamples are a sequence of splits."""

from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import verb
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, DataError
from salsify.core.printing import Printable, text_table
from salsify.data.frames import Frame, as_pandas, take_rows
from salsify.data.labels import numbered

MAX_ROW_NUMBERS = 2_000_000_000
MAX_SPLITS = 1_000_000
APPARENT = "Apparent"


def complement(n_rows: int, *taken: Ints) -> Ints:
    free = np.ones(n_rows, dtype=bool)
    for rows in taken:
        free[rows] = False
    return np.flatnonzero(free)


def frame_to_split(data: Frame) -> Frame:
    """The frame that splits refer to: the user's memory, safe from columns that they later add or replace."""
    as_pandas(data, only=())
    if len(data) < 2:
        raise DataError(f"The data has {len(data)} rows, too few to split.")
    return data.copy(deep=False) if isinstance(data, pd.DataFrame) else data


@frozen(eq=False, repr=False)
class Split(Printable):
    """Rows to fit to and rows to assess on, by position. Either may be None, for all that the other lacks.

    `group` is the column whose groups are kept whole, and `is_ordered` says that the rows are in time order.
    """

    data: Frame
    fitted_to: Ints | range | None
    held_out: Ints | range | None = None
    id: str = "train/test split"
    repeated: bool = False
    group: str | None = field(default=None, kw_only=True)
    is_ordered: bool = field(default=False, kw_only=True)

    @property
    def analysis_rows(self) -> Ints:
        return self._rows(self.fitted_to, self.held_out)

    @property
    def assessment_rows(self) -> Ints:
        return self._rows(self.held_out, self.fitted_to)

    def _rows(self, own: Ints | range | None, other: Ints | range | None) -> Ints:
        rows = other if own is None else own
        array = np.arange(rows.start, rows.stop) if isinstance(rows, range) else np.asarray(rows, dtype=np.intp)
        return complement(len(self.data), array) if own is None else array

    @property
    def ids(self) -> dict[str, str]:
        """The split's columns in a table of results, where a repeat and its fold stand apart."""
        return dict(zip(("id", "id2"), self.id.split("/"), strict=True)) if self.repeated else {"id": self.id}

    @verb
    def analysis(self) -> Frame:
        """The rows to fit to."""
        return take_rows(self.data, self.analysis_rows)

    @verb
    def assessment(self) -> Frame:
        """The rows to assess on."""
        return take_rows(self.data, self.assessment_rows)

    training = analysis
    testing = assessment

    def __str__(self) -> str:
        return f"<Analysis/Assess/Total>\n<{len(self.analysis_rows)}/{len(self.assessment_rows)}/{len(self.data)}>"


@frozen(eq=False, repr=False)
class ValidationSplit(Printable):
    """Rows for training, for validation, and the rest for testing."""

    data: Frame
    training_rows: Ints
    validation_rows: Ints
    group: str | None = None

    @property
    def testing_rows(self) -> Ints:
        return complement(len(self.data), self.training_rows, self.validation_rows)

    @verb
    def training(self) -> Frame:
        """The rows to fit to."""
        return take_rows(self.data, np.sort(self.training_rows))

    @verb
    def validation(self) -> Frame:
        """The rows to choose a model by."""
        return take_rows(self.data, np.sort(self.validation_rows))

    @verb
    def testing(self) -> Frame:
        """The rows for the last assessment."""
        return take_rows(self.data, self.testing_rows)

    def __str__(self) -> str:
        sizes = (self.training_rows, self.validation_rows, self.testing_rows, self.data)
        return f"<Training/Validation/Testing/Total>\n<{'/'.join(str(len(part)) for part in sizes)}>"


@frozen(eq=False, repr=False)
class Resamples(Printable, Sequence[Split]):
    """A sequence of splits, each with `id`, `analysis()` and `assessment()`."""

    title: str
    splits: tuple[Split, ...]

    @classmethod
    def numbered(cls, title: str, prefix: str, splits: Iterable[Split]) -> "Resamples":
        made = list(splits)
        if not made:
            raise DataError(f"The data has too few rows for any split of {title.lower()}.", "Make the windows shorter.")
        return cls(title, tuple(evolve(s, id=name) for s, name in zip(made, numbered(prefix, len(made)), strict=True)))

    @property
    def is_bootstrap(self) -> bool:
        return self.title.lower().endswith("bootstrap sampling")

    def with_apparent(self) -> "Resamples":
        """With a last split that fits to, and assesses on, all the rows."""
        first, rows = self.splits[0], range(len(self.splits[0].data))
        return evolve(self, splits=(*self.splits, Split(first.data, rows, rows, APPARENT, group=first.group)))

    def __len__(self) -> int:
        return len(self.splits)

    @overload
    def __getitem__(self, place: int) -> Split: ...

    @overload
    def __getitem__(self, place: slice) -> "Resamples": ...

    def __getitem__(self, place: int | slice) -> "Split | Resamples":
        return evolve(self, splits=self.splits[place]) if isinstance(place, slice) else self.splits[place]

    def __str__(self) -> str:
        rows = [
            [split.id, f"{len(split.analysis_rows):,}", f"{len(split.assessment_rows):,}"] for split in self.splits[:10]
        ]
        more = f"\n... and {len(self) - 10:,} more" if len(self) > 10 else ""
        return f"{self.title}\n{text_table(['id', 'analysis', 'assessment'], rows)}{more}"


def check_size(n_splits: int, rows_each: int) -> None:
    if n_splits > MAX_SPLITS or n_splits * rows_each > MAX_ROW_NUMBERS:
        raise ArgumentError(
            f"{n_splits:,} splits of {rows_each:,} rows are past the limit of {MAX_SPLITS:,} splits or "
            f"{MAX_ROW_NUMBERS:,} row numbers.",
            "Ask for fewer.",
        )
