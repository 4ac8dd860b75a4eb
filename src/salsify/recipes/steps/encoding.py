"""Steps that make numbers of a factor."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.special import logit, xlogy

from salsify.core.arrays import Floats
from salsify.core.errors import DataError, listing
from salsify.core.quiet import quietly
from salsify.data.factors import Factor
from salsify.data.frames import frame_of
from salsify.data.labels import Level, numbered
from salsify.data.selectors import Selection
from salsify.data.table import Coded, Table
from salsify.formula.functions.contrasts import MAX_POLYNOMIAL_LEVELS
from salsify.formula.library import contrast_matrix
from salsify.formula.memory import on_known_levels
from salsify.glm.stopping import STALLED
from salsify.models.regression.specs import linear_reg, logistic_reg
from salsify.recipes.names import level_columns
from salsify.recipes.selectors import all_outcomes
from salsify.recipes.step import StepOptions, step
from salsify.recipes.steps.imputation import trimmed_mean
from salsify.recipes.trained import Derived, NewColumns, Replaced, TableStep, report
from salsify.recipes.training import Training

MAX_DUMMIES = 20_000


def dummies(table: Table, name: str, levels: Sequence[Level], names: Sequence[str], polynomial: bool) -> NewColumns:
    factor, count = on_known_levels(table.factor(name), levels, name), len(levels)
    if polynomial:
        return zip(names, (Coded(factor, column) for column in contrast_matrix("poly", count).T), strict=True)
    # Each indicator is a window on one vector, so a factor's take memory in proportion to its levels.
    windows = np.lib.stride_tricks.sliding_window_view(np.eye(1, 2 * count - 1, count - 1)[0], count)[::-1]
    return zip(names, (Coded(factor, window) for window in windows[count - len(names) :]), strict=True)


def polynomial_dummies(trained: TableStep, among: Collection[str]) -> list[str]:
    """If the step is `step_dummy`, the factors whose polynomial contrasts are among these columns."""
    if not (isinstance(trained, Derived) and trained.function is dummies):
        return []
    ordered = {name: own["names"] for name, own in trained.parameters.items() if own["polynomial"]}
    return [name for name, columns in ordered.items() if any(column in among for column in columns)]


@step
def step_dummy(
    training: Training,
    *terms: Selection,
    one_hot: bool = False,
    naming: Callable[[str, str], str] | None = None,
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace each factor with an indicator of each level but the first, as `Species_versicolor`.

    An ordered factor gets polynomial contrasts, as `size_1`. A missing value, or a level that training lacked, makes
    them all missing.

    Args:
        terms: The factors.
        one_hot: Whether every level gets an indicator.
        naming: Makes a column's name of the factor's name and the level.
        keep_original_cols: Whether to keep the factor too.
    """
    learnt, rows = {}, []
    for name, factor in training.factors(terms).items():
        polynomial = factor.ordered and not one_hot
        _check_levels(name, factor, 1 if one_hot else 2, MAX_POLYNOMIAL_LEVELS if polynomial else MAX_DUMMIES)
        labels = factor.labels[0 if one_hot else 1 :]
        is_numbered = factor.ordered and naming is None
        names = numbered(f"{name}_", len(labels)) if is_numbered else level_columns(name, labels, naming)
        learnt[name] = {"levels": factor.levels, "names": names, "polynomial": polynomial}
        rows += [(name, label) for label in labels]
    return Derived(dummies, learnt, report(rows, "columns"), keep_original=keep_original_cols)


def _check_levels(name: str, factor: Factor, least: int, most: int) -> None:
    if len(factor.levels) < least:
        raise DataError(f"{name!r} has only the level {listing(factor.levels) or 'missing'}.", "Put step_zv() first.")
    if len(factor.levels) > most:
        raise DataError(
            f"{name!r} has {len(factor.levels):,} levels, past the limit of {most:,}.",
            "Pool them with step_other(), or give an identifier another role with update_role().",
        )


def encoded(table: Table, name: str, values: Mapping[Level, float], new: float, missing: float) -> Floats:
    factor = table.factor(name)
    return factor.spread((values.get(level, new) for level in factor.levels), missing).astype(np.float64, copy=False)


