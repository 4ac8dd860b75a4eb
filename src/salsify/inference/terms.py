"""Wald tests of a formula's terms, of types 2 and 3, and their variance inflation, as in R's car package."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import refuse
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import ArgumentError, DataError, did_you_mean, listing
from salsify.data.frames import frame_of
from salsify.formula.assembly import Part, Term, column_names
from salsify.formula.encoder import Encoder
from salsify.formula.nodes import Name
from salsify.formula.parser import Sides, parse_expression, parse_formula
from salsify.formula.terms import expand
from salsify.inference.coefficients import Coefficients, JointTest
from salsify.optimization.factorization import require_square

TYPE_3_FIX = "Use type=2, pool the levels of empty cells, or drop a term."

TermScope: TypeAlias = str | Sequence[str] | None


@frozen(eq=False)
class ModelTerm:
    """A term of the formula, with its columns of the model matrix."""

    label: str
    parts: Term
    columns: Ints

    @cached_property
    def variables(self) -> set[int]:
        return {part.variable for part in self.parts}

    @cached_property
    def numeric(self) -> set[int]:
        """Those of its variables that are not factors."""
        return {part.variable for part in self.parts if part.coding is None}

    def is_inside(self, other: "ModelTerm") -> bool:
        """Whether the other term is an interaction of this one with something more."""
        return self.variables < other.variables


def model_terms(encoder: Encoder) -> list[ModelTerm]:
    """Each term but the intercept, in the formula's order."""
    terms, start = [], int(encoder.terms.intercept)
    for variables, parts in zip(encoder.terms.terms, encoder.parts, strict=True):
        width = len(column_names(parts))
        terms.append(ModelTerm(encoder.terms.label(variables), parts, np.arange(start, start + width)))
        start += width
    return terms


def terms_to_drop(encoder: Encoder, scope: TermScope) -> list[ModelTerm]:
    """The terms that `drop1` tests: those of a formula or a list, or with no scope all that no interaction holds."""
    terms = model_terms(encoder)
    if scope is None:
        crossed = [term for term in terms if len(term.parts) > 1]
        return [term for term in terms if not any(term.is_inside(other) for other in crossed)]
    labels = [scope] if isinstance(scope, str) else scope
    if not (isinstance(labels, list | tuple) and all(isinstance(label, str) for label in labels)):
        raise refuse("scope", scope, 'a formula such as "~ a + b", or a list of terms')
    known = {frozenset(encoder.terms.variables[place].text for place in term.variables): term for term in terms}
    chosen = []
    for label in labels:
        right = parse_formula(label).right if "~" in label else parse_expression(label)
        if right == Name("."):
            return terms
        asked = expand(Sides(None, right), ())
        for term in asked.terms:
            if (key := frozenset(asked.variables[place].text for place in term)) not in known:
                names = [own.label for own in terms]
                fix = did_you_mean(asked.label(term), names) or f"Its terms are {listing(names, quote=False, most=12)}."
                raise ArgumentError(f"`scope` has {asked.label(term)}, which is not a term of the model.", fix)
            chosen.append(known[key])
    return list(dict.fromkeys(chosen))


def wald_anova(coefficients: Coefficients, encoder: Encoder, type: int, places: Ints | None = None) -> pd.DataFrame:
    """`term`, `statistic`, `df`, `df.residual` (infinite for chi-squared) and `p.value`, for each term.

    Args:
        coefficients: The model's coefficients.
        encoder: Its formula.
        type: 2 tests a term after all others but the interactions that hold it. 3 tests it after all others.
        places: The coefficient of each of the encoder's columns, with a row for each linear predictor that shares
            them. If None, the coefficients begin with those columns, with or without the intercept.
    """
    terms, places = model_terms(encoder), _places(coefficients, encoder, places)
    if type == 3:
        refuse_aliased("A type 3 test", coefficients.names, coefficients.kept, TYPE_3_FIX)
        hypotheses = (
            _in_every_predictor(type_3_hypothesis(term, terms, encoder), places, coefficients) for term in terms
        )
    else:
        hypotheses = (_type_2_hypothesis(term, terms, places, coefficients) for term in terms)
    return _table_of_tests(terms, [coefficients.joint_test(rows) for rows in hypotheses])


