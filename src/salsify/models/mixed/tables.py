"""broom.mixed's tables."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.data.frames import frame_of
from salsify.inference.wald import critical_value, exponentiated, wald_columns
from salsify.mixed.solution import spread_of
from salsify.models.mixed.parts import FittedTerm, MixedParts

EFFECTS = ("fixed", "ran_pars", "ran_vals", "ran_coefs")
_LABELS = ("effect", "group", "level", "term")
_NUMBERS = ("estimate", "std.error", "statistic", "df", "p.value", "conf.low", "conf.high")

Columns: TypeAlias = dict[str, Sequence[str] | Floats]
Bounds: TypeAlias = Callable[[str], Floats]
"""From "fixed" or "ran_pars" to the lower and the upper bound of each of its rows."""


def chosen_effects(effects: object) -> list[str]:
    names = ["fixed", "ran_pars"] if effects is None else [effects] if isinstance(effects, str) else effects
    if not isinstance(names, list | tuple) or not names:
        raise refuse("effects", effects, 'a name such as "fixed", or a list of names')
    for name in names:
        check_choice("effects", name, EFFECTS)
    return [name for name in EFFECTS if name in names]


def tidy_table(
    fit: MixedParts, effects: Sequence[str], level: float | None, exponentiate: bool, profile: Bounds | None
) -> pd.DataFrame:
    if exponentiate and "fixed" not in effects:
        raise ArgumentError("`exponentiate` is for the fixed effects.", 'Add "fixed" to `effects`, or leave it out.')
    makers = {"fixed": _fixed, "ran_pars": _parameters, "ran_vals": _modes, "ran_coefs": _by_level}
    parts = {name: makers[name](fit, level) for name in effects}
    for name, part in parts.items():
        part["effect"] = [name] * len(part["term"])
        if level is not None and profile is not None and name in ("fixed", "ran_pars"):
            part["conf.low"], part["conf.high"] = profile(name)
    if exponentiate:
        numbers = exponentiated({name: np.asarray(parts["fixed"][name]) for name in _NUMBERS if name in parts["fixed"]})
        # Unlike broom, broom.mixed puts the errors on the scale of the ratios.
        parts["fixed"] |= numbers | {"std.error": numbers["std.error"] * numbers["estimate"]}
    present = {name for part in parts.values() for name in part} | ({"conf.low", "conf.high"} if level else set())
    table: dict[str, object] = {}
    for name in filter(present.__contains__, _LABELS + _NUMBERS):
        pieces = [part.get(name, [math.nan] * len(part["term"])) for part in parts.values()]
        table[name] = [each for piece in pieces for each in piece] if name in _LABELS else np.concatenate(pieces)
    return frame_of(table)


def _fixed(fit: MixedParts, level: float | None) -> Columns:
    coefficients = fit.fixed_effects
    errors, df = np.full((2, len(fit.terms)), np.nan)
    errors[coefficients.kept] = fit.covariance.std_errors()
    df[coefficients.kept] = coefficients.df_of(np.eye(len(fit.terms))[coefficients.kept])
    tests = wald_columns(coefficients.values, errors, df, level)
    return {"term": fit.terms, **tests, **({} if fit.df is None else {"df": df})}


def _parameters(fit: MixedParts, level: float | None) -> Columns:
    rows = [
        (term.label, name, spread_of(term.effects.covariance, i, j))
        for term in fit.random
        for name, i, j in term.parameters()
    ]
    if fit.has_residual_term:
        rows.append(("Residual", "sd__Observation", fit.statistics.sigma))
    groups, names, values = zip(*rows, strict=True)
    return {"group": groups, "term": names, "estimate": np.array(values)}


def _modes(fit: MixedParts, level: float | None) -> Columns:
    terms = [term for terms in _by_group(fit) for term in terms]
    modes = np.concatenate([term.effects.modes.ravel() for term in terms])
    errors = np.concatenate([term.effects.errors.ravel() for term in terms])
    table = _labels([(term, term.names) for term in terms]) | {"estimate": modes, "std.error": errors}
    if level is not None:
        margins = critical_value(level) * errors
        table |= {"conf.low": modes - margins, "conf.high": modes + margins}
    return table


def _by_level(fit: MixedParts, level: float | None) -> Columns:
    """Each level's fixed effects plus its own. As in lme4's `coef`, a column with no fixed effect comes first."""
    groups = _by_group(fit)
    only_random = {name: 0.0 for terms in groups for term in terms for name in term.names if name not in fit.terms}
    fixed = only_random | dict(zip(fit.terms, fit.coefficients[0], strict=True))
    values: list[Floats] = []
    for terms in groups:
        totals = {name: np.full(len(terms[0].grouping), value) for name, value in fixed.items()}
        for term in terms:
            for name, modes in zip(term.names, np.nan_to_num(term.effects.modes), strict=True):
                totals[name] += modes
        values += totals.values()
    return _labels([(terms[0], tuple(fixed)) for terms in groups]) | {"estimate": np.concatenate(values)}


def _by_group(fit: MixedParts) -> list[list[FittedTerm]]:
    names = dict.fromkeys(term.group for term in fit.random)
    return [[term for term in fit.random if term.group == name] for name in names]


def _labels(terms: Sequence[tuple[FittedTerm, Sequence[str]]]) -> Columns:
    """A row for each level of each term's group, for each of some columns in turn."""
    groups, levels, names = list[str](), list[str](), list[str]()
    for term, columns in terms:
        own = term.grouping.labels()
        groups += [term.group] * (len(own) * len(columns))
        levels += own * len(columns)
        names += [name for name in columns for _ in own]
    return {"group": groups, "level": levels, "term": names}


def glance_table(fit: MixedParts) -> pd.DataFrame:
    statistics = fit.statistics
    row = {"nobs": statistics.n_rows, "sigma": statistics.sigma, **statistics.criteria}
    deviance = -2 * statistics.log_likelihood if fit.problem.is_least_squares else statistics.deviance
    row["REMLcrit" if fit.reml else "deviance"] = deviance
    row["df.residual"] = statistics.n_rows - statistics.n_parameters
    return frame_of({name: np.array([value]) for name, value in row.items()})
