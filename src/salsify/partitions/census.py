"""The pass that counts the incomplete rows, and finds the witnesses of the levels and the outcome among the rest."""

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
from salsify.partitions import witnesses
from salsify.partitions.passes import one_pass, stacked
from salsify.partitions.survey import Known


@frozen(eq=False)
class Census:
    """`missing` counts the rows where each variable is missing, and `witnesses` are new ones."""

    witnesses: pd.DataFrame
    n_rows: int = 0
    n_incomplete: int = 0
    missing: Counter[str] = field(factory=Counter)


@frozen(eq=False)
class Counting:
    """`most_classes` is how many distinct whole numbers of the outcome are worth a witness."""

    known: Known
    terms: Terms
    case_weights: str | None
    most_classes: int

    def over(self, data: Frame) -> Census:
        return one_pass(data, self._share, self._merge)

    def _share(self, own: pd.DataFrame, _: int = 0) -> Census:
        if not len(own):
            return Census(own)
        rows, start = self.known.before(own), self.known.n_rows
        weights = read_weights(rows, self.case_weights, caller="fit")
        frame = ModelFrame.evaluate(self.terms, rows, self.known.scope)
        missing = frame.missing() | ({} if weights is None else {str(self.case_weights): np.isnan(weights)})
        incomplete = any_of([np.zeros(len(rows), dtype=bool), *missing.values()])
        assert incomplete is not None
        in_use = (name for place in self.terms.in_use for name in names_in(self.terms.variables[place]))
        picks = [*witnesses.of_columns(rows, in_use), *self._pick(frame, ~incomplete, weights)]
        counts = Counter({name: int(mask[start:].sum()) for name, mask in missing.items()})
        return Census(self.known.new_among(rows, picks), len(own), int(incomplete[start:].sum()), counts)

    def _merge(self, shares: Sequence[Census]) -> Census:
        return evolve(
            self._share(stacked([share.witnesses for share in shares])),
            n_rows=sum(share.n_rows for share in shares),
            n_incomplete=sum(share.n_incomplete for share in shares),
            missing=sum((share.missing for share in shares), Counter()),
        )

    def _pick(self, frame: ModelFrame, is_complete: Mask, weights: Floats | None) -> Iterator[Ints]:
        complete, in_use = np.flatnonzero(is_complete), set(self.terms.in_use)
        yield np.append(complete[:1], 0)
        if weights is not None:
            yield from witnesses.of_gaps(weights)
        for place, value in enumerate(frame.values):
            if not is_clean(value):
                yield from witnesses.of_gaps(value)
            if place in in_use and isinstance(value, Factor):
                yield complete[witnesses.of_levels(value.codes[complete], self.terms.variables[place].text)]
            elif place in in_use and not is_clean(value):
                yield witnesses.first(np.isinf(np.atleast_2d(as_numbers(value))).any(axis=0) & is_complete)
        used = complete if weights is None else complete[weights[complete] > 0]
        outcome = frame.values[self.terms.outcome or 0]
        yield from witnesses.of_range(outcome, used)
        if isinstance(outcome, Factor):
            yield used[witnesses.distinct(outcome.codes[used])]
        elif self.most_classes and len(columns := np.atleast_2d(as_numbers(outcome))) == 1:
            whole = used[columns[0, used] == np.rint(columns[0, used])]
            yield whole[witnesses.distinct(columns[0, whole])[: self.most_classes]]
