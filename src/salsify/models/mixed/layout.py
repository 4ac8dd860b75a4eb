"""From a formula's random terms on the training rows to the design that an engine receives."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from attrs import frozen

from salsify.core.arrays import Ints
from salsify.core.errors import DataError, FormulaError, counted, listing
from salsify.core.memory import require_memory
from salsify.design.design import Design
from salsify.formula.encoder import SpecialEncoder
from salsify.formula.values import Matrix
from salsify.glm.problem import Glm
from salsify.mixed.basis import MixedBasis
from salsify.mixed.problem import MixedDesign
from salsify.mixed.structure import longest_chain
from salsify.models.inputs.training import Prepared
from salsify.models.mixed.grouping import Grouping
from salsify.models.mixed.terms import group_name, term_text

# The crossed effects are one dense matrix, whose factorisation takes minutes at this size.
MAX_CROSSED_EFFECTS = 20_000
MAX_COVARIANCE_PARAMETERS = 1_000
# How many arrays of each large shape a fit holds at once.
COPIES = 6


class TermRows(NamedTuple):
    """A random term on the training rows. `place` is among the formula's special terms."""

    place: int
    encoder: SpecialEncoder
    grouping: Grouping
    codes: Ints
    columns: Design

    @property
    def group(self) -> str:
        return group_name(self.encoder)


@frozen(eq=False)
class MixedRows:
    """The training rows with their random terms in lme4's order, and the working basis of all their columns."""

    prepared: Prepared
    terms: tuple[TermRows, ...]
    basis: MixedBasis

    @classmethod
    def of(cls, prepared: Prepared, glm: Glm) -> Self:
        terms = [_term_rows(place, prepared) for place in range(len(prepared.specials))]
        sizes = [len(term.grouping) for term in terms]
        if sizes != sorted(sizes, reverse=True):
            # Where lme4 has to sort them, it also reverses those with equally many levels.
            terms = sorted(terms, key=lambda term: len(term.grouping))[::-1]
        _check_parameters(terms)
        for term in terms:
            _check_levels(term, glm)
        basis = MixedBasis.of(prepared.design, [(term.codes, len(term.grouping), term.columns) for term in terms], glm)
        _check_design(basis.design, terms)
        return cls(prepared, tuple(terms), basis)

    def labels(self) -> list[str]:
        """Each term's name in tables. Where a group has several terms, lme4 makes them unique names of R's."""
        names = [term.group for term in self.terms]
        if len(set(names)) == len(names):
            return names
        seen, labels = Counter[str](), []
        for name in (re.sub(r"\W", ".", name) for name in names):
            labels.append(f"{name}.{seen[name]}" if seen[name] else name)
            seen[name] += 1
        return labels


def _term_rows(place: int, prepared: Prepared) -> TermRows:
    encoder, rows = prepared.encoder.specials[place], prepared.specials[place]
    for node, value in zip(encoder.variables, rows.values, strict=True):
        if isinstance(value, Matrix) and len(value.values) > 1:
            raise FormulaError(f"The group {node.text[:80]} has several columns.", "Join variables with a colon.")
    return TermRows(place, encoder, *Grouping.learn(rows.values), rows.design)


def _check_levels(term: TermRows, glm: Glm) -> None:
    name, n_levels, n_rows = term.group, len(term.grouping), len(term.codes)
    if n_levels < 2:
        raise DataError(
            f"The group {name} has only the level {listing(term.grouping.labels())} in the rows that are used, and a "
            "random effect needs at least two.",
            f"Take {term_text(term.encoder)} out of the formula, or fit to rows where {name} varies.",
        )
    has_residual = glm.distribution.has_constant_variance
    if has_residual and n_levels == n_rows:
        raise DataError(
            f"The group {name} has a level for each of the {n_rows:,} rows, so its variance cannot be told from the "
            "residual's.",
            "Group by a column that rows share.",
        )
    if (count := n_levels * term.columns.n_columns) > n_rows or (has_residual and count == n_rows):
        raise DataError(
            f"The term {term_text(term.encoder)} has {count:,} random effects for {n_rows:,} rows, which are too few "
            "to tell its variances apart.",
            f"Give it fewer slopes, as in (1 | {name}), or fit to more rows for each {name}.",
        )


def _check_parameters(terms: Sequence[TermRows]) -> None:
    widths = [term.columns.n_columns for term in terms]
    if (count := sum(width * (width + 1) // 2 for width in widths)) > MAX_COVARIANCE_PARAMETERS:
        widest = terms[widths.index(max(widths))]
        raise DataError(
            f"The random terms have {count:,} variances and correlations, past the limit of "
            f"{MAX_COVARIANCE_PARAMETERS:,}. {term_text(widest.encoder)} has {counted(max(widths), 'column')}.",
            "For a factor f with many levels, write (1 | g/f) in place of (f | g).",
        )


def _check_design(design: MixedDesign, terms: Sequence[TermRows]) -> None:
    fixed = design.fixed
    if fixed.n_columns >= fixed.n_rows:
        raise DataError(
            f"The model has as many fixed effects as rows, {fixed.n_rows:,}, which leaves nothing for the random ones.",
            "Drop some terms, or fit to more rows.",
        )
    for term, rows in zip(design.terms, terms, strict=True):
        if not term.width:
            raise DataError(f"The columns of {term_text(rows.encoder)} are zero in every row.", "Drop that term.")
    nested = longest_chain(design.terms)
    crossed = [place for place in range(len(terms)) if place not in nested]
    if (n_crossed := sum(design.terms[place].n_effects for place in crossed)) > MAX_CROSSED_EFFECTS:
        names = listing(dict.fromkeys(terms[place].group for place in crossed), quote=False)
        raise DataError(
            f"The model has {n_crossed:,} random effects of {names} that are crossed with "
            f"{terms[nested[0]].group}, past the limit of {MAX_CROSSED_EFFECTS:,}.",
            "If one group lies within another, write (1 | outer/inner). Otherwise pool or drop rare levels.",
        )
    n_effects, widths = sum(term.n_effects for term in design.terms), sum(term.width for term in design.terms)
    require_memory(
        COPIES * (n_crossed**2 + n_effects * (fixed.n_columns + widths**2) + widths**2 * fixed.n_columns**2),
        f"A model of {n_effects:,} random effects and {fixed.n_columns:,} fixed ones",
        "Use fewer terms or levels.",
    )
