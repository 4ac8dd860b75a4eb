"""The pass that counts the incomplete rows, and finds complete ones to represent the levels and the outcome."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arrays import Floats, Ints, Mask
from salsify.data.factors import Factor
from salsify.data.frames import Frame
from salsify.data.weights import read_weights
from salsify.formula.model_frame import ModelFrame, any_of
from salsify.formula.nodes import names_in
from salsify.formula.terms import Terms
from salsify.formula.values import as_numbers, is_clean
from salsify.partitions import representatives
from salsify.partitions.passes import one_pass, stacked
from salsify.partitions.summary import PartitionSummary


@frozen(eq=False)
class RowCounts:
    """`missing` counts the rows where each variable is missing, and `representatives` are new ones."""

    representatives: pd.DataFrame
    n_rows: int = 0
    n_incomplete: int = 0
    missing: Counter[str] = field(factory=Counter)


@frozen(eq=False)
class RowCounter:
    """`most_classes` is how many distinct whole numbers of the outcome are worth a representative."""

    summary: PartitionSummary
    terms: Terms
    case_weights: str | None
    most_classes: int

    def over(self, data: Frame) -> RowCounts:
        return one_pass(data, self._share, self._merge)

    def _share(self, own: pd.DataFrame, _: int = 0) -> RowCounts:
        if not len(own):
            return RowCounts(own)
        rows, start = self.summary.before(own), self.summary.n_rows
        weights = read_weights(rows, self.case_weights, caller="fit")
        frame = ModelFrame.evaluate(self.terms, rows, self.summary.scope)
        missing = frame.missing() | ({} if weights is None else {str(self.case_weights): np.isnan(weights)})
        incomplete = any_of([np.zeros(len(rows), dtype=bool), *missing.values()])
        assert incomplete is not None
        in_use = (name for place in self.terms.in_use for name in names_in(self.terms.variables[place]))
        picks = [*representatives.of_columns(rows, in_use), *self._pick(frame, ~incomplete, weights)]
        counts = Counter({name: int(mask[start:].sum()) for name, mask in missing.items()})
        return RowCounts(self.summary.new_among(rows, picks), len(own), int(incomplete[start:].sum()), counts)

    def _merge(self, shares: Sequence[RowCounts]) -> RowCounts:
        return evolve(
            self._share(stacked([share.representatives for share in shares])),
            n_rows=sum(share.n_rows for share in shares),
            n_incomplete=sum(share.n_incomplete for share in shares),
            missing=sum((share.missing for share in shares), Counter()),
        )

    def _pick(self, frame: ModelFrame, is_complete: Mask, weights: Floats | None) -> Iterator[Ints]:
        complete, in_use = np.flatnonzero(is_complete), set(self.terms.in_use)
        yield np.append(complete[:1], 0)
        if weights is not None:
            yield from representatives.of_gaps(weights)
        for place, value in enumerate(frame.values):
            if not is_clean(value):
                yield from representatives.of_gaps(value)
            if place in in_use and isinstance(value, Factor):
                yield complete[representatives.of_levels(value.codes[complete], self.terms.variables[place].text)]
            elif place in in_use and not is_clean(value):
                yield representatives.first(np.isinf(np.atleast_2d(as_numbers(value))).any(axis=0) & is_complete)
        used = complete if weights is None else complete[weights[complete] > 0]
        outcome = frame.values[self.terms.outcome or 0]
        yield from representatives.of_range(outcome, used)
        if isinstance(outcome, Factor):
            yield used[representatives.distinct(outcome.codes[used])]
        elif self.most_classes and len(columns := np.atleast_2d(as_numbers(outcome))) == 1:
            whole = used[columns[0, used] == np.rint(columns[0, used])]
            yield whole[representatives.distinct(columns[0, whole])[: self.most_classes]]
