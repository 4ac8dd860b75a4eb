"""Steps that fill in or mark missing values."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_count, check_number
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError, listing
from salsify.core.random import Seed, settled_seed
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.design.design import Design
from salsify.engines.learnt import Labels, Learnt
from salsify.engines.problems import Forest
from salsify.formula.encoder import Encoder, check_finite
from salsify.models.inputs.training import TrainingData
from salsify.models.outcomes.classes import MAX_CLASSES
from salsify.models.regression.specs import linear_reg
from salsify.recipes.step import StepOptions, step, step_with
from salsify.recipes.steps.from_others import Helpers, all_missing, as_matrix, helpers_of, imputed, levels_of
from salsify.recipes.steps.levels import relevelled
from salsify.recipes.trained import Derived, Mapped, NewColumns, Replaced, report, tidy_frame
from salsify.recipes.training import Training

# As in ipred, a classification tree is grown in full, and a regression tree to these limits of rpart's.
MIN_SPLIT, MIN_BUCKET, COST_COMPLEXITY = 20, 7, 0.01


def filled(x: Floats, value: float) -> Floats:
    return np.where(np.isnan(x), value, x)


def _trimmed(count: int, trim: float) -> int:
    return min(int(count * trim), (count - 1) // 2)


def trimmed_mean(x: Floats, trim: float) -> float:
    cut = _trimmed(len(x), trim)
    return float((np.sort(x)[cut : len(x) - cut] if cut else x).mean())


def _weighted_mean(x: Floats, weights: Floats, trim: float) -> float:
    """`x` is in order. As in R, what is trimmed is a share of the rows, whatever their weights."""
    kept = slice(cut := _trimmed(len(x), trim), len(x) - cut)
    return float(np.average(x[kept], weights=weights[kept]))


def _weighted_median(x: Floats, weights: Floats) -> float:
    """The first of the ordered values that takes the total weight past half."""
    return float(x[np.searchsorted(weights.cumsum(), weights.sum() / 2, side="right")])


def _filling(
    training: Training,
    terms: Selection,
    summary: Callable[[Floats], float],
    weighted_summary: Callable[[Floats, Floats], float],
) -> Mapped:
    learnt = {}
    for name in training.names(terms, "numeric"):
        x, counts = training.tally(name)[:2] if training.frequencies is None else training.weighted(name)
        if not len(x):
            raise all_missing(name)
        with np.errstate(invalid="ignore"):
            if counts is None or training.frequencies is None:
                learnt[name] = {"value": summary(x if counts is None else np.repeat(x, counts.astype(int)))}
            else:
                learnt[name] = {"value": weighted_summary(x, counts)}
        if not np.isfinite(learnt[name]["value"]):
            check_finite(x, repr(name))
    return Mapped(filled, learnt).showing(value="value")


@step
def step_impute_mean(training: Training, *terms: Selection, trim: float = 0, **_: Unpack[StepOptions]) -> Mapped:
    """Fill missing values with the training mean.

    Args:
        terms: The numeric columns.
        trim: The share of values to leave out at each end.
    """
    check_number("trim", trim, 0, 0.5)
    return _filling(training, terms, partial(trimmed_mean, trim=trim), partial(_weighted_mean, trim=trim))


def _median(x: Floats) -> float:
    """One partition, where NumPy's makes three."""
    ordered = np.partition(x, len(x) // 2)
    upper = ordered[len(x) // 2]
    return float(upper if len(x) % 2 else (ordered[: len(x) // 2].max() + upper) / 2)


@step
def step_impute_median(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Mapped:
    """Fill the missing values of the selected numeric columns with their training medians."""
    return _filling(training, terms, _median, _weighted_median)


@step_with(uses_levels=False)
def step_impute_mode(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Replaced:
    """Fill the missing values of the selected factors with their commonest training level, the first of any tie."""
    learnt = {}
    for name, factor in training.factors(terms).items():
        if not (counts := training.level_counts(factor)).any():
            raise all_missing(name)
        mode = factor.levels[counts.argmax()]
        learnt[name] = {"levels": factor.levels, "ordered": factor.ordered, "missing": mode}
    return Replaced(relevelled, learnt).showing(value="missing")


def indicator(table: Table, name: str, prefix: str) -> NewColumns:
    yield f"{prefix}_{name}", table.missing(name).astype(np.float64)


@step_with(uses_levels=False)
def step_indicate_na(
    training: Training,
    *terms: Selection,
    prefix: str = "na_ind",
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add a column that is 1 where each selected one is missing, as `na_ind_x`."""
    return Derived.alike(indicator, training.names(terms), prefix=prefix).keeping(keep_original_cols)


def linear_guess(rows: Table, encoder: Encoder, coef: Floats) -> Floats:
    design, incomplete = encoder.encode(rows)
    guesses: Floats = design.dot(coef[None])[0]
    return guesses if incomplete is None else np.where(incomplete, np.nan, guesses)


@step
def step_impute_linear(
    training: Training, *terms: Selection, impute_with: Selection | None = None, **_: Unpack[StepOptions]
) -> Replaced:
    """Fill missing values from a linear regression on other columns.

    Args:
        terms: The numeric columns.
        impute_with: The regression's predictors. By default, the recipe's.
    """
    learnt, rows, table, weights = {}, [], training.table, training.frequency_column
    for name, helpers in helpers_of(training, training.names(terms, "numeric"), impute_with).items():
        complete = np.flatnonzero(~np.any([table.missing(column) for column in (name, *helpers)], axis=0))
        if not len(complete):
            raise DataError(f"No training row has {name!r} and all of {listing(helpers)}.", "Use fewer in impute_with.")
        columns = [name, *helpers] if weights is None else [name, *helpers, weights]
        needed = evolve(table, stored={column: table.get(column) for column in columns}).rows(complete)
        fitted = linear_reg(engine="sklearn").train(TrainingData.of_columns(needed, name, helpers, weights))
        coef = np.nan_to_num(fitted.coef().to_numpy())
        learnt[name] = {"guess": linear_guess, "levels": None, "encoder": fitted.encoder, "coef": coef}
        rows.append((name, fitted.coef().to_dict()))
    return Replaced(imputed, learnt, report(rows, "model"))


@frozen(eq=False)
class BaggedImputation(Replaced):
    def tidy(self, type: str | None = None) -> pd.DataFrame:
        """The `model` of each column is scikit-learn's forest, on the columns that it is imputed from."""
        rows = [(name, own["model"].engine_object(_labels(own))) for name, own in self.parameters.items()]
        return tidy_frame(report(rows, "model"), type)


def _labels(learnt: Mapping[str, Any]) -> Labels:
    levels = {place: own for place, own in enumerate(learnt["helpers"].values()) if own}
    return Labels(tuple(learnt["helpers"]), levels, tuple(learnt["levels"][code] for code in learnt["codes"]))


def bagged_guess(rows: Table, helpers: Helpers, model: Learnt, codes: Ints) -> Floats:
    """For a factor, `codes` has the level of each of the model's classes."""
    x = as_matrix(rows, helpers)
    values = model.predict(Design(len(x), tuple(helpers), tuple(x.T))).values
    return codes[values.reshape(len(x), -1).argmax(axis=1)].astype(np.float64) if len(codes) else values


def _bagged(x: Floats, y: Floats, names: list[str], is_class: bool, trees: int, seed: int) -> dict[str, Any]:
    from salsify.engines.sklearn.trees import grow_forest

    codes, limits = np.empty(0, dtype=np.intp), {}
    if is_class:
        codes = np.unique(y).astype(np.intp)
        y = np.searchsorted(codes, y).astype(np.float64)
    else:
        limits = {"min_samples_leaf": MIN_BUCKET, "min_impurity_decrease": COST_COMPLEXITY * float(y.var())}
    mode, min_n = ("classification", 2) if is_class else ("regression", MIN_SPLIT)
    problem = Forest(
        mode=mode,
        n_classes=len(codes),
        n_levels=(0,) * len(names),
        mtry=len(names),
        trees=trees,
        min_n=min_n,
        seed=seed,
    )
    return {
        "model": grow_forest(Design(len(x), tuple(names), tuple(x.T), outcome=y), problem, **limits),
        "codes": codes,
    }


@step
def step_impute_bag(
    training: Training,
    *terms: Selection,
    impute_with: Selection | None = None,
    trees: int = 25,
    seed_val: Seed = None,
    **_: Unpack[StepOptions],
) -> BaggedImputation:
    """Fill missing values from bagged trees on other columns, which may themselves have missing values.

    Args:
        terms: The numeric columns or factors.
        impute_with: The trees' predictors. By default, the recipe's.
        trees: The number of trees.
        seed_val: Decides the trees. It is random if not given.
    """
    check_count("trees", trees)
    learnt, table, seed = {}, training.table, settled_seed(seed_val)
    for name, names in helpers_of(training, terms, impute_with).items():
        helpers, own = levels_of(table, names), levels_of(table, [name])
        if (count := len(own[name] or ())) > MAX_CLASSES:
            raise DataError(
                f"{name!r} has {count:,} levels, past the limit of {MAX_CLASSES:,}.", "Put step_other() first."
            )
        x, y, wanted = as_matrix(table, helpers), as_matrix(table, own)[:, 0], table.missing(name)
        gaps, x, y = np.isnan(x[wanted]), x[~wanted], y[~wanted]
        if len(gaps):
            # Values go missing together. The trees learn to do without those that the rows to be filled lack.
            x[np.random.default_rng(seed).choice(gaps, len(x))] = np.nan
        if np.isinf(x).any() or np.isinf(y).any():
            raise DataError(f"{name!r} or one of {listing(names)} has infinite values.")
        forest = _bagged(x, y, names, own[name] is not None, trees, seed)
        learnt[name] = {"guess": bagged_guess, "levels": own[name], "helpers": helpers, **forest}
    return BaggedImputation(imputed, learnt)