@step
def step_integer(training: Training, *terms: Selection, zero_based: bool = False, **_: Unpack[StepOptions]) -> Replaced:
    """Replace each value with its place among the training values, from 1. One that training lacked gets 0.

    Args:
        terms: The columns, of any type.
        zero_based: Whether to count from 0. A value that training lacked then comes after the rest.
    """
    learnt = {}
    for name in training.names(terms):
        values = {level: place + (not zero_based) for place, level in enumerate(training.factor(name).levels)}
        learnt[name] = {"values": values, "new": len(values) * zero_based, "missing": np.nan}
    return Replaced(encoded, learnt).showing(value="values")


@step
def step_lencode_glm(
    training: Training, *terms: Selection, outcome: Selection | None = None, **_: Unpack[StepOptions]
) -> Replaced:
    """Replace each level with the outcome's mean there, or the log odds of its first class. Case weights count.

    A new or missing value gets the 10% trimmed mean of the levels' values.

    Args:
        terms: The factors.
        outcome: A numeric column, or one of two classes. By default, the recipe's outcome.
    """
    return _effect_encoding(training, terms, outcome, _unpooled)


@step
def step_lencode_mixed(
    training: Training, *terms: Selection, outcome: Selection | None = None, **_: Unpack[StepOptions]
) -> Replaced:
    """`step_lencode_glm` by a mixed model, which draws the values of rare levels towards the overall one.

    Args:
        terms: The factors.
        outcome: A numeric column, or one of two classes. By default, the recipe's outcome.
    """
    return _effect_encoding(training, terms, outcome, _pooled)


def _effect_encoding(
    training: Training, terms: Selection, outcome: Selection | None, estimate: Callable[[pd.DataFrame, bool], Floats]
) -> Replaced:
    """`estimate` gets each row's `level` from 0, `y` and `weight`, and whether `y` marks a class."""
    target = training.one(all_outcomes() if outcome is None else outcome, "`outcome`")
    is_class = training.table.kind(target) != "numeric"
    y = (
        _first_class(training.table.factor(target).without_unused(), target)
        if is_class
        else training.table.numbers(target)
    )
    weights = np.ones(len(y)) if training.weights is None else training.weights
    learnt, rows = {}, []
    for name, factor in training.factors(terms).items():
        if not (is_used := (weights > 0) & ~np.isnan(y) & ~factor.missing).any():
            raise DataError(f"No row has both {name!r} and {target!r}.")
        seen = factor.rows(is_used).without_unused()
        effects = estimate(frame_of({"level": seen.codes, "y": y[is_used], "weight": weights[is_used]}), is_class)
        values, new = dict(zip(seen.levels, effects.tolist(), strict=True)), trimmed_mean(effects, 0.1)
        learnt[name] = {"values": values, "new": new, "missing": new}
        rows += [(name, level, value) for level, value in [*values.items(), ("..new", new)]]
    return Replaced(encoded, learnt, report(rows, "level", "value"))


def _unpooled(rows: pd.DataFrame, is_class: bool) -> Floats:
    totals = np.bincount(rows["level"], rows["weight"]).astype(np.float64)
    means = np.bincount(rows["level"], rows["weight"] * rows["y"]) / totals
    return _log_odds(means, totals) if is_class else means


def _pooled(rows: pd.DataFrame, is_class: bool) -> Floats:
    if not rows["level"].any():
        return _unpooled(rows, is_class)
    # A fit that finds no spread among the levels warns of it, but one value for them all is then the right encoding.
    with quietly():
        fitted = (logistic_reg() if is_class else linear_reg()).fit("y ~ 1 + (1 | level)", rows, case_weights="weight")
    effects: Floats = fitted.tidy(effects="ran_coefs")["estimate"].to_numpy()
    return effects


def _first_class(classes: Factor, name: str) -> Floats:
    if len(classes.levels) != 2:
        raise DataError(f"The outcome {name!r} must be numeric or of two classes, and has {len(classes.levels)}.")
    return classes.spread([1.0, 0.0], np.nan)


def _log_odds(shares: Floats, totals: Floats) -> Floats:
    """A level with one class has none. It gets the value at which R's glm, walking outwards, stops."""
    is_pure = (shares == 0) | (shares == 1)
    settled = -2 * float(totals @ (xlogy(shares, shares) + xlogy(1 - shares, 1 - shares)))
    eta, deviance = np.log(3), np.inf
    for _ in range(25):
        eta += 1 + np.exp(-eta)
        before, deviance = deviance, settled + 2 * totals[is_pure].sum() * np.log1p(np.exp(-eta))
        if before - deviance < STALLED * (deviance + 0.1):
            break
    return np.where(is_pure, eta * (2 * shares - 1), logit(shares))
