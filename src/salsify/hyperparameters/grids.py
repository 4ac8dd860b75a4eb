"""Grids of candidates: a column for each parameter, and a row for each candidate."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_count, check_names, refuse, verb
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed, stream_of
from salsify.hyperparameters.parameters import Parameter, ParameterSet, parameter_set

MAX_CANDIDATES = 100_000


def _known(given: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, Parameter]:
    if not (found := parameter_set(*given, **named).known()):
        raise ArgumentError("A grid needs at least one parameter.", "Give one such as penalty(), or a set of them.")
    return found


def check_candidates(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise ArgumentError(
            f"The grid has {count:,} candidates, past the limit of {MAX_CANDIDATES:,}.", "Ask for fewer."
        )


def distinct(grid: pd.DataFrame) -> pd.DataFrame:
    """Without repeated rows. Values such as lists cannot be hashed, so they are told apart by how they print."""
    return grid[~grid.map(repr).duplicated().to_numpy()].reset_index(drop=True)


@verb
def grid_regular(
    *parameters: Parameter | ParameterSet, levels: int | Sequence[int] | Mapping[str, int] = 3, **named: Parameter
) -> pd.DataFrame:
    """Every combination of evenly spaced values, with the first parameter varying fastest.

    Args:
        parameters: Parameters, or a set of them. A keyword gives one another id.
        levels: How many values each has: one number, a list in their order, or a dict by id.
    """
    known = _known(parameters, named)
    if isinstance(levels, Mapping):
        check_names(levels, known, owner="The grid")
        levels = [levels.get(id, 3) for id in known]
    counts = list(levels) if isinstance(levels, Sequence) else [levels] * len(known)
    if len(counts) != len(known):
        raise refuse("levels", levels, f"one number, or {len(known)}")
    for count in counts:
        check_count("levels", count)
        check_candidates(count)
    axes = [parameter.regular(count) for parameter, count in zip(known.values(), counts, strict=True)]
    check_candidates(math.prod(map(len, axes)))
    return pd.DataFrame([row[::-1] for row in product(*axes[::-1])], columns=list(known))


@verb
def grid_random(
    *parameters: Parameter | ParameterSet, size: int = 5, seed: Seed = None, **named: Parameter
) -> pd.DataFrame:
    """Up to `size` candidates, uniform on each parameter's scale. With a seed they are the ones that R draws."""
    check_count("size", size)
    check_candidates(size)
    stream = stream_of(seed)
    return distinct(pd.DataFrame({id: each.random(size, stream) for id, each in _known(parameters, named).items()}))


@verb
def grid_space_filling(*parameters: Parameter | ParameterSet, size: int = 5, **named: Parameter) -> pd.DataFrame:
    """Up to `size` candidates that cover the ranges evenly, from end to end. The design is the same on every call."""
    check_count("size", size)
    check_candidates(size)
    known = _known(parameters, named)
    shares = _hypercube(len(known), size)
    return distinct(
        pd.DataFrame({id: each.at(column) for (id, each), column in zip(known.items(), shares.T, strict=True)})
    )


@lru_cache(maxsize=32)
def _hypercube(n_parameters: int, size: int) -> Floats:
    """A Latin hypercube, whose points are moved apart where there are few enough for that to matter."""
    from scipy.stats import qmc

    optimization: Any = "random-cd" if n_parameters > 1 and 2 < size <= 200 else None
    cube = qmc.LatinHypercube(n_parameters, scramble=False, optimization=optimization, rng=0).random(size)
    return np.asarray(np.floor(cube * size) / (size - 1) if size > 1 else cube)[np.argsort(cube[:, 0])]