def wald_of_each(coefficients: Coefficients, terms: Sequence[ModelTerm]) -> pd.DataFrame:
    """The same table, of the tests that each term's own coefficients are zero."""
    return _table_of_tests(terms, [coefficients.test_of_zero(term.columns) for term in terms])


def _table_of_tests(terms: Sequence[ModelTerm], tests: Sequence[JointTest]) -> pd.DataFrame:
    numbers = np.array(tests, dtype=float).reshape(-1, 4).T
    columns = dict(zip(("statistic", "df", "df.residual", "p.value"), numbers, strict=True))
    return frame_of({"term": [term.label for term in terms]} | columns)


def refuse_aliased(what: str, names: Sequence[str], kept: Mask, fix: str) -> None:
    if aliased := [name for name, is_kept in zip(names, kept, strict=True) if not is_kept]:
        raise DataError(
            f"{what} needs every coefficient, and the fit has aliased {listing(aliased, quote=False)}.", fix
        )


def _places(coefficients: Coefficients, encoder: Encoder, places: Ints | None) -> Ints:
    require_square(len(coefficients.names))
    if places is not None:
        return np.atleast_2d(places)
    lacks_intercept = encoder.terms.intercept and coefficients.names[:1] != ("(Intercept)",)
    return np.arange(len(encoder.names))[None] - lacks_intercept


def _in_every_predictor(hypothesis: Floats, places: Ints, coefficients: Coefficients) -> Floats:
    """A hypothesis on the encoder's columns, as one on the coefficients of every linear predictor."""
    rows = np.zeros((len(places), len(hypothesis), len(coefficients.names)))
    used = hypothesis.any(axis=0)
    for own, place in zip(rows, places, strict=True):
        own[:, place[used]] = hypothesis[:, used]
    return rows.reshape(-1, len(coefficients.names))


def _unit_rows(terms: list[ModelTerm], places: Ints, coefficients: Coefficients) -> Floats:
    """A row for each of the terms' coefficients that is not aliased."""
    chosen = np.array([place for term in terms for place in places[:, term.columns].ravel()], dtype=np.intp)
    chosen = chosen[coefficients.kept[chosen]]
    return np.asarray(chosen[:, None] == np.arange(len(coefficients.names)), dtype=float)


def _type_2_hypothesis(term: ModelTerm, terms: list[ModelTerm], places: Ints, coefficients: Coefficients) -> Floats:
    """The term's coefficients, less their regression on those of the interactions that hold it."""
    own = _unit_rows([term], places, coefficients)
    outer = _unit_rows([other for other in terms if term.is_inside(other)], places, coefficients)
    covariance = coefficients.covariance_of(np.concatenate([outer, own]))
    if not len(outer) or not np.isfinite(covariance).all():
        return own
    errors = np.sqrt(np.abs(covariance.diagonal()[: len(outer), None]))
    scaled = covariance[: len(outer)] / errors
    slopes = np.linalg.lstsq(scaled[:, : len(outer)] / errors.T, scaled[:, len(outer) :], rcond=None)[0] / errors
    return np.asarray(own - slopes.T @ outer)


