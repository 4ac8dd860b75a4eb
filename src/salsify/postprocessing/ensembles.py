"""New rows as each of several fits reads them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import field, frozen

from salsify.adjustments.columns import stacked
from salsify.core.arrays import Floats
from salsify.data.frames import Frame, as_pandas
from salsify.models.fits.predictor import Predictor
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Request


@frozen(eq=False, slots=False)
class EnsembleRows(NewRows):
    """They are the first fit's rows, and hold those of each fit. `n_rows` counts those of the user's frame."""

    each: tuple[NewRows, ...] = field(kw_only=True)
    n_rows: int = field(kw_only=True)

    @classmethod
    def read(cls, fits: Sequence[Predictor], new_data: Frame, *, with_outcome: bool) -> Self:
        data = as_pandas(new_data, argument="new_data")
        first = fits[0].read_rows(data, with_outcome=with_outcome)
        each = (first, *(fit.read_rows(data, with_outcome=False) for fit in fits[1:]))
        return cls(
            first.data, first.labels, first.encoder, first.case_weights, first.places, each=each, n_rows=len(data)
        )

    def predicted_by(self, fits: Sequence[Predictor], type: str) -> list[Floats]:
        """For each fit, a row for each column of its prediction. It is missing where the fit's recipe drops a row."""
        results = []
        for fit, rows in zip(fits, self.each, strict=True):
            values = stacked(fit.predict_rows(rows, Request(type)))
            spread = np.full((len(values), self.n_rows), np.nan)
            spread[:, slice(None) if rows.places is None else rows.places] = values
            results.append(spread if self.places is None else spread[:, self.places])
        return results
