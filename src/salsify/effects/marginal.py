"""Predictions, comparisons and slopes, for each row or averaged, as the tables of R's marginaleffects."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import pandas as pd
from attrs import evolve

from salsify.core.arguments import check_choice, refuse
from salsify.core.errors import DataError
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.effects.averages import NARROW_STEP, WIDE_STEP, Averager, EffectRows
from salsify.effects.changes import COMPARISONS, SLOPES, Change, changes_of
from salsify.effects.columns import ColumnSummary
from salsify.effects.estimates import Estimates
from salsify.effects.grids import by_name, crossed, data_grid, in_order, values_of
from salsify.effects.model import Scale
from salsify.effects.tables import EffectOptions, Quantities, effects_table, scale_of
from salsify.effects.view import FittedView


def predictions(view: FittedView, variables: Any, options: EffectOptions) -> pd.DataFrame:
    frame, chosen = _rows_asked_for(view, options.new_data), by_name("variables", variables)
    arrays = {name: in_order(values_of(view, view.column(name, frame), chosen[name])) for name in sorted(chosen)}
    if options.averaged and options.by is None:
        options = evolve(options, by=list(chosen))
    quantities = Quantities(pd.DataFrame(index=[0]), lambda averager: iter([averager.predictions()]))
    rows, scale = EffectRows(frame, crossed(arrays) if arrays else None), scale_of(view, options.type)
    is_plain = options.type is None and options.hypothesis is None and options.transform is None
    if scale is None or scale.link is None or options.is_average or not is_plain:
        return effects_table(view, rows, quantities, options)
    # An interval made on the scale of the link stays inside the range of the mean.
    on_link = evolve(options, transform=lambda eta: scale.values(eta[None])[0])
    return effects_table(view, rows, quantities, on_link, view.predicting(Scale(scale.predictors)))


def comparisons(
    view: FittedView, variables: Any, comparison: str, options: EffectOptions, slope: str | None = None
) -> pd.DataFrame:
    """With a `slope`, a number for which no change is named gets that in place of a step."""
    check_choice("comparison", comparison, [name + ending for name in COMPARISONS for ending in ("", "avg")])
    if comparison.endswith("avg"):
        comparison, options = comparison.removesuffix("avg"), evolve(options, averaged=True)
    frame = _rows_asked_for(view, options.new_data)
    chosen = by_name("variables", view.with_effects if variables is None else variables)
    labels: list[tuple[str, str]] = []
    plans: list[tuple[ColumnSummary, list[Change] | None]] = []
    for name in sorted(chosen):
        column = view.column(name, frame)
        require_column(frame, name, caller="slopes" if slope else "comparisons")
        if slope and chosen[name] is None and column.kind == "numeric" and not column.is_discrete:
            labels.append((name, SLOPES[slope]))
            plans.append((column, None))
        else:
            found = changes_of(view, column, chosen[name])
            changes = {change.label(comparison, averaged=options.is_average): change for change in found}
            labels += [(name, label) for label in sorted(changes)]
            plans.append((column, [changes[label] for label in sorted(changes)]))
    if not labels:
        raise DataError("There is no predictor to change.", "Name one in `variables`, or add one to the model.")

    def estimate(averager: Averager) -> Iterator[Estimates]:
        for column, changes in plans:
            if changes is None:
                yield averager.slopes(column, slope or "dydx", WIDE_STEP if view.linear is None else NARROW_STEP)
                continue
            under = cache(averager.predictions)
            for change in changes:
                yield under(change.high).compared(under(change.low), COMPARISONS[comparison].function)

    # R lists these by contrast and then by `by`, and all others the other way round.
    by_contrast = comparison == "ratio" or (comparison != "difference" and options.wts is not None)
    quantities = Quantities(pd.DataFrame(labels, columns=["term", "contrast"]), estimate, by_contrast)
    return effects_table(view, EffectRows(frame), quantities, options)


def _rows_asked_for(view: FittedView, new_data: Frame) -> pd.DataFrame:
    if new_data is None:
        return view.training("An effect with no `new_data`", "Pass rows as new_data, or a datagrid().").frame
    if isinstance(new_data, str):
        if new_data not in ("mean", "balanced"):
            raise refuse("new_data", new_data, 'a frame, "mean" or "balanced"', "Name a predictor as variables=.")
        return data_grid(view, {}, "mean_or_mode" if new_data == "mean" else new_data)
    return as_pandas(new_data, argument="new_data")
