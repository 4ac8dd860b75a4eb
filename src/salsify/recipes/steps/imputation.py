"""Steps that fill in or mark missing values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from attrs import evolve

from salsify.core.arguments import check_count, check_number
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError, counted, listing, warn
from salsify.core.quiet import quietly
from salsify.core.random import Seed, settled_seed
from salsify.data.columns import time_numbers, wrong_kind
from salsify.data.factors import MISSING, Factor
from salsify.data.labels import Level
from salsify.data.selectors import Selection
from salsify.data.table import Stored, Table
from salsify.formula.encoder import Encoder, check_finite
from salsify.models.inputs.training import TrainingData
from salsify.models.outcomes.classes import MAX_CLASSES
from salsify.models.regression.specs import linear_reg
from salsify.recipes.selectors import all_predictors
from salsify.recipes.step import StepOptions, step
from salsify.recipes.steps.levels import relevelled
from salsify.recipes.trained import Derived, Mapped, NewColumns, Replaced, report
from salsify.recipes.training import Training


def filled(x: Floats, value: float) -> Floats:
    return np.where(np.isnan(x), value, x)


def trimmed_mean(x: Floats, trim: float) -> float:
    cut = min(int(len(x) * trim), (len(x) - 1) // 2)
    return float((np.sort(x)[cut : len(x) - cut] if cut else x).mean())


def all_missing(name: str) -> DataError:
    return DataError(f"Every training value of {name!r} is missing, so there is nothing to impute from.", "Remove it.")


def _filling(training: Training, terms: Selection, summary: Callable[[Floats], float]) -> Mapped:
    learnt = {}
    for name in training.names(terms, "numeric"):
        x, counts, _ = training.tally(name)
        if not len(x):
            raise all_missing(name)
        with np.errstate(invalid="ignore"):
            learnt[name] = {"value": summary(x if counts is None else np.repeat(x, counts.astype(int)))}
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
    return _filling(training, terms, lambda x: trimmed_mean(x, trim))


def _median(x: Floats) -> float:
    """One partition, where NumPy's makes three."""
    ordered = np.partition(x, len(x) // 2)
    upper = ordered[len(x) // 2]
    return float(upper if len(x) % 2 else (ordered[: len(x) // 2].max() + upper) / 2)


@step
def step_impute_median(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Mapped:
    """Fill the missing values of the selected numeric columns with their training medians."""
    return _filling(training, terms, _median)


@step
def step_impute_mode(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Replaced:
    """Fill the missing values of the selected factors with their commonest training level, the first of any tie."""
    learnt = {}
    for name, factor in training.factors(terms).items():
        if not factor.counts().any():
            raise all_missing(name)
        mode = factor.levels[factor.counts().argmax()]
        learnt[name] = {"levels": factor.levels, "ordered": factor.ordered, "missing": mode}
    return Replaced(relevelled, learnt).showing(value="missing")


def indicator(table: Table, name: str, prefix: str) -> NewColumns:
    yield f"{prefix}_{name}", table.missing(name).astype(np.float64)


@step
def step_indicate_na(
    training: Training,
    *terms: Selection,
    prefix: str = "na_ind",
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add a column that is 1 where each selected one is missing, as `na_ind_x`."""
    return Derived.alike(indicator, training.names(terms), prefix=prefix).keeping(keep_original_cols)


def helpers_of(training: Training, terms: Selection, impute_with: Selection | None) -> dict[str, list[str]]:
    """For each column to impute, the others that it is imputed from."""
    pool = training.names(all_predictors() if impute_with is None else impute_with)
    helpers = {name: [other for other in pool if other != name] for name in training.names(terms)}
    for name in pool:
        if training.table.kind(name) == "other":
            raise wrong_kind(training.table[name], "numbers, text or dates", fix="Leave it out of impute_with.")
    for name, others in helpers.items():
        if training.table.kind(name) in ("date", "duration", "other"):
            raise wrong_kind(training.table[name], "numbers or text", fix="Leave it out of the columns to impute.")
        if not others:
            raise DataError(f"There is no other column to impute {name!r} from.", "Add one to impute_with.")
        if training.table.missing(name).all():
            raise all_missing(name)
    return helpers


def levels_of(table: Table, names: Sequence[str]) -> dict[str, tuple[Level, ...] | None]:
    return {name: table.factor(name).levels if table.kind(name) == "nominal" else None for name in names}


def _measured(table: Table, name: str) -> Floats:
    kind = table.kind(name)
    return time_numbers(table[name], kind, 1) if kind in ("date", "duration") else table.numbers(name)


def as_matrix(table: Table, levels: Mapping[str, tuple[Level, ...] | None]) -> Floats:
    """Rows by columns, with a factor as its training codes. A level that training lacked has a code after those."""
    columns = [
        _measured(table, name)
        if known is None
        else (f := table.factor(name).led_by(known)).spread(range(len(f.levels)), np.nan)
        for name, known in levels.items()
    ]
    return np.array(columns, dtype=np.float64).T


def imputed(
    table: Table, name: str, guess: Callable[..., Floats], levels: tuple[Level, ...] | None, **learnt: Any
) -> Stored:
    """The column, with `guess(rows, **learnt)` where it is missing. For a factor the guesses are codes."""
    if not len(rows := np.flatnonzero(table.missing(name))):
        return table.get(name)
    guesses = guess(table.rows(rows), **learnt)
    if left := int(np.isnan(guesses).sum()):
        warn(
            f"{name!r} stays missing in {counted(left, 'row')}, which lack what it is imputed from. Impute that first."
        )
    if levels is None:
        return _patched(table.numbers(name), rows, guesses)
    factor = table.factor(name).led_by(levels)
    return Factor(_patched(factor.codes, rows, np.nan_to_num(guesses, nan=MISSING)), factor.levels, factor.ordered)


def _patched(values: "np.ndarray[Any, Any]", rows: Ints, guesses: Floats) -> "np.ndarray[Any, Any]":
    patched = values.copy()
    patched[rows] = guesses
    return patched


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
    learnt, rows, table = {}, [], training.table
    for name, helpers in helpers_of(training, training.names(terms, "numeric"), impute_with).items():
        complete = np.flatnonzero(~np.any([table.missing(column) for column in (name, *helpers)], axis=0))
        if not len(complete):
            raise DataError(f"No training row has {name!r} and all of {listing(helpers)}.", "Use fewer in impute_with.")
        needed = evolve(table, stored={column: table.get(column) for column in (name, *helpers)}).rows(complete)
        fitted = linear_reg(engine="sklearn").train(TrainingData.of_columns(needed, name, helpers, None))
        coef = np.nan_to_num(fitted.coef().to_numpy())
        learnt[name] = {"guess": linear_guess, "levels": None, "encoder": fitted.encoder, "coef": coef}
        rows.append((name, fitted.coef().to_dict()))
    return Replaced(imputed, learnt, report(rows, "model"))


def bagged_guess(rows: Table, helpers: Mapping[str, tuple[Level, ...] | None], model: Any) -> Floats:
    return np.asarray(model.predict(as_matrix(rows, helpers)), dtype=np.float64)


@step
def step_impute_bag(
    training: Training,
    *terms: Selection,
    impute_with: Selection | None = None,
    trees: int = 25,
    seed_val: Seed = None,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Fill missing values from bagged trees on other columns, which may themselves have missing values.

    Args:
        terms: The numeric columns or factors.
        impute_with: The trees' predictors. By default, the recipe's.
        trees: The number of trees.
        seed_val: Decides the trees. It is random if not given.
    """
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    check_count("trees", trees)
    learnt, table = {}, training.table
    seed = settled_seed(seed_val)
    options = {"n_estimators": trees, "max_features": None, "random_state": seed}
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
        # As in ipred, a classification tree is grown in full, and a regression tree to rpart's limits.
        limits = {"min_samples_split": 20, "min_samples_leaf": 7, "min_impurity_decrease": 0.01 * y.var()}
        model = RandomForestRegressor(**options, **limits) if own[name] is None else RandomForestClassifier(**options)
        with quietly():
            model.fit(x, y)
        learnt[name] = {"guess": bagged_guess, "levels": own[name], "helpers": helpers, "model": model}
    return Replaced(imputed, learnt).showing(model="model")
