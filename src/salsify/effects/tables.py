"""From quantities to estimate, for each row or averaged, to a table with their uncertainty."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice, check_level, is_number, refuse
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import ArgumentError, ColumnError, DataError, MissingRowsWarning, counted, warn
from salsify.core.quiet import quietly
from salsify.data.columns import kind_of
from salsify.data.factors import Factor
from salsify.data.frames import Frame, frame_of, missing_column_fix, require_rows
from salsify.data.weights import read_weights
from salsify.effects.averages import Averager, EffectRows, check_gradient_size, chunks, grouped, with_column
from salsify.effects.estimates import Averaging, Estimates
from salsify.effects.grids import beside, check_grid_size, listed_names
from salsify.effects.hypothesis import apply_hypothesis
from salsify.effects.model import Scale
from salsify.effects.view import FittedView, Predict, warning_once
from salsify.inference.wald import wald_columns

MAX_AVERAGED_ROWS = 200_000_000
MAX_TABLE_ROWS = 50_000_000
# Each of these is some minutes of work: rows to predict, and entries of the rows' gradients.
MAX_PREDICTIONS = 2_000_000_000
MAX_DERIVATIVES = 20_000_000_000


@frozen(eq=False)
class EffectOptions:
    """The arguments that predictions, comparisons and slopes share. `averaged` is set by the `avg_` verbs."""

    new_data: Frame
    by: str | Sequence[str] | None
    type: str | None
    hypothesis: str | Sequence[str] | float | None
    wts: str | None
    transform: str | Callable[[Floats], Floats] | None
    conf_level: float
    averaged: bool = False

    def __attrs_post_init__(self) -> None:
        check_level("conf_level", self.conf_level)
        if not (self.transform in (None, "exp") or callable(self.transform)):
            raise refuse("transform", self.transform, '"exp" or a function')
        if not isinstance(self.wts, str | None):
            raise refuse("wts", self.wts, "the name of a column")
        if self.wts is not None and not self.is_average:
            raise refuse("wts", self.wts, "left out unless rows are averaged", "Use the avg_ verb, or add `by`.")

    @property
    def is_average(self) -> bool:
        return self.averaged or bool(listed_names("by", self.by))

    @property
    def compares_rows(self) -> bool:
        return self.hypothesis is not None and not is_number(self.hypothesis)


class Quantities(NamedTuple):
    """What to estimate for each row or average: a `term` and `contrast` for each, and their estimates in turn."""

    labels: pd.DataFrame
    estimate: Callable[[Averager], Iterator[Estimates]]
    sorts_by_contrast: bool = False


def scale_of(view: FittedView, type: str | None) -> Scale | None:
    if view.linear is None:
        return None
    scales = view.linear.scales
    if type is None or (type in ("response", "numeric", "prob") and type not in scales):
        return next(iter(scales.values()))
    check_choice("type", type, scales)
    return scales[type]


def effects_table(
    view: FittedView, rows: EffectRows, quantities: Quantities, options: EffectOptions, predict: Predict | None = None
) -> pd.DataFrame:
    scale = scale_of(view, options.type)
    if scale is not None and scale.caveat:
        warn(scale.caveat)
    if predict is None:
        predict = view.predict(options.type) if scale is None else view.predicting(scale)
    with warning_once():
        with quietly():
            sample = predict(rows.table(slice(0, 1)))
        n_draws, n_groups, _ = sample.values.shape
        width = n_draws if view.linear is None else len(view.linear.coefficients.values)
        groups = pd.DataFrame({"group": sample.groups}) if sample.groups else pd.DataFrame(index=[0])
        table = _EffectsTable(view, predict, quantities, options, groups, width * n_groups)
        return table.of_averages(rows) if options.is_average else table.of_each_row(rows)


@frozen(eq=False)
class _EffectsTable:
    """One table. Its estimates are made by quantity, then group, then row or average."""

    view: FittedView
    predict: Predict
    quantities: Quantities
    options: EffectOptions
    groups: pd.DataFrame
    width: int

    def of_averages(self, rows: EffectRows) -> pd.DataFrame:
        options, by = self.options, listed_names("by", self.options.by)
        require_rows(rows.frame)
        sizes = {"the data": len(rows.frame)} | ({} if rows.grid is None else {"`variables`": len(rows.grid)})
        check_grid_size(sizes, "Give fewer values, or a sample of the rows as new_data.", MAX_AVERAGED_ROWS)
        sizes["the contrasts"] = len(self.quantities.labels)
        check_grid_size(sizes, "Name fewer `variables`, or give a sample of the rows as new_data.", MAX_PREDICTIONS)
        first = rows.take(slice(0, 1))
        for argument, name in (*(("by", name) for name in by), ("wts", options.wts)):
            if name is not None and name not in first.columns:
                found = f"`{argument}` names {name!r}, which is not a column of the rows."
                raise ColumnError(found, missing_column_fix(name, first))
        if options.new_data is not None or options.wts is not None:
            rows = self._complete(rows)
        codes, keys = grouped(rows.take(slice(None), by))
        check_gradient_size(len(keys) * len(self.quantities.labels), self.width, "Average in fewer groups.")
        weights = read_weights(rows.frame, options.wts, caller="wts")
        weights = None if weights is None else np.resize(weights, len(rows))
        averager = Averager(self.predict, self._encoded(rows), Averaging.of(codes, weights, len(keys)), self._row_width)
        order, quantity, group, key = self._places(len(keys))
        labels = self._labels(quantity, group, keys.take(key))
        estimates = Estimates.joined(list(self.quantities.estimate(averager))).take(order)
        return self._finished(labels, estimates, expects_missing=False)

    def of_each_row(self, rows: EffectRows) -> pd.DataFrame:
        n_quantities, encoded = len(self.quantities.labels), self._encoded(rows)
        sizes = {"the data": len(rows), "the contrasts": n_quantities, "the outcome": len(self.groups)}
        check_grid_size(sizes, "Use the avg_ verb, or fewer rows or variables.", MAX_TABLE_ROWS)
        if (count := len(rows) * n_quantities * self.width) > MAX_DERIVATIVES:
            raise ArgumentError(
                f"The rows' intervals take {count:,} numbers to work out, past the limit of {MAX_DERIVATIVES:,}.",
                'Use the avg_ verb, fewer rows, or predict(type="conf_int").',
            )
        if self._has_terms and self.options.new_data is not None:
            # Slopes are taken quietly, so the rows as they are give the warnings.
            self._is_complete(encoded)

        def estimates_of(run: slice) -> Iterator[Estimates]:
            frame = encoded.take(run)
            return self.quantities.estimate(
                Averager(self.predict, EffectRows(frame), Averaging.each_row(len(frame)), self.width)
            )

        order, quantity, group, row = self._places(len(rows))
        labels = self._labels(quantity, group, pd.DataFrame(index=row))
        labels.insert(0, "rowid", row + 1)
        if rows.grid is not None:
            labels.insert(1, "rowidcf", row % max(len(rows.frame), 1) + 1)
        if self.options.compares_rows:
            check_gradient_size(len(rows) * n_quantities, self.width, "Use the avg_ verb, or fewer rows.")
            return self._finished(
                labels, Estimates.joined(list(estimates_of(slice(None)))).take(order), expects_missing=True
            )
        # Only a run's gradients are held at once. Its columns are quantities by groups by rows.
        runs = [list(map(self._columns, estimates_of(run))) for run in chunks(len(rows), self.width)]
        n_lines = n_quantities * len(self.groups)
        columns = {
            name: np.hstack([np.reshape([each[name] for each in run], (n_lines, -1)) for run in runs]).ravel()[order]
            for name in runs[0][0]
        }
        table = labels.assign(**columns)
        return pd.concat([table, beside(dict.fromkeys(table.columns), rows.take(slice(None)).take(row))], axis=1)

    @property
    def _has_terms(self) -> bool:
        return "term" in self.quantities.labels.columns

    @property
    def _row_width(self) -> int:
        """The numbers that a row makes on its way into an average, which needs no gradient for each row."""
        of_model = self.width if self.view.linear is None else len(self.groups) ** 2
        return of_model + len(self.view.predictors)

    def _encoded(self, rows: EffectRows) -> EffectRows:
        """The rows with their text as categories, which are much quicker to encode again and again."""
        frame = rows.frame
        for name in frame.columns.intersection(list(self.view.predictors)):
            if not isinstance(frame[name].dtype, pd.CategoricalDtype) and kind_of(frame[name]) == "nominal":
                frame = with_column(frame, name, Factor.of(frame[name]).to_pandas())
        return EffectRows(frame, rows.grid)

    def _is_complete(self, rows: EffectRows) -> Mask:
        """Whether each row of the frame has a prediction."""
        runs = chunks(len(rows.frame), self._row_width)
        return np.concatenate([~np.isnan(self.predict(rows.table(run)).values).any(axis=(0, 1)) for run in runs])

    def _complete(self, rows: EffectRows) -> EffectRows:
        complete, weights = self._is_complete(rows), read_weights(rows.frame, self.options.wts, caller="wts")
        complete &= True if weights is None else ~np.isnan(weights)
        if not complete.any():
            raise DataError("No row has a prediction to average.", "Check for missing values and new levels.")
        if complete.all():
            return rows
        dropped = counted(int((~complete).sum()), "row")
        warn(
            f"The averages leave out {dropped} of {len(complete):,}, with no prediction or weight.", MissingRowsWarning
        )
        return EffectRows(rows.frame[complete], rows.grid)

    def _places(self, n_keys: int) -> tuple[Ints, Ints, Ints, Ints]:
        """R's order of the estimates, and in that order each one's quantity, group, and row or average."""
        quantity, group, key = np.indices((len(self.quantities.labels), len(self.groups), n_keys)).reshape(3, -1)
        term = pd.factorize(self.quantities.labels["term"])[0][quantity] if self._has_terms else group
        if not self.options.is_average:
            order = np.lexsort((key, quantity, group))
        elif self.quantities.sorts_by_contrast:
            order = np.lexsort((key, quantity, group, term))
        else:
            order = np.lexsort((quantity, group, key, term))
        return order, quantity[order], group[order], key[order]

    def _labels(self, quantity: Ints, group: Ints, keys: pd.DataFrame) -> pd.DataFrame:
        ours = {name: column.to_numpy()[quantity] for name, column in self.quantities.labels.items()}
        ours |= {name: column.to_numpy()[group] for name, column in self.groups.items()}
        named: dict[str, Any] = {name: ours[name] for name in ("term", "group", "contrast") if name in ours}
        taken = named | wald_columns(np.zeros(0), np.zeros(0), conf_level=0.5)
        return pd.concat([frame_of(named, pd.RangeIndex(len(keys))), beside(taken, keys)], axis=1)

    def _finished(self, labels: pd.DataFrame, estimates: Estimates, *, expects_missing: bool) -> pd.DataFrame:
        if not expects_missing and (count := int(np.isnan(estimates.values).sum())):
            warn(f"The result is missing in {counted(count, 'row')}, where a changed row has no prediction or ratio.")
        if not self.options.compares_rows:
            return labels.assign(**self._columns(estimates))
        labels, estimates, null = apply_hypothesis(self.options.hypothesis, labels, estimates)  # type: ignore[arg-type]
        return labels.assign(**self._columns(estimates, null))

    def _columns(self, estimates: Estimates, null: float = 0.0) -> dict[str, Floats]:
        options, values = self.options, estimates.values
        if self.view.linear is not None and estimates.gradient is not None:
            coefficients = self.view.linear.coefficients
            if (unknown := ~coefficients.is_estimable(estimates.gradient) & ~np.isnan(values)).any():
                warn("Some results are missing, since they depend on aliased terms that the data does not determine.")
            values = np.where(unknown, np.nan, values)
            errors = np.where(np.isnan(values), np.nan, coefficients.std_errors(estimates.gradient))
            null = options.hypothesis if is_number(options.hypothesis) else null  # type: ignore[assignment]
            columns = wald_columns(values, errors, conf_level=options.conf_level, null=null)
        elif is_number(options.hypothesis):
            raise refuse("hypothesis", options.hypothesis, "an equation or a formula, since this model has no tests")
        else:
            columns = {"estimate": values}
            if len(estimates.draws) > 1:
                tails = np.array([1 - options.conf_level, 1 + options.conf_level]) / 2
                columns["conf.low"], columns["conf.high"] = np.quantile(estimates.draws, tails, axis=0)
        return columns if options.transform is None else _transformed(columns, options.transform)


def _transformed(columns: dict[str, Floats], transform: str | Callable[[Floats], Floats]) -> dict[str, Floats]:
    """The estimates and their bounds on another scale, on which the standard errors would mislead."""
    function = np.exp if isinstance(transform, str) else transform
    kept = {name: column for name, column in columns.items() if name not in ("std.error", "statistic")}
    with np.errstate(all="ignore"):
        kept["estimate"] = np.asarray(function(kept["estimate"]), dtype=float)
        if "conf.low" in kept:
            kept["conf.low"], kept["conf.high"] = np.sort([function(kept["conf.low"]), function(kept["conf.high"])], 0)
    return kept