def type_3_hypothesis(term: ModelTerm, terms: list[ModelTerm], encoder: Encoder) -> Floats:
    """Combinations of the encoder's columns that are zero when the term's coefficients under sum contrasts are.

    A factor's columns are their mean over the levels plus a centred part. So a term splits into components, one for
    each choice of factors to keep centred. Under sum contrasts each component belongs to one term, and the hypothesis
    is that this term's components, summed over the whole model, are zero. Its rows are the identity on the term itself.
    """
    hypothesis = np.zeros((len(term.columns), len(encoder.names)))
    hypothesis[:, term.columns] = np.eye(len(term.columns))
    if outer := contributors(term, terms, encoder):
        inverse = np.linalg.pinv(np.concatenate([_share(term, c, encoder) for c in _components(term, encoder)]))
        for other in outer:
            shares = [_share(other, centred, encoder) for centred in _components(term, encoder)]
            hypothesis[:, other.columns] = inverse @ np.concatenate(shares)
    return hypothesis


def contributors(term: ModelTerm, terms: list[ModelTerm], encoder: Encoder) -> list[ModelTerm]:
    """The other terms that add to this one's components, and so to its type 3 hypothesis."""
    alike = [other for other in terms if other is not term and other.numeric == term.numeric]
    return [other for other in alike if any(centred <= other.variables for centred in _components(term, encoder))]


def _components(term: ModelTerm, encoder: Encoder) -> Iterator[set[int]]:
    """The sets of centred factors that belong to a term. A factor with a column for every level brings its mean too."""
    factors = [part for part in term.parts if part.coding is not None]
    choices = [(True, False) if len(p.labels) == len(encoder.levels[p.variable]) else (True,) for p in factors]
    for chosen in product(*choices):
        yield {part.variable for part, is_centred in zip(factors, chosen, strict=True) if is_centred}


def _share(term: ModelTerm, centred: set[int], encoder: Encoder) -> Floats:
    """What each of a term's columns adds to one component, which has a row for each of its cells."""
    blocks = []
    for part in term.parts:
        if part.coding is None:
            blocks.append(np.eye(len(part.labels)))
        else:
            columns = level_columns(part, len(encoder.levels[part.variable]))
            mean = columns.mean(axis=0, keepdims=True)
            blocks.append(columns - mean if part.variable in centred else mean)
    share: Floats = np.ones((1, 1))
    for block in blocks:
        share = np.asarray(np.kron(block, share), dtype=float)
    if centred <= term.variables:
        return share
    n_cells = math.prod(len(encoder.levels[variable]) for variable in centred - term.variables)
    return np.zeros((n_cells * len(share), share.shape[1]))


def level_columns(part: Part, n_levels: int) -> Floats:
    """A factor's columns, with a row for each level."""
    assert part.coding is not None
    if part.coding.matrix is not None:
        return part.coding.matrix
    return np.eye(n_levels) if part.coding.base is None else np.delete(np.eye(n_levels), part.coding.base, axis=1)


def variance_inflation(coefficients: Coefficients, encoder: Encoder, places: Ints | None = None) -> pd.DataFrame:
    """Fox and Monette's `det(R₁₁) det(R₂₂) / det(R)`, for the correlations R of the coefficients but the intercept."""
    terms, places = model_terms(encoder), _places(coefficients, encoder, places)
    if len(terms) < 2:
        raise DataError("vif() needs at least two terms, since it measures how far each depends on the others.")
    refuse_aliased(
        "vif()", coefficients.names, coefficients.kept, "Their inflation is infinite. Drop them from the formula."
    )
    covariance = coefficients.covariance_of(_unit_rows(terms, places, coefficients))
    errors = np.sqrt(covariance.diagonal())
    correlations = covariance / np.outer(errors, errors)
    inverse, df = np.linalg.inv(correlations), np.array([len(places) * len(term.columns) for term in terms])
    # det(R₂₂) / det(R) is the determinant of the term's block of the inverse.
    blocks = [slice(end - size, end) for end, size in zip(df.cumsum(), df, strict=True)]
    with np.errstate(all="ignore"):
        logs = np.array([sum(np.linalg.slogdet(m[own, own])[1] for m in (correlations, inverse)) for own in blocks])
        table = {"gvif": np.exp(logs), "df": df, "adjusted": np.exp(logs / (2 * df))}
    return frame_of({"term": [term.label for term in terms]} | table)
