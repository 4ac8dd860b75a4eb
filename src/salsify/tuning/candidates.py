"""A workflow's tuning parameters, and the candidates to try for them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from salsify.core.arguments import check_count, refuse
from salsify.core.errors import ArgumentError, did_you_mean, listing
from salsify.data.frames import Frame, as_pandas
from salsify.data.labels import numbered
from salsify.hyperparameters.grids import check_candidates, distinct, grid_space_filling
from salsify.hyperparameters.parameters import ParameterSet, parameter_set
from salsify.hyperparameters.tunable import Tunable
from salsify.resampling.splits import Resamples
from salsify.tuning.tasks import Task
from salsify.workflows.workflow import Workflow

Grid: TypeAlias = int | Frame


def _ids_of(part: object) -> list[str]:
    return list(part.extract_parameter_set_dials()) if isinstance(part, Tunable) else []


def ranges_of(flow: Workflow, param_info: ParameterSet | None) -> ParameterSet:
    own = flow.extract_parameter_set_dials()
    return own if param_info is None else own.update(**{id: p for id, p in parameter_set(param_info).items() if p})


def finalized(ranges: ParameterSet, flow: Workflow, resamples: Resamples) -> ParameterSet:
    """Ranges that depend on the number of predictors get it from the first analysis set."""
    is_unknown = any(each is not None and each.values is None and each.range[1] is None for each in ranges.values())
    if not is_unknown or _ids_of(flow.preprocessor):
        return ranges
    training = flow.preprocess(as_pandas(resamples[0].analysis()))[0]
    return ranges.finalize(pd.DataFrame(columns=range(len(training.terms.terms))))


def candidates_of(grid: Grid, ranges: ParameterSet, flow: Workflow, resamples: Resamples) -> pd.DataFrame:
    """The distinct candidates in tune's order, by the recipe's, the model's and the tailor's values, with `.config`."""
    if not ranges:
        table = pd.DataFrame(index=[0])
    elif isinstance(grid, int | np.integer):
        check_count("grid", grid)
        table = grid_space_filling(finalized(ranges, flow, resamples), size=int(grid))
    else:
        table = _given(grid, list(ranges))
    parts = {"pre": flow.preprocessor, "mod": flow.spec, "post": flow.tailor}
    ranks, names = zip(*(_settings(table, _ids_of(part), prefix) for prefix, part in parts.items()), strict=True)
    configs = ["_".join(each) for each in zip(*names, strict=True)]
    return table.assign(**{".config": configs}).iloc[np.lexsort(ranks[::-1])].reset_index(drop=True)


def _given(grid: Frame, ids: list[str]) -> pd.DataFrame:
    if isinstance(grid, Mapping):
        raise refuse("grid", grid, "a number or a frame", "Make a frame with a row for each candidate.")
    table = as_pandas(grid, argument="grid").drop(columns=".config", errors="ignore")
    for name in table.columns.difference(ids):
        fix = did_you_mean(name, ids) or f"Those marked are {listing(ids)}."
        raise ArgumentError(f"The grid has a column {name!r}, which is not marked with tune().", fix)
    if lacking := [id for id in ids if id not in table.columns]:
        raise ArgumentError(f"The grid has no column for {listing(lacking)}.", "Add it, or give the argument a value.")
    if not len(table) or table.isna().any(axis=None):
        raise ArgumentError("The grid has no rows, or has missing values.")
    check_candidates(len(table))
    return distinct(table[ids])


def _settings(table: pd.DataFrame, ids: Sequence[str], prefix: str) -> tuple[np.ndarray, list[str]]:
    """Each row's rank among the distinct settings of some parameters, and its name."""
    if not ids:
        return np.zeros(len(table)), [f"{prefix}0"] * len(table)
    keys = [table[id] if table[id].dtype.kind in "biuf" else table[id].map(repr) for id in ids]
    ranks = table.groupby(keys).ngroup().to_numpy()
    return ranks, np.array(numbered(prefix, ranks.max() + 1))[ranks].tolist()


def values_of(row: Mapping[Any, Any]) -> dict[str, Any]:
    """A candidate as arguments. A frame can turn 3 into 3.0, which a count would refuse."""
    plain = {str(id): value.item() if isinstance(value, np.generic) else value for id, value in row.items()}
    return {id: int(v) if isinstance(v, float) and v.is_integer() and abs(v) < 2**53 else v for id, v in plain.items()}


def tasks_of(candidates: pd.DataFrame, flow: Workflow, resamples: Resamples, splits: Iterable[int]) -> list[Task]:
    """A task for each split and each setting of the recipe. Candidates are numbered by their index."""
    settings: dict[str, dict[int, dict[str, Any]]] = {}
    ids = _ids_of(flow.preprocessor)
    for number, row in zip(candidates.index, candidates.to_dict("records"), strict=True):
        settings.setdefault(repr([row[id] for id in ids]), {})[number] = values_of(row)
    return [Task(split, resamples[split], shared) for split in splits for shared in settings.values()]


def final_values(parameters: Frame | Mapping[str, Any], ids: ParameterSet) -> dict[str, Any]:
    if not isinstance(parameters, Mapping | pd.Series):
        table = as_pandas(parameters, argument="parameters")
        if len(table) != 1:
            raise ArgumentError(f"`parameters` must have one row, and has {len(table)}.", "Use select_best().")
        parameters = table.to_dict("records")[0]
    values = values_of(dict(parameters))
    if ids and values.keys().isdisjoint(ids):
        fix = did_you_mean(next(iter(values), ""), ids)
        raise ArgumentError(f"`parameters` has no value for {listing(ids, last='or')}, which is what is marked.", fix)
    return values
