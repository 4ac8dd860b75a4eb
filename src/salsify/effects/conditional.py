"""The rows that `plot_predictions` and its kin estimate at, and the titles of their plots."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_flag
from salsify.core.errors import ArgumentError
from salsify.effects.grids import by_name, data_grid, listed_names
from salsify.effects.plots import plot_effects
from salsify.effects.view import FittedView

if TYPE_CHECKING:
    from plotnine import ggplot

POINTS_ON_A_LINE = 50
MOST_CONDITIONS = 4


def draw(
    view: FittedView, estimate: Callable[..., pd.DataFrame], condition: Any, arguments: Mapping[str, Any]
) -> "ggplot | pd.DataFrame":
    """`estimate` is the verb whose table is drawn."""
    arguments = dict(arguments)
    check_flag("draw", is_drawn := arguments.pop("draw", True))
    chosen, by = by_name("condition", condition), listed_names("by", arguments.get("by"))
    names = list(chosen) or by
    if bool(chosen) == bool(by) or len(names) > MOST_CONDITIONS:
        raise ArgumentError(
            f"A plot needs from one to {MOST_CONDITIONS} columns, in either `condition` or `by`.",
            'condition="x" holds the other predictors at typical values, and by="x" averages over the rows.',
        )
    if unusable := [name for name in ("hypothesis", *(["new_data"] if chosen else [])) if name in arguments]:
        raise ArgumentError(f"This plot cannot use `{unusable[0]}`.", "Leave it out.")
    if chosen:
        first = view.column(names[0])
        if chosen[first.name] is None and not first.is_discrete:
            rows = view.training(f"The range of {first.name}", "Give `condition` a dict that lists its values.").frame
            values = first.to_numbers(rows[first.name])
            points = np.linspace(np.nanmin(values), np.nanmax(values), POINTS_ON_A_LINE)
            chosen[first.name] = [first.from_number(point) for point in points]
        arguments["new_data"] = data_grid(view, chosen)
    table = estimate(**arguments)
    if not is_drawn:
        return table
    # A column with the name of one of the result's own has gained an underscore.
    shown = [f"{name}_" if f"{name}_" in table.columns and name in table.columns else name for name in names]
    is_number = table[shown[0]].dtype.kind in "fiuMm" and table[shown[0]].nunique() > 2
    is_line = is_number and names[0] not in view.inputs.factors
    comparison = str(arguments.get("comparison", "difference")).removesuffix("avg")
    null = None if "term" not in table.columns or arguments.get("transform") else float(comparison == "ratio")
    return plot_effects(table, shown, is_line, _axis_title(view, table, arguments.get("type")), null)


def _axis_title(view: FittedView, table: pd.DataFrame, type: str | None) -> str:
    about = view.predicted if type in (None, "response", "numeric", "prob") else f"{type} of {view.outcome.name}"
    if "contrast" not in table.columns:
        return about
    terms, contrasts = table["term"].unique(), table["contrast"].unique()
    if len(terms) > 1:
        return f"effect on {about}"
    return f"effect of {terms[0]}{f' ({contrasts[0]})' if len(contrasts) == 1 else ''} on {about}"
